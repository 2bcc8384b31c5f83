"""From records to a summary: each metric by condition and layer, with its 95% bootstrap interval."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathways.results.bootstrap import Bootstrap, Floats
from pathways.results.manifest import BASELINE, RESAMPLES, Metric

COLUMNS = ["metric", "condition", "layer", "value", "low", "high", "n"]

Row = tuple[Any, ...]
"""Of a summary."""


def summarise(records: pd.DataFrame, metrics: Iterable[Metric], seed: int, resamples: int = RESAMPLES) -> pd.DataFrame:
    """A condition in which no row counts gets one row, with no layer, no value and n = 0."""
    table = _Table(records, Bootstrap(seed, resamples))
    return as_summary(row for metric in metrics for row in table.rows(metric))


def as_summary(rows: Iterable[Row]) -> pd.DataFrame:
    types: dict[str, Any] = {"layer": "Int64", "value": float, "low": float, "high": float, "n": int}
    return pd.DataFrame(list(rows), columns=COLUMNS).astype(types)


def counts(records: pd.DataFrame, metrics: Iterable[Metric]) -> tuple[int, dict[str, int]]:
    """How many examples a summary keeps, and how many it drops, by reason."""
    everyone = records["example"].nunique()
    if not any(metric.eligible_only for metric in metrics):
        return everyone, {}
    eligible = records[records["eligible"]]
    kept = eligible.dropna(subset="restoration")["example"].nunique()
    correct = eligible["example"].nunique()
    edited = eligible[eligible["tokens"] > 0]["example"].nunique() if "no_tokens" in records else correct
    dropped = {"answered_wrongly": everyone - correct, "denominator_not_positive": edited - kept}
    return kept, dropped | ({"no_tokens": correct - edited} if edited < correct else {})


class _Table:
    def __init__(self, records: pd.DataFrame, bootstrap: Bootstrap) -> None:
        self.records, self.bootstrap = records, bootstrap
        self.unit, units = pd.factorize(records["unit"], sort=True)
        self.units = units.tolist()
        by_series = records.groupby(["condition", "layer"], sort=False, dropna=False)
        self.series, self.names = by_series.ngroup().to_numpy(dtype=np.int64), list(by_series.size().index)

    def rows(self, metric: Metric) -> Iterator[Row]:
        labels = [(BASELINE, None)] if metric.unedited else self.names
        estimates, sizes = self._estimates(metric, self.series * np.int64(not metric.unedited), len(labels))
        conditions: dict[str, list[Row]] = {}
        for label, estimate, size in zip(labels, estimates, sizes, strict=True):
            if metric.unedited or label[0] in (metric.conditions or label[:1]):
                conditions.setdefault(label[0], []).extend([(metric.name, *label, *estimate, size)] if size else [])
        for condition, scored in conditions.items():
            yield from scored or [(metric.name, condition, None, np.nan, np.nan, np.nan, 0)]

    def _estimates(self, metric: Metric, series: NDArray[np.int64], count: int) -> tuple[Floats, NDArray[np.int64]]:
        values = self._values(metric, metric.column)
        counted, shape = self._counted(metric) & ~np.isnan(values), (len(self.units), count)
        cell = (self.unit * count + series)[counted]
        rows = np.bincount(cell, minlength=shape[0] * count).reshape(shape)

        def sums(column: str) -> Floats:
            return np.bincount(cell, self._values(metric, column)[counted], rows.size).reshape(shape).astype(float)

        if metric.median:
            estimates = np.full((count, 3), np.nan)
            for own in np.unique(series[counted]):
                chosen = counted & (series == own)
                estimates[own] = self.bootstrap.median([self.units[unit] for unit in self.unit[chosen]], values[chosen])
        else:
            prefixes = ["", metric.minus] if metric.minus else [""]
            terms = [
                (sums(p + metric.column), sums(p + metric.per) if metric.per else np.float64(1) * rows)
                for p in prefixes
            ]
            estimates = self.bootstrap.ratios(self.units, rows > 0, terms)
        return estimates, rows.sum(axis=0)

    def _counted(self, metric: Metric) -> NDArray[np.bool_]:
        counted = self._first_of_example if metric.unedited else np.ones(len(self.records), dtype=bool)
        if metric.eligible_only:
            counted = counted & self.records["eligible"].to_numpy(dtype=bool)
        if metric.where:
            counted = counted & (self.records[metric.where[0]] == metric.where[1]).to_numpy(dtype=bool)
        return counted

    def _values(self, metric: Metric, column: str) -> Floats:
        # Records that an earlier release made can lack a column.
        values = self.records.reindex(columns=[column])[column].astype(float)
        if metric.group:
            groups = values.groupby([self.series, self.records[metric.group]])
            whole = groups.transform("size") == self.records[f"{metric.group}_size"]
            values = groups.transform("min").where(whole & (groups.cumcount() == 0))
        return np.asarray(values, dtype=np.float64)

    @cached_property
    def _first_of_example(self) -> NDArray[np.bool_]:
        return ~self.records["example"].duplicated().to_numpy()
