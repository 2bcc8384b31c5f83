"""For type checkers only: the engine's edits, with all that a loaded model accepts in their fields."""

from collections.abc import Iterable
from typing import Literal

from pathways.api.pictures import ImageLike
from pathways.engine import edits
from pathways.engine.edits import Noise as Noise
from pathways.models.query import Tokens

Indices = int | Iterable[int]
Layers = Indices | Literal["all"]
Groups = Tokens | Iterable[Tokens]
Donor = ImageLike | edits.Variant


class Patch(edits.Patch):
    def __init__(
        self, group: Tokens, layers: Layers, donor: Donor, site: edits.Site = "block", heads: Indices | None = None
    ) -> None: ...


class Knockout(edits.Knockout):
    def __init__(self, keys: Groups, queries: Groups, layers: Layers, heads: Indices | None = None) -> None: ...


class RoutePatch(edits.RoutePatch):
    def __init__(self, keys: Groups, queries: Groups, layers: Layers, donor: Donor) -> None: ...


class Scale(edits.Scale):
    def __init__(self, layers: Layers, factor: float = 0.0, heads: Indices | None = None) -> None: ...


class Variant(edits.Variant):
    def __init__(self, query: ImageLike, edits: edits.Edit | Iterable[edits.Edit] = ()) -> None: ...
