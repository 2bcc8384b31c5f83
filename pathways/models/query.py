"""What a model is asked, and the groups that its tokens fall into. No torch."""

from dataclasses import dataclass
from typing import Literal, get_args

from pathways.data.pictures import Picture

Group = Literal["prefix", "image", "template", "text", "last"]
GROUPS: tuple[Group, ...] = get_args(Group)

Tokens = Group | Literal["question"]
"""What an edit can address. `question` is all from the end of the image to the end of the text."""


@dataclass(frozen=True)
class Query:
    picture: Picture
    question: str
    instruction: str = ""
    prefill: str = ""
