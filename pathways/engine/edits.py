"""Edits are data: experiments write them, and both executors read them. No torch."""

from dataclasses import dataclass

from pathways.models.query import Group, Query


@dataclass(frozen=True)
class Patch:
    """The group's rows of each of these layers' output become those of the unedited donor."""

    group: Group
    layers: tuple[int, ...]
    donor: Query


@dataclass(frozen=True)
class Knockout:
    """At these layers, tokens in `queries` cannot attend to tokens in `keys`. A token always sees itself."""

    keys: tuple[Group, ...]
    queries: tuple[Group, ...]
    layers: tuple[int, ...]


Edit = Patch | Knockout


@dataclass(frozen=True)
class Variant:
    """One forward pass. Where two patches meet, the later one wins."""

    query: Query
    edits: tuple[Edit, ...] = ()

    @property
    def donors(self) -> list[Query]:
        return [edit.donor for edit in self.edits if isinstance(edit, Patch)]
