"""Runs or submits the cells of a command line."""

from collections.abc import Sequence

from pathways.launch.composer import Composer
from pathways.launch.grid import make_cells
from pathways.launch.launcher import Launcher
from pathways.launch.validation import typed_member


def main(arguments: Sequence[str]) -> None:
    composer = Composer(arguments)
    if not composer.show():
        launcher = typed_member(Launcher, composer.launcher(), "hydra.launcher")  # type: ignore[type-abstract]
        launcher.launch(make_cells(composer, launcher.shards))
