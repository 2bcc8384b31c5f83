"""The picture is replaced by a meaningless one, and the text patched from the real one: is the text sufficient?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from pathways.data.examples import Example
from pathways.data.pictures import Blank, Picture, UniformNoise
from pathways.engine.edits import Patch, Variant
from pathways.experiments.experiment import Context, Experiment, Read, Record, Some, Trial
from pathways.experiments.scores import BESIDE_RESTORATION, RESTORATION, logit_differences, reply, restoration
from pathways.results.manifest import Metric


class Corrupt(Experiment[Example]):
    """The base is the corrupted picture, and the donor is the example itself."""

    corruptions: Some[Literal["noise", "black", "white"]]

    layer_use = "together"
    metrics = (
        Metric("accuracy", "donor_correct", unedited=True),
        Metric("accuracy", "correct", eligible_only=True),
        RESTORATION,
        *BESIDE_RESTORATION,
        Metric("corrupted_accuracy", "base_correct", eligible_only=True),
        Metric("accuracy_gain", "correct_delta", eligible_only=True),
        Metric("answer_in_top5", "in_top5", eligible_only=True),
    )

    def trials(self, item: Example, context: Context) -> Iterator[Trial]:
        clean = context.protocol.query(item)
        for corruption in self.corruptions:
            corrupted = replace(clean, picture=_corrupted(item.picture, corruption, context))
            edited = Variant(corrupted, (Patch("text", context.layers, clean),))
            yield Trial(corruption, None, Variant(corrupted), edited, Variant(clean))

    def record(self, item: Example, trial: Trial, read: Read, context: Context) -> Record:
        assert trial.donor
        base, donor, edited = read(trial.base), read(trial.donor), read(trial.edited)
        base_correct, donor_correct, correct = (
            context.protocol.prediction(reading) == item.answer for reading in (base, donor, edited)
        )
        return {
            **restoration(item.answer, base, donor, edited),
            **logit_differences(lambda reading: reading.margin(item.answer), base, donor, edited),
            "correct": correct,
            "eligible": donor_correct or not context.require_correct,
            "base_correct": base_correct,
            "donor_correct": donor_correct,
            "correct_delta": correct - base_correct,
            **reply(edited, context),
            "base_top_tokens": list(base.top_tokens),
            "donor_top_tokens": list(donor.top_tokens),
            "in_top5": item.answer in edited.top_answers,
            "base_in_top5": item.answer in base.top_answers,
            "donor_in_top5": item.answer in donor.top_answers,
        }


def _corrupted(picture: Picture, corruption: str, context: Context) -> Picture:
    if corruption == "noise":  # seeded by the picture, so that its questions and protocols share one draw
        return UniformNoise(context.seed_for(picture), picture.size)
    return Blank(corruption, picture.size)
