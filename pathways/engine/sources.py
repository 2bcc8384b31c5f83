"""The rows that enter layer 0, with each picture encoded once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from cachetools import LRUCache

from pathways.data.pictures import Picture
from pathways.engine.plan import Source
from pathways.models.family import Encoding, Family
from pathways.models.prompter import Sight


class SourceRows(NamedTuple):
    """The sources of a plan, laid end to end."""

    embeddings: torch.Tensor
    injected: torch.Tensor
    cos: torch.Tensor
    sin: torch.Tensor


class Embedder:
    def __init__(self, model: Family, cached_bytes: int) -> None:
        self.model = model
        self.cache: LRUCache[Picture, Encoding] = LRUCache(cached_bytes, getsizeof=_size)

    def rows(self, sources: Sequence[Source], pixels_per_encoding: int) -> SourceRows:
        encodings = self._encodings((source.prompt.sight for source in sources), pixels_per_encoding)
        tokens = torch.tensor([token for source in sources for token in source.segment.tokens])
        embeddings = self.model.network.get_input_embeddings()(tokens.to(self.model.device))
        injected = embeddings.new_zeros(self.model.injected_layers, *embeddings.shape)
        positions, at = [], 0
        for prompt, segment in sources:
            encoding, rows = encodings[prompt.sight.picture], slice(at, at + len(segment.tokens))
            if segment.group == "image":
                embeddings[rows] = encoding.embeddings[segment.start : segment.stop]
                injected[:, rows] = encoding.injected[:, segment.start : segment.stop]
            positions.append(_positions(encoding.positions, segment.start, segment.stop))
            at = rows.stop
        position_ids = torch.cat(positions, dim=-1).unsqueeze(-2).to(embeddings.device)
        cos, sin = self.model.decoder.rotary_emb(embeddings[None], position_ids)
        return SourceRows(embeddings, injected, cos[0], sin[0])

    def _encodings(self, sights: Iterable[Sight], pixels_per_encoding: int) -> dict[Picture, Encoding]:
        encodings, alike = {}, defaultdict(list)
        for sight in {sight.picture: sight for sight in sights}.values():
            if sight.picture in self.cache:
                encodings[sight.picture] = self.cache[sight.picture]
            else:
                alike[sight.head, *(value.shape for value in sight.inputs.values())].append(sight)
        for group in alike.values():
            count = max(pixels_per_encoding // max(value.numel() for value in group[0].inputs.values()), 1)
            for some in (group[first : first + count] for first in range(0, len(group), count)):
                for sight, encoding in zip(some, self.model.encode(some), strict=True):
                    encodings[sight.picture] = encoding
                    if _size(encoding) <= self.cache.maxsize:
                        self.cache[sight.picture] = encoding
        return encodings


def _positions(head: torch.Tensor, start: int, stop: int) -> torch.Tensor:
    """After the head, positions count on from its highest, along every axis."""
    if start < head.shape[-1]:
        return head[..., start:stop]
    return (head.max() + 1 + torch.arange(start, stop) - head.shape[-1]).expand(*head.shape[:-1], -1)


def _size(encoding: Encoding) -> int:
    return encoding.embeddings.nbytes + encoding.injected.nbytes
