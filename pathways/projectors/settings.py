"""The `projector` config group."""

from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, Strict, field_validator

from pathways.settings import Settings

Place = Annotated[Path, Strict(False)] | None

MOST_CODES = 2**24
PAPERS_RATE = 2e-3
LOWER_RATES = {"idefics3": 2e-4, "smolvlm": 2e-4}
"""By model type. SmolVLM's projector reads 12 times as many features as LLaVA's, so a step moves it further."""
OWN_KEYS = {"vq": {"codebook_size", "width", "entropy"}, "fsq": {"levels"}, "bottleneck": {"width"}}
TRAINING_KEYS = {"name", "prompt", "updates", "warmup"}


class ProjectorSettings(Settings):
    """conf/projector/vq.yaml explains each key."""

    name: Literal["vq", "fsq", "mlp", "bottleneck", "reverse"]
    path: Place = None

    codebook_size: int = Field(default=16384, ge=2, le=MOST_CODES)
    width: PositiveInt = 32
    entropy: NonNegativeFloat = 0.0
    levels: tuple[Annotated[int, Field(ge=3)], ...] = Field(default=(8, 8, 8, 5, 5, 5), min_length=1)
    """With two levels, the formula's shift would saturate the tanh."""

    captions: Literal["shapes", "llava_pretrain", "coco", "custom"] = "shapes"
    captions_file: Place = None
    images_dir: Place = None
    examples: PositiveInt | None = None
    prompt: str | None = Field(default=None, min_length=1)

    updates: PositiveInt = 500
    batch_size: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    warmup: float = Field(default=0.2, ge=0, lt=1)

    micro_batch: PositiveInt = 8
    processes: PositiveInt = 1

    @field_validator("levels")
    @classmethod
    def _countable(cls, levels: tuple[int, ...]) -> tuple[int, ...]:
        if prod(levels) > MOST_CODES:
            raise ValueError(f"their product should be at most {MOST_CODES}")
        return levels

    def for_model(self, model_type: str) -> Self:
        return self.model_copy(update={"learning_rate": self.learning_rate or LOWER_RATES.get(model_type)})

    @property
    def rate(self) -> float:
        return self.learning_rate or PAPERS_RATE

    @property
    def batch(self) -> int:
        """The paper's, except on Shapes, which is meant for a laptop."""
        return self.batch_size or (4 if self.captions == "shapes" else 32)

    @property
    def sample_size(self) -> int:
        """Never more than training will see."""
        return min(self.examples or (256 if self.captions == "shapes" else 50_000), self.updates * self.batch)

    @property
    def label(self) -> str:
        sizes = {"vq": self.codebook_size, "fsq": prod(self.levels), "bottleneck": self.width}
        return f"{self.name}{sizes.get(self.name, '')}"

    def decisive(self) -> dict[str, Any]:
        """The keys that change this kind's weights. The captions count by their content instead."""
        keys = TRAINING_KEYS | OWN_KEYS.get(self.name, set())
        return self.model_dump(mode="json", include=keys) | {"batch_size": self.batch, "learning_rate": self.rate}
