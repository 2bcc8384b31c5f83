"""The names and boxes that finer groups read."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pathways.data.boxes import Box
from pathways.data.coco_recognition import INSTANCES, QUESTIONS, CocoRecognition
from pathways.data.custom import Custom
from pathways.data.examples import Task
from pathways.data.pope import Pope
from pathways.data.shapes import Shapes
from pathways.data.vsr import Vsr
from pathways.errors import Impossible, PathwaysError
from pathways.experiments.groups import check_groups, expanded, group_evidence, tokens_of, whole_group
from pathways.experiments.protocol import Protocol
from pathways.models.query import GridCell, Words

BARE = Protocol(name="bare", instruction="", judge="answer_set", prefill=False)
QUESTIONS_OF = {
    "recognition": "What is the shape?",
    "localization": "Where is the {object1}?",
    "relations": "Where is the {object1} in relation to the {object2}?",
    "captioning": "Describe it.",
    "presence": "Is there {object1}?",
}


def task(name):
    return Task(name=name, question=QUESTIONS_OF.get(name))


def shapes(name):
    return Shapes(name="shapes", image_size=96).load(task(name), None, 0)


def ink(picture):
    return (np.asarray(picture.load()) < 250).any(axis=2)


def mask(boxes, side=96):
    covered = np.zeros((side, side), dtype=bool)
    for left, top, right, bottom in np.array(boxes) * side:
        covered[int(top) : int(bottom) + 1, int(left) : int(right) + 1] = True
    return covered


@pytest.mark.parametrize("name", ["recognition", "localization", "relations", "captioning"])
def test_boxes_hold_their_shapes_tightly(name):
    for example in shapes(name).examples[:20]:
        drawn, covered = ink(example.picture), mask(example.boxes)
        assert not (drawn & ~covered).any()
        assert drawn.sum() > 0.25 * covered.sum()


@pytest.mark.parametrize("name", ["recognition", "localization", "relations", "presence"])
def test_the_pictures_of_a_pair_have_the_same_background(name):
    for pair in shapes(name).pairs[:20]:
        base, donor = (np.asarray(side.picture.load()) for side in (pair.base, pair.donor))
        assert pair.base.boxes == pair.donor.boxes
        assert not ((base != donor).any(axis=2) & ~mask(pair.base.boxes)).any()


def test_only_the_groups_that_read_names_and_boxes_hash_them():
    [example] = examples = shapes("relations").examples[:1]
    assert repr(example) == repr(replace(example, objects=(), boxes=()))
    assert group_evidence(["image", "grid3", "options", "words-is"], examples) is None
    for name, change in (("object2", {"objects": ("a", "b")}), ("background", {"boxes": (Box(0, 0, 1, 1),)})):
        assert group_evidence([name], examples) != group_evidence([name], [replace(example, **change)])


@pytest.mark.parametrize(
    ("question", "objects", "marked"),
    [
        ("Is the hot dog by the dog?", ("dog", "hot dog"), ["Is the hot dog by the #?", "Is the # by the dog?"]),
        ("Is the cup on a Cup?", ("cup", "cup"), ["Is the # on a Cup?", "Is the cup on a #?"]),
    ],
)
def test_objects_with_a_word_in_common_are_told_apart(question, objects, marked):
    example = replace(shapes("relations").examples[0], question=question, objects=objects)
    spans = [span for name in ("object1", "object2") for span in tokens_of(name, example).spans(question)]
    assert [f"{question[:start]}#{question[stop:]}" for start, stop in spans] == marked


def test_names():
    example = shapes("localization").examples[0]
    assert expanded("grid2") == ["grid2r1c1", "grid2r1c2", "grid2r2c1", "grid2r2c2"]
    assert tokens_of("grid3r1c2", example) == GridCell(3, row=0, column=1)
    assert tokens_of("words-where-is", example) == Words("where-is")
    for wrong in ("grid0", "grid33", "grid3r4c1", "words-", "object3", "boxes"):
        with pytest.raises(ValueError, match=wrong):
            whole_group(wrong)
    check_groups(["object1", "box", "grid3", "words-where"], [example], BARE)
    for lacking in ("object2", "options", "words-whence"):
        with pytest.raises(Impossible, match=lacking):
            check_groups([lacking], [example], BARE)


def table(folder, box, other_box=""):
    for colour in ("red", "blue"):
        Image.new("RGB", (20, 10), colour).save(folder / f"{colour}.png")
    (folder / "t.csv").write_text(
        "image,question,answer,counterfactual_image,counterfactual_answer,object1,object_box,counterfactual_box,object\n"
        f'red.png,Is the cup red?,yes,blue.png,no,cup,"{box}","{other_box}",ignored\n'
    )
    return Custom(name="custom", path=folder / "t.csv").load(task("custom"), folder, 0)


def test_a_table_gives_names_and_boxes(tmp_path):
    own, other = Box(0.1, 0.2, 0.3, 1), Box(0.5, 0, 0.6, 0.7)
    dataset = table(tmp_path, "[0.1, 0.2, 0.3, 1]", "0.5 0 0.6 0.7")
    assert tokens_of("object1", dataset.examples[0]) == Words("cup", 0)
    assert (dataset.examples[0].boxes, dataset.pairs[0].base.boxes) == ((own,), (own, other))
    with pytest.raises(Impossible, match="counterfactual_box"):
        check_groups(["box"], [table(tmp_path, "0.1 0.2 0.3 1").pairs[0].base], BARE)


@pytest.mark.parametrize("box", ["10 20 30 40", "0.1 0.2 0.3", "0.5 0.1 0.2 0.3", "nan 0 1 1", "left"])
def test_a_table_refuses_what_is_not_a_box(tmp_path, box):
    with pytest.raises(PathwaysError, match=r"object_box .* is not a box"):
        table(tmp_path, box)


def test_coco_boxes_become_fractions(tmp_path):
    coco = {
        "images": [{"id": n, "width": 200, "height": 100} for n in (1, 2)],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        "annotations": [{"image_id": n, "category_id": n, "area": 9, "bbox": [50 * n, 25, 50, 50]} for n in (1, 2)],
    }
    for name, content in ((INSTANCES, coco), (QUESTIONS, {"1": ["What is it?"], "2": ["What is it?"]})):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(json.dumps(content))
    cat, dog = CocoRecognition(name="coco_recognition").rows(tmp_path)
    assert cat.boxes == (Box(0.25, 0.25, 0.5, 0.75),)
    assert cat.counterfactual.boxes == dog.boxes == (Box(0.5, 0.25, 0.75, 0.75),)


def test_published_questions_hold_their_objects(assets):
    for source, kind, names in ((Vsr, "relations", ["object1", "object2"]), (Pope, "presence", ["object1"])):
        examples = source(name="set", skip_missing=True).load(task(kind), assets / "data", 0).examples
        for example in examples:
            spans = [span for name in names for span in tokens_of(name, example).spans(example.question)]
            assert tuple(example.question[slice(*span)] for span in spans) == example.objects
        assert examples
