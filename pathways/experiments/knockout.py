"""Attention knockouts: is a route needed?"""

from collections.abc import Iterator
from typing import Literal

from pathways.data.examples import Example
from pathways.engine.edits import Knockout, Variant
from pathways.experiments.experiment import Context, Trial
from pathways.experiments.routes import OnRoutes, ends, expanded_routes
from pathways.experiments.scores import AccuracyExperiment
from pathways.results.manifest import LayerUse


class KnockOutRoutes(OnRoutes, AccuracyExperiment):
    site: Literal["attention", "head"] = "attention"

    @property
    def layering(self) -> LayerUse:
        return "each" if self.site == "head" else super().layering

    @property
    def label(self) -> str:
        if self.name != "knockout" or self.layering == "together":
            return self.name
        return "knockout_head" if self.site == "head" else "knockout_window"

    def trials(self, item: Example, context: Context) -> Iterator[Trial]:
        base, by_head = Variant(context.protocol.query(item)), self.site == "head"
        for route in expanded_routes(self.routes):
            for condition, heads in context.heads(route, singly=by_head):
                for layer, layers in self.spans(context, self.window or (1 if by_head else None)):
                    yield self.trial(
                        condition, layer, base, Variant(base.query, (Knockout(*ends(route, item), layers, heads),))
                    )
