"""How the yes/no benchmarks score an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pathways.data.examples import YesNo
from pathways.engine.reading import Reading
from pathways.experiments.experiment import Record
from pathways.results.manifest import Metric

OVERALL = (
    Metric("yes_rate", "says_yes"),
    Metric("precision", "true_positive", per="predicted_positive"),
    Metric("recall", "true_positive", per="positive"),
    Metric("f1", "true_positive", per="f1_weight"),
    Metric("gap", "gap"),
    Metric("answer_probability", "answer_probability"),
)


def by_kind_and_group(examples: Sequence[YesNo]) -> Iterator[Metric]:
    for kind in sorted({example.kind for example in examples} - {""}):
        for metric in (Metric("accuracy", "correct"), *OVERALL[:4]):
            yield replace(metric, name=f"{metric.name}_{kind}", where=("kind", kind))
    for name in dict.fromkeys(group.metric for example in examples for group in example.groups):
        yield Metric(name, "correct", group=f"{name}_group")


def labels(example: YesNo) -> Record:
    record: Record = {"kind": example.kind}
    for metric, key, size in example.groups:
        record |= {f"{metric}_group": key, f"{metric}_group_size": size}
    return record


def columns(example: YesNo, reading: Reading, prediction: str | None) -> Record:
    positive, predicted = example.answer == example.positive, prediction == example.positive
    return {
        "gap": reading.margin("yes"),
        "says_yes": prediction == "yes",
        "answer_probability": sum(reading.probability.values()),
        "positive": positive,
        "predicted_positive": predicted,
        "true_positive": positive and predicted,
        "f1_weight": (positive + predicted) / 2,
    }
