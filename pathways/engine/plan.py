"""Finds the distinct states that a batch of variants needs, so that none is computed twice.

In each layer:

- a *node* is a state standing at a place in a prompt. That fixes its keys and values.
- a *step* is a node together with the nodes that it may see. That fixes its output, which is a state.

Equal nodes get one number, and so do equal steps. A patch only swaps a step's number for the donor's, and a knockout
only hides nodes. Walking back from the last tokens then drops all that nobody reads. Every saving follows from this.
"""

from typing import NamedTuple

import numpy as np

from pathways.engine.outline import HIDDEN, Ints, Outline
from pathways.models.query import GROUPS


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


class Plan(NamedTuple):
    layers: list[LayerPlan]
    finals: Ints
    """[variants]: the step of the last layer that gives each variant's logits."""


def make_plan(outline: Outline, injected_layers: int) -> Plan:
    source, slots = outline.source, np.arange(outline.source.shape[1])
    injects = np.where(outline.group == GROUPS.index("image"), source, HIDDEN)
    state, layers = source, []
    for layer, (visible, taken_from) in enumerate(zip(outline.visible, outline.taken_from, strict=True)):
        node, nodes = distinct(state, outline.place, *([injects] if 0 < layer <= injected_layers else []))
        view = np.where(visible, node[:, None, :], HIDDEN)
        step, steps = distinct(*np.moveaxis(view, -1, 0), node)
        layers.append(LayerPlan(state[nodes], source[nodes], nodes[1], node[steps], view[steps]))
        state = step[taken_from, slots]
    return _pruned(layers, finals=state[outline.group == GROUPS.index("last")][: outline.wanted])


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


def _pruned(layers: list[LayerPlan], finals: Ints) -> Plan:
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
    return Plan(kept[::-1], finals)
