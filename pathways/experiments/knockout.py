"""Attention knockouts: is a route needed?"""

from collections.abc import Iterator
from typing import Annotated, cast

from pydantic import AfterValidator

from pathways.data.examples import Example
from pathways.engine.edits import Knockout, Variant
from pathways.experiments.experiment import Context, Some, Trial
from pathways.experiments.scores import AccuracyExperiment
from pathways.models.query import GROUPS, Group

ORDER = {"prefix": (0, 0), "image": (1, 1), "template": (2, 4), "text": (3, 3), "last": (5, 5)}
"""The earliest and latest that each group stands in a prompt."""


def ends(route: str) -> tuple[tuple[Group, ...], tuple[Group, ...]]:
    """The keys and the queries of a route such as `image_to_text+last`."""
    sides = [tuple(side.split("+")) for side in route.split("_to_")]
    if len(sides) != 2 or not {*sides[0], *sides[1]} <= set(GROUPS):
        raise ValueError(f"a route is written like image_to_last or image_to_text+last, from {', '.join(GROUPS)}")
    keys, queries = cast("list[tuple[Group, ...]]", sides)
    if keys == ("last",) or min(ORDER[group][0] for group in keys) > max(ORDER[group][1] for group in queries):
        raise ValueError("this blocks nothing, since tokens attend only to earlier ones. Write the earlier group first")
    return keys, queries


def _checked(route: str) -> str:
    ends(route)
    return route


class KnockOutRoutes(AccuracyExperiment):
    routes: Some[Annotated[str, AfterValidator(_checked)]]

    layer_use = "together"

    def trials(self, item: Example, context: Context) -> Iterator[Trial]:
        base = Variant(context.protocol.query(item))
        for route in self.routes:
            yield Trial(route, None, base, Variant(base.query, (Knockout(*ends(route), context.layers),)))
