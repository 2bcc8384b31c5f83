"""What a cell is, as its folder states it. Readers of results need no experiment's code, only this."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

FORMAT_VERSION = 1
BASELINE = "baseline"
"""The condition of a number that was measured with no edit."""

LayerUse = Literal["each", "together", "none"]
"""Whether an intervention gives a result per layer, edits its layers all at once, or edits none."""


@dataclass(frozen=True)
class Metric:
    """The mean of one column of the records, by condition and layer. Rows where it is null do not count."""

    name: str
    column: str
    eligible_only: bool = False
    """Count only rows whose `eligible` is true."""
    unedited: bool = False
    """The column is the same in all rows of an example, and is averaged once, under the condition `baseline`."""


@dataclass(frozen=True)
class Manifest:
    study: str
    """A hash that the parts of one experiment share: cells that differ only by shard, or by per-layer `layers`."""
    model: str
    task: str
    dataset: str
    protocol: str
    intervention: str
    checkpoint: str
    """The hub id or folder."""
    settings: dict[str, Any]
    """The config as flat `key: value`, with the model's revision and dtype resolved and a digest of the examples."""
    layer_use: LayerUse
    layers: tuple[int, ...]
    depth: int
    shard: tuple[int, int]
    paired: bool
    total: int
    """The examples, or pairs, of this cell."""
    study_total: int
    """Those of all shards together."""
    dataset_total: int
    """Those of the dataset, before `limit`."""
    dropped: dict[str, int]
    """Those that the dataset left out, by reason."""
    metrics: tuple[Metric, ...]
    seed: int

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Manifest":
        metrics = tuple(Metric(**metric) for metric in data["metrics"])
        typed: dict[str, Any] = {"metrics": metrics, "layers": tuple(data["layers"]), "shard": tuple(data["shard"])}
        return cls(**data | typed)

    @property
    def names(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in ("model", "task", "dataset", "protocol", "intervention")}

    @property
    def all_layers(self) -> bool:
        return len(self.layers) == self.depth

    @property
    def is_part(self) -> bool:
        """Whether other cells can add examples or layers to the same study."""
        return self.shard[1] > 1 or (self.layer_use == "each" and not self.all_layers)

    @property
    def title(self) -> str:
        parts = list(self.names.values())
        if not self.all_layers:
            parts.append(f"layers {ranges(self.layers)}")
        if self.shard[1] > 1:
            parts.append("shard {}/{}".format(*self.shard))
        return " · ".join(parts)

    @property
    def items(self) -> str:
        return "pairs" if self.paired else "examples"


def ranges(layers: tuple[int, ...]) -> str:
    """(0, 1, 2, 5) is `0:3,5`."""
    runs = [[layer for _, layer in run] for _, run in groupby(enumerate(layers), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]}:{run[-1] + 1}" if len(run) > 1 else str(run[0]) for run in runs)
