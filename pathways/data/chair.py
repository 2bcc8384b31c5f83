"""The CHAIR benchmark: photos of COCO val2014 to describe, and the objects that each really holds."""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pathways.data.captions import Captioning, some_absent
from pathways.data.examples import Dataset, Task
from pathways.data.mentions import Vocabulary
from pathways.data.published import PublishedSource
from pathways.data.remote import Remote, on_coco, on_github
from pathways.data.rows import Row
from pathways.errors import PathwaysError, listing
from pathways.files import read_json, remembered

SYNONYMS = "chair/synonyms.txt"
INSTANCES = "coco/annotations/instances_val2014.json"
CAPTIONS = "coco/annotations/captions_val2014.json"
USED_KEYS = {"images", "annotations", "categories", "id", "name", "file_name", "image_id", "category_id"}
IMAGES = 500


@dataclass(frozen=True)
class Truth:
    """What COCO's annotators saw, by image id."""

    vocabulary: Vocabulary
    instances: dict[str, list[str]]
    references: dict[str, list[str]]

    def objects(self, image_id: str) -> tuple[str, ...]:
        """The outlined categories, and those that a reference caption names."""
        named = (m.category for caption in self.references[image_id] for m in self.vocabulary.mentions(caption))
        return tuple(sorted({*self.instances[image_id], *named}))


class Chair(PublishedSource):
    def annotations(self, data_dir: Path) -> dict[Path, Remote]:
        archive = "annotations_trainval2014.zip"
        return {
            data_dir / SYNONYMS: on_github("LisaAnne/Hallucination", "6e4d33c4be", "data/synonyms.txt"),
            data_dir / INSTANCES: on_coco(f"annotations/{archive}", archive),
            data_dir / CAPTIONS: on_coco(f"annotations/{archive}", archive),
        }

    def rows(self, data_dir: Path) -> Iterator[Row]:
        files = sorted(self._read(_coco_instances, data_dir, INSTANCES)["ids"].items())
        random.Random(0).shuffle(files)  # the paper's images, whatever the run's seed
        for name, image_id in files[:IMAGES]:
            path = f"val2014/{name}"
            yield Row(id=image_id, image=data_dir / "coco" / path, answer="", origin=on_coco(path))

    def load(self, task: Task, data_dir: Path, seed: int) -> Dataset:
        dataset, truth = super().load(task, data_dir, seed), self.truth(data_dir)
        examples = tuple(
            Captioning(
                id=example.id,
                picture=example.picture,
                question=example.question,
                answer="",
                options=(),
                unit=example.unit,
                present=(present := truth.objects(example.id)),
                absent=some_absent(truth.vocabulary, present, example.id, seed),
                vocabulary=truth.vocabulary,
                reference=truth.references[example.id][0],
            )
            for example in dataset.examples
        )
        return replace(dataset, examples=examples)

    def truth(self, data_dir: Path) -> Truth:
        """For every image of val2014. It needs no photo."""
        if absent := [str(path) for path in self.annotations(data_dir) if not path.is_file()]:
            cure = f"\nGet them with: {self.fetch_command(data_dir)}"
            raise PathwaysError(listing("CHAIR needs these files:", absent) + cure)
        truth = Truth(
            Vocabulary.read(data_dir / SYNONYMS),
            self._read(_coco_instances, data_dir, INSTANCES)["categories"],
            self._read(_coco_captions, data_dir, CAPTIONS),
        )
        # Either gap would change the scores without a sign.
        if unnamed := set().union(*truth.instances.values()).difference(truth.vocabulary.categories):
            raise self._damaged(data_dir, SYNONYMS, f"no line starts with {min(unnamed)!r}")
        if undescribed := truth.instances.keys() - truth.references.keys():
            raise self._damaged(data_dir, CAPTIONS, f"image {min(undescribed)} has no caption")
        return truth

    def _read(self, examine: Callable[[Path], Any], data_dir: Path, name: str) -> Any:
        try:
            return remembered(examine, [data_dir / name])[data_dir / name]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._damaged(data_dir, name, f"{type(error).__name__}: {error}") from error

    def _damaged(self, data_dir: Path, name: str, cause: str) -> PathwaysError:
        return PathwaysError(
            f"{data_dir / name} is damaged or not the official file ({cause}). "
            f"Delete it, then run: {self.fetch_command(data_dir)}"
        )


def _coco_instances(path: Path) -> dict[str, Any]:
    """Image ids by file name, and categories by image id."""
    with path.open(encoding="utf-8-sig") as file:
        # Dropping the outlines while parsing saves a gigabyte.
        coco = json.load(file, object_hook=lambda record: {key: record[key] for key in USED_KEYS & record.keys()})
    names = {category["id"]: category["name"] for category in coco["categories"]}
    ids = {image["file_name"]: str(image["id"]) for image in coco["images"]}
    found = defaultdict(set)
    for instance in coco["annotations"]:
        found[str(instance["image_id"])].add(names[instance["category_id"]])
    return {"ids": ids, "categories": {image_id: sorted(found[image_id]) for image_id in ids.values()}}


def _coco_captions(path: Path) -> dict[str, list[str]]:
    captions = defaultdict(list)
    for record in read_json(path)["annotations"]:
        captions[str(record["image_id"])].append(record["caption"].strip())
    return dict(captions)
