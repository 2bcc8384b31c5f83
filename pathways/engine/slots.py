"""Cuts a batch's prompts into segments so fine that every edit addresses whole ones."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pathways.engine.batch import Batch
from pathways.engine.edits import Variant
from pathways.engine.sources import Source
from pathways.models.prompter import Segment
from pathways.models.query import GROUPS

Ints = NDArray[np.int64]
HIDDEN = -1


class Slots(NamedTuple):
    """A prompt is a row of *slots*, one per segment. Short prompts end in slots that nobody reads."""

    sources: list[Source]
    source: Ints
    place: Ints
    """Segments with one place have the same rotary positions."""
    group: Ints
    start: Ints
    """These four are [variants, slots]."""


def cut(batch: Batch, variants: Sequence[Variant]) -> Slots:
    inputs = [(batch.prompts[variant.query], variant.input_edits) for variant in variants]
    numbers = {given: number for number, given in enumerate(dict.fromkeys(inputs))}
    cuts = _cuts(batch)
    segments = {
        prompt: [part for s in prompt.segments for part in _parts(s, cuts[_bounds(s)])] for prompt, _ in numbers
    }
    table = np.full((4, len(numbers), max(map(len, segments.values()))), HIDDEN)
    places: dict[Hashable, int] = {}
    contents: dict[Hashable, int] = {}
    sources: list[Source] = []
    for (prompt, edits), number in numbers.items():
        for slot, segment in enumerate(segments[prompt]):
            # A place does not depend on the pixels, so a donor's rows stand where the base's do.
            place = places.setdefault((prompt.sight.layout, slot, segment.start, segment.stop), len(places))
            content = (prompt.sight.content, edits) if segment.group == "image" else segment
            source = contents.setdefault((place, content), len(contents))
            if source == len(sources):
                sources.append(Source(prompt, segment, edits))
            table[:, number, slot] = source, place, GROUPS.index(segment.group), segment.start
    return Slots(sources, *table[:, [numbers[given] for given in inputs]])


def most_slots(batch: Batch) -> int:
    cuts = _cuts(batch)
    return max(sum(1 + len(cuts[_bounds(segment)]) for segment in prompt.segments) for prompt in batch.prompts.values())


def _cuts(batch: Batch) -> dict[Hashable, set[int]]:
    """Segments with equal bounds are cut alike, so that bases and donors still line up."""
    cuts: dict[Hashable, set[int]] = defaultdict(set)
    for (query, tokens), positions in batch.selections.items():
        if tokens not in GROUPS:
            prompt = batch.prompts[query]
            edges = set(positions) ^ {at + 1 for at in positions}
            for segment in prompt.segments:
                cuts[_bounds(segment)] |= {at for at in edges if segment.start < at < segment.stop}
    return cuts


def _bounds(segment: Segment) -> Hashable:
    return segment.group, segment.start, segment.stop


def _parts(segment: Segment, cuts: set[int]) -> list[Segment]:
    edges = pairwise([segment.start, *sorted(cuts), segment.stop])
    return [Segment(segment.group, a, segment.tokens[a - segment.start : b - segment.start]) for a, b in edges]
