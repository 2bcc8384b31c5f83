"""CSV, JSON Lines and Parquet files as records of named cells. No cell of a CSV file is ever converted."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pathways.errors import PathwaysError

SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class Record:
    place: str
    """The file and the row, counted as a spreadsheet or an editor shows it."""
    cells: list[tuple[str, object]] = field(default_factory=list)
    """Values by their column's name, in snake case."""
    fault: str | None = None
    """Why the row could not be split into cells."""


def read_records(path: Path, required: Collection[str]) -> list[Record]:
    """The rows that are not blank. In a CSV file, the header is the first row that names most `required` columns."""
    readers: dict[str, Callable[[Path], Iterator[Record]]] = {
        **dict.fromkeys([".csv", ".tsv", ".txt"], lambda path: _csv(path, required)),
        **dict.fromkeys([".jsonl", ".ndjson"], _json_lines),
        ".parquet": _parquet,
    }
    if not (read := readers.get(path.suffix.lower())):
        raise PathwaysError(f'{path} must end in one of {", ".join(readers)}. In Excel, save it as "CSV UTF-8".')
    try:
        return [record for record in read(path) if record.fault or not _blank(value for _, value in record.cells)]
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PathwaysError(f'{path}, line {line}: the text is not UTF-8. In Excel, save it as "CSV UTF-8".') from error
    except (OSError, ValueError) as error:
        raise PathwaysError(f"{path} cannot be read: {error}") from error


def _column_name(heading: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))).lower()


def _blank(values: Iterable[object]) -> bool:
    return all(value is None or not str(value).strip() for value in values)


def _csv(path: Path, required: Collection[str]) -> Iterator[Record]:
    lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    if _blank(lines):
        return
    start, separator = _find_header(lines, required)
    rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    number = start  # of the last row that was read
    try:
        header = next(rows)
        number += 1
        columns = [_column_name(heading) for heading in header]
        named = max((i + 1 for i, column in enumerate(columns) if column), default=0)
        for number, cells in enumerate(rows, start=start + 2):
            place = f"{path}, row {number}"
            if _blank(cells) or cells == header:  # tables that were joined repeat their header
                continue
            if len(cells) > len(columns) or not _blank(cells[named:]):
                yield Record(place, fault=f"more cells than the header has: put quotes around text with {separator!r}")
            else:
                cells += [""] * (len(columns) - len(cells))
                yield Record(place, list(zip(columns, cells, strict=True)))
    except csv.Error as error:
        raise PathwaysError(f"{path}, row {number + 1}: a quotation mark is out of place ({error}).") from error


def _find_header(lines: list[str], required: Collection[str]) -> tuple[int, str]:
    """The header's line and separator."""
    best, most = (0, SEPARATORS[0]), 0
    for number, line in enumerate(lines):
        for separator in SEPARATORS:
            with suppress(csv.Error):
                headings = next(csv.reader([line], delimiter=separator))
                if (found := len(set(map(_column_name, headings)).intersection(required))) > most:
                    best, most = (number, separator), found
        if most == len(required):
            break
    return best


def _json_lines(path: Path) -> Iterator[Record]:
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), start=1):
        place = f"{path}, line {number}"
        if not line.strip():
            continue
        try:
            cells = json.loads(line, object_pairs_hook=tuple)  # a dict would hide a repeated key
        except json.JSONDecodeError as error:
            yield Record(place, fault=f"not JSON ({error.msg}, column {error.colno}): each line must be one object")
            continue
        if isinstance(cells, tuple):
            yield Record(place, [(_column_name(key), value) for key, value in cells])
        else:
            yield Record(place, fault="not a JSON object: each line must be one")


def _parquet(path: Path) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        rows = pyarrow.parquet.ParquetFile(path).read().to_pylist()
    except pyarrow.ArrowException as error:
        raise PathwaysError(f"{path} cannot be read as Parquet: {error}") from error
    for number, row in enumerate(rows, start=1):
        yield Record(f"{path}, row {number}", [(_column_name(key), value) for key, value in row.items()])
