"""Finds the distinct states that a batch of variants needs, so that none is computed twice.

In each layer:

- a *node* is a state standing at a place in a prompt. That fixes its keys and values.
- a *step* is a node together with the nodes that it may see, and its treatment. That fixes its output, a state.

Equal nodes get one number, and so do equal steps. A patch only swaps a step's number for the donor's, a route patch
swaps the nodes that a step sees, and a knockout hides them. Walking back from the last tokens then drops all that
nobody reads. Every saving follows from this.
"""

from typing import NamedTuple

import numpy as np

from pathways.engine.outline import Outline
from pathways.engine.slots import HIDDEN, Ints
from pathways.models.query import GROUPS


class LayerPlan(NamedTuple):
    state: Ints
    """[nodes]: the step of the layer before that each node comes from; in layer 0, its source."""
    source: Ints
    """[nodes]: the source that gives it its positions, and any features injected before this layer."""
    slot: Ints
    group: Ints
    """[nodes]"""
    own: Ints
    """[steps]: the node that each step moves on. Steps that see the same nodes stand side by side."""
    view: Ints
    """[steps, slots]: the node that it sees in each slot, or HIDDEN."""
    operation: Ints
    origin: Ints
    """[steps, ranks]: what is done to it, and the step whose rows that copies; or HIDDEN."""
    read_states: Ints
    read_attention: Ints
    """The steps of the last tokens that are read in this layer."""


class Plan(NamedTuple):
    layers: list[LayerPlan]
    finals: Ints
    """[variants]: the step of the last layer that gives each variant's logits."""
    read_sources: Ints
    """The sources of the last tokens whose states are read."""


def make_plan(outline: Outline, injected_layers: int) -> Plan:
    given = outline.arrays
    source, slots = given.source, np.arange(given.source.shape[1])
    injects = np.where(given.group == GROUPS.index("image"), source, HIDDEN)
    last = given.group == GROUPS.index("last")
    state, layers = source, []
    for layer, treatment in enumerate(given.treatment):
        node, nodes = distinct(state, given.place, *([injects] if 0 < layer <= injected_layers else []))
        view = np.repeat(node[:, None, :], len(slots), axis=1)
        _, variant, query, key, donor = given.rerouted[given.rerouted[:, 0] == layer].T
        view[variant, query, key] = node[donor, key]
        view[~given.visible[layer]] = HIDDEN
        step, steps = distinct(*np.moveaxis(view, -1, 0), node, treatment)
        operation, donor = np.moveaxis(given.treatments[treatment[steps]], -1, 0)
        origin = np.where(donor == HIDDEN, HIDDEN, step[donor, steps[1][:, None]])
        before, state = state, step[given.taken_from[layer], slots]
        of_nodes = before[nodes], source[nodes], nodes[1], given.group[nodes]
        read = state[last][given.with_states], step[last][given.with_attention]
        layers.append(LayerPlan(*of_nodes, node[steps], view[steps], operation, origin, *read))
    return Plan(*_pruned(layers, finals=state[last][: outline.wanted]), source[last][given.with_states])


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


def _pruned(layers: list[LayerPlan], finals: Ints) -> tuple[list[LayerPlan], Ints]:
    """Keeps the steps that the read-outs depend on, and numbers them and their nodes anew from 0."""
    kept: list[LayerPlan] = []
    for layer in reversed(layers):
        steps = np.concatenate([kept[-1].state if kept else finals, layer.read_states, layer.read_attention])
        origins = layer.origin[steps]  # donors copy no rows, so these need no others in turn
        steps = np.union1d(steps, origins[origins != HIDDEN])
        if kept:
            kept[-1] = kept[-1]._replace(state=_among(steps, kept[-1].state))
        else:
            finals = _among(steps, finals)
        own, view = layer.own[steps], layer.view[steps]
        nodes = np.union1d(own, view[view != HIDDEN])
        kept.append(
            LayerPlan(
                layer.state[nodes],
                layer.source[nodes],
                layer.slot[nodes],
                layer.group[nodes],
                _among(nodes, own),
                _among(nodes, view),
                layer.operation[steps],
                _among(steps, layer.origin[steps]),
                _among(steps, layer.read_states),
                _among(steps, layer.read_attention),
            )
        )
    return kept[::-1], finals


def _among(kept: Ints, numbers: Ints) -> Ints:
    return np.where(numbers == HIDDEN, HIDDEN, np.searchsorted(kept, numbers))
