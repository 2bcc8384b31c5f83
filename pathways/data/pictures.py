"""Pictures as small values: equal when their pixels are, and drawn only when a model needs them."""

from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from typing import Protocol

import numpy as np
from PIL import Image, ImageOps

Size = tuple[int, int]
"""Width and height in pixels."""


class Picture(Protocol):
    """A frozen dataclass whose `repr` is the same wherever and whenever the pixels are. Cell hashes rely on that."""

    @property
    def size(self) -> Size: ...

    def load(self) -> Image.Image:
        """The pixels, in RGB."""

    def __hash__(self) -> int: ...


@dataclass(frozen=True)
class Mirrored:
    original: Picture

    @property
    def size(self) -> Size:
        return self.original.size

    def load(self) -> Image.Image:
        return ImageOps.mirror(self.original.load())


@dataclass(frozen=True)
class Resized:
    original: Picture
    size: Size

    def load(self) -> Image.Image:
        return self.original.load().resize(self.size, Image.Resampling.LANCZOS)


def fitted(picture: Picture, size: Size) -> Picture:
    return picture if picture.size == size else Resized(picture, size)


@dataclass(frozen=True)
class Blank:
    colour: str
    size: Size

    def load(self) -> Image.Image:
        return Image.new("RGB", self.size, self.colour)


@dataclass(frozen=True)
class UniformNoise:
    seed: int
    size: Size

    def load(self) -> Image.Image:
        width, height = self.size
        return Image.fromarray(np.random.default_rng(self.seed).integers(256, size=(height, width, 3), dtype=np.uint8))


@lru_cache(maxsize=256)
def thumbnail(picture: Picture) -> bytes:
    """A small JPEG, so that results can show the picture where the dataset is not."""
    image, file = picture.load(), BytesIO()
    image.thumbnail((320, 320))
    image.save(file, "JPEG", quality=70)
    return file.getvalue()
