import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from pathways.data.photos import read_photos
from pathways.errors import PathwaysError
from tests.data.support import photo_bytes, write


def photo(path):
    photos, faults = read_photos([path])
    assert not faults
    return photos[path]


def fault(path):
    return read_photos([path])[1][path]


@pytest.mark.parametrize(
    ("mode", "colour", "name", "options", "expected"),
    [
        ("1", 1, "a.png", {}, (255, 255, 255)),
        ("L", 90, "a.png", {}, (90, 90, 90)),
        ("I;16", 90 * 257, "a.png", {}, (90, 90, 90)),
        ("I;16B", 90 * 257, "a.tiff", {}, (90, 90, 90)),
        ("P", (10, 20, 30), "a.png", {}, (10, 20, 30)),
        ("P", (10, 20, 30), "a.gif", {"transparency": 0}, (255, 255, 255)),
        ("CMYK", (0, 255, 255, 0), "a.jpg", {}, (255, 0, 0)),
        ("RGB", (1, 2, 3), "a.png", {"transparency": (1, 2, 3)}, (255, 255, 255)),
        ("RGBA", (0, 0, 0, 0), "a.png", {}, (255, 255, 255)),
        ("RGBA", (255, 0, 0, 128), "a.png", {}, (255, 127, 127)),
        ("LA", (0, 0), "a.png", {}, (255, 255, 255)),
    ],
)
def test_every_mode_becomes_rgb(tmp_path, mode, colour, name, options, expected):
    Image.new(mode, (8, 8), colour).save(tmp_path / name, **options)
    image = photo(tmp_path / name).load()
    assert (image.mode, image.getpixel((4, 4))) == ("RGB", expected)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tiff", "webp"])
def test_exif_rotation_turns_the_pixels_and_the_size_once(tmp_path, suffix):
    stored = Image.new("RGB", (64, 32))
    stored.paste("white", (0, 0, 32, 32))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # shown a quarter turn clockwise, so its left is the top
    stored.save(path := tmp_path / f"a.{suffix}", exif=exif)
    image = photo(path).load()
    assert photo(path).size == image.size == (32, 64)
    assert image.getpixel((16, 8))[0] > 240 > 15 > image.getpixel((16, 56))[0]
    assert not image.getexif()


def test_photos_are_equal_by_content(tmp_path):
    first, copy, other = (photo(write(tmp_path / name, photo_bytes(n))) for name, n in [("a", 1), ("b", 1), ("c", 2)])
    assert first == copy != other
    assert repr(first) == repr(copy)


@pytest.mark.parametrize("side", [8_000, 10_000, 100_000])
def test_a_huge_photo_is_refused_from_its_header(tmp_path, side, recwarn):
    png = photo_bytes(1)
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    path = write(tmp_path / "a.png", png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    assert "limit of 50,000,000 pixels" in fault(path)
    assert not recwarn


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_truncated_file_is_a_fault(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[:-1000])
    assert "truncated" in fault(path)


def test_other_files_are_faults(tmp_path):
    assert "not an image" in fault(write(tmp_path / "a.jpg", b"<html>"))
    assert "not an image" in fault(write(tmp_path / "b.jpg", b""))
    Image.new("F", (4, 4), 0.5).save(tmp_path / "c.tiff")
    assert "no fixed range" in fault(tmp_path / "c.tiff")


def test_a_second_reading_opens_no_image(tmp_path, monkeypatch):
    first = photo(path := write(tmp_path / "a.png", photo_bytes(1)))
    monkeypatch.delattr(Image, "open")
    assert photo(path) == first


def test_a_replaced_file_is_noticed(tmp_path):
    before = photo(path := write(tmp_path / "a.png", photo_bytes(1)))
    write(path, photo_bytes(2, size=(50, 70)))
    assert photo(path).size == (50, 70)
    with pytest.raises(PathwaysError, match="changed"):
        before.load()
