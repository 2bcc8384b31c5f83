"""Scores with no edit."""

from collections.abc import Iterator

from pathways.data.examples import Example, Pair
from pathways.engine.edits import Variant
from pathways.experiments.experiment import Context, Trial
from pathways.experiments.scores import ACCURACY, PAIR_ACCURACY, AccuracyExperiment, PairExperiment
from pathways.results.manifest import BASELINE


class Baseline(AccuracyExperiment):
    layer_use = "none"
    needs_answers = False
    edits = False
    metrics = ACCURACY

    def trials(self, item: Example, context: Context) -> Iterator[Trial]:
        plain = context.ask(item, Variant(context.protocol.query(item)))
        yield Trial(BASELINE, None, plain, plain)


class BaselinePairs(PairExperiment):
    """On both members of each pair. For the natural spatial sets, these are the photos and their mirror images."""

    layer_use = "none"
    metrics = PAIR_ACCURACY

    def trials(self, item: Pair, context: Context) -> Iterator[Trial]:
        base, donor = (Variant(context.protocol.query(example)) for example in (item.base, item.donor))
        yield Trial(BASELINE, None, base, base, donor)
