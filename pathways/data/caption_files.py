"""Captions of COCO images that another program made, as a JSON list or as JSON Lines."""

import json
import re
from collections.abc import Container, Iterator
from pathlib import Path

from pathways.data.cells import as_text
from pathways.errors import PathwaysError, listing

FIELDS = ("image_id", "caption")
IMAGE_ID = re.compile(r"(?:.*[/\\])?(?:COCO_val2014_)?0*([0-9]+)(?:\.0|\.jpe?g|\.png)?", re.IGNORECASE)
NOT_SPACE = re.compile(r"\S")


def read_captions(path: Path, known_ids: Container[str]) -> dict[str, str]:
    """By image id. Raises one error that lists every bad record."""
    captions: dict[str, str] = {}
    places: dict[str, str] = {}
    problems = []
    for place, record in _records(path):
        try:
            image_id, caption = _parse(record)
            if image_id not in known_ids:
                raise ValueError(f"image {image_id} is not in the annotations of COCO val2014")
            if image_id in places:
                raise ValueError(f"image {image_id} already has a caption, at {places[image_id]}")
            captions[image_id], places[image_id] = caption, place
        except ValueError as error:
            problems.append(f"{place}: {error}")
    if problems:
        raise PathwaysError(listing(f"{path} cannot be scored as it is:", problems))
    if not captions:
        raise PathwaysError(f"{path} holds no captions.")
    return captions


def _records(path: Path) -> list[tuple[str, object]]:
    try:
        values = list(_json_values(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise PathwaysError(f"{path} is not UTF-8 text.") from error
    except json.JSONDecodeError as error:
        raise PathwaysError(f"{path} is neither JSON nor JSON Lines: {error}.") from error
    match values:
        case [(_, list(records))]:
            return [(f"record {number}", record) for number, record in enumerate(records, start=1)]
    return [(f"line {line}", value) for line, value in values]


def _json_values(text: str) -> Iterator[tuple[int, object]]:
    """Each top-level value with its line. The suffix is no guide: JSON Lines files often end in .json."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        value, end = decoder.raw_decode(text, start)
        yield line, value


def _parse(record: object) -> tuple[str, str]:
    if not isinstance(record, dict):
        raise ValueError(f"must be an object with image_id and caption, not {json.dumps(record):.60}")
    if missing := [name for name in FIELDS if name not in record]:
        raise ValueError(f"has no {' and no '.join(missing)}. Its fields are: {', '.join(record) or 'none'}")
    image, caption = (record[name] for name in FIELDS)
    if not isinstance(image, str | int | float) or not (found := IMAGE_ID.fullmatch(as_text(image))):
        raise ValueError(f"image_id must be a COCO id or a val2014 file name, not {json.dumps(image):.60}")
    if not isinstance(caption, str):
        raise ValueError(f'caption must be text ("" if the model wrote nothing), not {json.dumps(caption):.60}')
    return found[1], caption
