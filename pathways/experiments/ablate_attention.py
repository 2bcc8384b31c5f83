"""A layer's attention is switched off or turned down, at every position and every step."""

from collections.abc import Iterator

from pydantic import FiniteFloat, NonNegativeInt, PositiveInt

from pathways.data.examples import Example
from pathways.engine.edits import Scale
from pathways.errors import Impossible
from pathways.experiments.experiment import Context, OneOrMore
from pathways.experiments.treatment import Dose, Treatment


class AblateAttention(Treatment):
    scale: FiniteFloat
    heads: OneOrMore[NonNegativeInt] | None
    window: PositiveInt

    layer_use = "each"

    def check(self, context: Context) -> None:
        if 0 < (count := context.traits.heads) <= max(self.heads or [0]):
            raise Impossible(f"intervention.heads: this model has {count}, and lacks head {max(self.heads or [0])}.")

    def doses(self, item: Example, context: Context) -> Iterator[Dose]:
        for layer in context.layers:
            yield Dose("attention", layer, (Scale(context.window(layer, self.window), self.scale, self.heads),))
