"""The 500 records of the circuit diagnosis: 250 photos, each with one question answered yes and one answered no.

They are drawn as the paper's authors drew theirs, so the order of the draws matters.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from pathways.data.naturalbench import NaturalBench
from pathways.data.pope import Pope
from pathways.data.published import PublishedSource
from pathways.data.remote import Remote
from pathways.data.rows import Table, YesNoRow

SEED = 42
POPE_PHOTOS = 100
NATURALBENCH_ROWS = {"DOCCI": 75, "Flickr": 75}
RECORDS = 2 * (POPE_PHOTOS + sum(NATURALBENCH_ROWS.values()))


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
                f"NaturalBench in {data_dir} is incomplete, which leaves {len(table.rows)} of the {RECORDS} records. "
                "Set dataset.skip_missing=true to use those, or delete its files and run: "
                f"{self.fetch_command(data_dir)}"
            )
            return replace(table, problems=[problem])
        return replace(table, lacking=lacking)


def _from_pope(pope: Pope, data_dir: Path) -> Iterator[YesNoRow]:
    questions = defaultdict(list)
    for row in pope.rows(data_dir):
        questions[row.image.name, row.answer].append(row)
    rng = random.Random(SEED)
    for photo in rng.sample(sorted({photo for photo, _ in questions}), POPE_PHOTOS):
        for answer in ("yes", "no"):
            row = rng.choice(questions[photo, answer])
            yield replace(row, id=f"pope_{row.id}", kind="pope")


def _from_naturalbench(naturalbench: NaturalBench, data_dir: Path) -> Iterator[YesNoRow]:
    quartets = list(naturalbench.quartets(data_dir))
    rng = random.Random(SEED)
    chosen = []
    for source, count in NATURALBENCH_ROWS.items():
        places = [place for place, quartet in enumerate(quartets) if quartet.cells["Source"] == source]
        chosen += rng.sample(places, min(count, len(places)))
    for place, question in product(sorted(chosen), (0, 1)):
        row = quartets[place].row(image=0, question=question)
        yield replace(row, id=f"naturalbench_{row.id}", kind="naturalbench", groups=(), corrupts=True)
