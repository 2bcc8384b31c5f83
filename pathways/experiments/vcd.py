"""Visual contrastive decoding (Leng et al., 2024): prefer what the picture supports more than a noisy copy does."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from pathways.data.distortions import Diffused, Grainy
from pathways.data.examples import Example
from pathways.engine import requests
from pathways.experiments.experiment import Context, OneOrMore
from pathways.experiments.treatment import Dose
from pathways.experiments.tuning import Setting, Tuned, captions


class Vcd(Tuned):
    alpha: OneOrMore[NonNegativeFloat]
    step: OneOrMore[Annotated[int, Field(ge=0, lt=1000)]]
    sample: bool

    tunable = ("alpha", "step")

    def dose(self, setting: Setting, item: Example, context: Context) -> Dose:
        noisy = Diffused(item.picture, setting["step"], context.seed_for(item.picture))
        return Dose("vcd", rule=requests.Vcd(noisy, 1 + setting["alpha"], setting["alpha"]), sampled=self.sample)


class PublishedVcd(Tuned):
    """As the circuit paper runs it."""

    alpha: OneOrMore[NonNegativeFloat] | None
    noise: OneOrMore[PositiveFloat]

    tunable = ("alpha", "noise")

    def defaults(self, context: Context) -> Setting:
        return {"alpha": 1.0 if captions(context) else 0.5}

    def dose(self, setting: Setting, item: Example, context: Context) -> Dose:
        noisy = Grainy(item.picture, setting["noise"], context.seed_for(item.picture))
        return Dose("vcd_published", rule=requests.Vcd(noisy, 1.0, setting["alpha"]))
