"""The names that configs give to groups of tokens. docs/groups.md defines them."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Annotated, cast

from pydantic import AfterValidator

from pathways.data.examples import Example
from pathways.errors import Impossible
from pathways.experiments.protocol import Protocol
from pathways.models.query import GROUPS, GridCell, Group, Region, Tokens, Words

OBJECTS = ("object1", "object2")
REGIONS = ("box", "background")
PHRASE = re.compile(r"words-(\w.*)")
GRID = re.compile(r"grid([1-9]\d*)(?:r([1-9]\d*)c([1-9]\d*))?")
FINEST_GRID = 32


def whole_group(name: str) -> Group:
    """The group that a name is part of. Raises `ValueError` for a name that means nothing."""
    if name in GROUPS:
        return name
    if name in ("question", "options", *OBJECTS) or PHRASE.fullmatch(name):
        return "text"
    if grid := GRID.fullmatch(name):
        side, *place = (int(number or 1) for number in grid.groups())
        if not max(place) <= side <= FINEST_GRID:
            raise ValueError(f"{name!r}: a grid has at most {FINEST_GRID} rows and columns, and a cell lies within it")
    elif name not in REGIONS:
        known = ", ".join([*GROUPS, "question", *OBJECTS, "options", *REGIONS])
        raise ValueError(f"{name!r} is not one of {known}, nor written like grid3, grid3r1c2 or words-red-circle")
    return "image"


def _checked(name: str) -> str:
    whole_group(name)
    return name


GroupName = Annotated[str, AfterValidator(_checked)]


def expanded(name: str) -> list[str]:
    """The conditions that a name stands for."""
    if (grid := GRID.fullmatch(name)) and not grid[2]:
        return [f"{name}r{row}c{column}" for row, column in product(range(1, int(grid[1]) + 1), repeat=2)]
    return [name]


def tokens_of(name: str, example: Example) -> Tokens:
    """For one of the names that `expanded` gives."""
    if name in OBJECTS:
        return _object(OBJECTS.index(name), example)
    if name == "options":
        return Words(", ".join(example.options), occurrence=-1)
    if phrase := PHRASE.fullmatch(name):
        return Words(phrase[1])
    if name in REGIONS:
        if not example.boxes:
            raise Impossible(
                f"The group {name} needs the object's box, which example {example.id} lacks. "
                "A table gives it as object_box, and for a pair also as counterfactual_box. A grid needs none."
            )
        return Region(example.boxes, inside=name == "box")
    if cell := GRID.fullmatch(name):
        return GridCell(int(cell[1]), int(cell[2]) - 1, int(cell[3]) - 1)
    return cast("Tokens", name)


def _object(number: int, example: Example) -> Words:
    """Its first mention that is not part of the other object's, as "dog" is of "hot dog"."""
    names = dict(enumerate(example.objects))
    if not (name := names.get(number)):
        raise Impossible(
            f"Example {example.id} names no {OBJECTS[number]} in {example.question!r}. "
            "A table gives it in a column of that name. Any other phrase is written like words-red-circle."
        )
    own, others = (Words(text).spans(example.question) for text in (name, names.get(1 - number, "")))
    if own == others:  # two of a kind
        free = list(range(number, len(own)))
    else:
        free = [n for n, (start, stop) in enumerate(own) if not any(a <= start and stop <= b for a, b in others)]
    if not free:
        raise Impossible(f"Example {example.id}: {example.question!r} does not hold its {OBJECTS[number]}, {name!r}.")
    return Words(name, free[0])


def check_groups(names: Sequence[str], examples: Sequence[Example], protocol: Protocol) -> None:
    """Raises `Impossible` if an example lacks what a name refers to."""
    for name, example in product(names, examples):
        if not GRID.fullmatch(name) and isinstance(words := tokens_of(name, example), Words):
            text = f"{example.question} {protocol.query(example).instruction}".strip()
            if not words.spans(text):
                cure = " protocol=choices lists them." if name == "options" else ""
                raise Impossible(f"The group {name} is not in the prompt of example {example.id}, {text!r}.{cure}")


def group_evidence(names: Sequence[str], examples: Sequence[Example]) -> object:
    """What these names read of the examples beyond their `repr`, as JSON data. None if nothing."""
    evidence: dict[str, object] = {}
    if set(names) & set(OBJECTS):
        evidence["objects"] = [list(example.objects) for example in examples]
    if set(names) & set(REGIONS):
        evidence["boxes"] = [[list(box) for box in example.boxes] for example in examples]
    return evidence or None
