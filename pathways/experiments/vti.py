"""Visual and textual intervention (Liu et al., 2025): steer the states along directions fitted on held-out pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from pathways.data.examples import Example, Grounded
from pathways.data.sampling import sample
from pathways.engine.edits import Directions, Edit, Steer, SteerVision, Variant
from pathways.engine.requests import Floats, MaskingShift, States
from pathways.errors import Impossible
from pathways.experiments.experiment import Context, Fit, Measure, OneOrMore, Trial
from pathways.experiments.noise import calibrate, noisy
from pathways.experiments.treatment import Dose
from pathways.experiments.tuning import Setting, Tuned
from pathways.models.query import Query

DESCRIBE = "Describe this image in detail."
MASKED_SHARE = 0.99


class Steering(Tuned):
    strength: OneOrMore[NonNegativeFloat]
    examples: PositiveInt

    @property
    def holds_out(self) -> bool:
        return True

    def demonstrations(self, context: Context) -> Sequence[Example]:
        return sample(context.held_out, self.examples, context.seed)

    def check(self, context: Context) -> None:
        if len(self.demonstrations(context)) < 2:
            raise Impossible(f"intervention={self.name} needs at least 2 held-out examples to fit its directions on.")


class Vti(Steering):
    vision_strength: OneOrMore[NonNegativeFloat]
    copies: PositiveInt

    tunable = ("strength", "vision_strength")

    def demonstrations(self, context: Context) -> Sequence[Example]:
        known = [e for e in context.held_out if isinstance(e, Grounded) and e.present and e.absent]
        return sample(list({example.picture: example for example in known}.values()), self.examples, context.seed)

    def check(self, context: Context) -> None:
        if len(self.demonstrations(context)) < 2:
            raise Impossible(
                f"intervention={self.name} needs at least 2 held-out pictures with known objects, as pope, amber, "
                "chair and shapes have. A fifth of the pictures is held out, and `limit` bounds those too."
            )

    def learn(self, context: Context, measure: Measure) -> Fit:
        def captions(item: Example) -> list[Trial]:
            assert isinstance(item, Grounded)
            faithful, made_up = (_caption(item, names) for names in (item.present, item.present + item.absent[:1]))
            shift = MaskingShift(faithful.query, self.copies, MASKED_SHARE, context.seed_for(item.picture))
            return [Trial("", None, States(faithful), States(made_up), others=(shift,) * any(self.vision_strength))]

        differences: list[Floats] = []
        shifts: list[Floats] = []
        for _, [trial], read in measure(self.demonstrations(context), captions):
            differences.append((read(trial.base) - read(trial.edited))[1:])
            shifts += map(read, trial.others)
        directions = {"decoder": Directions.of(_mean_and_component(differences))}
        if shifts:
            by_token = [_mean_and_component([s[:, token] for s in shifts]) for token in range(shifts[0].shape[1])]
            directions["vision"] = Directions.of(np.stack(by_token, axis=1))
        return Fit({"fitted_on": len(differences)}, directions)

    def dose(self, setting: Setting, item: Example, context: Context) -> Dose:
        edits: list[Edit] = [Steer("mlp", context.fit.directions["decoder"], setting["strength"])]
        if setting["vision_strength"]:
            edits.append(SteerVision(context.fit.directions["vision"], setting["vision_strength"]))
        return Dose("vti", edits=tuple(edits))


class PublishedVti(Steering):
    """As the circuit paper runs it, but fitted on held-out pictures."""

    tunable = ("strength",)

    def learn(self, context: Context, measure: Measure) -> Fit:
        examples = self.demonstrations(context)
        calibrated = replace(context, fit=calibrate(examples, None, context, measure))

        def clean_and_noisy(item: Example) -> list[Trial]:
            return [Trial("", None, States(Variant(context.protocol.query(item))), States(noisy(item, calibrated)))]

        differences = np.stack(
            [(read(t.base) - read(t.edited))[1:] for _, [t], read in measure(examples, clean_and_noisy)]
        )
        directions = Directions.of(np.stack([first_component(layer) for layer in differences.swapaxes(0, 1)]))
        return Fit({**calibrated.fit.facts, "fitted_on": len(examples)}, {"decoder": directions})

    def dose(self, setting: Setting, item: Example, context: Context) -> Dose:
        return Dose("vti_published", edits=(Steer("block", context.fit.directions["decoder"], setting["strength"]),))


def first_component(samples: Floats) -> Floats:
    """Of the centred [samples, width], as a unit vector whose sign agrees with their mean."""
    mean = samples.mean(axis=0)
    centred = samples - mean
    component = np.linalg.eigh(centred @ centred.T)[1][:, -1] @ centred
    unit: Floats = component / max(np.linalg.norm(component), 1e-12) * (-1 if component @ mean < 0 else 1)
    return unit


def _mean_and_component(samples: Sequence[Floats]) -> Floats:
    """Each sample is [layers, width], and counts as one long vector."""
    flat = np.stack(samples).reshape(len(samples), -1)
    direction: Floats = (flat.mean(axis=0) + first_component(flat)).reshape(samples[0].shape)
    return direction


def _caption(item: Example, objects: Sequence[str]) -> Variant:
    return Variant(Query(item.picture, DESCRIBE, prefill=f"The image shows: {', '.join(objects)}."))
