"""From a command line to its cells. Every mistake in any of them is found here, before anything runs or is written."""

from collections.abc import Sequence

from pathways.config import Config
from pathways.errors import Impossible, PathwaysError
from pathways.launch.cell import Cell
from pathways.launch.composer import Composer, Node
from pathways.launch.freezer import Freezer, LayersAbsent
from pathways.launch.validation import TARGETED, target, typed_config
from pathways.results.folder import Folder

LONGEST_GROUP = 128


def typed_grid(composer: Composer) -> list[tuple[Config, Node]]:
    """Each point of the grid, typed and as plain data. Needs no model and no dataset."""
    nodes = [member.cell(overrides) for member in composer.members() for overrides in member.grid()]
    _keep_own_settings(nodes)
    return [(typed_config(node), node) for node in nodes]


def make_cells(composer: Composer, shards: int = 1) -> list[Cell]:
    grid, group = typed_grid(composer), composer.sweep or _group(composer.args.overrides)
    freezer = Freezer()
    cells: dict[Folder, Cell] = {}
    notes: dict[str, None] = {}
    errors: dict[str, None] = {}
    for config, node in grid:
        index, count = config.shard
        if config.intervention.holds_out and config.split == "all":
            node = node | {"split": "scoring"}
            name = config.intervention.name
            notes[f"intervention={name} scores split=scoring. Give that split to what you compare it with."] = None
        for part in range(shards):  # shard i of n splits into those of n × `shards` that leave the remainder i
            shard = f"{index + count * part}/{count * shards}"
            filled = node | {"shard": shard, "wandb": node["wandb"] | {"group": config.wandb.group or group}}
            try:
                cell = _freeze(freezer, filled, notes if len(grid) > 1 else None)
                cells.setdefault(cell.folder, cell)
            except Impossible as error:
                notes[f"Skipped: {error}"] = None
            except PathwaysError as error:
                errors[str(error)] = None
    if errors:
        raise PathwaysError("\n".join(errors))
    if not cells:
        raise Impossible("\n".join(note.removeprefix("Skipped: ") for note in notes if note.startswith("Skipped: ")))
    for note in notes:
        print(note)
    return list(cells.values())


def _freeze(freezer: Freezer, node: Node, notes: dict[str, None] | None) -> Cell:
    """In a grid, which has `notes`, `layers=0:12,12:24,24:36` serves any model: a range ends at its last layer."""
    try:
        return freezer.freeze(typed_config(node), node)
    except LayersAbsent as error:
        if notes is None or not error.present:
            raise
        notes[f"Shortened: {error}"] = None
        return _freeze(freezer, node | {"layers": list(error.present)}, notes)


def _group(overrides: Sequence[str]) -> str:
    """The same for a retry as for the first launch, on either launcher."""
    choices = [line for line in overrides if not line.startswith(("hydra", "wandb.", "output_dir=", "data_dir="))]
    return " ".join(choices)[:LONGEST_GROUP] or "default"


def _keep_own_settings(nodes: Sequence[Node]) -> None:
    """In a grid, a setting such as `intervention.routes` goes to those members of the group that have it."""
    for group, base in TARGETED.items():
        keys = [target(base, node.get(group), group).model_fields.keys() for node in nodes]
        known = set().union(*keys)
        for node, own in zip(nodes, keys, strict=True):
            node[group] = {key: value for key, value in node[group].items() if key in own or key not in known}
    unswapped = [node for node in nodes if "name" not in (node.get("projector") or {})]
    for node in unswapped if len(unswapped) < len(nodes) else ():
        node["projector"] = None
