"""Whether a treatment leaves the model able to tell yes from no. Accuracy alone can rise when it cannot."""

import math

import pandas as pd

from pathways.results.analyses.analysis import Analysis, each_series, figure
from pathways.results.manifest import BASELINE, Manifest

LEAST_SEPARATION, LEAST_SPREAD, MOST_SHRINKING = 0.05, 0.5, 3


def outcome(spread: float, baseline_spread: float, separation: float) -> str:
    if math.isnan(spread + separation):
        return "not_measured"
    if separation < LEAST_SEPARATION and spread < LEAST_SPREAD:
        return "degenerate"
    return "partly_degenerate" if spread < LEAST_SPREAD or baseline_spread / spread > MOST_SHRINKING else "preserved"


def sanity(records: pd.DataFrame, manifest: Manifest) -> Analysis:
    plain = records.drop_duplicates("example")
    baseline = _figures(plain, "base_gap")
    rows, findings = [figure(name, BASELINE, None, value, len(plain)) for name, value in baseline.items()], []
    for condition, layer, own in each_series(records):
        figures = _figures(own, "gap")
        verdict = outcome(figures["gap_spread"], baseline["gap_spread"], figures["gap_separation"])
        figures |= {} if verdict == "not_measured" else {"preserved": float(verdict == "preserved")}
        rows += [figure(name, condition, layer, value, len(own)) for name, value in figures.items()]
        findings.append({"condition": condition, "layer": layer, "outcome": verdict})
    return Analysis([row for row in rows if not math.isnan(row[3])], findings)


def _figures(rows: pd.DataFrame, gap: str) -> dict[str, float]:
    yes, no = (rows[gap][rows["answer"] == answer].mean() for answer in ("yes", "no"))
    return {"gap_spread": rows[gap].std(), "gap_separation": abs(yes - no)}
