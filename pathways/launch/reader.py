"""From logits to readings: probabilities over the whole vocabulary, in float32, summed by answer."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import torch

from pathways.errors import PathwaysError
from pathways.experiments.protocol import Reading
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
        chunks = (rows.softmax(dim=-1) for rows in logits.split(ROWS_AT_ONCE))
        parts = [(chunk[:, wanted], chunk.topk(5).indices) for chunk in chunks]
        probabilities, top = (torch.cat(part).cpu().numpy() for part in zip(*parts, strict=True))
        if not (probabilities >= 0).all():
            raise PathwaysError("The model gave NaN or infinite logits. Try another model.dtype.")

        results = []
        for answers, rows in requests:
            chosen = probabilities[rows]
            sums: list[Any] = [chosen[:, [column[t] for t in tokens]].sum(1).tolist() for tokens in answers.values()]
            owner = {token: answer for answer, tokens in answers.items() for token in tokens}
            results.append(
                [
                    Reading(dict(zip(answers, p, strict=True)), tuple(map(self.text, ids)), tuple(map(owner.get, ids)))
                    for p, ids in zip(zip(*sums, strict=True), top[rows].tolist(), strict=True)
                ]
            )
        return results
