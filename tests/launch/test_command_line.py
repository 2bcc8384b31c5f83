import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from PIL import Image
from safetensors.torch import load_file, save_file

from pathways.cli import main
from pathways.launch.composer import Composer
from pathways.launch.grid import make_cells
from pathways.models.loading import Loader
from tests.launch.support import ROOT, launch, write_table


@pytest.fixture
def no_weights(monkeypatch):
    monkeypatch.setattr(Loader, "load", lambda _: pytest.fail("weights were loaded"))


def test_a_cell_leaves_the_files_of_the_contract(run, cells, capsys):
    assert run("limit=4", "require_correct=false") == 0
    [cell] = cells()
    names = {path.name for path in cell.path.iterdir() if not path.name.startswith(".")}
    assert names == {"config.yaml", "records.parquet", "summary.csv", "figure.png", "run.json"}
    assert str(cell.figure) in capsys.readouterr().out
    assert yaml.safe_load(cell.config.read_text())["intervention"]["groups"] == ["image", "text", "last"]
    records, summary, facts = pd.read_parquet(cell.records), pd.read_csv(cell.summary), cell.read_run()
    assert len(records) == 4 * 3 * 5
    assert " ".join(records).startswith("example condition layer p_base p_donor p_edited restoration correct ")
    assert list(summary) == ["metric", "condition", "layer", "value", "low", "high", "n"]
    curves = summary[summary.metric == "restoration"].set_index(["condition", "layer"])["value"]
    assert curves.to_dict() == pytest.approx(records.groupby(["condition", "layer"])["restoration"].mean().to_dict())
    assert (curves["last", 4], curves["image", 4]) == (1, 0)
    assert facts["counts"]["kept"] + sum(facts["counts"]["dropped"].values()) == 4
    assert facts["self_check"]["replayed"] == 3
    assert {"format_version", "package_version", "git_commit", "model_revision", "libraries", "device"} < set(facts)


def test_a_finished_cell_costs_nothing(run, cells, capsys, monkeypatch):
    run("limit=1")
    written = cells()[0].run.stat().st_mtime_ns
    monkeypatch.setattr(Loader, "__init__", lambda *_: pytest.fail("the model was opened"))
    assert run("limit=1") == 0
    assert "Already finished" in capsys.readouterr().out
    assert cells()[0].run.stat().st_mtime_ns == written


def test_no_eligible_pair_gives_n_0_and_says_why(run, cells, capsys):
    assert run("limit=2", "protocol=choices") == 0  # a random model's top token is no answer
    summary = pd.read_csv(cells()[0].summary)
    restoration = summary[summary.metric == "restoration"]
    assert (restoration.n == 0).all()
    assert restoration[["value", "layer"]].isna().all(axis=None)
    assert summary.loc[summary.metric == "accuracy", "n"].tolist() == [2]
    assert "answers none of the 2 pairs correctly" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("modle=llava", "no setting modle. Did you mean model? Valid keys: model, projector,"),
        ("+extra=1", "no setting extra"),
        ("model=lava", "no model lava. Choose from: auto, chameleon, emu3"),
        ("model.dtyp=float16", "Did you mean dtype?"),
        ("model.dtype=fp16", "'auto', 'float32', 'bfloat16' or 'float16'"),
        ("model.path=null", "model.path is not set"),
        ("model.path=/no/such/folder", "Cannot load the model /no/such/folder"),
        ("layers=banana", "a half-open range such as 0:12"),
        ("layers=3:3", "a half-open range"),
        ("layers=[-1]", "Layers count from 0"),
        ("layers=[0,7]", "has layers 0 to 4, and lacks 7"),
        ("layers=range(0,0)", "has no values"),
        ("limit=0", "greater than 0"),
        ("limit=true", "valid integer"),
        ("shard=4/4", "i from 0 to n-1"),
        ("seed=-1", "greater than or equal to 0"),
        ("engine=slow", "'fast' or 'reference'"),
        ("require_correct=maybe", "valid boolean"),
        ("intervention.groups=[image,txt]", "'txt' is not one of prefix, image, template, text, last"),
        ("intervention.groups=[]", "at least 1"),
        ("intervention.groups=image", "a list"),
        ("intervention.routes=[image_to_last]", "no setting intervention.routes. Did you mean groups?"),
        ("intervention=knockout intervention.routes=[image-last]", "written like image_to_last"),
        ("intervention=knockout intervention.routes=[last_to_image]", "blocks nothing"),
        ("intervention=knockout intervention.routes=[last_to_last]", "blocks nothing"),
        ("intervention=knockout intervention.routes=[template_to_image]", "blocks nothing"),
        ("protocol.instruction='{option}'", "the only field is {options}"),
        ("layers=744", "put a range in quotes"),
        ("~dataset", "dataset must be a member"),
        ("dataset=vsr task=recognition", "vsr is a relations dataset"),
        ("dataset=custom", "dataset.path"),
        ("dataset=vsr data_dir=/no/such/folder", "pathways fetch vsr"),
        ("hydra/launcher=pbs", "Choose from: local, slurm"),
        ("hydra/launcher=slurm hydra.launcher.partiton=a", "Did you mean partition?"),
        ("-cn figure99", "no sweep figure99"),
        ("limit=[1", "Cannot read 'limit=[1'"),
        ("limit", "Cannot read 'limit'"),
        ("limit=${nothing}", "nothing"),
        ("limit=1,0", "greater than 0"),
    ],
)
def test_a_mistake_is_named_before_anything_happens(mistake, message, run, tmp_path, capsys, no_weights):
    assert run(*mistake.split()) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_answers_with_one_first_token_are_named_before_weights_load(run, tmp_path, capsys, no_weights):
    table = write_table(tmp_path, ["red.png,What?,red star", "blue.png,What?,red circle"])
    assert run(*table, "intervention=baseline") == 1
    assert "'red circle' and 'red star' begin with" in capsys.readouterr().err


@pytest.mark.parametrize("damage", ["truncated", "incomplete", "other family"])
def test_a_model_that_cannot_be_loaded_is_named(damage, run, tiny, tmp_path, capsys):
    folder = shutil.copytree(tiny("llava" if damage == "other family" else "smolvlm"), tmp_path / "model")
    weights = folder / "model.safetensors"
    if damage == "truncated":
        weights.write_bytes(weights.read_bytes()[:5000])
    elif damage == "incomplete":
        save_file({name: value for name, value in load_file(weights).items() if "layers.3." not in name}, weights)
    assert run(f"model.path={folder}", "limit=1") == 1
    error = capsys.readouterr().err
    assert f"Cannot load the model {folder}" in error
    assert "Traceback" not in error


def test_a_grid_loads_once_skips_nonsense_and_survives_a_failing_cell(run, cells, tmp_path, capsys, monkeypatch):
    from pathways.experiments.no_image import NoImage

    loads, load = [], Loader.load
    monkeypatch.setattr(Loader, "load", lambda self: loads.append(self) or load(self))
    monkeypatch.setattr(NoImage, "record", lambda *_: 1 / 0)
    grid = "intervention=baseline,no_image,knockout", "dataset=shapes_relations", "task=relations,recognition"
    assert run("-m", *grid, "intervention.routes=[image_to_text+last]", "limit=2") == 1
    out, error = capsys.readouterr()
    assert len(loads) == 1
    assert out.count("Skipped: dataset=shapes is a relations dataset") == 1
    assert "1 of 3 cells failed" in error
    assert main(["status", str(tmp_path / "out"), "--json"]) == 0
    baseline, knockout, no_image = json.loads(capsys.readouterr().out)
    assert [cell["state"] for cell in (baseline, knockout, no_image)] == ["finished", "finished", "failed"]
    assert "ZeroDivisionError" in no_image["cause"]
    assert set(pd.read_parquet(cells()[1].records).condition) == {"image_to_text+last"}


def test_a_failed_self_check_stops_the_run_and_saves_nothing(run, cells, capsys, monkeypatch):
    from pathways.models.family import Family

    logits = Family.logits
    monkeypatch.setattr(Family, "logits", lambda self, states: logits(self, states) * 1.01)
    assert run("limit=2", "intervention=patch,baseline") == 1
    assert "self-check failed" in capsys.readouterr().err
    assert not any(cell.finished or cell.saved_parts() for cell in cells())


def test_a_self_check_that_could_not_run_has_not_passed(run, cells, monkeypatch):
    from pathways.engine.reference import Reference

    monkeypatch.setattr(Reference, "_run", lambda *_: 1 / 0)
    assert run("limit=2", "protocol=open,choices") == 1
    assert not any(cell.finished or cell.saved_parts() for cell in cells())


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_self_check_catches_an_engine_that_patches_the_wrong_layer(dtype, run, tmp_path, capsys, monkeypatch):
    from pathways.engine import outline

    arrays = outline.Arrays
    monkeypatch.setattr(outline, "Arrays", lambda *given: arrays(*given)._replace(taken_from=given[4][::-1]))
    table = write_table(
        tmp_path,
        ["red.png,What?,red,blue.png,blue"],
        "image,question,answer,counterfactual_image,counterfactual_answer",
    )
    assert run(*table, f"model.dtype={dtype}") == 1
    assert "self-check failed" in capsys.readouterr().err


def test_a_picture_that_the_processor_refuses_is_named_before_weights_load(run, tiny, tmp_path, capsys, no_weights):
    table = write_table(tmp_path, ["red.png,What?,red", "blue.png,What?,blue"])
    Image.new("RGB", (1000, 4)).save(tmp_path / "blue.png")
    assert run(*table, "intervention=baseline", "model=qwen3vl", f"model.path={tiny('qwen3vl')}") == 1
    assert "Example 1: qwen3vl cannot take a picture of 1000 × 4 pixels" in capsys.readouterr().err


def test_a_first_token_that_answers_share_is_reported(run, cells, tmp_path, capsys):
    table = write_table(tmp_path, ["red.png,What?,\u0131b", "blue.png,What?,ic"])
    assert run(*table, "intervention=baseline") == 0
    assert "'I' begins ic and \u0131b" in capsys.readouterr().out
    assert cells()[0].read_run()["shared_tokens"] == {"I": ["ic", "\u0131b"]}


def test_a_patch_is_named_after_its_groups(tiny):
    [cell] = make_cells(Composer([f"model.path={tiny()}", "intervention=patch_text", "intervention.groups=[image]"]))
    assert cell.manifest.intervention == "patch_image"


def test_nan_is_never_averaged(run, tiny, tmp_path, capsys):
    folder = shutil.copytree(tiny(), tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    weights["lm_head.weight"][5, 5] = float("nan")
    save_file(weights, folder / "model.safetensors")
    assert run(f"model.path={folder}", "limit=1") == 1
    assert "NaN" in capsys.readouterr().err


def hash_of(tiny, *overrides):
    [cell] = make_cells(Composer([f"model.path={tiny()}", *overrides]))
    return cell.folder.hash


def test_the_hash_covers_what_changes_a_number(tiny):
    changes = [
        "seed=1",
        "limit=8",
        "layers=0:2",
        "shard=0/2",
        "engine=reference",
        "scoring=paper",
        "require_correct=false",
        "protocol=choices",
        "protocol.instruction=Be brief.",
        "task=relations",
        "task.question='What is it?'",
        "dataset.image_size=224",
        "intervention=patch_text",
        "model.dtype=bfloat16",
        "model.tiles=true",
        "model._target_=pathways.models.family.Family",
        f"model.path={tiny(seed=1)}",
    ]
    assert len({hash_of(tiny), *(hash_of(tiny, change) for change in changes)}) == len(changes) + 1


def test_the_hash_covers_nothing_else(tiny, tmp_path):
    moved = shutil.copytree(tiny(), tmp_path / "moved")
    same = [
        *("output_dir=/elsewhere", "data_dir=/elsewhere", f"model.path={moved}", "model=auto", "model.mem_gb=1"),
        *("hydra/launcher=slurm", "wandb.project=other", "layers=0:5", "limit=200", "model.dtype=float32"),
        "dataset=shapes_recognition",
    ]
    assert {hash_of(tiny, change) for change in same} == {hash_of(tiny)}
    assert hash_of(tiny, "intervention=patch_text") == hash_of(tiny, "intervention.groups=[text]")


def test_the_hash_follows_a_tables_pixels_and_not_its_place(tiny, tmp_path):
    hashes = []
    for name in ("first", "moved", "repainted"):
        (tmp_path / name).mkdir()
        table = write_table(tmp_path / name, ["red.png,What?,red", "blue.png,What?,blue"])
        if name == "repainted":
            shutil.copy(tmp_path / name / "green.png", tmp_path / name / "red.png")
        hashes.append(hash_of(tiny, *table, "intervention=baseline"))
    assert hashes[0] == hashes[1] != hashes[2]


def test_in_a_grid_a_range_ends_at_the_last_layer(tiny, capsys):
    found = make_cells(Composer([f"model.path={tiny()}", "layers=0:3,3:6,6:9"]))
    assert [cell.manifest.layers for cell in found] == [(0, 1, 2), (3, 4)]
    assert [line.split(":")[0] for line in capsys.readouterr().out.splitlines()] == ["Shortened", "Skipped"]


def test_a_folder_of_the_users_own_adds_a_model_and_a_sweep(tiny, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "mine.yaml").write_text(f"defaults: [auto, _self_]\nname: mine\npath: {tiny()}")
    sweep = {"defaults": ["config", "_self_"], "limit": 3, "hydra": {"sweeper": {"params": {"seed": "0,1"}}}}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(sweep))
    found = make_cells(Composer(["-cd", str(tmp_path), "-cn", "study", "model=mine"]))
    assert [(cell.manifest.model, cell.manifest.seed, cell.manifest.total) for cell in found] == [
        ("mine", 0, 3),
        ("mine", 1, 3),
    ]
    assert found[0].config.wandb.group == "study"


def test_the_login_nodes_commands_import_no_torch(run, tiny, tmp_path):
    run("limit=1")
    line = [f"model.path={tiny()}", f"output_dir={tmp_path / 'out'}"]
    commands = [
        ["run", "--help"],
        ["run", "--cfg", "job"],
        ["run", *line, "limit=1"],
        ["run", *line, "hydra/launcher=slurm", "hydra.launcher.dry_run=true"],
        ["datasets"],
        *([name, str(tmp_path / "out")] for name in ("status", "report")),
    ]
    script = (
        f"import sys, pathways.cli as c; assert not any(map(c.main, {commands})); assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "#SBATCH --gres=gpu:a100:1" in done.stdout


def test_inspect_shows_groups_answers_and_predictions(tiny, tmp_path, capsys):
    assert (
        main(["inspect", "--example", "2", f"model.path={tiny()}", f"output_dir={tmp_path}", "task=localization"]) == 0
    )
    out = capsys.readouterr().out
    for expected in ("example 2", "'<image>' × 16", "'Where' ' is' ' the'", "' left'", "Counterfactual: the answer is"):
        assert expected in out
    assert [path.name for path in tmp_path.iterdir()] == ["inspect.png"]


def test_datasets_gives_the_papers_counts(assets, capsys):
    assert main(["datasets", "--json", "--data-dir", str(assets / "data")]) == 0
    rows = {row["name"]: row for row in json.loads(capsys.readouterr().out)}
    assert rows["vsr"] == {"name": "vsr", "task": "relations", "examples": 298, "pairs": 37, "missing_images": 238}
    assert (rows["shapes"]["examples"], rows["coco_one"]["pairs"] * 2) == (400, 2280)


def test_fetch_readies_the_models_of_a_sweep(hub_cache):
    command = [sys.executable, "-c", "from pathways.cli import main; main(['fetch', '-cn', 'table9'])"]
    out = subprocess.run(command, env=hub_cache, capture_output=True, text=True, check=True).stdout
    assert out.splitlines() == ["Qwen/Qwen3-VL-4B-Instruct is ready.", "shapes needs no download."]


@pytest.mark.slow
def test_the_contracts_grid_runs_as_typed(hub_cache, tmp_path):
    shutil.copy(ROOT / "launch.py", tmp_path)
    line = "launch.py -m model=qwen3vl,internvl task=relations intervention=patch_text"
    subprocess.run([sys.executable, *line.split()], cwd=tmp_path, env=hub_cache, check=True)
    found = [pd.read_parquet(path) for path in tmp_path.glob("outputs/cells/*/records.parquet")]
    assert [(records.example.nunique(), set(records.condition)) for records in found] == [(200, {"text"})] * 2


@pytest.mark.slow
def test_real_smolvlm_reads_the_shape_from_the_image(tmp_path):
    launch("limit=2", f"output_dir={tmp_path}")
    [path] = tmp_path.glob("cells/*/summary.csv")
    value = pd.read_csv(path).query("metric == 'restoration'").set_index(["condition", "layer"])["value"]
    assert value["image", 0] > 0.95
    assert value["text"].max() < 0.1
    assert value["last", 29] == 1
