"""`split`, `limit` and `shard`: which of a dataset's examples or pairs a cell runs."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import TypeVar

from pathways.data.examples import Example, Pair
from pathways.files import digest

Item = TypeVar("Item", bound=Example | Pair)

HELD_OUT_ONE_IN = 5


def sample(items: Sequence[Item], limit: int | None, seed: int) -> list[Item]:
    """The first `limit` of a seeded order in which the answers take turns, put back into the dataset's order."""
    if limit is None or limit >= len(items):
        return list(items)
    chosen = {item.id for item in turns(items, seed)[:limit]}
    return [item for item in items if item.id in chosen]


def turns(items: Sequence[Item], seed: int) -> list[Item]:
    by_answer = defaultdict(list)
    for item in sorted(items, key=lambda item: digest([seed, item.id])):
        by_answer[item.answer].append(item)
    return [item for turn in zip_longest(*by_answer.values()) for item in turn if item is not None]


def held_out_units(examples: Sequence[Example]) -> set[str]:
    """A fifth of them. No seed changes which, so that a setting tuned under one seed can be scored under another."""
    units = sorted({example.unit for example in examples}, key=digest)
    return set(units[: -(-len(units) // HELD_OUT_ONE_IN)])


def shard(items: Sequence[Item], index: int, count: int) -> list[Item]:
    """One of `count` disjoint parts. A unit stays whole, so that its picture is encoded in one job only."""
    units = list(dict.fromkeys(item.unit for item in items))
    mine = set(units[index::count])
    return [item for item in items if item.unit in mine]
