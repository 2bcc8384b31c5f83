"""A group with no tokens is counted, and does not pass for one without effect."""

import pandas as pd
import pytest
from PIL import Image


@pytest.fixture
def on_llava(run, cells, tiny, tmp_path):
    """Its centre crop keeps only the middle third of the two wide pictures."""
    rows = ["image,question,answer,counterfactual_image,counterfactual_answer"]
    for width in (60, 180):
        for colour in ("red", "blue"):
            Image.new("RGB", (width, 60), colour).save(tmp_path / f"{colour}{width}.png")
        rows += [f"{a}{width}.png,What is this?,{a},{b}{width}.png,{b}" for a, b in (("red", "blue"), ("blue", "red"))]
    (tmp_path / "table.csv").write_text("\n".join(rows))

    def launch(*overrides):
        data = "dataset=custom", f"dataset.path={tmp_path / 'table.csv'}", "require_correct=false", "layers=[1]"
        assert run("model=auto", f"model.path={tiny('llava')}", *data, *overrides) == 0
        [folder] = cells()
        return pd.read_csv(folder.summary).set_index(["metric", "condition"]), folder.read_run()["counts"]

    return launch


def test_a_cropped_cell_is_left_out_of_the_mean(on_llava):
    routes = "intervention.routes=[grid3r1c1_to_last,grid3r1c2_to_last,words-this_to_words-what]"
    summary, _ = on_llava("intervention=knockout", routes)
    assert summary.loc["no_tokens", "value"].tolist() == [0.5, 0, 1]
    assert summary.loc["tokens", "value"].tolist() == [64 / 2, (64 + 192) / 2, 0]
    assert summary.loc["accuracy_delta", "n"].tolist() == [2, 4, 0]


def test_a_pair_with_nothing_to_patch_is_dropped_under_that_reason(on_llava):
    summary, counts = on_llava("intervention.groups=[grid3r1c1]")
    assert counts["dropped"]["no_tokens"] == 2
    assert summary.loc["logit_difference", "n"].tolist() == [2]
