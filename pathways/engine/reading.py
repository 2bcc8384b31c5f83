"""What every request to the engine is, and the answer to the plainest one. No torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from pathways.models.query import Query

if TYPE_CHECKING:
    from pathways.engine.edits import Variant

Answer = TypeVar("Answer")


class Request(Generic[Answer]):
    @property
    def passes(self) -> tuple["Variant", ...]:
        """The forward passes that an executor runs for it."""
        return ()

    @property
    def queries(self) -> tuple[Query, ...]:
        return tuple(each.query for variant in self.passes for each in (variant, *variant.donors))


@dataclass(frozen=True)
class Reading:
    """The next token, in terms of an example's answer set."""

    probability: Mapping[str, float]
    logit: Mapping[str, float]
    """The log-sum-exp over the answer's spellings, which does not underflow."""
    top_tokens: tuple[str, ...]
    """The five likeliest of the whole vocabulary."""
    top_answers: tuple[str | None, ...]
    """The answer that each of those stands for, if any."""

    @property
    def best_answer(self) -> str:
        return max(self.logit, key=self.logit.__getitem__)

    def margin(self, answer: str) -> float:
        """Its logit minus that of its best rival."""
        return self.logit[answer] - max((z for other, z in self.logit.items() if other != answer), default=0.0)
