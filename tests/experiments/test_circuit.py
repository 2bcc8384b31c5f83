"""The diagnosis of the routing circuit, through the command line."""

import numpy as np
import pandas as pd
import pytest

from pathways.results.folder import Folder
from pathways.results.result import read_summary

PRESENCE = ("task=presence", "dataset.image_size=64", "limit=12")
GATES = ("intervention=gates", "intervention.early_until=2", "intervention.late_from=3", "intervention.window=2")


def values(folder, metric, condition=None):
    summary = read_summary(folder)
    rows = summary[(summary["metric"] == metric) & (summary["condition"] == (condition or summary["condition"]))]
    return rows["value"].to_numpy()


def by_name(cells):
    return {cell.manifest().intervention: cell for cell in cells()}


def test_noise_is_calibrated_to_half_the_cosine(run, cells):
    assert run(*PRESENCE, "intervention=drift", "intervention.sigma=null,1e-6") == 0
    given, calibrated = sorted(cells(), key=lambda cell: cell.read_run()["fit"]["sigma"])
    assert calibrated.read_run()["fit"]["cosine"] == pytest.approx(0.5, abs=1e-3)
    assert given.read_run()["fit"]["cosine"] == pytest.approx(1)
    assert values(given, "drift").max() < 1e-4 < 0.05 < values(calibrated, "drift").min()


def test_restoring_last_in_the_final_window_gives_one(run, cells):
    assert run(*PRESENCE, "intervention=restore", "intervention.window=2", "intervention.draws=1,2") == 0
    for cell in cells():
        records = pd.read_parquet(cell.records)
        assert set(records["layer"]) == {0, 2, 4}
        final = records.query("condition == 'last' and layer == 4")
        assert final["usable"].any()
        np.testing.assert_allclose(final["logit_restoration"], np.where(final["usable"], 1, np.nan))
        np.testing.assert_allclose(final["margin_restoration"].dropna(), 1)
        assert (final["usable"] == (final["damaged_logit"] < final["clean_logit"])).all()
        assert values(cell, "logit_restoration", "question")[-1] == 0  # nothing reads the final layer's other tokens
        assert cell.read_run()["findings"]["best_window"]["not_usable"] == (~final["usable"]).sum()
        image = records.query("condition == 'image' and layer == 0")["logit_restoration"]
        assert values(cell, "median_logit_restoration", "image")[0] == pytest.approx(image.median())


def test_no_window_is_called_the_best_until_all_have_run(run, cells):
    assert run(*PRESENCE, "intervention=restore", "layers=4:5") == 0
    assert not cells()[0].read_run()["findings"]


def test_attention_mass_is_the_sum_over_heads_on_any_dataset(run, cells):
    assert run("task=relations,captioning", "dataset.image_size=64", "limit=4", "intervention=attention_mass") == 0
    for cell in cells():
        heads = [values(cell, "head_attention_mass", f"image_to_last_head{head}") for head in range(4)]
        assert len(values(cell, "attention_mass")) == 5
        np.testing.assert_allclose(values(cell, "attention_mass"), np.sum(heads, axis=0))


def test_the_gates_are_made_of_the_separate_measurements(run, cells):
    assert run(*PRESENCE, *GATES[1:], "intervention=gates,drift,attention_mass,restore") == 0
    made = by_name(cells)
    for name, metric in [("drift", "drift"), ("attention_mass", "attention_mass"), ("restore", "logit_restoration")]:
        np.testing.assert_allclose(values(made["gates"], metric), values(made[name], metric), rtol=1e-4, atol=1e-6)
    found, drift = made["gates"].read_run()["findings"]["gates"], values(made["drift"], "drift")
    expected = {"early": drift[:2].max(), "late": drift[3:].max(), "mass": values(made["gates"], "attention_mass")[0]}
    assert {name: found["measured"][name] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert (found["a2"], found["a3"], found["carries_circuit"]) == ("fail", "fail", False)


def test_a_unified_model_sums_its_early_mass_and_counts_its_codes(run, cells, tiny):
    assert run(*PRESENCE, *GATES, f"model.path={tiny('chameleon')}", "model=chameleon") == 0
    [cell] = cells()
    findings = cell.read_run()["findings"]
    assert findings["gates"]["measured"]["mass"] == pytest.approx(values(cell, "attention_mass").sum())
    codes = np.concatenate(pd.read_parquet(cell.records)["codes"].dropna().tolist())
    shares = pd.Series(codes).value_counts(normalize=True)
    assert findings["codebook"]["codes_seen"] == len(shares)
    assert findings["codebook"]["code_entropy"] == pytest.approx(-(shares * np.log2(shares)).sum())


def test_shards_of_the_gates_merge_into_the_same_verdict(run, cells, tmp_path):
    assert run(*PRESENCE, *GATES, "hydra.launcher.shards=2", f"output_dir={tmp_path / 'split'}") == 0
    assert run(*PRESENCE, *GATES) == 0
    [merged], [whole] = map(Folder, (tmp_path / "split/merged").iterdir()), cells()
    pd.testing.assert_frame_equal(read_summary(merged), read_summary(whole), atol=1e-3)
    assert merged.read_run()["fit"] == whole.read_run()["fit"]


def test_the_probe_corrupts_naturalbench_by_its_second_image(run, cells, assets):
    probe = ("dataset=probe", "dataset.skip_missing=true", f"data_dir={assets / 'data'}")
    assert run(*probe, *GATES[1:], "intervention=restore,gates", "intervention.sigma=1e-7") == 0
    records, gates = pd.read_parquet(by_name(cells)["restore"].records), by_name(cells)["gates"]
    fall = (records["clean_logit"] - records["damaged_logit"]).abs().groupby(records["kind"]).max()
    assert fall["pope"] < 1e-4 < fall["naturalbench"]
    assert pd.read_parquet(gates.records)["example"].str.startswith("pope").all()
    assert gates.read_run()["counts"]["dropped"]["corrupted_by_a_picture"] > 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("intervention=gates", "Set intervention.early_until and intervention.late_from"),
        ("intervention=restore layers=1:3", "No window starts"),
        ("intervention=knockout task=captioning", "cannot serve task=captioning"),
        ("intervention=vti task=recognition", "known objects"),
        ("intervention=vti split=tuning", "cannot score it too"),
        ("intervention=dola_published intervention.block=7", "blocks 0 to 4"),
        ("intervention=ablate_attention intervention.heads=[4]", "lacks head 4"),
        (f"{' '.join(GATES)} intervention.regime=unified", "contradicts"),
    ],
)
def test_what_cannot_work_is_named(run, capsys, line, message):
    assert run(*PRESENCE, *line.split()) == 1
    assert message in capsys.readouterr().err
