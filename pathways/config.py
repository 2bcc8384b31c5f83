"""The typed form of a composed config."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, InstanceOf, NonNegativeInt, PositiveInt, Strict

from pathways.data.examples import Source, Task
from pathways.experiments.experiment import Experiment
from pathways.experiments.protocol import Protocol
from pathways.models.checkpoint import ModelSettings
from pathways.projectors.settings import ProjectorSettings
from pathways.report.publication import WandbSettings
from pathways.settings import Settings

MOST_LAYERS = 10_000


def _layers(value: object) -> tuple[int, ...] | None:
    match value:
        case "all":
            return None
        case str() if bounds := re.fullmatch(r"(\d+):(\d+)", value):
            layers: list[Any] = list(range(int(bounds[1]), min(int(bounds[2]), MOST_LAYERS)))
        case _:
            layers = value if isinstance(value, list) else [value]
    if not layers or any(type(layer) is not int or layer < 0 for layer in layers):
        raise ValueError("give all, a list such as [0,4,8], or a half-open range such as 0:12. Layers count from 0")
    return tuple(sorted(set(layers)))


def _shard(value: object) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d+)/(\d+)", str(value))
    if not parts or int(parts[1]) >= int(parts[2]):
        raise ValueError("give i/n with i from 0 to n-1, such as 0/4")
    return int(parts[1]), int(parts[2])


class Config(Settings):
    """conf/config.yaml explains each key."""

    model: ModelSettings
    projector: ProjectorSettings | None = None
    task: Task
    dataset: Source
    protocol: Protocol
    intervention: InstanceOf[Experiment]  # type: ignore[type-arg]

    layers: Annotated[tuple[int, ...] | None, BeforeValidator(_layers)]
    split: Literal["all", "tuning", "scoring"] = "all"
    limit: PositiveInt | None
    shard: Annotated[tuple[int, int], BeforeValidator(_shard)]
    require_correct: bool
    scoring: Literal["spellings", "paper"]
    engine: Literal["fast", "reference"]
    seed: NonNegativeInt
    output_dir: Annotated[Path, Strict(False)]
    data_dir: Annotated[Path, Strict(False)]
    wandb: WandbSettings
