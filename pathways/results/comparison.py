"""Paired differences between two cells: each metric of A minus that of B, on the same examples and resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from pathways.errors import PathwaysError
from pathways.results.manifest import BASELINE, Manifest, Metric, ranges, split_head
from pathways.results.result import Result
from pathways.results.statistics import summarise

SERIES = ["condition", "layer"]
COLUMNS = ["metric", "condition", "layer", "layer_b", "a", "b", "difference", "low", "high", "n", "left_out"]
MOST_NAMED = 6


@dataclass(frozen=True, eq=False)
class Differences:
    a: Result
    b: Result
    wanted: Sequence[str] = ()
    """The names of the metrics, if not all."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """`n` examples count in both cells. `left_out` count in only one, such as those that the other gets wrong."""
        self._check_examples()
        if not self._metrics:
            raise PathwaysError(f"These cells have no metric in common. {self._conditions()}")
        by_example = _by_example(self.a.records, self.b.records)
        by_series = _aligned(self.a.records, self._b_at_layers_of_a(), ["example", *SERIES])
        parts = [
            self._rows(metric, *sides)
            for metric in self._metrics
            if len((sides := by_example if metric.unedited else by_series)[0])
        ]
        if not parts or (table := pd.concat(parts, ignore_index=True)).empty:
            raise PathwaysError(f"These cells have no condition and layer in common. {self._conditions()}")
        return table.assign(layer_b=table["layer"].map(self._layers).astype("Int64"))[COLUMNS]

    @cached_property
    def counts(self) -> dict[str, int]:
        a, b = (set(result.records["example"]) for result in (self.a, self.b))
        return {"in_both": len(a & b), "only_in_a": len(a - b), "only_in_b": len(b - a)}

    @cached_property
    def settings(self) -> dict[str, tuple[Any, Any]]:
        """Those in which the cells differ."""
        a, b = (r.manifest.settings | {"layers": ranges(r.manifest.layers)} for r in (self.a, self.b))
        return {key: (a.get(key), b.get(key)) for key in a | b if a.get(key) != b.get(key)}

    @property
    def notes(self) -> list[str]:
        return list(self._notes())

    def _notes(self) -> Iterator[str]:
        a, b = self.a.manifest, self.b.manifest
        if a.depth != b.depth and self.table["layer"].notna().any():
            yield f"A has {a.depth} layers and B has {b.depth}, so layers are matched by their share of the depth."
        if "model.revision" in self.settings and any(split_head(c)[1] is not None for c in self.table["condition"]):
            yield "Heads are matched by their number, which means nothing between models that were trained apart."
        for side, result, column in (("A", self.a, "layer"), ("B", self.b, "layer_b")):
            if names := [c for c in result.records["condition"].unique() if c not in set(self.table["condition"])]:
                yield f"Conditions of {side} that are not compared: {_some(names)}."
            if layers := sorted(set(result.records["layer"].dropna()) - set(self.table[column].dropna())):
                yield f"Layers of {side} that are not compared: {ranges(tuple(layers))}."
        others = [metric.name for metric in (*a.metrics, *b.metrics) if metric not in self._metrics]
        if others and not self.wanted:
            yield f"Metrics that are not compared: {_some(list(dict.fromkeys(others)))}."

    def _check_examples(self) -> None:
        """Ids are only row numbers, and two seeds give other drawings the same ids and units."""
        if self.a.manifest.paired != self.b.manifest.paired:
            raise PathwaysError(f"A is about {self.a.manifest.items} and B about {self.b.manifest.items}.")
        a, b = _by_example(self.a.records, self.b.records)
        if a.empty:
            raise PathwaysError("These cells have no example in common, so there is nothing to pair.")
        telling = {"unit": "picture", "answer": "answer"}
        if "dataset.digest" in self.settings:
            if any("example_digest" not in side or side["example_digest"].isna().any() for side in (a, b)):
                raise PathwaysError(
                    "These cells ran different sets of examples, and their records cannot show that the shared ids "
                    "mean the same ones. Run both with the same dataset, limit, split and seed."
                )
            telling["example_digest"] = "picture, question or set of options"
        for column, what in telling.items():
            if len(ids := a["example"][a[column] != b[column]]):
                raise PathwaysError(
                    f"These cells are not about the same examples: {len(ids)} of their {len(a)} shared ids have "
                    f"another {what} in B, such as {ids.iloc[0]!r}. Run both with the same dataset, task and seed."
                )

    @cached_property
    def _metrics(self) -> list[Metric]:
        """Those that both cells define alike. A median, or a change in a ratio, is no ratio of sums."""
        shared = [metric for metric in self.a.manifest.metrics if metric in self.b.manifest.metrics]
        shared = [metric for metric in shared if not metric.median and not (metric.minus and metric.per)]
        names = list(dict.fromkeys(metric.name for metric in shared))
        if unknown := [name for name in self.wanted if name not in names]:
            raise PathwaysError(f"These cells cannot be compared on {unknown[0]}. Choose from: {', '.join(names)}.")
        return [metric for metric in shared if metric.name in (self.wanted or names)]

    @cached_property
    def _layers(self) -> dict[int, int]:
        return matched_layers(self.a.manifest, self.b.manifest)

    def _b_at_layers_of_a(self) -> pd.DataFrame:
        records = self.b.records
        layer = records["layer"].map({b: a for a, b in self._layers.items()}).astype("Int64")
        return records.assign(layer=layer)[layer.notna() | records["layer"].isna()]

    def _rows(self, metric: Metric, a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
        labels = ["unit", "example", *SERIES, *([metric.group, f"{metric.group}_size"] if metric.group else [])]
        own, other = _terms(metric, a), _terms(metric, b)
        both = a[labels].join(own).join(other.add_prefix("b_")).assign(eligible=own["counts"] & other["counts"])
        of_a = replace(metric, column="value", per=metric.per and "per", minus=None, where=None, eligible_only=True)
        of_b = replace(of_a, column="b_value", per=metric.per and "b_per")
        # Whichever cell comes first, the resamples are the same.
        seed, resamples = max((result.manifest.seed, result.manifest.resamples) for result in (self.a, self.b))
        first, second, rows = (summarise(both, [m], seed, resamples) for m in (of_a, of_b, replace(of_a, minus="b_")))

        lonely = both[own["counts"] != other["counts"]]
        if metric.unedited:
            lonely = lonely.assign(condition=BASELINE, layer=pd.Series(dtype="Int64"))
        left_out = lonely.groupby(SERIES, dropna=False).size().rename("left_out").reset_index()
        rows = rows.assign(a=first["value"], b=second["value"], difference=rows["value"])
        rows = rows.merge(left_out, how="left", on=SERIES)
        # A condition in which nothing counts has one row for all its layers.
        in_all = rows["condition"].map(lonely.groupby("condition")["example"].nunique())
        return rows.assign(left_out=rows["left_out"].where(rows["n"] > 0, in_all).fillna(0).astype(int))

    def _conditions(self) -> str:
        a, b = (f"{r.manifest.title}, with {_some(list(r.records['condition'].unique()))}" for r in (self.a, self.b))
        return f"A is {a}. B is {b}."


def matched_layers(a: Manifest, b: Manifest) -> dict[int, int]:
    """From A's to B's. Each layer of the shallower model gets the one whose output is nearest in relative depth."""
    if a.depth > b.depth:
        return {deep: shallow for shallow, deep in matched_layers(b, a).items()}
    return {layer: (2 * (layer + 1) * b.depth + a.depth) // (2 * a.depth) - 1 for layer in range(a.depth)}


def _by_example(a: pd.DataFrame, b: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return _aligned(a.drop_duplicates("example"), b.drop_duplicates("example"), ["example"])


def _aligned(a: pd.DataFrame, b: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that both have, in A's order."""
    shared = a[keys].merge(b[keys])
    return shared.merge(a), shared.merge(b)


def _terms(metric: Metric, records: pd.DataFrame) -> pd.DataFrame:
    """What each row adds to the metric, and whether it counts."""

    def column(name: str) -> "pd.Series[float]":
        return records.reindex(columns=[name])[name].astype(float)

    value = column(metric.column) - (column(metric.minus + metric.column) if metric.minus else 0)
    counts = value.notna()
    if metric.eligible_only:
        counts &= records["eligible"].astype(bool)
    if metric.where:
        counts &= records[metric.where[0]] == metric.where[1]
    return pd.DataFrame({"value": value, "per": column(metric.per) if metric.per else 1.0, "counts": counts})


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else "")
