"""A projector as users ask for one."""

import pandas as pd
import pytest

from pathways.projectors.training import Training

SMALL = "projector.updates=3", "projector.examples=4", "projector.codebook_size=16"
BASELINE = "intervention=baseline", "limit=2"
GATES = "intervention=gates", "intervention.early_until=2", "intervention.late_from=3", "intervention.window=2"


@pytest.fixture
def projectors(tmp_path):
    return lambda: sorted((tmp_path / "out/projectors").glob("*"))


def by_model(cells):
    return {cell.manifest().model: pd.read_parquet(cell.records) for cell in cells}


def test_a_grid_trains_each_variant_and_measures_it_as_a_model_of_its_own(run, cells, projectors, capsys):
    assert run("-m", "projector=none,vq,bottleneck,reverse", *SMALL, *BASELINE) == 0
    assert "Skipped: projector=reverse" in capsys.readouterr().out
    assert [folder.name.partition("-")[0] for folder in projectors()] == ["bottleneck32", "vq16"]
    records = by_model(cells())
    assert records.keys() == {"smolvlm", "smolvlm+vq16", "smolvlm+bottleneck32"}
    assert len({tuple(rows["p_base"]) for rows in records.values()}) == 3


def test_other_interventions_reuse_the_projector_and_other_settings_do_not(run, cells, projectors, monkeypatch):
    assert run("projector=fsq", *SMALL, *BASELINE) == 0
    with monkeypatch.context() as patch:
        patch.setattr(Training, "run", lambda _: pytest.fail("it was trained again"))
        assert run("projector=fsq", *SMALL, "intervention=patch", "limit=1") == 0
        assert run("projector=fsq", *SMALL, *BASELINE, "projector.micro_batch=1") == 0
    assert (len(cells()), len(projectors())) == (2, 1)
    assert run("projector=fsq", *SMALL, *BASELINE, "projector.learning_rate=1e-3") == 0
    assert (len(cells()), len(projectors())) == (3, 2)


def test_a_given_folder_is_the_same_cell_and_a_damaged_one_is_refused(run, cells, projectors, capsys):
    assert run("projector=vq", *SMALL, *BASELINE) == 0
    [folder] = projectors()
    assert run("projector=vq", f"projector.path={folder}", *BASELINE) == 0
    assert "Already finished" in capsys.readouterr().out
    (folder / "projector.safetensors").unlink()
    assert run("projector=vq", f"projector.path={folder}", "limit=1") != 0
    assert "has no projector.safetensors" in capsys.readouterr().err
    assert len(cells()) == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["projector=reverse"], "has none"),
        (["projector=vq", "projector.updates=0"], "projector.updates cannot be 0"),
        (["projector=fsq", "projector.levels=[8,2]"], "projector.levels cannot be 2"),
        (["projector=vq", "projector.captions=coco"], "There is no file"),
    ],
)
def test_a_mistake_is_explained_before_anything_is_written(run, tmp_path, capsys, overrides, message):
    assert run(*overrides, f"data_dir={tmp_path}") != 0
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_gates_see_what_the_model_has_become(run, cells):
    assert run("-m", "projector=vq,fsq,mlp", *SMALL, *GATES, "limit=4") == 0
    seen = {model: rows.dropna(subset="regime").iloc[0] for model, rows in by_model(cells()).items()}
    assert {model: (row["regime"], row["quantizer"], row["codebook_size"]) for model, row in seen.items()} == {
        "smolvlm+vq16": ("amplified", "codebook", 16),
        "smolvlm+fsq64000": ("amplified", "fsq", 64000),
        "smolvlm+mlp": ("continuous", "none", 0),
    }
    assert len(seen["smolvlm+vq16"]["codes"]) == 16


@pytest.mark.slow
def test_the_reverse_adapter_makes_chameleon_continuous(run, cells, tiny):
    model = "model=chameleon", f"model.path={tiny('chameleon')}"
    assert run("-m", *model, "projector=none,reverse", *SMALL, *GATES, "limit=4") == 0
    regimes = {model: set(rows["regime"].dropna()) for model, rows in by_model(cells()).items()}
    assert regimes == {"chameleon": {"unified"}, "chameleon+reverse": {"continuous"}}
