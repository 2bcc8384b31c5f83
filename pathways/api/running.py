"""What `pathways run` does, as functions."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from pathways.api.overrides import Value, composer_for
from pathways.api.results import Result, Results
from pathways.errors import PathwaysError
from pathways.launch.composer import Composer
from pathways.launch.grid import make_cells
from pathways.launch.job import raise_failures
from pathways.launch.launcher import Launcher
from pathways.launch.local import Local
from pathways.launch.validation import typed_member

if TYPE_CHECKING:
    from pathways.api.model import Model


def run(**settings: Value) -> Result:
    """Runs one cell, or reads it if it is finished. Takes the command line's settings, with `__` for a dot."""
    return only(launch(composer_for(settings, {}, None)))


def grid(axes: Mapping[str, Iterable[Value]] | str, /, **settings: Value) -> Results:
    """Runs every combination of the axes' values, or the sweep file of that name, with these settings."""
    return launch(composer_for(settings, {}, axes) if isinstance(axes, str) else composer_for(settings, axes, None))


def launch(composer: Composer, model: "Model | None" = None) -> Results:
    launcher = typed_member(Launcher, composer.launcher(), "hydra.launcher")  # type: ignore[type-abstract]
    if not isinstance(launcher, Local):
        raise PathwaysError("Python runs cells in this process. Submit jobs with `pathways run`, and read them here.")
    cells = make_cells(composer, launcher.shards)
    if model and any(cell.model_key != model.choice.model_key for cell in cells):
        raise PathwaysError(
            "This needs another model than the loaded one: a setting of the model, its projector or its engine "
            "differs, or its files have changed. Call pathways.load again."
        )
    raise_failures(launcher.run(cells, model.engine if model else None), len(cells))
    return Results(Result(cell.folder) for cell in cells)


def only(results: Results) -> Result:
    if len(results) > 1:
        raise PathwaysError(f"These settings made {len(results)} cells. pathways.grid({{}}, ...) returns them all.")
    return results[0]
