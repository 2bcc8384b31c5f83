"""A user's own table of photos, questions and answers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pathways.data.cells import as_answer, as_boxes, as_options, as_path, as_text, as_words
from pathways.data.examples import YES_NO, Dataset, Task
from pathways.data.rows import Counterfactual, NoRows, PhotoSource, Row, Table, YesNoRow
from pathways.data.tables import Record, read_records
from pathways.errors import PathwaysError, listing

REQUIRED = ("image", "question", "answer")
COUNTERFACTUAL = ("counterfactual_image", "counterfactual_answer")
SYNONYMS = {"choices": "options"}
FOR_GROUPS: dict[str, Callable[[object], Any]] = {
    "object1": as_words,
    "object2": as_words,
    "object_box": as_boxes,
    "counterfactual_box": as_boxes,
}
"""Only finer groups read these, and they say so if one is missing."""
COLUMNS: dict[str, Callable[[object], Any]] = {
    "image": as_path,
    "question": as_words,
    "answer": as_answer,
    "id": as_text,
    "options": as_options,
    "counterfactual_image": as_path,
    "counterfactual_answer": as_answer,
    **FOR_GROUPS,
}


class Custom(PhotoSource):
    path: Path | None = None

    def load(self, task: Task, data_dir: Path, seed: int) -> Dataset:
        return self._dataset(self.table(data_dir, yes_no=task.name == "presence"), task, data_dir)

    def table(self, data_dir: Path, *, yes_no: bool = False) -> Table:
        if self.path is None:
            raise NoRows("dataset=custom needs a table: add dataset.path=FILE (CSV, JSON Lines or Parquet).")
        path = self.path.expanduser()
        if not path.is_file():
            raise NoRows(f"dataset.path: there is no file {path.absolute()}")
        records = read_records(path, REQUIRED)
        if not records:
            raise PathwaysError(f"{path} has no rows. It needs at least one, with the columns {', '.join(REQUIRED)}.")
        _check_columns(path, records)
        return _table(path, records, yes_no)

    def how_to_get_photos(self, data_dir: Path) -> str:
        return "Their paths are relative to the table's folder."


def _check_columns(path: Path, records: list[Record]) -> None:
    found = list(dict.fromkeys(name for record in records for name, _ in record.cells if name))
    if not found and all(record.fault for record in records):
        return
    problems = [f"the column {name!r} is missing" for name in REQUIRED if name not in found]
    # Other columns are ignored, but ignoring a misspelt one would change the numbers.
    absent = [name for name in COLUMNS if name not in found and name not in FOR_GROUPS]
    problems += [
        f"the column {name!r} looks like {meant!r}: give it that name, or a clearly different one"
        for name in found
        if name not in COLUMNS
        for meant in get_close_matches(SYNONYMS.get(name, name), absent, n=1, cutoff=0.85)
    ]
    repeated = {name for record in records for name, n in Counter(name for name, _ in record.cells).items() if n > 1}
    problems += [f"the column {name!r} occurs more than once" for name in COLUMNS if name in repeated]
    if problems:
        raise PathwaysError(listing(f"{path} has the columns {', '.join(found)}, but:", problems))


def _table(path: Path, records: list[Record], yes_no: bool) -> Table:
    has_ids = any(name == "id" and value not in (None, "") for record in records for name, value in record.cells)
    rows, problems = [], []
    first_places: dict[str, str] = {}
    for number, record in enumerate(records):
        cells, faults = _read_cells(record)
        if not has_ids:
            cells["id"] = str(number)
        if not faults:
            faults = list(_faults(cells)) or (list(_not_yes_or_no(cells)) if yes_no else [])
        if cells["id"] and (first := first_places.setdefault(cells["id"], record.place)) != record.place:
            faults.append(f"the id {cells['id']!r} is taken by {first}")
        problems += [f"{record.place}: {fault}" for fault in faults]
        if cells["image"]:
            rows.append(_row(cells, path.parent, record.place, yes_no))
    table = Table(rows, problems)
    if not problems and len(table.answers()) < 2 and not all(row.options for row in rows):
        return Table(rows, [f"{path}: the only answer is {rows[0].answer!r}, so list the wrong ones under 'options'"])
    return table


def _read_cells(record: Record) -> tuple[dict[str, Any], list[str]]:
    """Every column's value, empty where it is absent or refused, and what is wrong."""
    given = dict(record.cells)
    cells, faults = {}, [record.fault] if record.fault else []
    for name, read in COLUMNS.items():
        try:
            cells[name] = read(given.get(name))
        except ValueError as error:
            cells[name] = read(None)
            faults.append(f"{name} {error}")
    return cells, faults


def _faults(cells: Mapping[str, Any]) -> Iterator[str]:
    yield from (f"{name} is empty" for name in ("id", *REQUIRED) if not cells[name])
    if bool(cells["counterfactual_image"]) != bool(cells["counterfactual_answer"]):
        yield f"give both {' and '.join(COUNTERFACTUAL)}, or neither"
    if cells["answer"] and cells["answer"] == cells["counterfactual_answer"]:
        yield f"answer and counterfactual_answer are both {cells['answer']!r}, but they must differ"
    if cells["answer"].endswith("?") and not cells["question"].endswith("?"):
        yield f"answer {cells['answer']!r} looks like the end of the question: a question with a comma needs quotes"
    if len(options := cells["options"]) == 1:
        yield f"options holds only {options[0]!r}: give at least two, as in left|right"
    elif options:
        for name in ("answer", "counterfactual_answer"):
            if cells[name] and cells[name] not in options:
                yield f"{name} {cells[name]!r} is not among the options {'|'.join(options)}"


def _not_yes_or_no(cells: Mapping[str, Any]) -> Iterator[str]:
    for name in ("answer", "counterfactual_answer"):
        if cells[name] and cells[name] not in YES_NO:
            yield f"{name} is {cells[name]!r}, but task=presence takes only yes and no"
    if not set(cells["options"]) <= set(YES_NO):
        yield f"options holds {'|'.join(cells['options'])}, but task=presence takes only yes and no"


def _row(cells: Mapping[str, Any], folder: Path, place: str, yes_no: bool) -> Row:
    other_image, other_answer = (cells[name] for name in COUNTERFACTUAL)
    other = (
        Counterfactual(folder / other_image, other_answer, boxes=cells["counterfactual_box"]) if other_image else None
    )
    return (YesNoRow if yes_no else Row)(
        id=cells["id"],
        image=folder / cells["image"],
        question=cells["question"],
        answer=cells["answer"],
        options=YES_NO if yes_no else cells["options"],
        counterfactual=other,
        objects=(cells["object1"], cells["object2"]),
        boxes=cells["object_box"],
        place=place,
    )
