"""The final norm and the output head, applied to the last token after each layer: when is the answer there?"""

from collections.abc import Iterator, Sequence

from pathways.data.examples import Example
from pathways.engine.edits import Variant
from pathways.engine.requests import Decoded, Lens
from pathways.experiments.experiment import Context, Trial
from pathways.experiments.scores import AccuracyExperiment
from pathways.results.manifest import Metric


class LogitLens(AccuracyExperiment):
    layer_use = "each"

    def metrics_for(self, examples: Sequence[Example]) -> tuple[Metric, ...]:
        return (
            Metric("accuracy", "base_correct", unedited=True),
            Metric("accuracy", "correct"),
            Metric("probability", "p_edited"),
            Metric("logit_difference", "logit_difference"),
        )

    def trials(self, item: Example, context: Context) -> Iterator[Trial]:
        plain = Variant(context.protocol.query(item))
        return (Trial("last", layer, plain, Decoded(plain, Lens(layer))) for layer in context.layers)
