"""Where image tokens lie in the original picture. Adapters build their `footprints` from these parts."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathways.data.boxes import WHOLE, Box
from pathways.data.pictures import Size

Footprints = NDArray[np.float64]
"""[..., 4]: a `Box` for each token. Padding lies outside 0 to 1, and a token that has no place is NaN."""


def lattice(rows: int, columns: int, frame: Box = WHOLE) -> Footprints:
    """[rows, columns, 4]: equal tokens that fill the frame."""
    x, y = np.meshgrid(
        np.linspace(frame.left, frame.right, columns + 1), np.linspace(frame.top, frame.bottom, rows + 1)
    )
    return np.stack([x[:-1, :-1], y[:-1, :-1], x[1:, 1:], y[1:, 1:]], axis=-1)


def square(tokens: int, frame: Box = WHOLE) -> Footprints:
    return lattice(isqrt(tokens), isqrt(tokens), frame)


def tiles_and_thumbnail(rows: int, columns: int, tokens: int) -> Footprints:
    """The picture stretched over tiles of that many tokens, one tile after another, and then the whole of it."""
    frames = [Box(*tile) for tile in lattice(rows, columns).reshape(-1, 4)]
    return np.stack([square(tokens, frame) for frame in (*frames, WHOLE)])


def with_row_ends(tokens: Footprints) -> Footprints:
    return np.pad(tokens, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)


def centred(picture: Size, window: Size, within: Box = WHOLE) -> Box:
    """The frame of a window on the middle of a picture: a crop where it is smaller, and padding where it is larger."""
    (width, height), (across, down) = picture, window
    left, top = int((width - across) / 2), int((height - down) / 2)
    x, y = (within.right - within.left) / width, (within.bottom - within.top) / height
    return Box(
        within.left + left * x, within.top + top * y, within.left + (left + across) * x, within.top + (top + down) * y
    )


def resized_and_cropped(picture: Size, image_processor: Any, within: Box = WHOLE) -> Box:
    """The frame that transformers' standard steps leave."""
    if not image_processor.do_center_crop:
        return within
    size, crop = image_processor.size, image_processor.crop_size
    if image_processor.do_resize and (edge := size.get("shortest_edge")):
        picture = int(edge * picture[0] / min(picture)), int(edge * picture[1] / min(picture))
    elif image_processor.do_resize:
        picture = size["width"], size["height"]
    return centred(picture, (crop["width"], crop["height"]), within)
