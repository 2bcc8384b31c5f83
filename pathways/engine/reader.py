"""From logits to readings: probabilities over the whole vocabulary, in float32, summed by answer."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch

from pathways.engine.reading import Reading
from pathways.engine.requests import Text
from pathways.errors import NotFinite
from pathways.models.answers import AnswerTokens, bare_tokens, spelling_tokens
from pathways.models.prompter import Prompter

ROWS_AT_ONCE = 256
"""Keeps the softmax's copy of the logits small."""


class Reader:
    def __init__(self, prompter: Prompter) -> None:
        self.prompter = prompter
        self.answer_tokens = cache(self._answer_tokens)
        self.text = cache(lambda token: prompter.tokenizer.decode([token]))

    def _answer_tokens(self, options: tuple[str, ...], prefill: str, scoring: str) -> AnswerTokens:
        if scoring == "paper":
            return bare_tokens(self.prompter.tokenizer, options)
        return spelling_tokens(self.prompter.tokenizer, self.prompter.chat(prefill=prefill), options)

    def readings(self, logits: torch.Tensor, requests: Sequence[tuple[AnswerTokens, list[int]]]) -> list[list[Reading]]:
        """For each request, the readings of its rows of `logits`."""
        wanted = sorted({token for answers, _ in requests for tokens in answers.values() for token in tokens})
        column = {token: index for index, token in enumerate(wanted)}
        chunks = logits.split(ROWS_AT_ONCE)
        parts = [(chunk[:, wanted], chunk.logsumexp(-1), chunk.topk(5).indices) for chunk in chunks]
        chosen, totals, top = (torch.cat(part).cpu().numpy() for part in zip(*parts, strict=True))
        if not np.isfinite(totals).all():
            raise NotFinite

        results = []
        for answers, rows in requests:
            own, scores = chosen[rows].astype(float), np.empty((len(rows), len(answers)))
            for index, tokens in enumerate(answers.values()):
                scores[:, index] = np.logaddexp.reduce(own[:, [column[token] for token in tokens]], axis=1)
            probabilities = np.exp(np.minimum(scores - totals[rows, None], 0))
            owner = {token: answer for answer, tokens in answers.items() for token in tokens}
            results.append(
                [
                    Reading(
                        dict(zip(answers, p, strict=True)),
                        dict(zip(answers, z, strict=True)),
                        tuple(map(self.text, ids)),
                        tuple(map(owner.get, ids)),
                    )
                    for p, z, ids in zip(probabilities.tolist(), scores.tolist(), top[rows].tolist(), strict=True)
                ]
            )
        return results

    def reply(self, tokens: Sequence[int]) -> Text:
        return Text(self.prompter.tokenizer.decode(tokens, skip_special_tokens=True).strip(), tuple(tokens))
