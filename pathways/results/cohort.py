"""The 25 published models, and how their verdicts depend on the thresholds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import yaml

from pathways.results.gates import Interval, Measured, Thresholds, judge, stable_ranges

GRIDS = {
    "drift": (0.25, 0.3, 0.35, 0.4, 0.45, 0.5),
    "mass": (8, 10, 12, 15, 18, 20, 25),
    "off_manifold": (0.6, 0.7, 0.8, 0.9, 0.95),
}
"""The values that the paper tries, for each field of `Thresholds`."""


@dataclass(frozen=True)
class PublishedModel(Measured):
    origin: Literal["natural", "induced"]
    regime: Literal["amplified", "continuous", "unified"]


@dataclass(frozen=True)
class Sensitivity:
    changes: dict[float, list[str]]
    """For each value of the grid, the models whose verdict is no longer the same."""
    stable: Interval
    """Where no model's verdict changes."""


def published() -> dict[str, PublishedModel]:
    models = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    return {name: PublishedModel(**figures) for name, figures in models.items()}


def sensitivity(
    models: Mapping[str, Measured], thresholds: Thresholds, moved: str, grid: Iterable[float]
) -> Sensitivity:
    """Moves the field `moved` of `thresholds` over `grid`, and holds the other two."""

    def changed(value: float) -> list[str]:
        other = replace(thresholds, **{moved: value})
        return [
            name
            for name, model in models.items()
            if judge(model, other).carries_circuit != judge(model, thresholds).carries_circuit
        ]

    ranges = [stable_ranges(model, thresholds)[moved] for model in models.values()]
    stable = Interval(
        max((low for low, _ in ranges if low is not None), default=None),
        min((high for _, high in ranges if high is not None), default=None),
    )
    return Sensitivity({value: changed(value) for value in grid}, stable)
