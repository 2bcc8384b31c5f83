"""Image files as pictures: upright, in RGB, and known to be readable before a model loads."""

import hashlib
import io
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from PIL import Image, ImageOps, UnidentifiedImageError

from pathways.data.embedded import container, embedded_bytes, embedded_images
from pathways.data.pictures import Size
from pathways.errors import PathwaysError
from pathways.files import remembered

MOST_PIXELS = 50_000_000
TOO_LARGE = f"is above the limit of {MOST_PIXELS:,} pixels: scale it down"

Opened = io.BytesIO | io.BufferedReader


@dataclass(frozen=True)
class Photo:
    digest: str
    size: Size
    path: Path = field(repr=False, compare=False)

    def load(self) -> Image.Image:
        # Otherwise its numbers would be filed under the hash of other pixels.
        with suppress(FileNotFoundError, NotADirectoryError, ValueError), _open(self.path) as file:
            if _digest(file) == self.digest:
                return _decode(file)
        raise PathwaysError(f"{self.path} was changed or removed during the run. Start the run again.")


def read_photos(paths: Iterable[Path]) -> tuple[dict[Path, Photo], dict[Path, str]]:
    """Sorts existing files into photos and faults. A good file is decoded only the first time that it is seen."""
    photos, faults = {}, {}
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        for path, known in _known_facts(paths).items():
            facts = _examine_photo(path) if "fault" in known else known  # a read error may have passed
            if "fault" in facts:
                faults[path] = facts["fault"]
            else:
                photos[path] = Photo(facts["digest"], (facts["width"], facts["height"]), path)
    return photos, faults


def _known_facts(paths: Iterable[Path]) -> dict[Path, dict[str, Any]]:
    containers = {path: container(path) for path in paths}
    facts = remembered(_examine_photo, [path for path, file in containers.items() if not file])
    inside = remembered(_examine_container, {file for file in containers.values() if file})
    for path, file in containers.items():
        if file:
            facts[path] = inside[file].get(path.relative_to(file).as_posix(), {"fault": "is not in the file"})
    return facts


def _examine_container(file: Path) -> dict[str, dict[str, Any]]:
    return {image.relative_to(file).as_posix(): _examine_photo(image) for image in embedded_images(file)}


def _examine_photo(path: Path) -> dict[str, Any]:
    try:
        with _open(path) as file:
            width, height = _decode(file).size
            return {"digest": _digest(file), "width": width, "height": height}
    except Image.DecompressionBombError:
        return {"fault": TOO_LARGE}
    except UnidentifiedImageError:
        return {"fault": "is not an image in a known format, such as JPEG or PNG"}
    except Exception as error:  # Pillow's decoders raise many types on damaged files
        return {"fault": f"cannot be read: {error}"}


def _open(path: Path) -> Opened:
    return io.BytesIO(embedded_bytes(path)) if container(path) else path.open("rb")


def _digest(file: Opened) -> str:
    file.seek(0)
    return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _decode(file: Opened) -> Image.Image:
    with Image.open(file) as image:
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        return in_rgb(ImageOps.exif_transpose(image))


def in_rgb(image: Image.Image) -> Image.Image:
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
