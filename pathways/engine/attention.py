"""Attention over packed rows."""

from contextlib import AbstractContextManager, suppress
from typing import NoReturn

import torch
import torch.nn.functional as F

from pathways.engine.layers import run_layer
from pathways.engine.outline import Blind
from pathways.engine.packing import PADDING, Packing, Tiles
from pathways.engine.sites import head_mask
from pathways.models.family import StopPass
from pathways.models.query import GROUPS


class PackedAttention:
    """Runs one decoder layer on one packing."""

    def __init__(self, packing: Packing[torch.Tensor]) -> None:
        self.packing = packing
        self.read_only: list[tuple[torch.Tensor, torch.Tensor]] = []
        self.weights: list[torch.Tensor] = []
        """After the run, if attention is read: one [rows read, heads, GROUPS]."""

    def run(
        self,
        layer: torch.nn.Module,
        states: torch.Tensor,
        cos: torch.Tensor,
        sin: torch.Tensor,
        treating: AbstractContextManager[None],
    ) -> torch.Tensor:
        """From [rows, width] to the outputs of the steps' rows."""
        count = len(self.packing.step)
        if count < len(states):  # these stop once their keys and values exist, before the costly MLP
            with suppress(StopPass):
                run_layer(layer, self._collect, *(rows[None, count:] for rows in (states, cos, sin)))
        with treating:
            return run_layer(layer, self._attend, *(rows[None, :count] for rows in (states, cos, sin)))[0]

    def _collect(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None) -> NoReturn:
        self.read_only.append((key, value))
        raise StopPass

    def _attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None) -> torch.Tensor:
        for more_keys, more_values in self.read_only:
            key, value = torch.cat([key, more_keys], 1), torch.cat([value, more_values], 1)
        query, key, value = query[0], key[0], value[0]
        if len(read := self.packing.read_attention.to(query.device)):
            # Values that only tell a key's group turn the output into the weight on each group.
            marks = F.one_hot(self.packing.group.to(query.device), len(GROUPS))[:, None].expand(-1, key.shape[1], -1)
            self.weights.append(self._mix(query.float(), key.float(), marks.float(), scale)[read])
        return self._mix(query, key, value, scale)[None]

    def _mix(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None) -> torch.Tensor:
        """All of these are [rows, heads, head width]."""
        blind = self._blind(query.shape[1])
        # The heads that share a key head are folded into the rows, which needs no copies of keys and no special kernel.
        query = query.unflatten(1, (key.shape[1], -1))
        output = query.new_empty(*query.shape[:-1], value.shape[-1])
        for tiles in self.packing.calls:
            mask = self._visible(tiles)[:, None, :, None].expand(-1, -1, -1, query.shape[2], -1)
            if blind is not None:
                mask = mask & ~self._blinded(tiles, blind).unflatten(2, query.shape[1:3]).transpose(1, 2)
            queries, keys = tiles.queries.to(query.device), tiles.keys.clamp(min=0).to(query.device)
            mixed = F.scaled_dot_product_attention(
                _rows(query, queries).transpose(1, 2).flatten(2, 3),
                _rows(key, keys).transpose(1, 2),
                _rows(value, keys).transpose(1, 2),
                mask.flatten(2, 3).to(query.device),
                scale=scale,
            )
            output[queries] = mixed.unflatten(2, (queries.shape[1], -1)).transpose(1, 2)
        return output.flatten(1, 2)

    def _blind(self, heads: int) -> torch.Tensor | None:
        """[rows of steps, heads, slots], if any single head is knocked out."""
        rows, blind = self.packing, None
        for operation, treated, _ in rows.treated:
            if isinstance(operation, Blind):
                if blind is None:
                    blind = rows.view.new_zeros(len(rows.step), heads, rows.view.shape[1], dtype=torch.bool)
                slots = torch.isin(torch.arange(blind.shape[2]), torch.tensor(operation.slots, dtype=torch.long))
                blind[treated] |= torch.outer(head_mask(operation.heads, heads), slots).to(blind.device)
        return blind

    def _blinded(self, tiles: Tiles[torch.Tensor], blind: torch.Tensor) -> torch.Tensor:
        """[tiles, queries, heads, keys]"""
        rows, queries, keys = self.packing, tiles.queries[:, :, None, None], tiles.keys[:, None, None, :]
        itself = (rows.node[keys] == rows.node[queries]) & (rows.offset[keys] == rows.offset[queries])
        return (
            blind[tiles.queries].gather(3, rows.slot[keys].expand(-1, queries.shape[1], blind.shape[1], -1)) & ~itself
        )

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
