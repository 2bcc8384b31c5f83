"""The three gates that decide whether a model carries the early routing circuit, and how firm that verdict is."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Quantizer = Literal["none", "codebook", "fsq"]
Outcome = Literal["pass", "fail", "waived", "not_measured"]


@dataclass(frozen=True)
class Measured:
    early: float | None
    late: float | None
    """The peaks of the residual drift over the early and the late layers."""
    mass: float | None
    off_manifold: float | None
    """A fraction."""
    quantizer: Quantizer


@dataclass(frozen=True)
class Thresholds:
    drift: float = 0.4
    mass: float = 15
    off_manifold: float = 0.8


@dataclass(frozen=True)
class Verdict:
    a1: Outcome
    a2: Outcome
    a3: Outcome

    @property
    def carries_circuit(self) -> bool:
        return all(outcome in ("pass", "waived") for outcome in (self.a1, self.a2, self.a3))


class Interval(NamedTuple):
    """The thresholds above `low`, up to and including `high`. None is no bound."""

    low: float | None = None
    high: float | None = None


def judge(measured: Measured, thresholds: Thresholds) -> Verdict:
    by_quantizer: dict[Quantizer, Outcome] = {
        "none": "fail",
        "fsq": "waived",
        "codebook": _gate(thresholds.off_manifold, measured.off_manifold),
    }
    return Verdict(
        a1=_gate(thresholds.drift, measured.early, measured.late),
        a2=_gate(thresholds.mass, measured.mass),
        a3=by_quantizer[measured.quantizer],
    )


def stable_ranges(measured: Measured, thresholds: Thresholds) -> dict[str, Interval]:
    """For each field of `Thresholds`, moved alone: where `carries_circuit` stays as it is."""
    verdict = judge(measured, thresholds)
    gates = {
        "drift": (verdict.a1, [measured.early, measured.late]),
        "mass": (verdict.a2, [measured.mass]),
        "off_manifold": (verdict.a3, [measured.off_manifold if measured.quantizer == "codebook" else None]),
    }
    blocking = {name for name, (outcome, _) in gates.items() if outcome not in ("pass", "waived")}
    ranges = dict.fromkeys(gates, Interval())
    for name, (outcome, values) in gates.items():
        # A threshold decides nothing while another gate blocks, or while its own has no value to compare.
        if blocking <= {name} and (known := _known(values)) == values:
            ranges[name] = Interval(high=min(known)) if outcome == "pass" else Interval(low=min(known))
    return ranges


def _gate(threshold: float, *values: float | None) -> Outcome:
    known = _known(values)
    if any(value < threshold for value in known):
        return "fail"
    return "pass" if len(known) == len(values) else "not_measured"


def _known(values: Iterable[float | None]) -> list[float]:
    """A value that is not finite, as after an overflow, is no measurement."""
    return [value for value in values if value is not None and math.isfinite(value)]
