"""What a loaded model says next."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd


class Token(NamedTuple):
    text: str
    probability: float


@dataclass(frozen=True)
class Answer:
    probability: dict[str, float]
    """Of each answer that was asked about: over the whole vocabulary, and summed over its spellings."""
    logit: dict[str, float]
    """The log-sum-exp over its spellings."""
    top_tokens: list[Token]
    """The likeliest of the whole vocabulary, best first."""

    @property
    def best(self) -> str | None:
        """The likeliest of the answers, if any were given."""
        return max(self.logit, key=self.logit.__getitem__, default=None)

    def _repr_html_(self) -> str:
        answers = pd.DataFrame(self.probability.items(), columns=["answer", "probability"])
        tokens = pd.DataFrame([(repr(text), p) for text, p in self.top_tokens], columns=["token", "probability"])
        tables = (each.to_html(index=False, float_format="{:.4g}".format) for each in (answers, tokens) if len(each))
        return f'<div style="display: flex; gap: 2em; align-items: start">{"".join(tables)}</div>'
