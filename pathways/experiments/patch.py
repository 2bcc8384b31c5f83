"""Paired patching, one layer at a time: which tokens carry the answer at that depth?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from pathways.data.examples import Example, Pair
from pathways.engine.edits import Knockout, Patch, Site, Variant
from pathways.errors import Impossible
from pathways.experiments.controls import Control, control_picture
from pathways.experiments.experiment import Context, Some, Trial
from pathways.experiments.groups import GroupName, expanded, tokens_of
from pathways.experiments.on_groups import OnGroups
from pathways.experiments.routes import Route, ends, expanded_routes, names_in
from pathways.experiments.scores import BESIDE_RESTORATION, PAIR_ACCURACY, RESTORATION, PairExperiment
from pathways.results.manifest import Metric


class Setup(NamedTuple):
    suffix: str
    base: Variant
    donor: Variant
    """Restoration is measured between these two."""
    taken_from: Variant


class PatchEachLayer(OnGroups, PairExperiment):
    groups: Some[GroupName]
    site: Literal["block", "attention", "mlp", "head"] = "block"
    without: tuple[Route, ...] = ()
    controls: tuple[Control, ...] = ()

    layer_use = "each"
    metrics = (
        *PAIR_ACCURACY,
        RESTORATION,
        *(Metric(side, side, eligible_only=True) for side in ("top_base", "top_donor", "top_other")),
        *BESIDE_RESTORATION,
    )

    @property
    def label(self) -> str:
        """Follows the settings, or `patch_text` with other groups would be filed under a false name."""
        if not self.name.startswith("patch"):
            return self.name
        if self.site != "block":
            return f"patch_{self.site}"
        return f"patch_{self.groups[0]}" if len(self.groups) == 1 else "patch"

    @property
    def group_names(self) -> list[str]:
        return [*self.groups, *names_in(self.without)]

    def check(self, context: Context) -> None:
        super().check(context)
        pictures = {(example.answer, example.picture) for example in context.examples}
        fewest = len({answer for answer, _ in pictures}) + 1 if "same_answer" in self.controls else 3
        if self.controls and len(pictures) < fewest:
            raise Impossible(
                "intervention.controls takes its donors from the cell's other pairs. Give it more of them."
            )

    def analyses_for(self, examples: Sequence[Example]) -> tuple[str, ...]:
        return ("own_pathway",) if self.site == "block" and "text" in self.groups else ()

    def trials(self, item: Pair, context: Context) -> Iterator[Trial]:
        site: Site = "heads" if self.site == "head" else self.site
        for suffix, base, donor, taken_from in self._setups(item, context):
            for group in dict.fromkeys(name for given in self.groups for name in expanded(given)):
                for condition, heads in context.heads(group + suffix, singly=site == "heads"):
                    for layer in context.layers:
                        patch = Patch(tokens_of(group, item.base), (layer,), taken_from, site, heads)
                        yield self.trial(condition, layer, base, Variant(base.query, (*base.edits, patch)), donor)

    def _setups(self, item: Pair, context: Context) -> Iterator[Setup]:
        base, donor = (Variant(context.protocol.query(example)) for example in (item.base, item.donor))
        yield Setup("", base, donor, donor)
        for route in dict.fromkeys(expanded_routes(self.without)):
            cut = (Knockout(*ends(route, item.base), tuple(range(context.depth))),)
            cut_base, cut_donor = Variant(base.query, cut), Variant(donor.query, cut)
            yield Setup(f"_without_{route}", cut_base, cut_donor, cut_donor)
        for control in dict.fromkeys(self.controls):
            if picture := control_picture(control, item, context):
                yield Setup(f"_{control}", base, donor, Variant(replace(base.query, picture=picture)))
