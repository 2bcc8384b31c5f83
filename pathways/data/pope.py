"""POPE (Li et al., 2023): six questions about each of 500 COCO photos, half of them about objects that are absent."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Literal

from pathways.data.published import PublishedSource
from pathways.data.remote import Remote, on_coco, on_github
from pathways.data.rows import YesNoRow

QUESTION = re.compile(r"Is there an? (.+) in the image\?")


class Pope(PublishedSource):
    split: Literal["adversarial", "popular", "random"] = "adversarial"

    def annotations(self, data_dir: Path) -> dict[Path, Remote]:
        path = f"coco/coco_pope_{self.split}.json"
        return {data_dir / "pope" / path: on_github("RUCAIBox/POPE", "main", f"output/{path}")}

    def rows(self, data_dir: Path) -> Iterator[YesNoRow]:
        [path] = self.annotations(data_dir)
        records = [json.loads(line) for line in path.read_bytes().strip().splitlines()]  # despite the suffix
        objects, names = defaultdict(list), []
        for record in records:
            if not (match := QUESTION.fullmatch(record["text"])):
                raise ValueError(f"unknown question {record['text']!r}")
            objects[record["image"], record["label"]].append(match[1])
            names.append(match[1])
        for record, name in zip(records, names, strict=True):
            photo = f"val2014/{PurePosixPath(record['image']).name}"
            yield YesNoRow(
                id=str(record["question_id"]),
                image=data_dir / "coco" / photo,
                question=record["text"],
                objects=(name,),
                answer=record["label"],
                origin=on_coco(photo),
                present=tuple(objects[record["image"], "yes"]),
                absent=tuple(objects[record["image"], "no"]),
            )

    def fetch_command(self, data_dir: Path) -> str:
        split = "" if self.split == "adversarial" else f" dataset.split={self.split}"
        return super().fetch_command(data_dir) + split
