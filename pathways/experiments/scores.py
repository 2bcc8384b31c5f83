"""The columns and metrics that several interventions share."""

import math

from pathways.data.examples import Example, Pair
from pathways.experiments.experiment import Context, Experiment, Read, Record, Trial
from pathways.experiments.protocol import Reading
from pathways.results.manifest import Metric

RESTORATION = Metric("restoration", "restoration", eligible_only=True)
ACCURACY = (Metric("accuracy", "correct"), Metric("accuracy_any", "correct_any"))
ACCURACY_CHANGE: tuple[Metric, ...] = (
    Metric("accuracy", "base_correct", unedited=True),
    Metric("accuracy_any", "base_correct_any", unedited=True),
    *ACCURACY,
    Metric("accuracy_delta", "correct_delta"),
)
PAIR_ACCURACY = (Metric("accuracy", "share_correct", unedited=True), Metric("pair_accuracy", "correct", unedited=True))


def restoration(answer: str, base: Reading, donor: Reading, edited: Reading) -> Record:
    """How far the edit moves the answer's probability from the base's to the donor's."""
    p_base, p_donor, p_edited = (reading.probability[answer] for reading in (base, donor, edited))
    score = min(max((p_edited - p_base) / (p_donor - p_base), 0.0), 1.0) if p_donor > p_base else math.nan
    return {"p_base": p_base, "p_donor": p_donor, "p_edited": p_edited, "restoration": score}


def reply(edited: Reading, context: Context) -> Record:
    return {"prediction": context.protocol.prediction(edited), "top_tokens": list(edited.top_tokens)}


class AccuracyExperiment(Experiment[Example]):
    """Asks whether the true answer survives an edit."""

    metrics = ACCURACY_CHANGE

    def record(self, item: Example, trial: Trial, read: Read, context: Context) -> Record:
        base, edited = read(trial.base), read(trial.edited)
        before, after = context.protocol.prediction(base), context.protocol.prediction(edited)
        true = (item.answer, *item.also_true)
        return {
            "p_base": base.probability[item.answer],
            "p_donor": math.nan,
            "p_edited": edited.probability[item.answer],
            "restoration": math.nan,
            "correct": after == item.answer,
            "correct_any": after in true,
            "base_correct": before == item.answer,
            "base_correct_any": before in true,
            "correct_delta": (after == item.answer) - (before == item.answer),
            **reply(edited, context),
        }


class PairExperiment(Experiment[Pair]):
    """Asks whether an edit carries the donor's answer over to the base."""

    paired = True

    def record(self, item: Pair, trial: Trial, read: Read, context: Context) -> Record:
        assert trial.donor
        base, donor, edited = read(trial.base), read(trial.donor), read(trial.edited)
        base_correct = context.protocol.prediction(base) == item.base.answer
        donor_correct = context.protocol.prediction(donor) == item.donor.answer
        prediction, top = context.protocol.prediction(edited), edited.top_answers[0]
        return {
            **restoration(item.donor.answer, base, donor, edited),
            "correct": base_correct and donor_correct,
            "eligible": (base_correct and donor_correct) or not context.require_correct,
            "base_correct": base_correct,
            "donor_correct": donor_correct,
            "share_correct": (base_correct + donor_correct) / 2,
            "donor_answer": item.donor.answer,
            **reply(edited, context),
            **_side("predicts", prediction, item),
            **_side("top", top, item),
        }


def _side(prefix: str, answer: str | None, pair: Pair) -> Record:
    base, donor = answer == pair.base.answer, answer == pair.donor.answer
    return {f"{prefix}_base": base, f"{prefix}_donor": donor, f"{prefix}_other": not (base or donor)}
