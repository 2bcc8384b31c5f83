"""What every launcher is."""

from abc import abstractmethod
from collections.abc import Sequence

from pydantic import PositiveInt

from pathways.launch.cell import Cell
from pathways.settings import Settings


class Launcher(Settings):
    """A member of the `hydra/launcher` config group."""

    shards: PositiveInt = 1
    """Split every cell into this many."""

    @abstractmethod
    def launch(self, cells: Sequence[Cell]) -> None:
        """Sees to it that the cells get finished. Raises if one is known to have failed."""
