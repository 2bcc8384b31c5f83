"""Reduces a batch to arrays of small numbers: all that its plan depends on, and nothing of its content."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from pathways.engine.batch import Batch
from pathways.engine.edits import Patch, Variant
from pathways.models.prompter import Prompt, Segment
from pathways.models.query import GROUPS

Ints = NDArray[np.int64]
HIDDEN = -1


class Source(NamedTuple):
    """A distinct segment, with one of the prompts that hold it. Its embeddings are a state before layer 0."""

    prompt: Prompt
    segment: Segment


@dataclass(frozen=True)
class Outline:
    """A prompt is a row of *slots*, one per segment. Short prompts end in slots that nobody reads.

    Batches of other pictures and other words often have equal outlines, and then share one plan.
    """

    digest: int
    wanted: int
    """The batch's variants come first. Unedited donors that it does not list follow."""
    lengths: Ints = field(compare=False)
    """[sources]: their numbers of tokens."""
    source: Ints = field(compare=False)
    place: Ints = field(compare=False)
    group: Ints = field(compare=False)
    """These three are [variants, slots]. Segments with one place have the same rotary positions."""
    taken_from: Ints = field(compare=False)
    """[layers, variants, slots]: the variant whose output the slot takes. Its own, unless it is patched."""
    visible: NDArray[np.bool_] = field(compare=False)
    """[layers, variants, slots, slots]: the slots that it may see."""


def outline(batch: Batch, depth: int) -> tuple[Outline, list[Source]]:
    donors = (Variant(donor) for variant in batch.variants for donor in variant.donors)
    variants = {variant: number for number, variant in enumerate(dict.fromkeys([*batch.variants, *donors]))}
    sources, source, place, group = _slots([batch.prompts[variant.query] for variant in variants])
    lengths = np.array([len(segment.tokens) for _, segment in sources])
    taken_from, visible = _edits(variants, group, depth)
    digest = xxhash.xxh3_128(str((len(lengths), source.shape)).encode())
    for array in (lengths, source, place, group, taken_from, visible):
        digest.update(np.ascontiguousarray(array).data)
    return Outline(digest.intdigest(), len(batch.variants), lengths, source, place, group, taken_from, visible), sources


def _slots(prompts: list[Prompt]) -> tuple[list[Source], Ints, Ints, Ints]:
    """The sources, and each slot's source, place and group."""
    numbers = {prompt: number for number, prompt in enumerate(dict.fromkeys(prompts))}
    table = np.full((3, len(numbers), max(len(prompt.segments) for prompt in numbers)), HIDDEN)
    places: dict[Hashable, int] = {}
    contents: dict[Hashable, int] = {}
    sources: list[Source] = []
    for prompt, number in numbers.items():
        sight = prompt.sight
        for slot, segment in enumerate(prompt.segments):
            # A place does not depend on the pixels, so a donor's rows stand where the base's do.
            place = places.setdefault((sight.layout, slot, segment.start, segment.stop), len(places))
            content = sight.content if segment.group == "image" else segment
            source = contents.setdefault((place, content), len(contents))
            if source == len(sources):
                sources.append(Source(prompt, segment))
            table[:, number, slot] = source, place, GROUPS.index(segment.group)
    source_of, place_of, group_of = table[:, [numbers[prompt] for prompt in prompts]]
    return sources, source_of, place_of, group_of


def _edits(variants: dict[Variant, int], group: Ints, depth: int) -> tuple[Ints, NDArray[np.bool_]]:
    count, slots = group.shape
    taken_from = np.tile(np.arange(count)[:, None], (depth, 1, slots))
    visible = np.tile(np.tri(slots, dtype=bool), (depth, count, 1, 1))
    member = {name: group == code for code, name in enumerate(GROUPS)}
    for variant, number in variants.items():
        for edit in variant.edits:
            if isinstance(edit, Patch):
                layers = np.array(edit.layers, dtype=np.int64)[:, None]
                taken_from[layers, number, member[edit.group][number]] = variants[Variant(edit.donor)]
            else:
                queries, keys = (np.any([member[g][number] for g in end], 0) for end in (edit.queries, edit.keys))
                visible[list(edit.layers), number] &= ~np.outer(queries, keys)
    return taken_from, visible
