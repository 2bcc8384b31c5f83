"""Changes that are meant to make a model better. They act on single answers and on captions alike."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic import NonNegativeInt

from pathways.data.captions import Captioning
from pathways.data.examples import Example, YesNo
from pathways.data.mentions import loops
from pathways.engine.edits import Edit, Variant
from pathways.engine.requests import Decoded, Reply, Rule
from pathways.experiments.comparison import BASE, before_and_after, prefixed
from pathways.experiments.experiment import Context, Read, Record, Trial
from pathways.experiments.scores import AccuracyExperiment
from pathways.results.manifest import Metric

REPLY_TOKENS = 20
REPLY_KINDS = ("empty", "yes", "no", "other")


class Dose(NamedTuple):
    condition: str
    layer: int | None = None
    edits: tuple[Edit, ...] = ()
    rule: Rule | None = None
    sampled: bool = False


class Treatment(AccuracyExperiment):
    replies: NonNegativeInt
    """How many questions also get a short generated reply, to show whether the model still speaks."""

    needs_answers = False

    @abstractmethod
    def doses(self, item: Example, context: Context) -> Iterable[Dose]: ...

    def metrics_for(self, examples: Sequence[Example]) -> tuple[Metric, ...]:
        if isinstance(examples[0], Captioning):
            return super().metrics_for(examples)
        kinds = REPLY_KINDS if isinstance(examples[0], YesNo) else REPLY_KINDS[:1]
        of_replies = [Metric("looping", "looping"), *(Metric(f"replies_{kind}", f"reply_{kind}") for kind in kinds)]
        return *super().metrics_for(examples), *before_and_after(of_replies)

    def analyses_for(self, examples: Sequence[Example]) -> tuple[str, ...]:
        return ("sanity",) if isinstance(examples[0], YesNo) else super().analyses_for(examples)

    def trials(self, item: Example, context: Context) -> Iterator[Trial]:
        speaks = not isinstance(item, Captioning) and context.rank[item.id] < self.replies
        return (trial_of(dose, item, context, speaks=speaks) for dose in self.doses(item, context))

    def record(self, item: Example, trial: Trial, read: Read, context: Context) -> Record:
        record = super().record(item, trial, read, context)
        if isinstance(item, Captioning):
            return record
        before, after = [read(reply).text for reply in trial.others] or [None, None]
        return record | _reply_columns(after) | prefixed(BASE, _reply_columns(before))


def trial_of(dose: Dose, item: Example, context: Context, *, speaks: bool = False) -> Trial:
    base = Variant(context.protocol.query(item))
    edited, seed = Variant(base.query, dose.edits), context.seed_for(item.id) if dose.sampled else None
    length = context.most_tokens if isinstance(item, Captioning) else REPLY_TOKENS
    replies = Reply(base, length), Reply(edited, length, dose.rule, seed)
    if isinstance(item, Captioning):
        return Trial(dose.condition, dose.layer, *replies)
    answer = Decoded(edited, dose.rule) if dose.rule else edited
    return Trial(dose.condition, dose.layer, base, answer, others=replies if speaks else ())


def _reply_columns(text: str | None) -> Record:
    if text is None:
        return {"reply": None, "looping": math.nan} | {f"reply_{kind}": math.nan for kind in REPLY_KINDS}
    opening = re.match(r"(yes|no)\b", text.lower())
    found = opening[0] if opening else "other" if text else "empty"
    kinds = {f"reply_{kind}": float(kind == found) for kind in REPLY_KINDS}
    return {"reply": text, "looping": float(loops(text))} | kinds
