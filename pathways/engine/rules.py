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
    model: Family, rule: Rule, logits: torch.Tensor, other: torch.Tensor, exempt: Sequence[Sequence[int]] = ()
) -> torch.Tensor:
    """[prompts, vocabulary]. `other` is the noisy passes' logits for VCD, and else [prompts, layers + 1, width].

    Of each list of tokens in `exempt`, the likeliest counts as plausible. Exempting all spellings of an answer would
    let a rare one, whose contrast is mere noise, decide.
    """
    if isinstance(rule, Lens):
        return model.logits(other[:, rule.layer + 1])
    contrast = rule.weight * logits - rule.alpha * other if isinstance(rule, Vcd) else _dola(model, rule, logits, other)
    plausible = logits >= logits.amax(-1, keepdim=True) + math.log(PLAUSIBLE)
    for tokens in (torch.tensor(tokens, device=logits.device) for tokens in exempt):
        plausible.scatter_(1, tokens[logits[:, tokens].argmax(-1, keepdim=True)], True)
    return contrast.masked_fill(~plausible, -math.inf)


def _dola(model: Family, rule: Dola, logits: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
    early = (model.logits if rule.normed else model.head)(states[:, list(rule.candidates)]).to(logits.device)
    log_p, log_q = logits.log_softmax(-1), early.log_softmax(-1)
    p, q = log_p.exp()[:, None], log_q.exp()
    # The Jensen-Shannon divergence, without the entropy of p, which all candidates share.
    divergence = torch.special.entr((p + q) / 2).sum(-1) - torch.special.entr(q).sum(-1) / 2
    return log_p - rule.alpha * log_q[torch.arange(len(logits)), divergence.argmax(-1)]


def penalised(scores: torch.Tensor, seen: Sequence[Sequence[int]], penalty: float) -> torch.Tensor:
    """Lowers each row's scores of the tokens that it has seen."""
    longest = max(map(len, seen))
    tokens = torch.stack([F.pad(torch.tensor(row), (0, longest - len(row)), value=row[0]) for row in seen])
    before = scores.gather(1, tokens := tokens.to(scores.device))
    return scores.scatter(1, tokens, torch.where(before < 0, before * penalty, before / penalty))
