"""Decoding rules: from what a pass gives to the scores of the next token."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F

from pathways.engine.requests import Dola, Lens, Rule, Vcd
from pathways.models.family import Family

PLAUSIBLE = 0.1
"""A contrast may only choose tokens that are at least this likely, relative to the likeliest."""


def scores(
    model: Family, rule: Rule, logits: torch.Tensor, other: torch.Tensor, answers: Sequence[list[int]] = ()
) -> torch.Tensor:
    """[prompts, vocabulary]. `other` is the noisy passes' logits for VCD, and else [prompts, layers + 1, width].

    Each of the `answers` is contrasted as a whole, with its spellings summed first, and always counts as plausible.
    Token by token, a rare spelling whose contrast is mere noise could decide.
    """
    if isinstance(rule, Lens):
        return model.logits(other[:, rule.layer + 1])
    if isinstance(rule, Vcd):
        weight, own = rule.weight, logits
    else:
        own = logits.log_softmax(-1)
        weight, other = 1.0, _most_divergent(model, rule, own, other)
    implausible = own < own.amax(-1, keepdim=True) + math.log(PLAUSIBLE)
    contrast = (weight * own - rule.alpha * other).masked_fill(implausible, -math.inf)
    for tokens in answers:
        whole, against = (each[:, tokens].logsumexp(-1, keepdim=True) for each in (own, other))
        contrast[:, tokens] = own[:, tokens] - whole + weight * whole - rule.alpha * against
    return contrast


def _most_divergent(model: Family, rule: Dola, log_p: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
    """Returns log q."""
    early = (model.logits if rule.normed else model.head)(states[:, list(rule.candidates)])
    log_q = early.to(log_p.device).log_softmax(-1)
    p, q = log_p.exp()[:, None], log_q.exp()
    # The Jensen-Shannon divergence, without the entropy of p, which all candidates share.
    divergence = torch.special.entr((p + q) / 2).sum(-1) - torch.special.entr(q).sum(-1) / 2
    return log_q[torch.arange(len(log_p)), divergence.argmax(-1)]


def penalised(scores: torch.Tensor, seen: Sequence[Sequence[int]], penalty: float) -> torch.Tensor:
    """Lowers each row's scores of the tokens that it has seen."""
    longest = max(map(len, seen))
    tokens = torch.stack([F.pad(torch.tensor(row), (0, longest - len(row)), value=row[0]) for row in seen])
    before = scores.gather(1, tokens := tokens.to(scores.device))
    return scores.scatter(1, tokens, torch.where(before < 0, before * penalty, before / penalty))
