"""What every intervention is."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar

from pydantic import AfterValidator, Field

from pathways.data.examples import Example, Pair
from pathways.engine.edits import Variant
from pathways.experiments.protocol import Protocol, Reading
from pathways.results.manifest import LayerUse, Metric
from pathways.settings import Settings

Item = TypeVar("Item", Example, Pair)
Member = TypeVar("Member")
Record = dict[str, Any]


def _without_repeats(members: tuple[Member, ...]) -> tuple[Member, ...]:
    return tuple(dict.fromkeys(members))


Some = Annotated[tuple[Member, ...], Field(min_length=1), AfterValidator(_without_repeats)]
"""A setting that lists conditions."""


@dataclass(frozen=True)
class Context:
    """The settings of a cell that all interventions read."""

    protocol: Protocol
    layers: tuple[int, ...]
    seed: int
    require_correct: bool


class Trial(NamedTuple):
    """The passes behind one record. Trials may repeat each other's passes: the engine runs each once."""

    condition: str
    layer: int | None
    base: Variant
    edited: Variant
    donor: Variant | None = None

    @property
    def variants(self) -> tuple[Variant, ...]:
        return (self.base, self.edited) if self.donor is None else (self.base, self.edited, self.donor)


Read = Callable[[Variant], Reading]


class Experiment(Settings, Generic[Item]):
    """A member of the `intervention` config group."""

    name: str

    paired: ClassVar[bool] = False
    """Whether it runs on a dataset's pairs, or on its examples."""
    layer_use: ClassVar[LayerUse]
    metrics: ClassVar[tuple[Metric, ...]]

    @property
    def label(self) -> str:
        """What its cells are filed under."""
        return self.name

    @abstractmethod
    def trials(self, item: Item, context: Context) -> Iterable[Trial]: ...

    @abstractmethod
    def record(self, item: Item, trial: Trial, read: Read, context: Context) -> Record:
        """All columns but those that name the example, the condition and the layer."""
