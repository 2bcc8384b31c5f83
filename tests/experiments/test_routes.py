"""Routes, finer sites and controls, through the command line."""

import numpy as np
import pandas as pd
import pytest

from pathways.results.result import read_summary

SMALL = ("dataset.image_size=64", "limit=8", "require_correct=false")
CUT = "image_to_text+template+last"


def records_of(cells):
    return {cell.manifest().intervention: pd.read_parquet(cell.records) for cell in cells()}


def column(records, condition, name="p_edited"):
    return records[records["condition"] == condition][name].to_numpy()


def test_the_complete_cut_hides_the_picture_and_patching_it_swaps_the_picture(run, cells):
    assert run("-cn", "routes", *SMALL) == 0
    found = records_of(cells)
    by_answer = found["knockout"].groupby(["condition", "answer"])["p_edited"].agg(np.ptp)
    assert by_answer[CUT].max() < 1e-7 < by_answer["image_to_text+last"].min()  # the template lets it through
    patched = found["patch_route"]
    np.testing.assert_allclose(column(patched, CUT), column(patched, CUT, "p_donor"), rtol=1e-4)
    np.testing.assert_allclose(column(patched, "prefix_to_last"), column(patched, CUT, "p_base"), rtol=1e-4)


def test_windows_slide_and_the_widest_is_the_plain_knockout(run, cells):
    assert run(*SMALL, "intervention=knockout,patch_route", "intervention.window=null,5") == 0
    for together in (cell for cell in cells() if cell.manifest().layer_use == "together"):
        [sliding] = [c for c in cells() if c != together and c.manifest().paired == together.manifest().paired]
        whole, windows = pd.read_parquet(together.records), pd.read_parquet(sliding.records)
        np.testing.assert_allclose(windows.query("layer == 0")["p_edited"], whole["p_edited"], rtol=1e-4)
        assert not np.allclose(windows.query("layer == 3")["p_edited"], whole["p_edited"], rtol=1e-3)


@pytest.mark.parametrize(
    "line",
    [
        "intervention=patch_last intervention.site=head",
        "intervention=patch intervention.site=attention intervention.groups=[template,last]",
        "intervention=patch_text intervention.site=mlp intervention.controls=[random]",
        "intervention=knockout intervention.site=head intervention.routes=[image_to_last]",
        "intervention=patch_route intervention.window=1",
        "intervention=fallback",
        "intervention=logit_lens",
    ],
)
def test_both_engines_agree(run, cells, line):
    assert run(*SMALL, "limit=3", *line.split(), "engine=fast,reference") == 0
    fast, plain = (pd.read_parquet(cell.records) for cell in cells())
    pd.testing.assert_frame_equal(fast, plain, rtol=1e-2, atol=1e-3)
    assert not np.allclose(fast["p_edited"], fast["p_base"], rtol=1e-3)
    assert len(set(zip(fast["condition"], fast["layer"], strict=True))) >= (20 if "head" in line else 5)


def test_a_patch_under_a_knockout_is_measured_within_that_knockout(run, cells):
    assert run(*SMALL, "intervention=fallback", "intervention.groups=[text,last]") == 0
    records = records_of(cells)["fallback"]
    final = records[records["layer"] == 4]
    cut = "last_without_image_to_last"
    np.testing.assert_allclose(column(final, cut), column(final, cut, "p_donor"), rtol=1e-5)
    assert not np.allclose(column(final, cut), column(final, "last"), rtol=1e-3)


def test_controls_patch_from_other_pictures_and_are_scored_on_the_pair(run, cells):
    assert (
        run(*SMALL, "limit=12", "intervention=patch_last", "intervention.controls=[same_answer,random]", "layers=[4]")
        == 0
    )
    records = records_of(cells)["patch_last"]
    for control in ("last_same_answer", "last_random"):
        np.testing.assert_array_equal(column(records, control, "p_donor"), column(records, "last", "p_donor"))
        assert (column(records, control) != column(records, control, "p_donor")).all()
        assert (column(records, control) != column(records, control, "p_base")).all()


def test_the_same_answer_control_has_the_bases_answer():
    from types import SimpleNamespace

    from pathways.data.examples import Task
    from pathways.data.shapes import Shapes
    from pathways.experiments.controls import control_picture

    dataset = Shapes(name="shapes").load(Task(name="localization", question="Where is the {object1}?"), None, 0)
    context = SimpleNamespace(examples=[pair.base for pair in dataset.pairs], seed_for=lambda *names: repr(names))
    for pair in dataset.pairs[:20]:
        picture = control_picture("same_answer", pair, context)
        assert picture != pair.base.picture
        assert picture.figures[0].cell == pair.answer


def test_the_scores_beside_restoration(run, cells):
    assert run(*SMALL, "intervention=patch") == 0
    records = records_of(cells)["patch"]
    np.testing.assert_allclose(records["unclamped_restoration"].clip(0, 1), records["restoration"])
    final = records.query("condition == 'last' and layer == 4")
    np.testing.assert_allclose(final["logit_difference"], final["donor_logit_difference"], atol=1e-5)
    peaks = records.query("condition == 'text'").groupby("example")["restoration"].max().dropna()
    expected = {
        name: "text" if peak > 0.5 else "partly_text" if peak >= 0.2 else "not_text" for name, peak in peaks.items()
    }
    assert cells()[0].read_run()["findings"]["own_pathway"] == expected
    shares = read_summary(cells()[0]).query("condition == 'pairs'")
    assert (shares["value"].sum(), set(shares["n"])) == (pytest.approx(1), {len(peaks)})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("intervention=patch_route intervention.routes=[image_to_image+last]", "names a group twice"),
        ("intervention.controls=[same_answer] limit=4", "Give it more"),
    ],
)
def test_what_would_give_nothing_is_refused(run, cells, capsys, line, message):
    assert (run(*SMALL, *line.split()), cells()) == (1, [])
    assert message in capsys.readouterr().err


def test_the_lens_ends_at_the_models_answer(run, cells):
    assert run(*SMALL, "intervention=logit_lens") == 0
    final = records_of(cells)["logit_lens"].query("layer == 4")
    np.testing.assert_allclose(final["p_edited"], final["p_base"], rtol=1e-4)
