"""Visual Spatial Reasoning (Liu et al., 2023): its true captions about six directions, turned into questions."""

import json
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Literal

from pathways.data.published import PublishedSource
from pathways.data.remote import Remote, on_coco, on_github
from pathways.data.rows import Row, mirror_of

# The splits have changed over time. This revision gives the paper's counts.
REVISION = "af55c2c21a85aa18aeea131a8b6778c8875f26cf"
RELATIONS = {
    "above": ("above", "on top of", "on", "over"),
    "below": ("below", "under", "beneath"),
    "left": ("left of", "at the left side of"),
    "right": ("right of", "at the right side of"),
    "behind": ("behind", "at the back of"),
    "front": ("in front of",),
}
ANSWERS = {relation: answer for answer, relations in RELATIONS.items() for relation in relations}


class Vsr(PublishedSource):
    split: Literal["train", "dev", "test"] = "test"

    def annotations(self, data_dir: Path) -> dict[Path, Remote]:
        path = f"splits/zeroshot/{self.split}.jsonl"
        return {data_dir / "vsr" / path: on_github("cambridgeltl/visual-spatial-reasoning", REVISION, f"data/{path}")}

    def rows(self, data_dir: Path) -> Iterator[Row]:
        [path] = self.annotations(data_dir)
        for number, record in enumerate(map(json.loads, path.read_bytes().strip().splitlines())):
            if record["label"] == 1 and (answer := ANSWERS.get(record["relation"])):
                link = PurePosixPath(record["image_link"])
                image = data_dir / "vsr/images" / link.name
                yield Row(
                    id=str(number),
                    image=image,
                    objects=(record["subj"], record["obj"]),
                    answer=answer,
                    counterfactual=mirror_of(image, answer),
                    origin=on_coco(f"{link.parent.name}/{link.name}"),
                )

    def fetch_command(self, data_dir: Path) -> str:
        return super().fetch_command(data_dir) + ("" if self.split == "test" else f" dataset.split={self.split}")
