"""Decoding by contrasting layers (Chuang et al., 2024): prefer what the later layers have added."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt

from pathways.data.examples import Example
from pathways.engine import requests
from pathways.errors import Impossible
from pathways.experiments.experiment import Context, Fit, Measure, OneOrMore
from pathways.experiments.treatment import Dose
from pathways.experiments.tuning import Setting, Tuned, captions

REPETITION_PENALTY = 1.2


class Dola(Tuned):
    candidates: OneOrMore[Literal["low", "high"]]

    tunable = ("candidates",)

    def dose(self, setting: Setting, item: Example, context: Context) -> Dose:
        even, half = range(0, context.depth, 2), context.depth // 2
        candidates = tuple(state for state in even if (state < half) == (setting["candidates"] == "low"))
        return Dose("dola", rule=requests.Dola(candidates, 1.0, normed=False, repetition_penalty=REPETITION_PENALTY))

    def check(self, context: Context) -> None:
        if context.depth < 3:
            raise Impossible(f"intervention={self.name} needs at least 3 layers.")


class PublishedDola(Tuned):
    """As the circuit paper runs it."""

    alpha: OneOrMore[NonNegativeFloat] | None
    block: OneOrMore[NonNegativeInt] | None

    tunable = ("alpha", "block")

    def defaults(self, context: Context) -> Setting:
        return {"alpha": 1.0 if captions(context) else 0.5, "block": context.depth // 2}

    def grid(self, context: Context) -> list[Setting]:
        return [setting for setting in super().grid(context) if setting["block"] < context.depth]

    def learn(self, context: Context, measure: Measure) -> Fit:
        if absent := [block for block in self.block or () if block >= context.depth]:
            print(f"Skipped: intervention.block={absent}, since this model has blocks 0 to {context.depth - 1}.")
        return Fit({"absent_blocks": absent} if absent else {})

    def check(self, context: Context) -> None:
        if not self.grid(context):
            raise Impossible(f"intervention.block: this model has blocks 0 to {context.depth - 1}.")

    def dose(self, setting: Setting, item: Example, context: Context) -> Dose:
        rule = requests.Dola((setting["block"] + 1,), setting["alpha"], normed=captions(context))
        return Dose("dola_published", rule=rule)
