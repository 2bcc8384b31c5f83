"""Lays a plan out as rows: one matrix per layer, cut into tiles that each attend to the few keys that they need."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from pathways.engine.outline import Operation, Outline
from pathways.engine.plan import LayerPlan, Plan
from pathways.engine.slots import HIDDEN, Ints

TILE_ROWS = 128
KEY_ALIGNMENT = 16
"""Fused attention kernels want the mask's width to be a multiple of this."""
WIDTH_RATIO = 1.25
"""Tiles share an attention call, padded to the widest, if their numbers of keys are within this factor."""
PADDING = -1

Index = TypeVar("Index")


class Tiles(NamedTuple, Generic[Index]):
    """One attention call."""

    queries: Index
    """[tiles, TILE_ROWS]: rows. The last tile is filled up with copies of the last row."""
    keys: Index
    """[tiles, width]: rows, or PADDING."""


class Treated(NamedTuple, Generic[Index]):
    operation: Operation
    rows: Index
    origins: Index
    """For a `Take`, the rows that they copy."""


class Packing(NamedTuple, Generic[Index]):
    """One layer. The rows of its steps come first, and then those that are only read as keys and values."""

    state: Index
    """[rows]: where each row stands in the output of the layer before."""
    source: Index
    """[rows]: where it stands in the sources, laid end to end."""
    node: Index
    slot: Index
    group: Index
    offset: Index
    """[rows]: the row's node, that node's slot and group, and the row's number within it."""
    step: Index
    """[rows of steps]"""
    view: Index
    """[steps, slots]"""
    calls: list[Tiles[Index]]
    treated: list[Treated[Index]]
    """In the order in which they act."""
    read_states: Index
    read_attention: Index
    """Rows of last tokens."""


@dataclass(frozen=True)
class PackedPlan:
    layers: list[Packing[Ints]]
    finals: Ints
    """[variants]: rows of the last layer's output, where every step is one last token."""
    read_sources: Ints

    @property
    def peak_rows(self) -> int:
        return max(len(layer.state) for layer in self.layers)


def pack(plan: Plan, outline: Outline, keys_per_call: int) -> PackedPlan:
    lengths = outline.arrays.lengths
    source_starts = state_starts = _starts(lengths)
    layers = []
    for layer in plan.layers:
        blocks = np.concatenate([layer.own, np.setdiff1d(np.arange(len(layer.state)), layer.own)])
        sizes = lengths[layer.source[blocks]]
        starts = _starts(sizes)
        block, offset = _spread(sizes)
        node, step = blocks[block], block[block < len(layer.own)]
        node_starts = np.empty_like(layer.state)
        node_starts[blocks] = starts  # where several steps move one node on, any of them has its keys
        tile, key = _tile_keys(layer, step, offset, node_starts, lengths[layer.source])
        layers.append(
            Packing(
                state=state_starts[layer.state[node]] + offset,
                source=source_starts[layer.source[node]] + offset,
                node=node,
                slot=layer.slot[node],
                group=layer.group[node],
                offset=offset,
                step=step,
                view=layer.view,
                calls=list(_calls(tile, key, len(step), keys_per_call)),
                treated=list(_treated(layer, outline, step, offset, starts)),
                read_states=starts[layer.read_states],
                read_attention=starts[layer.read_attention],
            )
        )
        state_starts = starts
    return PackedPlan(layers, plan.finals, source_starts[plan.read_sources])


def _treated(layer: LayerPlan, outline: Outline, step: Ints, offset: Ints, starts: Ints) -> Iterator[Treated[Ints]]:
    for operation, origin in zip(layer.operation[step].T, layer.origin[step].T, strict=True):
        for number in np.unique(operation[operation != HIDDEN]):
            rows = np.flatnonzero(operation == number)
            yield Treated(outline.operations[number], rows, starts[origin[rows]] + offset[rows])


def _tile_keys(layer: LayerPlan, step: Ints, offset: Ints, starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Every (tile, key row) that some row of the tile may see, sorted by tile."""
    tile = np.arange(len(step)) // TILE_ROWS
    ends = np.flatnonzero(np.diff(tile + step, append=-1))  # the last row of each step within each tile
    own, view = layer.own[step[ends]], layer.view[step[ends]]
    part, slot = np.nonzero((view != HIDDEN) & (view != own[:, None]))
    # Other nodes are needed whole, but a step's own only as far as the tile goes.
    nodes = np.concatenate([own, view[part, slot]])
    needed = np.concatenate([offset[ends] + 1, lengths[view[part, slot]]])
    pairs, pair = np.unique(np.concatenate([tile[ends], tile[ends][part]]) * len(starts) + nodes, return_inverse=True)
    sizes = np.zeros_like(pairs)
    np.maximum.at(sizes, pair, needed)
    pair, within = _spread(sizes)
    return (pairs // len(starts))[pair], starts[pairs % len(starts)][pair] + within


def _calls(tile: Ints, key: Ints, rows: int, keys_per_call: int) -> Iterator[Tiles[Ints]]:
    counts = np.bincount(tile)
    widths = -(-counts // KEY_ALIGNMENT) * KEY_ALIGNMENT
    keys = np.full((len(counts), widths.max()), PADDING)
    keys[np.arange(widths.max()) < counts[:, None]] = key
    waiting = np.argsort(-widths, kind="stable")
    while len(waiting):
        width = widths[waiting[0]]
        alike = min(np.count_nonzero(widths[waiting] * WIDTH_RATIO >= width), max(keys_per_call // width, 1))
        tiles, waiting = waiting[:alike], waiting[alike:]
        queries = tiles[:, None] * TILE_ROWS + np.arange(min(TILE_ROWS, rows))
        yield Tiles(np.minimum(queries, rows - 1), keys[tiles, :width])


def _starts(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes


def _spread(sizes: Ints) -> tuple[Ints, Ints]:
    """For blocks of these sizes laid end to end: each row's block, and its number within that."""
    block = np.repeat(np.arange(len(sizes)), sizes)
    return block, np.arange(len(block)) - _starts(sizes)[block]
