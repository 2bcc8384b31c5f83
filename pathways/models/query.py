"""What a model is asked, and the groups that its tokens fall into. No torch."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from pathways.data.boxes import Box
from pathways.data.pictures import Picture

Group = Literal["prefix", "image", "template", "text", "last"]
GROUPS: tuple[Group, ...] = get_args(Group)


@dataclass(frozen=True)
class Words:
    """The tokens of a phrase in the question or its instruction: whole words, in any case. A hyphen equals a space."""

    text: str
    occurrence: int | None = None
    """Which one, from 0, or from -1 for the last. None is all of them."""

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where it stands in this text, in characters."""
        phrase = r"[\s-]+".join(map(re.escape, re.findall(r"[^\s-]+", self.text)))
        found = [match.span() for match in re.finditer(rf"(?<!\w){phrase}(?!\w)", text, re.IGNORECASE) if match[0]]
        return found if self.occurrence is None else found[self.occurrence : self.occurrence + 1 or None]


@dataclass(frozen=True)
class Region:
    """The image tokens that show any part of these boxes. If not `inside`, all others that show the picture."""

    boxes: tuple[Box, ...]
    inside: bool = True


@dataclass(frozen=True)
class GridCell:
    """The image tokens whose centre lies in one cell of a `side` × `side` grid over the picture, counted from 0."""

    side: int
    row: int
    column: int


Tokens = Group | Literal["question"] | Words | Region | GridCell
"""What an edit can address. `question` is all from the end of the image to the end of the text."""


@dataclass(frozen=True)
class Query:
    picture: Picture
    question: str
    instruction: str = ""
    prefill: str = ""
