"""Finds which of a projector's rows becomes which of the prompt's."""

from typing import NamedTuple

import torch

from pathways.models.family import Encoding, Family
from pathways.models.prompter import Sight

PLACES = 256 ** torch.arange(3)
"""A number as three digits that every dtype holds exactly."""


class Trace(NamedTuple):
    features: torch.Tensor
    """What the projector is given: [..., tokens of a tile, projector width]."""
    sources: torch.Tensor
    """For each row of the prompt's head, its row in the flattened features, or -1 if it is not the projector's."""
    encoding: Encoding
    """True only in the rows that are not the projector's."""


@torch.no_grad()
def trace(model: Family, installed: torch.nn.Module, sight: Sight) -> Trace:
    """Qwen2.5-VL reorders rows after its projector, LLaVA-1.6 drops some, and it and Emu3 add others.

    So each row's number is sent along in place of its token, marked by NaN in the other columns.
    """
    given = []

    def numbered(_: object, args: tuple[torch.Tensor], tokens: torch.Tensor) -> torch.Tensor:
        given.append(args[0])
        marked = tokens.new_full((tokens.shape[:-1].numel(), tokens.shape[-1]), torch.nan)
        marked[:, : len(PLACES)] = torch.arange(len(marked))[:, None] // PLACES % 256
        return marked.view(tokens.shape)

    with installed.register_forward_hook(numbered):
        (encoding,) = model.encode([sight])
    (features,), rows = given, encoding.embeddings.cpu()
    numbers = (rows[:, : len(PLACES)].long() * PLACES).sum(dim=1)
    return Trace(features, numbers.where(rows[:, -1].isnan(), -1), encoding)
