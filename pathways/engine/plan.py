"""Finds the distinct states that a batch of variants needs, so that none is computed twice.

A prompt is a row of *slots*, one per segment. In each layer:

- a *node* is a state standing at a place in a prompt. That fixes its keys and values.
- a *step* is a node together with the nodes that it may see. That fixes its output, which is a state.

Equal nodes get one number, and so do equal steps. A patch only swaps a step's number for the donor's, and a knockout
only hides nodes. Walking back from the last tokens then drops all that nobody reads. Every saving follows from this.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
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


class LayerPlan(NamedTuple):
    state: Ints
    """[nodes]: the step of the layer before that each node comes from; in layer 0, its source."""
    source: Ints
    """[nodes]: the source that gives it its positions, and any features injected before this layer."""
    slot: Ints
    """[nodes]"""
    own: Ints
    """[steps]: the node that each step moves on. Steps that see the same nodes stand side by side."""
    view: Ints
    """[steps, slots]: the node that it sees in each slot, or HIDDEN."""


@dataclass(frozen=True)
class Plan:
    sources: list[Source]
    layers: list[LayerPlan]
    finals: Ints
    """[variants]: the step of the last layer that gives each variant's logits."""


def make_plan(batch: Batch, depth: int, injected_layers: int) -> Plan:
    donors = (Variant(donor) for variant in batch.variants for donor in variant.donors)
    variants = _numbered([*batch.variants, *donors])
    sources, source, place, group = _slots([batch.prompts[variant.query] for variant in variants])
    taken_from, visible = _edits(variants, group, depth)
    slots = np.arange(source.shape[1])
    injects = np.where(group == GROUPS.index("image"), source, HIDDEN)

    state, layers = source, []
    for layer in range(depth):
        node, nodes = distinct(state, place, *([injects] if 0 < layer <= injected_layers else []))
        view = np.where(visible[layer], node[:, None, :], HIDDEN)
        step, steps = distinct(*np.moveaxis(view, -1, 0), node)
        layers.append(LayerPlan(state[nodes], source[nodes], nodes[1], node[steps], view[steps]))
        state = step[taken_from[layer], slots]
    finals = state[group == GROUPS.index("last")][: len(batch.variants)]
    return Plan(sources, *_pruned(layers, finals))


def distinct(*columns: Ints) -> tuple[Ints, tuple[Ints, ...]]:
    """Numbers the distinct tuples across equally shaped arrays, in sorted order, and says where one of each stands."""
    key, span = np.zeros(columns[0].size, dtype=np.int64), 1
    for column in columns:
        values = int(column.max()) + 2  # from HIDDEN up
        if span * values >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
            span = int(key.max()) + 1
        key, span = key * values + (column.ravel() + 1), span * values
    kinds, numbers = np.unique(key, return_inverse=True)
    where = np.empty(len(kinds), dtype=np.int64)
    where[numbers] = np.arange(len(numbers))
    return numbers.reshape(columns[0].shape), np.unravel_index(where, columns[0].shape)


def _numbered(variants: Iterable[Variant]) -> dict[Variant, int]:
    return {variant: number for number, variant in enumerate(dict.fromkeys(variants))}


def _slots(prompts: list[Prompt]) -> tuple[list[Source], Ints, Ints, Ints]:
    """The sources, and [variants, slots] of source, place and group. Short prompts end in slots that nobody reads."""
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
    """Per layer, variant and slot: the variant whose output the slot takes, and the slots that it may see."""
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


def _pruned(layers: list[LayerPlan], finals: Ints) -> tuple[list[LayerPlan], Ints]:
    """Keeps the steps that the finals depend on, and numbers them and their nodes anew from 0."""
    steps, finals = np.unique(finals, return_inverse=True)
    kept = []
    for index, layer in reversed(list(enumerate(layers))):
        own, view = layer.own[steps], layer.view[steps]
        nodes = np.union1d(own, view[view != HIDDEN])
        state = layer.state[nodes]
        if index > 0:
            steps, state = np.unique(state, return_inverse=True)
        view = np.where(view == HIDDEN, HIDDEN, np.searchsorted(nodes, view))
        kept.append(LayerPlan(state, layer.source[nodes], layer.slot[nodes], np.searchsorted(nodes, own), view))
    return kept[::-1], finals
