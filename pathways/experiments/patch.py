"""Paired patching, one layer at a time: which tokens carry the answer at that depth?"""

from collections.abc import Iterator

from pathways.data.examples import Pair
from pathways.engine.edits import Patch, Variant
from pathways.experiments.experiment import Context, Some, Trial
from pathways.experiments.scores import PAIR_ACCURACY, RESTORATION, PairExperiment
from pathways.models.query import Group
from pathways.results.manifest import Metric


class PatchEachLayer(PairExperiment):
    groups: Some[Group]

    layer_use = "each"
    metrics = (
        *PAIR_ACCURACY,
        RESTORATION,
        *(Metric(side, side, eligible_only=True) for side in ("top_base", "top_donor", "top_other")),
    )

    @property
    def label(self) -> str:
        """Follows the groups, or `patch_text` with other groups would be filed under a false name."""
        if not self.name.startswith("patch"):
            return self.name
        return f"patch_{self.groups[0]}" if len(self.groups) == 1 else "patch"

    def trials(self, item: Pair, context: Context) -> Iterator[Trial]:
        base, donor = (Variant(context.protocol.query(example)) for example in (item.base, item.donor))
        for group in self.groups:
            for layer in context.layers:
                yield Trial(group, layer, base, Variant(base.query, (Patch(group, (layer,), donor.query),)), donor)
