"""The text comes from the donor at every layer and the image from the base: which does the answer follow?"""

from collections.abc import Iterator

from pathways.data.examples import Pair
from pathways.engine.edits import Patch, Variant
from pathways.experiments.experiment import Context, Trial
from pathways.experiments.scores import BESIDE_RESTORATION, PAIR_ACCURACY, RESTORATION, PairExperiment
from pathways.results.manifest import Metric


class PatchTextAllLayers(PairExperiment):
    layer_use = "together"
    metrics = (
        *PAIR_ACCURACY,
        RESTORATION,
        *BESIDE_RESTORATION,
        Metric("follows_text", "predicts_donor", eligible_only=True),
        Metric("follows_image", "predicts_base", eligible_only=True),
        Metric("follows_neither", "predicts_other", eligible_only=True),
    )

    def trials(self, item: Pair, context: Context) -> Iterator[Trial]:
        base, donor = (Variant(context.protocol.query(example)) for example in (item.base, item.donor))
        yield Trial("text", None, base, Variant(base.query, (Patch("text", context.layers, donor.query),)), donor)
