"""Image files as pictures: upright, in RGB, and known to be readable before a model loads."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from pathways.data.pictures import Size
from pathways.errors import PathwaysError
from pathways.files import file_digest, remembered

MOST_PIXELS = 50_000_000
TOO_LARGE = f"is above the limit of {MOST_PIXELS:,} pixels: scale it down"


@dataclass(frozen=True)
class Photo:
    digest: str
    size: Size
    path: Path = field(repr=False, compare=False)

    def load(self) -> Image.Image:
        # Otherwise its numbers would be filed under the hash of other pixels.
        if not self.path.is_file() or file_digest(self.path) != self.digest:
            raise PathwaysError(f"{self.path} was changed or removed during the run. Start the run again.")
        return _decode(self.path)


def read_photos(paths: Iterable[Path]) -> tuple[dict[Path, Photo], dict[Path, str]]:
    """Sorts existing files into photos and faults. A good file is decoded only the first time that it is seen."""
    photos, faults = {}, {}
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        for path, known in remembered(_examine_photo, paths).items():
            facts = _examine_photo(path) if "fault" in known else known  # a read error may have passed
            if "fault" in facts:
                faults[path] = facts["fault"]
            else:
                photos[path] = Photo(facts["digest"], (facts["width"], facts["height"]), path)
    return photos, faults


def _examine_photo(path: Path) -> dict[str, Any]:
    try:
        width, height = _decode(path).size
        return {"digest": file_digest(path), "width": width, "height": height}
    except Image.DecompressionBombError:
        return {"fault": TOO_LARGE}
    except UnidentifiedImageError:
        return {"fault": "is not an image in a known format, such as JPEG or PNG"}
    except Exception as error:  # Pillow's decoders raise many types on damaged files
        return {"fault": f"cannot be read: {error}"}


def _decode(path: Path) -> Image.Image:
    with Image.open(path) as image:
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        return _in_rgb(ImageOps.exif_transpose(image))


def _in_rgb(image: Image.Image) -> Image.Image:
    # Pillow clips deep pixels at 255, which would turn the picture white.
    if image.mode in ("I", "F"):
        raise ValueError("its pixels have no fixed range, so save it as an 8-bit or 16-bit PNG")
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    rgb = image.convert("RGB")
    rgb.info.clear()  # or a model's processor might apply a leftover orientation
    return rgb
