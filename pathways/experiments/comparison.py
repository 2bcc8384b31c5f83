"""Columns and metrics that hold an edited pass against the unedited one."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from pathways.experiments.experiment import Record
from pathways.results.manifest import Metric

BASE = "base_"


def prefixed(prefix: str, record: Record) -> Record:
    return {prefix + column: value for column, value in record.items()}


def before_and_after(metrics: Iterable[Metric]) -> Iterator[Metric]:
    for metric in metrics:
        yield replace(metric, column=BASE + metric.column, per=metric.per and BASE + metric.per, unedited=True)
        yield metric


def changes(metrics: Iterable[Metric]) -> Iterator[Metric]:
    return (replace(metric, name=f"{metric.name}_delta", minus=BASE) for metric in metrics)
