"""Prompts that grow by a token at a time: plainly, or all at once with a cache of our own."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

import torch
import torch.nn.functional as F
from transformers import DynamicCache

from pathways.engine.batch import Batch, executing
from pathways.engine.edits import Knockout, Patch, RoutePatch, Variant
from pathways.engine.layers import OURS, run_layer
from pathways.engine.reference import editing_input, last_states
from pathways.engine.sites import everywhere
from pathways.engine.sources import Embedder, Source
from pathways.errors import PathwaysError
from pathways.models.family import Family


class Step(NamedTuple):
    logits: torch.Tensor
    """[streams, vocabulary]"""
    states: torch.Tensor
    """[streams, layers + 1, width]"""


class Streams(Protocol):
    def start(self, batch: Batch, variants: Sequence[Variant], most_tokens: int) -> Step: ...

    def advance(self, kept: Sequence[int], tokens: Sequence[int]) -> Step:
        """Goes on with the streams that `kept` lists, in that order, each with its next token."""


class PlainStreams:
    """One at a time, through the model's own forward pass and its own cache."""

    def __init__(self, model: Family) -> None:
        self.model = model

    def start(self, batch: Batch, variants: Sequence[Variant], most_tokens: int) -> Step:
        self.streams = [(variant, DynamicCache(config=self.model.decoder.config)) for variant in _checked(variants)]
        self.prompts = [batch.prompts[variant.query] for variant in variants]
        return self._joined([self._prefill(number) for number in range(len(variants))])

    def advance(self, kept: Sequence[int], tokens: Sequence[int]) -> Step:
        self.streams = [self.streams[number] for number in kept]
        return self._joined([self._run(n, {"input_ids": torch.tensor([[token]])}) for n, token in enumerate(tokens)])

    def _prefill(self, number: int) -> Step:
        with editing_input(self.model, self.streams[number][0].input_edits, self.prompts[number]):
            return self._run(number, self.prompts[number].inputs())

    def _run(self, number: int, inputs: dict[str, torch.Tensor]) -> Step:
        variant, cache = self.streams[number]
        with executing(self.model, "eager"), everywhere(self.model, [variant.edits]), last_states(self.model) as states:
            return Step(self.model.forward(inputs, cache), torch.stack(states, 1))

    def _joined(self, steps: Sequence[Step]) -> Step:
        return Step(*(torch.cat(parts) for parts in zip(*steps, strict=True)))


class CachedStreams:
    """Each prompt is read alone, which needs no padding. From then on, one call of a layer serves all streams."""

    def __init__(self, embedder: Embedder, pixels_per_encoding: int = 0) -> None:
        self.model, self.embedder, self.pixels_per_encoding = embedder.model, embedder, pixels_per_encoding

    def start(self, batch: Batch, variants: Sequence[Variant], most_tokens: int) -> Step:
        prompts = [batch.prompts[variant.query] for variant in _checked(variants)]
        self.edits, self.lengths = [variant.edits for variant in variants], [len(prompt) for prompt in prompts]
        self.room = max(self.lengths) + most_tokens
        self.cache: dict[int, torch.Tensor] = {}
        """For each layer, [2, streams, key heads, room, head width]."""
        sources = [Source(p, s, v.input_edits) for p, v in zip(prompts, variants, strict=True) for s in p.segments]
        with executing(self.model, OURS):
            given, states = self.embedder.rows(sources, self.pixels_per_encoding), []
            parts = given.embeddings.split(self.lengths), given.injected.split(self.lengths, 1)
            positions = given.positions.split(self.lengths, -1)
            for number, (embeddings, injected, places) in enumerate(zip(*parts, positions, strict=True)):
                with everywhere(self.model, [self.edits[number]]):
                    attend = partial(self._attend_prompt, number)
                    states.append(self._through(embeddings[None], places.unsqueeze(-2), attend, injected))
            self.positions = torch.stack([places[..., -1:] for places in positions], -2)
            return self._step(torch.cat(states))

    def advance(self, kept: Sequence[int], tokens: Sequence[int]) -> Step:
        self.edits, self.lengths = [self.edits[n] for n in kept], [self.lengths[n] + 1 for n in kept]
        moved = [place for place, number in enumerate(kept) if place != number]
        with executing(self.model, OURS), everywhere(self.model, self.edits):
            for cache in self.cache.values() if moved else ():
                cache[:, moved] = cache[:, [kept[place] for place in moved]]
            self.positions = self.positions[..., list(kept), :] + 1
            embeddings = self.model.network.get_input_embeddings()(torch.tensor(tokens, device=self.model.device))
            attend = partial(self._attend_token, torch.tensor(self.lengths, device=self.model.device))
            return self._step(self._through(embeddings[:, None], self.positions, attend, embeddings[:0]))

    def _through(
        self, states: torch.Tensor, positions: torch.Tensor, attend: "partial[torch.Tensor]", injected: torch.Tensor
    ) -> torch.Tensor:
        """Returns the last tokens' states."""
        cos, sin = self.model.decoder.rotary_emb(states, positions)
        with last_states(self.model) as found:
            for index, layer in enumerate(self.model.layers):
                states = run_layer(layer, partial(attend, index), states, cos, sin)
                if index < len(injected):
                    states = states + injected[index].to(states.device)
        return torch.stack(found, 1)

    def _step(self, states: torch.Tensor) -> Step:
        return Step(self.model.logits(states[:, -1]), states)

    def _attend_prompt(
        self, stream: int, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        query, key, value = (x.transpose(1, 2) for x in (query, key, value))
        if layer not in self.cache:
            self.cache[layer] = key.new_zeros(2, len(self.lengths), key.shape[1], self.room, key.shape[3])
        self.cache[layer][:, stream, :, : key.shape[2]] = torch.cat([key, value])
        return F.scaled_dot_product_attention(
            query, key, value, is_causal=True, scale=scale, enable_gqa=True
        ).transpose(1, 2)

    def _attend_token(
        self,
        lengths: torch.Tensor,
        layer: int,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        scale: float | None,
    ) -> torch.Tensor:
        lengths, longest = lengths.to(key.device), max(self.lengths)
        keys, values = self.cache[layer][:, : len(lengths), :, :longest]
        streams = torch.arange(len(lengths), device=key.device)
        keys[streams, :, lengths - 1], values[streams, :, lengths - 1] = key[:, 0], value[:, 0]
        mask = (torch.arange(longest, device=key.device) < lengths[:, None])[:, None, None]
        # The heads that share a key head stand as its rows.
        mixed = F.scaled_dot_product_attention(
            query[:, 0].unflatten(1, (key.shape[2], -1)), keys, values, mask, scale=scale
        )
        return mixed.flatten(1, 2)[:, None]


def cache_bytes_per_token(model: Family) -> int:
    config = model.decoder.config
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    return int(2 * len(model.layers) * heads * width * model.network.dtype.itemsize)


def _checked(variants: Sequence[Variant]) -> Sequence[Variant]:
    for edit in (edit for variant in variants for edit in variant.edits):
        if isinstance(edit, Patch | RoutePatch | Knockout):
            raise PathwaysError(f"A {type(edit).__name__} addresses the prompt's tokens, and cannot act on a reply.")
    return variants
