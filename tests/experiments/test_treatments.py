"""Ablation and the decoding fixes, on yes/no questions and on captions, through the command line."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from pathways.data.captions import Captioning
from pathways.data.examples import YesNo
from pathways.experiments.captioning import first_words
from pathways.experiments.tuning import _score
from pathways.experiments.vti import first_component
from pathways.launch import fitting
from pathways.results.result import read_summary

PRESENCE = ("task=presence", "dataset.image_size=64", "limit=12")
CAPTIONS = ("task=captioning", "dataset.image_size=64", "limit=4", "task.max_new_tokens=12")
METHODS = "intervention=ablate_attention,vcd,vcd_published,dola,dola_published,vti,vti_published"


def figures(folder, condition):
    summary = read_summary(folder)
    return summary[summary["condition"] == condition].set_index("metric")["value"]


@pytest.mark.parametrize("task", [PRESENCE, CAPTIONS])
def test_every_treatment_gives_the_same_on_both_engines(run, cells, task):
    line = [METHODS, "layers=[1]", "intervention.copies=2", "intervention.replies=1", "engine=fast,reference"]
    assert run(*task, *line, "limit=3") == 0
    assert len(cells()) == 14
    records = {(c.manifest().intervention, c.read_run()["engine"]): pd.read_parquet(c.records) for c in cells()}
    column = "gap" if task is PRESENCE else "caption"
    for name in METHODS.partition("=")[2].split(","):
        fast, plain = records[name, "fast"], records[name, "reference"]
        pd.testing.assert_frame_equal(fast, plain, rtol=1e-2, atol=1e-3)
        assert (fast[column] != fast[f"base_{column}"]).any() or (name, column) == ("vti_published", "caption")
    for cell in cells():
        assert "looping" in set(read_summary(cell)["metric"])
        assert ("sanity" if task is PRESENCE else "categories") in cell.read_run()["findings"]


def test_ablation_gives_a_result_per_layer_and_scale_one_changes_nothing(run, cells):
    assert run(*PRESENCE, "intervention=ablate_attention", "intervention.scale=0,1", "intervention.replies=2") == 0
    off, on = sorted(cells(), key=lambda cell: cell.manifest().settings["intervention.scale"])
    ablated, kept = pd.read_parquet(off.records), pd.read_parquet(on.records)
    assert set(zip(ablated["condition"], ablated["layer"], strict=True)) == {("attention", n) for n in range(5)}
    assert (ablated["gap"] != ablated["base_gap"]).all()
    np.testing.assert_allclose(kept["gap"], kept["base_gap"], atol=1e-5)
    assert kept["reply"].count() == 2 * 5
    assert kept["reply"].equals(kept["base_reply"])


@pytest.mark.parametrize("dataset", ["pope", "amber", "naturalbench", "hallusionbench"])
def test_benchmarks_get_their_official_metrics(run, cells, assets, dataset):
    assert (
        run(f"dataset={dataset}", "dataset.skip_missing=true", f"data_dir={assets / 'data'}", "intervention=baseline")
        == 0
    )
    records, found = pd.read_parquet(cells()[0].records), figures(cells()[0], "baseline")
    assert (records["says_yes"] == (records["gap"] > 0)).all()
    said, true = (records[column] == ("no" if dataset == "amber" else "yes") for column in ("prediction", "answer"))
    assert found["f1"] == pytest.approx(2 * (said & true).sum() / (said.sum() + true.sum()))
    assert found["precision"] == pytest.approx((said & true).sum() / max(said.sum(), 1))
    extra = {"amber": "f1_existence", "naturalbench": "group_accuracy", "hallusionbench": "figure_accuracy"}
    assert extra.get(dataset, "yes_rate") in found


def test_tuning_chooses_on_pictures_that_are_not_scored(run, cells, tmp_path):
    grid = ("intervention=dola_published", "intervention.alpha=[0.1,3]", "intervention.replies=0")
    assert run(*PRESENCE, *grid, "intervention.block=[0,2,24]") == 0
    [tuned] = cells()
    fit = tuned.read_run()["fit"]
    assert len(fit["tuning"]) == 4
    best = max(fit["tuning"], key=lambda row: row["accuracy"])
    assert fit["setting"] == {"alpha": best["alpha"], "block": best["block"]}

    chosen = [f"intervention.{key}={value}" for key, value in fit["setting"].items()]
    assert run(*PRESENCE, grid[0], grid[2], *chosen, "split=tuning,scoring") == 0
    alone = {cell.manifest().settings["split"]: cell for cell in cells() if cell != tuned}
    assert figures(alone["tuning"], "dola_published")["accuracy"] == pytest.approx(best["accuracy"])
    held_out, scored, ours = (pd.read_parquet(cell.records) for cell in (alone["tuning"], alone["scoring"], tuned))
    pd.testing.assert_frame_equal(ours, scored, atol=1e-4)
    assert set(held_out["unit"]).isdisjoint(ours["unit"])


def test_chair_is_pooled_over_captions(run, cells):
    assert run(*CAPTIONS, "limit=16", "task.max_new_tokens=60", "intervention=ablate_attention", "layers=[0]") == 0
    records, after = pd.read_parquet(cells()[0].records), figures(cells()[0], "attention")
    total, before = records.sum(numeric_only=True), figures(cells()[0], "baseline")
    assert total["hallucinated_mentions"]
    assert after["chair_i"] == pytest.approx(total["hallucinated_mentions"] / total["mentions"])
    assert before["chair_i"] == pytest.approx(total["base_hallucinated_mentions"] / max(total["base_mentions"], 1))
    assert after["chair_i_delta"] == pytest.approx(after["chair_i"] - before["chair_i"])
    assert after["chair_i_beyond_length"] == pytest.approx(after["chair_i"] - after["chair_i_length_matched"])
    [counts] = cells()[0].read_run()["findings"]["categories"]
    assert sum(row["edited"] for row in counts["hallucinated"].values()) == total["hallucinated_mentions"]


@pytest.mark.parametrize(("count", "cut"), [(0, ""), (2, "A dog,"), (9, "A dog,\n and a cat.")])
def test_the_length_control_cuts_by_words(count, cut):
    assert first_words("A dog,\n and a cat.", count) == cut


def test_the_first_component_is_that_of_the_centred_samples_signed_by_their_mean():
    samples = np.random.default_rng(0).normal(size=(9, 30)) - 0.5
    expected = np.linalg.svd(samples - samples.mean(0))[2][0]
    np.testing.assert_allclose(first_component(samples), expected * np.sign(expected @ samples.mean(0)), atol=1e-8)


def test_a_contrast_of_no_strength_changes_no_answer(run, cells):
    assert (
        run(
            *PRESENCE, "intervention=vcd,vcd_published,dola_published", "intervention.alpha=0", "intervention.replies=0"
        )
        == 0
    )
    for records in (pd.read_parquet(cell.records) for cell in cells()):
        np.testing.assert_allclose(records["gap"], records["base_gap"], atol=1e-5)


def test_tuning_is_not_won_by_one_answer_to_all_or_by_a_loop():
    question, picture = Mock(spec=YesNo), Mock(spec=Captioning)
    always_no = [{"answer": answer, "correct": answer == "no"} for answer in ("no", "no", "yes")]
    assert _score(always_no, question) == {"accuracy": pytest.approx(2 / 3), "sound": False}
    plain = {"answer": "", "mentions": 2, "distinct_mentions": 2, "distinct_hallucinated": 1, "recalled": 1}
    plain |= {"base_recalled": 1, "looping": False, "base_looping": False}
    assert _score([plain], picture) == {"chair_i_distinct": 0.5, "sound": True}
    assert _score([plain | {"mentions": 40, "looping": True}], picture) == {"chair_i_distinct": 0.5, "sound": False}


def test_an_interrupted_tuning_goes_on_from_what_it_has_scored(run, cells, monkeypatch):
    line = (*PRESENCE, "intervention=dola_published", "intervention.alpha=[0.1,3]", "intervention.replies=0")
    write, written = fitting.write_json, []

    def write_then_stop(path, value):
        write(path, value)
        written.append(path)
        if len(written) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "write_json", write_then_stop)
    assert (run(*line), run(*line)) == (130, 0)
    assert len(written) == len(set(written)) == cells()[0].read_run()["fit"]["tuned_on"] == 12
    assert cells()[0].manifest().settings["split"] == "scoring"
