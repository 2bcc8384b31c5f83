"""How many tokens an edit of words or regions reaches. No torch."""

from collections.abc import Callable
from dataclasses import dataclass

from pathways.engine.edits import Knockout, Patch, RoutePatch, Variant
from pathways.engine.reading import Request
from pathways.models.query import GROUPS, Tokens


@dataclass(frozen=True)
class Extent(Request[int]):
    """The fewest tokens in a finer group that a variant edits. It is 0 too if a route's keys all follow its queries."""

    variant: Variant

    @property
    def passes(self) -> tuple[Variant, ...]:
        return (self.variant,)

    def measured(self, positions: Callable[..., list[int]]) -> int:
        """Given `Batch.positions`."""
        query = self.variant.query
        ends: list[tuple[Tokens, ...]] = []
        for edit in self.variant.edits:
            if isinstance(edit, Patch):
                ends.append((edit.group,))
            elif isinstance(edit, Knockout | RoutePatch):
                keys, queries = positions(query, *edit.keys), positions(query, *edit.queries)
                if not keys or not queries or keys[0] >= queries[-1]:
                    return 0
                ends += [edit.keys, edit.queries]
        finer = [end for end in ends if not set(end) <= set(GROUPS)]
        return min(len(positions(query, *end)) for end in finer or ends)
