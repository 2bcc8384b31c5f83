"""The rows that enter layer 0, with each picture encoded once."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch

from pathways.engine.outline import Source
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
        self.model, self.cached_bytes = model, cached_bytes
        self.cache: OrderedDict[int, Encoding] = OrderedDict()

    def rows(self, sources: Sequence[Source], pixels_per_encoding: int) -> SourceRows:
        encodings = self._encodings((source.prompt.sight for source in sources), pixels_per_encoding)
        tokens = torch.tensor([token for source in sources for token in source.segment.tokens])
        embeddings = self.model.network.get_input_embeddings()(tokens.to(self.model.device))
        injected = embeddings.new_zeros(self.model.injected_layers, *embeddings.shape)
        positions, at = [], 0
        for prompt, segment in sources:
            encoding, rows = encodings[prompt.sight.content], slice(at, at + len(segment.tokens))
            if segment.group == "image":
                embeddings[rows] = encoding.embeddings[segment.start : segment.stop]
                injected[:, rows] = encoding.injected[:, segment.start : segment.stop]
            positions.append(positions_of(encoding.positions, segment.start, segment.stop))
            at = rows.stop
        position_ids = torch.cat(positions, dim=-1).unsqueeze(-2).to(embeddings.device)
        cos, sin = self.model.decoder.rotary_emb(embeddings[None], position_ids)
        return SourceRows(embeddings, injected, cos[0], sin[0])

    def _encodings(self, sights: Iterable[Sight], pixels_per_encoding: int) -> dict[int, Encoding]:
        alike = defaultdict(list)
        for sight in {sight.content: sight for sight in sights}.values():
            if sight.content in self.cache:
                self.cache.move_to_end(sight.content)
            else:
                alike[sight.head, *(value.shape for value in sight.inputs.values())].append(sight)
        for group in alike.values():
            count = max(pixels_per_encoding // max(value.numel() for value in group[0].inputs.values()), 1)
            for some in (group[first : first + count] for first in range(0, len(group), count)):
                self.cache.update(zip((sight.content for sight in some), self.model.encode(some), strict=True))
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
