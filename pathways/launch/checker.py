"""Chooses what the self-check replays: a pass and a reply for each kind of intervention and each dataset."""

import time
from collections.abc import Sequence
from typing import Any

from pathways.config import Config
from pathways.engine import selfcheck
from pathways.engine.batch import Batch, Outputs
from pathways.engine.engine import Engine
from pathways.engine.requests import Reply
from pathways.experiments.experiment import Trial

FIRST_REPLAYS = 3


class Checker:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._checked: set[object] = set()
        self._replays, self._worst = 0, 0.0
        self.seconds = 0.0

    @property
    def result(self) -> dict[str, Any] | None:
        if self.engine.kind == "reference":
            return None
        tolerance = selfcheck.TOLERANCE[self.engine.model.network.dtype]
        return {"passed": True, "replayed": self._replays, "difference": self._worst, "tolerance": tolerance}

    def check(self, config: Config, trials: Sequence[Trial], batch: Batch, outputs: Outputs | None) -> None:
        if self.engine.kind == "reference":
            return
        model, started = self.engine.model, time.monotonic()
        passes = [trial for trial in trials if trial.base.passes and trial.edited.passes]
        # A fit runs other edits than the trials after it, and one cell can ask for several kinds of request.
        kinds = {config.dataset, *((type(config.intervention), t.layer is None, not t.condition) for t in passes)}
        if outputs and passes and kinds - self._checked:
            chosen = _most_telling(passes, batch, outputs)[: 1 if self._checked else FIRST_REPLAYS]
            self._passed(kinds, len(chosen), selfcheck.replay(model, batch, outputs, chosen))
        replies = [request for trial in trials for request in trial.requests if isinstance(request, Reply)]
        if replies and (kind := (type(config.intervention), Reply)) not in self._checked:
            variants = list(dict.fromkeys([replies[0].variant, replies[-1].streams[-1]]))
            self._passed({kind}, len(variants), selfcheck.replay_replies(model, self.engine.streams(), batch, variants))
        self.seconds += time.monotonic() - started

    def _passed(self, kinds: set[Any], replays: int, difference: float) -> None:
        self._checked |= kinds
        self._replays, self._worst = self._replays + replays, max(self._worst, difference)


def _most_telling(trials: Sequence[Trial], batch: Batch, outputs: Outputs) -> list[int]:
    """Of each condition, the edited pass that is least like its base and donor. Rounding would hide a weak edit."""

    def row(trial: Trial) -> int:
        return batch.row[trial.edited.passes[-1]]

    def effect(trial: Trial) -> float:
        unedited = [batch.row[request.passes[0]] for request in (trial.base, trial.donor) if request]
        return min(selfcheck.difference(outputs.logits[[row(trial)]], outputs.logits[[other]]) for other in unedited)

    ranked = sorted(trials, key=effect, reverse=True)
    best = {trial.condition: trial for trial in reversed(ranked)}
    return [row(trial) for trial in ranked if trial is best[trial.condition]]
