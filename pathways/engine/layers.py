"""Calls the model's own decoder layers with an attention of ours, through transformers' `AttentionInterface`."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import torch
from transformers import AttentionInterface

from pathways.errors import PathwaysError

OURS = "pathways"
UNSUPPORTED = ("sliding_window", "softcap", "s_aux", "position_bias")

Attend = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, float | None], torch.Tensor]
"""From queries, keys, values and their scale to the output. Tensors are [prompts, rows, heads, head width]."""


def run_layer(
    layer: torch.nn.Module, attend: Attend, states: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor
) -> torch.Tensor:
    """Inside `executing(model, OURS)`."""
    unused = [attend]
    running = _unused.set(unused)
    try:
        output: torch.Tensor = layer(states, position_embeddings=(cos, sin))
    finally:
        _unused.reset(running)
    if unused:
        raise _not_plain(layer)
    return output


def _attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if used := [name for name in UNSUPPORTED if options.get(name) is not None]:
        raise PathwaysError(f"{type(module).__name__} uses {used[0]}, which is not plain causal attention.")
    if not _unused.get():
        raise _not_plain(module)
    return _unused.get().pop()(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), scaling), None


def _not_plain(module: torch.nn.Module) -> PathwaysError:
    return PathwaysError(f"{type(module).__name__} does not mix its tokens by one plain attention.")


_unused: ContextVar[list[Attend]] = ContextVar("unused")
AttentionInterface.register(OURS, _attention)
