"""Datasets of photos. A source lists its rows, and this module checks their files and builds the examples."""

import os
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pathways.data.boxes import Box
from pathways.data.embedded import container
from pathways.data.examples import YES_NO, Dataset, Example, Membership, Pair, Source, Task, YesNo
from pathways.data.photos import Photo, read_photos
from pathways.data.pictures import Mirrored, fitted
from pathways.data.questions import question_about
from pathways.data.remote import Remote
from pathways.errors import Impossible, PathwaysError, listing

OPPOSITES = {"left": "right", "right": "left"}


class NoRows(PathwaysError):
    """The files that list a dataset's rows are not there."""


@dataclass(frozen=True)
class Counterfactual:
    image: Path
    answer: str
    mirrored: bool = False
    boxes: tuple[Box, ...] = ()


def mirror_of(image: Path, answer: str) -> Counterfactual | None:
    return Counterfactual(image, OPPOSITES[answer], mirrored=True) if answer in OPPOSITES else None


@dataclass(frozen=True, kw_only=True)
class Row:
    id: str
    image: Path
    answer: str
    question: str = ""
    objects: tuple[str, ...] = ()
    """What the question asks about. A row that has no question of its own gets the task's, about these."""
    boxes: tuple[Box, ...] = ()
    options: tuple[str, ...] = ()
    """Left empty, they are all answers of the dataset."""
    prefill: str = ""
    counterfactual: Counterfactual | None = None
    origin: Remote | None = None
    """Where `image` is downloaded from."""
    place: str = ""
    """Where users find the row, for messages."""
    unit: str = ""
    """Left empty, it is the photo."""

    @property
    def images(self) -> list[Path]:
        return [self.image, self.counterfactual.image] if self.counterfactual else [self.image]

    def example(self, photos: Mapping[Path, Photo], also_true: tuple[str, ...]) -> Example:
        photo = photos[self.image]
        unit = self.unit or photo.digest
        plain = Example(self.id, photo, self.question, self.answer, self.options, unit, also_true, self.prefill)
        return replace(plain, objects=self.objects, boxes=self.boxes)


@dataclass(frozen=True, kw_only=True)
class YesNoRow(Row):
    """`YesNo` explains the fields."""

    options: tuple[str, ...] = YES_NO
    kind: str = ""
    groups: tuple[Membership, ...] = ()
    positive: str = "yes"
    present: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    corrupts: bool = False
    """Whether the counterfactual is the example's corrupted picture too."""

    def example(self, photos: Mapping[Path, Photo], also_true: tuple[str, ...]) -> YesNo:
        other = self.counterfactual if self.corrupts else None
        return YesNo(
            **vars(super().example(photos, also_true)),
            kind=self.kind,
            groups=self.groups,
            positive=self.positive,
            present=self.present,
            absent=self.absent,
            corrupted=fitted(photos[other.image], photos[self.image].size) if other else None,
        )


@dataclass(frozen=True)
class Table:
    rows: Sequence[Row]
    problems: Sequence[str] = ()
    """Held back, to be reported together with those of the photos."""
    extra_pairs: Sequence[Row] = ()
    """Rows that serve only as pairs, of images that `rows` name too."""
    lacking: int = 0
    """How many more rows, each with a counterfactual, are missing together with their photos."""

    def answers(self) -> tuple[str, ...]:
        answers = {row.answer for row in self.rows}
        answers |= {row.counterfactual.answer for row in self.rows if row.counterfactual}
        return tuple(sorted(answers))

    def pair_count(self) -> int:
        return sum(row.counterfactual is not None for row in self.rows) + len(self.extra_pairs)

    def images(self) -> dict[Path, Row]:
        """Each distinct file, with the first row that names it."""
        first_rows: dict[Path, Row] = {}
        for row in self.rows:
            for image in row.images:
                first_rows.setdefault(image, row)
        return first_rows

    def missing_images(self) -> set[Path]:
        # Path.is_file would raise on a name that is too long, such as a question in the wrong column.
        return {image for image in self.images() if not os.path.isfile(image) and not container(image)}  # noqa: PTH113


class PhotoSource(Source):
    skip_missing: bool = False

    @abstractmethod
    def table(self, data_dir: Path) -> Table:
        """All rows, without a look at their photos."""

    @abstractmethod
    def how_to_get_photos(self, data_dir: Path) -> str: ...

    def load(self, task: Task, data_dir: Path, seed: int) -> Dataset:
        return self._dataset(self.table(data_dir), task, data_dir)

    def _dataset(self, table: Table, task: Task, data_dir: Path) -> Dataset:
        return _build(table, self._checked_photos(table, data_dir), task)

    def _checked_photos(self, table: Table, data_dir: Path) -> dict[Path, Photo]:
        images, missing = table.images(), table.missing_images()
        photos, faults = read_photos(images.keys() - missing)
        problems = [*table.problems, *_unchanged_counterfactuals(table, photos)]
        problems += [_at(row, f"{image} {faults[image]}") for image, row in images.items() if image in faults]
        cure = ""
        can_skip = any(row.image not in missing for row in table.rows)
        if missing and self.skip_missing and not can_skip and not problems:
            raise Impossible(f"dataset={self.name} has none of its photos. {self.how_to_get_photos(data_dir)}")
        if missing and not self.skip_missing:
            problems += [_at(row, f"{image} is missing") for image, row in images.items() if image in missing]
            cure = f"\nPhotos missing: {len(missing)} of {len(images)}. {self.how_to_get_photos(data_dir)}\n"
            if can_skip:
                cure += "Or set dataset.skip_missing=true to use only the rows whose photo is there."
        if problems:
            raise PathwaysError(listing(f"dataset={self.name} cannot be used as it is:", problems) + cure)
        return photos


def _at(row: Row, problem: str) -> str:
    return f"{row.place}: {problem}" if row.place else problem


def _unchanged_counterfactuals(table: Table, photos: Mapping[Path, Photo]) -> list[str]:
    """Only in rows that users can correct. A benchmark's examples must still run, so it just loses the pair."""
    return [
        _at(row, f"the counterfactual {other.image} is the same picture as {row.image}")
        for row in table.rows
        if row.place and (other := row.counterfactual) and not other.mirrored
        if row.image in photos and photos[row.image] == photos.get(other.image)
    ]


def _build(table: Table, photos: Mapping[Path, Photo], task: Task) -> Dataset:
    all_answers = table.answers()
    rows = [
        replace(row, question=row.question or question_about(task, *row.objects), options=row.options or all_answers)
        for row in table.rows
        if row.image in photos
    ]
    true_answers = defaultdict(set)
    for row in rows:
        true_answers[photos[row.image], row.question].add(row.answer)

    def example(row: Row) -> Example:
        also_true = true_answers[photos[row.image], row.question].intersection(row.options) - {row.answer}
        return row.example(photos, tuple(sorted(also_true)))

    def pair(row: Row, other: Counterfactual) -> Pair:
        photo = photos[other.image]
        if other.mirrored:
            base, boxes = example(replace(row, options=tuple(OPPOSITES))), tuple(box.mirrored() for box in row.boxes)
            return Pair.of(base, Mirrored(photo), other.answer, boxes=boxes)
        if isinstance(row, YesNoRow):  # the donor would inherit what holds only for the base
            row = replace(row, groups=(), corrupts=False)
        return Pair.of(example(row), photo, other.answer, row.unit or photo.digest, other.boxes)

    examples = tuple(map(example, rows))
    complete = [
        pair(row, other)
        for row in (*rows, *table.extra_pairs)
        if (other := row.counterfactual) and row.image in photos and other.image in photos
    ]
    pairs = tuple(pair for pair in complete if pair.base.picture != pair.donor.picture)
    return Dataset(
        examples,
        pairs,
        dropped_examples=_dropped(missing_image=table.lacking + len(table.rows) - len(examples)),
        dropped_pairs=_dropped(
            missing_image=table.lacking + table.pair_count() - len(complete), same_picture=len(complete) - len(pairs)
        ),
    )


def _dropped(**counts: int) -> dict[str, int]:
    return {reason: count for reason, count in counts.items() if count}
