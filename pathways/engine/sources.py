"""The rows that enter layer 0, with each picture encoded once."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import torch

from pathways.engine.edits import InputEdit, SteerVision
from pathways.engine.sites import noised, steering_vision
from pathways.models.family import Encoding, Family
from pathways.models.prompter import Prompt, Segment, Sight

Steering = tuple[SteerVision, ...]


class Source(NamedTuple):
    """A distinct segment, with one of the prompts that hold it. Its embeddings are a state before layer 0."""

    prompt: Prompt
    segment: Segment
    edits: tuple[InputEdit, ...] = ()

    @property
    def steering(self) -> Steering:
        return tuple(edit for edit in self.edits if isinstance(edit, SteerVision))


class SourceRows(NamedTuple):
    """Sources, laid end to end."""

    embeddings: torch.Tensor
    injected: torch.Tensor
    positions: torch.Tensor
    """[rows], or [axes, rows]."""


class Embedder:
    def __init__(self, model: Family, cached_bytes: int) -> None:
        self.model, self.cached_bytes = model, cached_bytes
        self.cache: OrderedDict[tuple[int, Steering], Encoding] = OrderedDict()

    def rows(self, sources: Sequence[Source], pixels_per_encoding: int = 0) -> SourceRows:
        images = [source for source in sources if source.segment.group == "image"]
        encodings = self._encodings(((source.prompt.sight, source.steering) for source in images), pixels_per_encoding)
        positions_in = {s.prompt.sight.layout: encodings[s.prompt.sight.content, s.steering].positions for s in images}
        tokens = torch.tensor([token for source in sources for token in source.segment.tokens])
        embeddings = self.model.network.get_input_embeddings()(tokens.to(self.model.device))
        injected = embeddings.new_zeros(self.model.injected_layers, *embeddings.shape)
        with_noise = cache(
            lambda prompt, edits, key: noised(edits, encodings[key].embeddings, prompt.positions("image"))
        )
        positions, at = [], 0
        for source in sources:
            prompt, segment, edits = source
            rows, key = slice(at, at + len(segment.tokens)), (prompt.sight.content, source.steering)
            if segment.group == "image":
                embeddings[rows] = with_noise(prompt, edits, key)[segment.start : segment.stop]
                injected[:, rows] = encodings[key].injected[:, segment.start : segment.stop]
            positions.append(positions_of(positions_in[prompt.sight.layout], segment.start, segment.stop))
            at = rows.stop
        return SourceRows(embeddings, injected, torch.cat(positions, dim=-1).to(embeddings.device))

    def _encodings(
        self, wanted: Iterable[tuple[Sight, Steering]], pixels_per_encoding: int
    ) -> dict[tuple[int, Steering], Encoding]:
        alike = defaultdict(list)
        for key, sight in {(sight.content, steering): sight for sight, steering in wanted}.items():
            if key in self.cache:
                self.cache.move_to_end(key)
            else:
                alike[key[1], sight.head, tuple(value.shape for value in sight.inputs.values())].append(sight)
        for (steering, _, _), group in alike.items():
            count = max(pixels_per_encoding // max(value.numel() for value in group[0].inputs.values()), 1)
            for some in (group[first : first + count] for first in range(0, len(group), count)):
                with steering_vision(self.model, steering):
                    encoded = self.model.encode(some)
                self.cache.update(zip(((sight.content, steering) for sight in some), encoded, strict=True))
        encodings, size = dict(self.cache), sum(map(_size, self.cache.values()))
        while size > self.cached_bytes:
            size -= _size(self.cache.popitem(last=False)[1])
        return encodings


def positions_of(head: torch.Tensor, start: int, stop: int) -> torch.Tensor:
    """After the head, positions count on from its highest, along every axis."""
    if start < head.shape[-1]:
        return head[..., start:stop]
    return (head.max() + 1 + torch.arange(start, stop) - head.shape[-1]).expand(*head.shape[:-1], -1)


def _size(encoding: Encoding) -> int:
    return encoding.embeddings.nbytes + encoding.injected.nbytes
