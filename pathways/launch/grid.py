"""From a command line to its cells. Every mistake in any of them is found here, before anything runs or is written."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from pathways.errors import Impossible, PathwaysError
from pathways.launch.cell import Cell, Freezer, LayersAbsent
from pathways.launch.composer import Composer, Node
from pathways.launch.validation import TARGETED, target, typed_config


def make_cells(composer: Composer, shards: int = 1) -> list[Cell]:
    nodes = [composer.cell(overrides) for overrides in composer.grid()]
    _keep_own_settings(nodes)
    for node in nodes:
        typed_config(node)  # typing mistakes first: they need no model and no data
        node["wandb"]["group"] = node["wandb"]["group"] or composer.sweep or _LAUNCH_TIME
    nodes = [part for node in nodes for part in _sharded(node, shards)]

    freezer, cells = Freezer(), {}
    notes: dict[str, None] = {}
    errors: dict[str, None] = {}
    for node in nodes:
        try:
            cell = _freeze(freezer, node, notes) if len(nodes) > 1 else freezer.freeze(typed_config(node), node)
            cells[cell.folder] = cell
        except Impossible as error:
            notes[f"Skipped: {error}"] = None
        except PathwaysError as error:
            errors[str(error)] = None
    if errors or not cells:
        raise PathwaysError("\n".join(errors or (note.removeprefix("Skipped: ") for note in notes)))
    print(*notes, sep="\n", end="\n" if notes else "")
    return list(cells.values())


def _freeze(freezer: Freezer, node: Node, notes: dict[str, None]) -> Cell:
    """In a grid, `layers=0:12,12:24,24:36` serves models of any depth: a range is cut at the last layer."""
    config = typed_config(node)
    try:
        return freezer.freeze(config, node)
    except LayersAbsent as error:
        if not error.present:
            raise
        notes[f"Shortened: {error}"] = None
        return _freeze(freezer, node | {"layers": list(error.present)}, notes)


def _keep_own_settings(nodes: Sequence[Node]) -> None:
    """In a grid, a setting such as `intervention.routes` goes to those members of the group that have it."""
    for group, base in TARGETED.items():
        keys = [target(base, node.get(group), group).model_fields.keys() for node in nodes]
        known = set().union(*keys)
        for node, own in zip(nodes, keys, strict=True):
            node[group] = {key: value for key, value in node[group].items() if key in own or key not in known}


def _sharded(node: Node, shards: int) -> Iterator[Node]:
    """Shard i of n splits into those of n × `shards` that leave the remainder i."""
    index, count = typed_config(node).shard
    for part in range(shards):
        yield node | {"shard": f"{index + count * part}/{count * shards}"}


_LAUNCH_TIME = f"{datetime.now():%Y-%m-%d %H.%M.%S}"
