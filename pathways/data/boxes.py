"""Rectangles in a picture."""

from typing import NamedTuple


class Box(NamedTuple):
    """In fractions of the upright picture's width and height, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    def mirrored(self) -> "Box":
        return Box(1 - self.right, self.top, 1 - self.left, self.bottom)


WHOLE = Box(0, 0, 1, 1)
