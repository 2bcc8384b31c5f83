"""Attention over packed rows. The model's own layers call it through transformers' `AttentionInterface`."""

from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import torch
import torch.nn.functional as F
from transformers import AttentionInterface

from pathways.engine.packing import PADDING, Packing, Tiles
from pathways.errors import PathwaysError
from pathways.models.family import StopPass

PACKED = "pathways_packed"
UNSUPPORTED = ("sliding_window", "softcap", "s_aux", "position_bias")


class PackedAttention:
    """Runs one decoder layer on one packing."""

    def __init__(self, packing: Packing[torch.Tensor]) -> None:
        self.packing = packing
        self.read_only: tuple[torch.Tensor, torch.Tensor] | None = None
        self.collecting = False
        self.calls = 0

    def run(self, layer: torch.nn.Module, states: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
        """From [rows, width] to the outputs of the steps' rows."""

        def through(rows: slice) -> torch.Tensor:
            output: torch.Tensor = layer(states[None, rows], position_embeddings=(cos[None, rows], sin[None, rows]))
            return output[0]

        step_rows = len(self.packing.step)
        running = _running.set(self)
        try:
            if step_rows < len(states):  # these stop once their keys and values exist, before the costly MLP
                self.collecting = True
                with suppress(StopPass):
                    through(slice(step_rows, None))
                self.collecting = False
            output = through(slice(step_rows))
        finally:
            _running.reset(running)
        if self.calls != 1:
            raise PathwaysError(f"{type(layer).__name__} does not mix its tokens by one plain attention.")
        return output

    def attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None) -> torch.Tensor:
        """All of these are [rows, heads, head width]."""
        if self.collecting:
            self.read_only = key, value
            raise StopPass
        self.calls += 1
        if self.read_only:
            key, value = torch.cat([key, self.read_only[0]]), torch.cat([value, self.read_only[1]])
        # The heads that share a key head are folded into the rows, which needs no copies of keys and no special kernel.
        query = query.unflatten(1, (key.shape[1], -1))
        output = query.new_empty(*query.shape[:-1], value.shape[-1])
        for tiles in self.packing.calls:
            mask = self._visible(tiles).repeat_interleave(query.shape[2], dim=1)[:, None].to(query.device)
            queries, keys = tiles.queries.to(query.device), tiles.keys.clamp(min=0).to(query.device)
            mixed = F.scaled_dot_product_attention(
                _rows(query, queries).transpose(1, 2).flatten(2, 3),
                _rows(key, keys).transpose(1, 2),
                _rows(value, keys).transpose(1, 2),
                mask,
                scale=scale,
            )
            output[queries] = mixed.unflatten(2, (queries.shape[1], -1)).transpose(1, 2)
        return output.flatten(1, 2)

    def _visible(self, tiles: Tiles[torch.Tensor]) -> torch.Tensor:
        """[tiles, queries, keys]: earlier nodes in a row's view, its own node up to itself, and always itself."""
        rows, queries, keys = self.packing, tiles.queries[:, :, None], tiles.keys[:, None, :]
        slots = rows.slot[keys].expand(-1, queries.shape[1], -1)
        in_view = rows.view[rows.step[tiles.queries]].gather(2, slots) == rows.node[keys]
        ahead = rows.offset[keys] - rows.offset[queries]
        own = (ahead == 0) | (in_view & (ahead < 0))
        return torch.where(rows.node[keys] == rows.node[queries], own, in_view) & (keys != PADDING)


def _rows(tensor: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    return tensor.index_select(0, index.flatten()).view(*index.shape, *tensor.shape[1:])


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
    query, key, value = (x[0].transpose(0, 1) for x in (query, key, value))
    return _running.get().attend(query, key, value, scaling)[None], None


_running: ContextVar[PackedAttention] = ContextVar("running")
AttentionInterface.register(PACKED, _attention)
