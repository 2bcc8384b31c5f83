"""The 500 records of the circuit diagnosis: 250 photos, each with one question answered yes and one answered no."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pathways.data.naturalbench import NaturalBench
from pathways.data.pope import Pope
from pathways.data.published import PublishedSource
from pathways.data.remote import Remote
from pathways.data.rows import Table, YesNoRow
from pathways.files import digest

SEED = 42
POPE_PHOTOS = 100
NATURALBENCH_ROWS = {"docci": 75, "flickr": 75}
RECORDS = 2 * (POPE_PHOTOS + sum(NATURALBENCH_ROWS.values()))

Item = TypeVar("Item")


class Probe(PublishedSource):
    def annotations(self, data_dir: Path) -> dict[Path, Remote]:
        return Pope(name=self.name).annotations(data_dir) | NaturalBench(name=self.name).annotations(data_dir)

    def rows(self, data_dir: Path) -> Iterator[YesNoRow]:
        yield from _from_pope(Pope(name=self.name), data_dir)
        yield from _from_naturalbench(NaturalBench(name=self.name), data_dir)

    def table(self, data_dir: Path) -> Table:
        table = super().table(data_dir)
        lacking = RECORDS - len(table.rows)
        if lacking and not self.skip_missing:
            problem = (
                f"POPE and NaturalBench in {data_dir} are incomplete, and give {len(table.rows)} of its {RECORDS} "
                f"records. Delete their annotations, then run: {self.fetch_command(data_dir)}. "
                "Or set dataset.skip_missing=true to use the records that are there."
            )
            return replace(table, problems=[problem])
        return replace(table, lacking=lacking)


def _from_pope(pope: Pope, data_dir: Path) -> Iterator[YesNoRow]:
    by_photo = defaultdict(list)
    for row in pope.rows(data_dir):
        by_photo[row.image.name].append(row)
    for photo in _drawn(by_photo, POPE_PHOTOS, str):
        for answer in ("yes", "no"):
            [row] = _drawn((row for row in by_photo[photo] if row.answer == answer), 1, lambda row: row.id)
            yield replace(row, id=f"pope_{row.id}", kind="pope")


def _from_naturalbench(naturalbench: NaturalBench, data_dir: Path) -> Iterator[YesNoRow]:
    quartets = [quartet for quartet in naturalbench.quartets(data_dir) if quartet.alternates]
    for source, count in NATURALBENCH_ROWS.items():
        from_source = (quartet for quartet in quartets if source in quartet.source)
        for quartet in _drawn(from_source, count, lambda quartet: str(quartet.index)):
            for row in (quartet.row(image=0, question=0), quartet.row(image=0, question=1)):
                yield replace(row, id=f"naturalbench_{row.id}", kind="naturalbench", groups=(), corrupts=True)


def _drawn(items: Iterable[Item], count: int, name: Callable[[Item], str]) -> list[Item]:
    """Drawn by a hash of their names, which gives the same items in any order of rows and any version of Python."""
    return sorted(items, key=lambda item: digest([SEED, name(item)]))[:count]
