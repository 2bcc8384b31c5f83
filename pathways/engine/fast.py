"""The fast executor: each decoder layer is called once, on all the distinct rows of all variants."""

from collections.abc import Callable
from functools import lru_cache, partial

import torch

from pathways.engine.attention import PACKED, PackedAttention
from pathways.engine.batch import Batch, executing
from pathways.engine.budget import Budget
from pathways.engine.outline import Ints, Outline, Source, outline
from pathways.engine.packing import PackedPlan, Packing, Tiles, pack
from pathways.engine.plan import make_plan
from pathways.engine.sources import Embedder
from pathways.errors import PathwaysError
from pathways.models.family import Family


class Fast:
    def __init__(self, model: Family, budget: Budget | None = None) -> None:
        self.model = model
        self.budget = budget or Budget.of(model)
        self.embedder = Embedder(model, self.budget.cached_bytes)
        self._packed = lru_cache(maxsize=4)(self._pack)
        self.rows_computed = 0
        """How many rows have gone through a whole layer."""

    def prepare(self, batch: Batch) -> Callable[[], torch.Tensor]:
        shape, sources = outline(batch, len(self.model.layers))
        return partial(self._within_budget, batch, shape, sources, self._packed(shape, self.budget.keys_per_call))

    def _pack(self, shape: Outline, keys_per_call: int) -> PackedPlan:
        return pack(make_plan(shape, self.model.injected_layers), shape.lengths, keys_per_call)

    def _within_budget(self, batch: Batch, shape: Outline, sources: list[Source], packed: PackedPlan) -> torch.Tensor:
        while len(batch.variants) == 1 or packed.peak_rows <= self.budget.rows:
            try:
                with executing(self.model, PACKED):
                    return self._run(packed, sources)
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
        middle = len(batch.variants) // 2
        halves = batch.variants[:middle], batch.variants[middle:]
        return torch.cat([self.prepare(Batch(half, batch.prompts))() for half in halves])

    def _run(self, packed: PackedPlan, sources: list[Source]) -> torch.Tensor:
        given = self.embedder.rows(sources, self.budget.pixels_per_encoding)
        states, device = given.embeddings, given.embeddings.device
        packings = [_uploaded(packing, device) for packing in packed.layers]  # now, so that no layer waits for a copy
        for index, (layer, packing) in enumerate(zip(self.model.layers, packings, strict=True)):
            states = states.index_select(0, packing.state.to(states.device))
            if 0 < index <= len(given.injected):
                states += given.injected[index - 1][packing.source].to(states.device)
            cos, sin = (table.index_select(0, packing.source.to(table.device)) for table in (given.cos, given.sin))
            states = PackedAttention(packing).run(layer, states, cos, sin)
        self.rows_computed += sum(len(packing.step) for packing in packings)
        return self.model.logits(states)[torch.from_numpy(packed.finals)]


def _uploaded(packing: Packing[Ints], device: torch.device) -> Packing[torch.Tensor]:
    def upload(array: Ints) -> torch.Tensor:
        return torch.from_numpy(array).to(device, non_blocking=True)

    state, source, node, slot, offset, step, view = map(upload, packing[:-1])
    calls = [Tiles(upload(tiles.queries), upload(tiles.keys)) for tiles in packing.calls]
    return Packing(state, source, node, slot, offset, step, view, calls)
