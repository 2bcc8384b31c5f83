from collections import Counter, defaultdict

import pytest

from tests.data.support import configured


def presence(seed):
    source, task = configured("shapes_presence")
    return source.load(task, None, seed)


def asked(example):
    return example.question.removesuffix(" in the image?").split(maxsplit=3)[3]


@pytest.mark.parametrize("seed", range(3))
def test_each_of_100_pictures_gets_three_true_and_three_false_questions(seed):
    examples = presence(seed).examples
    by_picture = defaultdict(list)
    for example in examples:
        by_picture[example.picture].append(example)
        shown = [figure.name for figure in example.picture.figures]
        assert list(example.present) == shown
        assert asked(example) in (example.present if example.answer == "yes" else example.absent)
        assert not set(" ".join(shown).split()) & set(" ".join(example.absent).split())
        assert example.question.startswith("Is there an " if "orange" in example.question else "Is there a ")
    assert len({frozenset(picture.figures) for picture in by_picture}) == len({e.unit for e in examples}) == 100
    assert len({example.id for example in examples}) == 600
    for group in by_picture.values():
        assert [example.answer for example in group] == ["yes", "no"] * 3
        assert (len({e.unit for e in group}), len({e.question for e in group})) == (1, 6)


def test_a_donor_swaps_the_one_figure_that_decides_the_answer():
    dataset = presence(0)
    assert Counter((p.answer, p.donor.answer) for p in dataset.pairs) == {("yes", "no"): 100, ("no", "yes"): 100}
    for pair in dataset.pairs:
        assert pair.base == dataset.examples[int(pair.id)]
        assert (pair.donor.question, pair.resampled) == (pair.base.question, pair.unit)
        changed = set(pair.base.picture.figures) ^ set(pair.donor.picture.figures)
        assert (len(changed), len({figure.cell for figure in changed})) == (2, 1)
        assert asked(pair.base) in {figure.name for figure in changed}


def test_the_seed_chooses_the_pictures():
    assert presence(0) == presence(0) != presence(1)
