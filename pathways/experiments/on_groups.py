"""What the interventions that take groups of tokens share, so that words and regions work in all of them."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from pathways.data.examples import Example, Pair
from pathways.data.pictures import thumbnail
from pathways.engine.edits import Variant
from pathways.engine.extent import Extent
from pathways.experiments.experiment import Context, Experiment, Read, Record, Trial
from pathways.experiments.groups import check_groups, group_evidence
from pathways.models.query import GROUPS
from pathways.results.manifest import Metric

PICTURED = 24
"""Examples whose pictures are kept for the heat map, which shows the first few that have a score."""


class OnGroups(Experiment[Any]):
    """Comes first among the bases of an experiment, and adds to the records of the next."""

    @property
    @abstractmethod
    def group_names(self) -> list[str]: ...

    @property
    def finer_groups(self) -> list[str]:
        return [name for name in dict.fromkeys(self.group_names) if name not in GROUPS]

    def check(self, context: Context) -> None:
        super().check(context)
        check_groups(self.finer_groups, context.examples, context.protocol)

    def evidence(self, examples: Sequence[Example]) -> object:
        return group_evidence(self.finer_groups, examples)

    def metrics_for(self, examples: Sequence[Example]) -> tuple[Metric, ...]:
        sizes = (Metric("tokens", "tokens"), Metric("no_tokens", "no_tokens")) if self.finer_groups else ()
        return *super().metrics_for(examples), *sizes

    def trial(
        self, condition: str, layer: int | None, base: Variant, edited: Variant, donor: Variant | None = None
    ) -> Trial:
        return Trial(condition, layer, base, edited, donor, (Extent(edited),) if self.finer_groups else ())

    def record(self, item: Example | Pair, trial: Trial, read: Read, context: Context) -> Record:
        record: Record = super().record(item, trial, read, context)  # type: ignore[safe-super]
        if not self.finer_groups:
            return record
        tokens = read(trial.others[0])
        if tokens == 0:  # nothing was edited, which must not pass for an edit without effect
            record |= {metric.column: None for metric in super().metrics_for([item.base]) if not metric.unedited}
        return record | {"tokens": tokens, "no_tokens": tokens == 0} | _pictures(item, trial, context)


def _pictures(item: Example | Pair, trial: Trial, context: Context) -> Record:
    first = re.search(r"grid\d+r1c1(?!\d)", trial.condition) and trial.layer in (None, context.layers[0])
    if not first or context.rank[item.id] >= PICTURED:
        return {}
    donor = {"donor_thumbnail": thumbnail(item.donor.picture)} if isinstance(item, Pair) else {}
    return {"thumbnail": thumbnail(item.base.picture), **donor}
