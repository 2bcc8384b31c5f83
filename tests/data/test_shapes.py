from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageColor

from pathways.data.drawings import COLOURS, CORNERS, Drawing, Figure
from pathways.data.examples import Task
from pathways.data.shape_captions import shape_captions
from pathways.data.shapes import Shapes
from pathways.errors import Impossible, PathwaysError
from tests.data.support import configured, load

OPTIONS = {
    "recognition": ("circle", "square", "star", "triangle"),
    "localization": ("bottom", "left", "right", "top"),
    "relations": ("above", "below", "left", "right"),
}
TASKS = {name: configured("shapes", f"task={name}")[1] for name in OPTIONS}
CENTRES = {"top": (48, 16), "bottom": (48, 80), "left": (16, 48), "right": (80, 48)}
CENTRES |= {"above": CENTRES["top"], "below": CENTRES["bottom"]}


def shapes(task, seed=0):
    return Shapes(name="shapes", image_size=96).load(task, Path(), seed)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.sampled_from(list(TASKS)), st.integers(0, 2**32))
def test_pairs_are_distinct_balanced_and_minimal(task, seed):
    dataset = shapes(TASKS[task], seed)
    assert [example.id for example in dataset.examples] == [str(number) for number in range(400)]
    assert [(pair.base, pair.donor) for pair in dataset.pairs] == list(
        zip(dataset.examples[::2], dataset.examples[1::2], strict=True)
    )
    assert len({(pair.base.picture, pair.donor.picture) for pair in dataset.pairs}) == 200
    assert len({pair.unit for pair in dataset.pairs}) == 200
    assert Counter(pair.base.answer for pair in dataset.pairs) == dict.fromkeys(OPTIONS[task], 50)
    assert Counter(pair.donor.answer for pair in dataset.pairs) == dict.fromkeys(OPTIONS[task], 50)
    for pair in dataset.pairs:
        base, donor = pair.base, pair.donor
        assert (donor.question, donor.unit, donor.options) == (base.question, base.unit, OPTIONS[task])
        assert base.answer != donor.answer
        assert base.picture.figures[1:] == donor.picture.figures[1:]
        changed = vars(base.picture.figures[0]).items() - vars(donor.picture.figures[0]).items()
        assert dict(changed).keys() == {"shape" if task == "recognition" else "cell"}


def test_the_seed_decides_the_dataset():
    assert shapes(TASKS["relations"], 1) == shapes(TASKS["relations"], 1) != shapes(TASKS["relations"], 2)


@pytest.mark.parametrize("task", ["localization", "relations"])
def test_the_named_object_is_drawn_where_the_answer_says(task):
    for example in shapes(TASKS[task]).examples:
        colours = [ImageColor.getrgb(COLOURS[word]) for word in example.question.split() if word in COLOURS]
        image = example.picture.load()
        assert image.getpixel(CENTRES[example.answer]) == colours[0]
        assert image.getpixel((48, 48)) == (colours[1] if task == "relations" else (255, 255, 255))


def test_recognition_draws_its_answer():
    for example in shapes(TASKS["recognition"]).examples:
        assert [figure.shape for figure in example.picture.figures] == [example.answer]


@pytest.mark.parametrize(("shape", "share_of_box"), [("square", 1), ("circle", 0.785), ("triangle", 0.5)])
def test_shapes_have_their_area(shape, share_of_box):
    inked = np.asarray(Drawing((Figure("blue", shape, "centre"),), 448).load())[..., 0] < 128
    assert inked.sum() / (inked.any(0).sum() * inked.any(1).sum()) == pytest.approx(share_of_box, abs=0.03)


@pytest.mark.parametrize("shape", CORNERS)
def test_a_shape_stays_in_its_cell_and_has_a_smooth_black_outline(shape):
    pixels = np.asarray(Drawing((Figure("red", shape, "left"),), 450).load())
    rows, columns = np.nonzero((pixels < 255).any(axis=2))
    assert 150 < rows.min() < rows.max() < 299
    assert 0 < columns.min() < columns.max() < 149
    assert (pixels == 0).all(axis=2).any()
    assert len(np.unique(pixels.reshape(-1, 3), axis=0)) > 3


def test_the_size_is_a_setting():
    assert load("shapes", Path()).examples[0].picture.load().size == (448, 448)
    picture = load("shapes", Path(), "dataset.image_size=101").examples[0].picture
    assert picture.size == picture.load().size == (101, 101)


def test_another_task_is_impossible():
    with pytest.raises(Impossible, match=r"task=custom.*recognition, localization, relations"):
        shapes(Task(name="custom", question=None))


@pytest.mark.parametrize(
    ("task", "question"),
    [
        ("relations", "Where is {thing}?"),
        ("relations", "Where is {?"),
        ("relations", "Where is {}?"),
        ("relations", None),
        ("localization", "Where is {object2}?"),
        ("recognition", "What is the {object1}?"),
    ],
)
def test_a_question_that_cannot_be_filled_in_is_a_mistake(task, question):
    with pytest.raises(PathwaysError, match=r"task\.question") as caught:
        shapes(Task(name=task, question=question))
    assert not isinstance(caught.value, Impossible)


def test_captioning_is_served_by_the_caption_drawings():
    source, task = configured("shapes", "task=captioning", "dataset.image_size=64")
    assert source.load(task, None, 3) == shape_captions(task, 3, 64)
