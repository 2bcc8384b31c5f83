"""Users' images as pictures, treated as the photos of a table are."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import xxhash
from PIL import Image, ImageOps

from pathways.data.photos import MOST_PIXELS, TOO_LARGE, in_rgb, read_photos
from pathways.data.pictures import Size
from pathways.errors import PathwaysError

ImageLike = Image.Image | str | os.PathLike[str]


@dataclass(frozen=True)
class Pixels:
    """A copy, known by its content. An image that is drawn on later is another picture, which no cache has seen."""

    digest: str
    size: Size
    rgb: bytes = field(repr=False, compare=False)

    @classmethod
    def of(cls, image: ImageLike) -> "Pixels":
        if isinstance(image, Image.Image):
            upright = _from_memory(image)
        elif isinstance(image, str | os.PathLike):
            upright = _from_file(Path(image).expanduser())
        else:
            raise PathwaysError(f"A picture is a PIL image or the path of a file, not a {type(image).__name__}.")
        rgb = upright.tobytes()
        return cls(xxhash.xxh3_128_hexdigest(rgb, seed=upright.width), upright.size, rgb)

    def load(self) -> Image.Image:
        return Image.frombytes("RGB", self.size, self.rgb)


def _from_memory(image: Image.Image) -> Image.Image:
    if not 0 < image.width * image.height <= MOST_PIXELS:
        raise PathwaysError(f"The image {TOO_LARGE if all(image.size) else 'has no pixels'}.")
    try:
        return in_rgb(ImageOps.exif_transpose(image))
    except Exception as error:  # Pillow reads a file late, and its decoders raise many types
        raise PathwaysError(f"The image cannot be read: {str(error) or 'its file was closed too early'}.") from error


def _from_file(path: Path) -> Image.Image:
    if not path.is_file():
        raise PathwaysError(f"There is no file {path.absolute()}")
    photos, faults = read_photos([path])
    if faults:
        raise PathwaysError(f"{path} {faults[path]}")
    return photos[path].load()
