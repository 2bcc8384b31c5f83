import json
import math
import random
from dataclasses import asdict, replace

import pytest

from pathways.results.cohort import GRIDS, published, sensitivity
from pathways.results.gates import Measured, Thresholds, Verdict, judge, stable_ranges

AT_THE_THRESHOLDS = Measured(early=0.4, late=0.4, mass=15, off_manifold=0.8, quantizer="codebook")
FSQ_1, FSQ_2 = "LLaVA-VQ-FSQ v1", "LLaVA-VQ-FSQ v2"


@pytest.mark.parametrize(
    ("change", "outcomes", "carries"),
    [
        ({}, "pass pass pass", True),
        ({"early": 0.399999}, "fail pass pass", False),
        ({"late": 0.399999}, "fail pass pass", False),
        ({"late": None}, "not_measured pass pass", False),
        ({"late": math.nan}, "not_measured pass pass", False),
        ({"early": math.inf}, "not_measured pass pass", False),
        ({"early": 0.1, "late": None}, "fail pass pass", False),
        ({"mass": 14.99}, "pass fail pass", False),
        ({"mass": None}, "pass not_measured pass", False),
        ({"off_manifold": 0.0}, "pass pass fail", False),
        ({"off_manifold": None}, "pass pass not_measured", False),
        ({"off_manifold": 0.0, "quantizer": "fsq"}, "pass pass waived", True),
        ({"off_manifold": 1.0, "quantizer": "none"}, "pass pass fail", False),
    ],
)
def test_the_rule(change, outcomes, carries):
    verdict = judge(replace(AT_THE_THRESHOLDS, **change), Thresholds())
    assert (verdict, verdict.carries_circuit) == (Verdict(*outcomes.split()), carries)


def test_a_verdict_stays_inside_its_stable_range_and_nowhere_else():
    rng = random.Random(0)
    steps = [0, 0.25, 0.5, 0.75, 1]
    for _ in range(500):
        values = rng.choices([*steps, 1, 1, None, math.nan], k=4)
        measured = Measured(*values, rng.choice(["none", "codebook", "fsq"]))
        thresholds = Thresholds(*rng.choices(steps, k=3))
        before = judge(measured, thresholds).carries_circuit
        for name, (low, high) in stable_ranges(measured, thresholds).items():
            for value in (step + nudge for step in steps for nudge in (-1e-9, 0, 1e-9)):
                inside = (low is None or low < value) and (high is None or value <= high)
                assert (judge(measured, replace(thresholds, **{name: value})).carries_circuit == before) == inside


def test_ten_of_the_25_published_models_carry_the_circuit():
    verdicts = [judge(model, Thresholds()).carries_circuit for model in published().values()]
    assert (sum(verdicts), len(verdicts)) == (10, 25)


@pytest.mark.parametrize(
    ("moved", "changes", "stable"),
    [
        (
            "drift",
            {0.25: {FSQ_2, "UniTok"}, 0.3: {FSQ_2, "UniTok"}, 0.35: {FSQ_2}, 0.45: {FSQ_1}, 0.5: {FSQ_1}},
            (0.379, 0.449997),
        ),
        (
            "mass",
            {18: {"VILA-U-7B"}, 20: {"VILA-U-7B", "Liquid-7B"}, 25: {"VILA-U-7B", "Liquid-7B", "Chameleon-7B"}},
            (6.07, 17.5),
        ),
        ("off_manifold", {}, (None, 1)),
    ],
)
def test_the_papers_sensitivity_claims(moved, changes, stable):
    found = sensitivity(published(), Thresholds(), moved, GRIDS[moved])
    assert {value: set(names) for value, names in found.changes.items() if names} == changes
    assert found.stable == stable


@pytest.fixture
def paper(assets):
    return json.loads((assets / "data/circuit/published_gates.json").read_text())


def test_the_cohort_has_the_published_figures(paper):
    thresholds = paper["thresholds"]
    assert Thresholds() == Thresholds(thresholds["a1"], thresholds["a2"], thresholds["a3_percent"] / 100)
    assert {name: asdict(model) for name, model in published().items()} == {
        model["name"]: {
            "early": model["early_peak"],
            "late": model["late_peak"],
            "mass": model["attention_mass"],
            "off_manifold": model["a3_percent"] and pytest.approx(model["a3_percent"] / 100),
            **{key: model[key] for key in ("quantizer", "origin", "regime")},
        }
        for model in paper["models"]
    }


def test_the_rule_gives_every_published_verdict(paper):
    cohort = published()
    for model in paper["models"]:
        verdict = judge(cohort[model["name"]], Thresholds())
        a3 = "fail" if model["quantizer"] == "none" else model["a3"]  # the paper leaves seven of these blank
        assert (verdict, verdict.carries_circuit) == (Verdict(model["a1"], model["a2"], a3), model["carries_circuit"])
