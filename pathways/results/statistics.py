"""From records to a summary: means with 95% bootstrap intervals, resampled by unit (a photo or a drawn pair)."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathways.results.manifest import BASELINE, Metric

RESAMPLES = 2000
COLUMNS = ["metric", "condition", "layer", "value", "low", "high", "n"]

Floats = NDArray[np.float64]


def summarise(records: pd.DataFrame, metrics: Iterable[Metric], seed: int) -> pd.DataFrame:
    """A condition in which no row counts gets one row, with no layer, no value and n = 0."""
    unit, units = pd.factorize(records["unit"], sort=True)
    by_series = records.groupby(["condition", "layer"], sort=False, dropna=False)
    series, names = by_series.ngroup().to_numpy(), list(by_series.size().index)
    first_of_example = ~records["example"].duplicated().to_numpy()

    rows: list[tuple[object, ...]] = []
    for metric in metrics:
        values = records[metric.column].to_numpy(dtype=float)
        counted = ~np.isnan(values)
        if metric.eligible_only:
            counted &= records["eligible"].to_numpy(dtype=bool)
        if metric.unedited:
            counted &= first_of_example
        labels, column = ([(BASELINE, None)], np.zeros_like(series)) if metric.unedited else (names, series)
        shape = (unit.max() + 1, len(labels))
        cell = (unit * len(labels) + column)[counted]
        sums, counts = (np.bincount(cell, w, shape[0] * shape[1]).reshape(shape) for w in (values[counted], None))
        estimates, sizes = _estimates(sums, counts.astype(float), units, seed), counts.sum(axis=0)
        for condition in dict.fromkeys(condition for condition, _ in labels):
            scored = [
                (metric.name, *label, *estimates[i], sizes[i])
                for i, label in enumerate(labels)
                if label[0] == condition and sizes[i]
            ]
            rows += scored or [(metric.name, condition, None, np.nan, np.nan, np.nan, 0)]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"layer": "Int64"})


def counts(records: pd.DataFrame, metrics: Iterable[Metric]) -> tuple[int, dict[str, int]]:
    """How many examples a summary keeps, and how many it drops, by reason."""
    everyone = records["example"].nunique()
    if not any(metric.eligible_only for metric in metrics):
        return everyone, {}
    eligible = records[records["eligible"]]
    kept = eligible.dropna(subset="restoration")["example"].nunique()
    correct = eligible["example"].nunique()
    return kept, {"answered_wrongly": everyone - correct, "denominator_not_positive": correct - kept}


def _estimates(sums: Floats, counts: Floats, units: pd.Index, seed: int) -> Floats:
    """From [units, series] to [series, (mean, low, high)]. A series resamples only the units that count in it."""
    estimates = np.full((sums.shape[1], 3), np.nan)
    alike = defaultdict(list)
    for series, present in enumerate(counts.T > 0):
        if present.any():
            alike[present.tobytes()].append(series)
    for pattern, members in alike.items():
        block = np.ix_(np.frombuffer(pattern, dtype=bool), np.array(members))
        weights = resampling_weights(units[block[0].ravel()], seed)
        estimates[members, 0] = sums[block].sum(axis=0) / counts[block].sum(axis=0)
        estimates[members, 1:] = np.percentile(weights @ sums[block] / (weights @ counts[block]), [2.5, 97.5], axis=0).T
    return estimates


def resampling_weights(units: Iterable[str], seed: int, resamples: int = RESAMPLES) -> Floats:
    """[resamples, units]: how often each unit counts.

    A unit `a+b` is a pair of two photos. A photo that is in several units is drawn once for all of them, and a pair of
    two such photos counts by the product of their draws, as in the bootstrap for dyadic data.
    """
    members = [unit.split("+") for unit in units]
    uses = Counter(photo for photos in members for photo in photos)
    drawn_by = [[photo for photo in photos if uses[photo] > 1] or photos[:1] for photos in members]
    column = {photo: index for index, photo in enumerate(sorted({photo for photos in drawn_by for photo in photos}))}
    draws = _resamples(len(column), seed, resamples)
    weights = draws[:, [column[photos[0]] for photos in drawn_by]]
    for index, photos in enumerate(drawn_by):
        if len(photos) > 1:
            weights[:, index] *= draws[:, column[photos[1]]]
    return weights[weights.any(axis=1)]


@lru_cache(maxsize=4)
def _resamples(units: int, seed: int, resamples: int) -> Floats:
    """[resamples, units]: how often each unit is drawn."""
    draws = np.random.default_rng(seed).integers(units, size=(resamples, units))
    return np.array([np.bincount(draw, minlength=units) for draw in draws], dtype=float)
