"""The fast executor: each decoder layer is called once, on all the distinct rows of all variants."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch

from pathways.engine.attention import PackedAttention
from pathways.engine.batch import Batch, Outputs, executing
from pathways.engine.budget import Budget
from pathways.engine.edits import Scale, Steer
from pathways.engine.layers import OURS
from pathways.engine.outline import Blind, Outline, Take, outline
from pathways.engine.packing import PackedPlan, Packing, Treated, pack
from pathways.engine.plan import make_plan
from pathways.engine.sites import changing, in_heads, transformed
from pathways.engine.slots import most_slots
from pathways.engine.sources import Embedder, Source
from pathways.errors import PathwaysError
from pathways.models.family import Family

MOST_LINKS = 2**26
"""Between slots, over all layers and variants of a plan. A fine grid cuts a picture into hundreds of slots."""


class Fast:
    def __init__(self, model: Family, budget: Budget | None = None) -> None:
        self.model = model
        self.budget = budget or Budget.of(model)
        self.embedder = Embedder(model, self.budget.encoding_bytes)
        self._packed = lru_cache(maxsize=4)(self._pack)
        self.rows_computed = 0
        """How many rows have gone through a whole layer."""

    def prepare(self, batch: Batch) -> Callable[[], Outputs]:
        if (
            len(batch.variants) > 1
            and len(self.model.layers) * len(batch.variants) * most_slots(batch) ** 2 > MOST_LINKS
        ):
            return partial(self._in_halves, batch)
        shape, sources = outline(batch, len(self.model.layers))
        return partial(self._within_budget, batch, shape, sources, self._packed(shape, self.budget.keys_per_call))

    def _pack(self, shape: Outline, keys_per_call: int) -> PackedPlan:
        return pack(make_plan(shape, self.model.injected_layers), shape, keys_per_call)

    def _within_budget(self, batch: Batch, shape: Outline, sources: list[Source], packed: PackedPlan) -> Outputs:
        while len(batch.variants) == 1 or packed.peak_rows <= self.budget.rows:
            try:
                with executing(self.model, OURS):
                    return self._run(batch, packed, sources)
            except torch.OutOfMemoryError:
                if len(batch.variants) == 1 and not self.budget.keys_per_call:
                    raise PathwaysError(
                        f"A single prompt of {packed.peak_rows} rows does not fit into the device's memory. "
                        "Use smaller pictures (model.max_pixels, model.tiles) or a larger device."
                    ) from None
            self.budget = self.budget.halved(packed.peak_rows)
            self.embedder.cache.clear()
            torch.cuda.empty_cache()
            packed = self._packed(shape, self.budget.keys_per_call)
        return self._in_halves(batch)

    def _in_halves(self, batch: Batch) -> Outputs:
        middle = len(batch.variants) // 2
        halves = batch.variants[:middle], batch.variants[middle:]
        return Outputs.joined([self.prepare(batch.only(half))() for half in halves])

    def _run(self, batch: Batch, packed: PackedPlan, sources: list[Source]) -> Outputs:
        given = self.embedder.rows(sources, self.budget.pixels_per_encoding)
        states, device = given.embeddings, given.embeddings.device
        tables = self.model.decoder.rotary_emb(states[None], given.positions.unsqueeze(-2))
        packings = _uploaded(packed.layers, device)  # now, so that no layer waits for a copy
        read_states, read_attention = [states[torch.from_numpy(packed.read_sources)]], []
        for index, (layer, packing) in enumerate(zip(self.model.layers, packings, strict=True)):
            states = states.index_select(0, packing.state.to(states.device))
            if 0 < index <= len(given.injected):
                states += given.injected[index - 1][packing.source].to(states.device)
            cos, sin = (table[0].index_select(0, packing.source.to(table.device)) for table in tables)
            attention = PackedAttention(packing)
            states = attention.run(layer, states, cos, sin, _treating(layer, index, packing))
            read_states.append(states[packing.read_states.to(states.device)].to(device))
            read_attention += [weights.to(device) for weights in attention.weights]
        self.rows_computed += sum(len(packing.step) for packing in packings)
        weights = torch.stack(read_attention, 1) if read_attention else ()
        return Outputs(
            self.model.logits(states)[torch.from_numpy(packed.finals)],
            dict(zip(batch.with_states, torch.stack(read_states, 1), strict=True)),
            dict(zip(batch.with_attention, weights, strict=True)),
        )


@contextmanager
def _treating(layer: torch.nn.Module, index: int, packing: Packing[torch.Tensor]) -> Iterator[None]:
    def change(how: Take | Scale | Steer, treated: Treated[torch.Tensor], states: torch.Tensor) -> torch.Tensor:
        rows, origins = treated.rows.to(states.device), treated.origins.to(states.device)
        if isinstance(how, Take):
            states[:, rows] = in_heads(layer, how.heads, states[:, origins], states[:, rows])
        else:
            states[:, rows] = transformed(how, layer, index, states[:, rows])
        return states  # changed in place, since nothing else holds a site's output

    with ExitStack() as hooks:
        for treated in packing.treated:
            if not isinstance(how := treated.operation, Blind):
                hooks.enter_context(changing(layer, how.site, partial(change, how, treated)))
        yield


def _uploaded(value: Any, device: torch.device) -> Any:
    """The same lists and named tuples, with tensors for their arrays."""
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value).to(device, non_blocking=True)
    if isinstance(value, list):
        return [_uploaded(item, device) for item in value]
    return type(value)(*(_uploaded(item, device) for item in value)) if isinstance(value, tuple) else value
