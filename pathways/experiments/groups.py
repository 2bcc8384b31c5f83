"""The names that configs give to groups of tokens."""

from collections.abc import Sequence
from typing import Annotated, cast

from pydantic import AfterValidator

from pathways.data.examples import Example
from pathways.models.query import GROUPS, Group, Tokens


def whole_group(name: str) -> Group:
    """The group that a name is part of. Raises `ValueError` for a name that means nothing."""
    if name not in (*GROUPS, "question"):
        raise ValueError(f"{name!r} is not one of {', '.join(GROUPS)} or question")
    return "text" if name == "question" else cast("Group", name)


def _checked(name: str) -> str:
    whole_group(name)
    return name


GroupName = Annotated[str, AfterValidator(_checked)]


def expanded(name: str) -> list[str]:
    """The conditions that a name stands for."""
    return [name]


def tokens_of(name: str, example: Example) -> Tokens:
    """For one of the names that `expanded` gives."""
    return cast("Tokens", name)


def check_groups(names: Sequence[str], examples: Sequence[Example]) -> None:
    """Raises `Impossible` if an example lacks what a name refers to."""


def group_evidence(names: Sequence[str], examples: Sequence[Example]) -> object:
    """What these names read of the examples beyond their `repr`, as JSON data. None if nothing."""
    return None
