"""Donors that should restore nothing, or no more than chance."""

import random
from typing import Literal

from pathways.data.examples import Pair
from pathways.data.pictures import Picture, fitted
from pathways.experiments.experiment import Context

Control = Literal["same_answer", "random"]


def control_picture(control: Control, pair: Pair, context: Context) -> Picture | None:
    """Another of the study's pictures, at the base's size. None if no other has the base's answer.

    For `same_answer`, one that was asked the same question is preferred: only there is the answer sure to be the same.
    """
    base = pair.base
    others = [example for example in context.examples if example.picture not in (base.picture, pair.donor.picture)]
    if control == "same_answer":
        others = [example for example in others if example.answer == base.answer]
        others = [example for example in others if example.question == base.question] or others
    if not others:
        return None
    return fitted(random.Random(context.seed_for(pair.id, control)).choice(others).picture, base.picture.size)
