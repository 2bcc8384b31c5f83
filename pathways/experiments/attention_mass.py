"""How much the last token attends to the image, by layer and head."""

from collections.abc import Iterator

from pathways.data.examples import Example
from pathways.engine.edits import Variant
from pathways.engine.requests import Attention, Weights
from pathways.experiments.experiment import Context, Experiment, Read, Record, Trial
from pathways.experiments.scores import unedited
from pathways.models.query import GROUPS
from pathways.results.manifest import Metric

ROUTE = "image_to_last"


class AttentionMass(Experiment[Example]):
    layer_use = "each"
    needs_answers = False
    metrics = tuple(Metric(name, name, conditions=(ROUTE,)) for name in ("attention_mass", "attention_ratio"))
    analyses = ("attention_by_head",)

    def trials(self, item: Example, context: Context) -> Iterator[Trial]:
        clean = Variant(context.protocol.query(item))
        return (Trial(ROUTE, layer, clean, Attention(clean)) for layer in context.layers)

    def record(self, item: Example, trial: Trial, read: Read, context: Context) -> Record:
        assert trial.layer is not None
        weights: Weights = read(trial.edited)
        by_head = weights.by_group[trial.layer, :, GROUPS.index("image")].astype(float)
        return unedited(item, read(trial.base), context) | {
            "attention_mass": by_head.sum(),
            "attention_ratio": by_head.mean() / weights.image_share,
            "attention_by_head": by_head,
        }
