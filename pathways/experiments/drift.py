"""How far noise on the image moves the last token's state, layer by layer."""

from collections.abc import Iterator

import numpy as np

from pathways.data.examples import Example
from pathways.engine.edits import Variant
from pathways.engine.requests import States
from pathways.experiments.experiment import Context, Read, Record, Trial
from pathways.experiments.noise import NoiseExperiment, noisy
from pathways.experiments.scores import unedited
from pathways.results.manifest import Metric

NOISE = "noise"
DRIFT = Metric("drift", "drift", conditions=(NOISE,))


class Drift(NoiseExperiment):
    noise_only = True
    layer_use = "each"
    needs_answers = False
    metrics = (DRIFT,)

    def trials(self, item: Example, context: Context) -> Iterator[Trial]:
        clean = Variant(context.protocol.query(item))
        requests = States(clean), States(noisy(item, context))
        return (Trial(NOISE, layer, *requests, donor=clean) for layer in context.layers)

    def record(self, item: Example, trial: Trial, read: Read, context: Context) -> Record:
        assert trial.layer is not None and trial.donor
        clean, moved = (read(states)[trial.layer + 1] for states in (trial.base, trial.edited))
        drift = float(np.linalg.norm(moved - clean)) / max(float(np.linalg.norm(clean)), 1e-8)
        return unedited(item, read(trial.donor), context) | {"drift": drift}
