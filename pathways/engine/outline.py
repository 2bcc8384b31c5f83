"""Reduces a batch to arrays of small numbers: all that its plan depends on, and nothing of its content."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from pathways.engine.batch import Batch
from pathways.engine.edits import Heads, Knockout, Patch, RoutePatch, Scale, Site, Steer, Variant, donor_of
from pathways.engine.slots import HIDDEN, Ints, Slots, cut
from pathways.engine.sources import Source
from pathways.models.query import Query, Tokens


@dataclass(frozen=True)
class Take:
    """Rows of a site are copied from a donor's."""

    site: Site
    heads: Heads


@dataclass(frozen=True)
class Blind:
    """Some heads cannot attend to these slots."""

    slots: tuple[int, ...]
    heads: tuple[int, ...]


Operation = Take | Blind | Scale | Steer
"""What is done to a segment's rows inside a layer. A *treatment* is a sequence of them."""


class Arrays(NamedTuple):
    lengths: Ints
    """[sources]: their numbers of tokens."""
    source: Ints
    place: Ints
    group: Ints
    """[variants, slots], as in `Slots`."""
    taken_from: Ints
    """[layers, variants, slots]: the variant whose output the slot takes. Its own, unless it is patched."""
    visible: NDArray[np.bool_]
    """[layers, variants, slots, slots]: the slots that it may see."""
    rerouted: Ints
    """Rows of (layer, variant, slot, a slot that it reads from the donor, the donor)."""
    treatment: Ints
    """[layers, variants, slots]"""
    treatments: Ints
    """[treatments, ranks, 2]: an operation and its donor, or HIDDEN."""
    with_states: Ints
    with_attention: Ints
    """The variants whose last token is read in every layer."""


@dataclass(frozen=True)
class Outline:
    """Batches of other pictures and other words often have equal outlines, and then share one plan."""

    digest: int
    wanted: int
    """The batch's variants come first. Donors that it does not list follow."""
    operations: tuple[Operation, ...]
    arrays: Arrays = field(compare=False)


def outline(batch: Batch, depth: int) -> tuple[Outline, list[Source]]:
    donors = (donor for variant in batch.variants for donor in variant.donors)
    variants = {variant: number for number, variant in enumerate(dict.fromkeys([*batch.variants, *donors]))}
    slots = cut(batch, list(variants))
    edits = _Edits(batch, variants, slots, depth)
    arrays = Arrays(
        np.array([len(source.segment.tokens) for source in slots.sources]),
        slots.source,
        slots.place,
        slots.group,
        edits.taken_from,
        edits.visible,
        np.array([(*key, donor) for key, donor in edits.rerouted.items()], dtype=np.int64).reshape(-1, 5),
        *edits.treatments(),
        *(np.array([variants[v] for v in some], dtype=np.int64) for some in (batch.with_states, batch.with_attention)),
    )
    digest = xxhash.xxh3_128(str([array.shape for array in arrays]).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return Outline(digest.intdigest(), len(batch.variants), tuple(edits.operations), arrays), slots.sources


class _Edits:
    def __init__(self, batch: Batch, variants: dict[Variant, int], slots: Slots, depth: int) -> None:
        count, width = slots.group.shape
        self.taken_from = np.tile(np.arange(count)[:, None], (depth, 1, width))
        self.visible = np.tile(np.tri(width, dtype=bool), (depth, count, 1, 1))
        self.rerouted: dict[tuple[int, int, int, int], int] = {}
        self.operations: dict[Operation, int] = {}
        self._treated: dict[tuple[int, int, int], tuple[tuple[int, int], ...]] = defaultdict(tuple)
        starts = {variant.query: slots.start[number].tolist() for variant, number in variants.items()}

        @cache
        def slots_of(query: Query, *addressed: Tokens) -> list[int]:
            positions = set(batch.positions(query, *addressed))
            return [slot for slot, start in enumerate(starts[query]) if start in positions]

        for variant, number in variants.items():
            for edit in variant.edits:
                donor = variants[donor_of(edit)] if isinstance(edit, Patch | RoutePatch) else HIDDEN
                if isinstance(edit, Patch):
                    self._patch(edit, number, slots_of(variant.query, edit.group), donor)
                elif isinstance(edit, Knockout | RoutePatch):
                    ends = (slots_of(variant.query, *end) for end in (edit.queries, edit.keys))
                    self._route(edit, number, donor, *ends)
                elif isinstance(edit, Scale | Steer):
                    operation = replace(edit, layers=()) if isinstance(edit, Scale) else edit
                    self._treat(operation, edit.layers, number, list(range(width)))

    def treatments(self) -> tuple[Ints, Ints]:
        numbers = {steps: number for number, steps in enumerate(dict.fromkeys([(), *self._treated.values()]))}
        table = np.full((len(numbers), max(map(len, numbers)), 2), HIDDEN)
        for steps, number in list(numbers.items())[1:]:
            table[number, : len(steps)] = steps
        treatment = np.zeros_like(self.taken_from)
        for where, steps in self._treated.items():
            treatment[where] = numbers[steps]
        return treatment, table

    def _patch(self, edit: Patch, variant: int, slots: list[int], donor: int) -> None:
        if edit.site == "block":
            self.taken_from[np.array(edit.layers, dtype=np.int64)[:, None], variant, slots] = donor
        else:
            self._treat(Take(edit.site, edit.heads), edit.layers, variant, slots, donor)

    def _route(
        self, edit: Knockout | RoutePatch, variant: int, donor: int, queries: list[int], keys: list[int]
    ) -> None:
        if isinstance(edit, RoutePatch):
            pairs = [(query, key) for query in queries for key in keys if key < query]
            self.rerouted |= {(layer, variant, *pair): donor for layer in edit.layers for pair in pairs}
        elif edit.heads is None:
            self.visible[np.ix_(edit.layers, [variant], queries, keys)] = False
        else:
            self._treat(Blind(tuple(keys), edit.heads), edit.layers, variant, queries)

    def _treat(
        self, how: Operation, layers: tuple[int, ...], variant: int, slots: list[int], donor: int = HIDDEN
    ) -> None:
        step = self.operations.setdefault(how, len(self.operations)), donor
        for layer in layers:
            for slot in slots:
                self._treated[layer, variant, slot] += (step,)
