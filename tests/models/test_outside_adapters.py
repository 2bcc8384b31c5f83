"""Adapters from a user's own package, through the command line."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
import transformers

from benchmarks import stand_ins
from pathways.cli import main
from pathways.data.pictures import UniformNoise
from pathways.errors import PathwaysError
from pathways.models.checkpoint import locate
from pathways.models.loading import Loader
from pathways.models.query import Query
from pathways.models.spec import ModelSpec


@pytest.fixture(autouse=True)
def my_lab(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent / "outside")
    return __import__("my_lab")


@pytest.fixture
def liquid(my_lab, tmp_path):
    """A Gemma whose last 64 rows are image codes, and an image tokenizer beside it."""
    folder, tokenizer = tmp_path / "liquid", stand_ins.word_tokenizer(["<s>", "<boi>", "<eoi>"], ["<unused0>"])
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.GemmaConfig(
        **sizes, head_dim=8, num_hidden_layers=3, vocab_size=len(tokenizer) + 64, initializer_range=0.3
    )
    torch.manual_seed(0)
    transformers.GemmaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "image_encoder").mkdir()
    torch.save(my_lab.ImageTokenizer().state_dict(), folder / "image_encoder" / "weights.pt")
    return folder


def line(folder, adapter="Liquid"):
    return "model=auto", f"model.path={folder}", f"model._target_=my_lab.{adapter}"


def test_a_joined_model_runs_fast_and_equals_the_reference(liquid, run, cells, capsys, caplog):
    records = {}
    for engine in ("fast", "reference"):
        before = set(cells())
        assert run(*line(liquid), f"engine={engine}", "intervention=patch", "limit=2", "require_correct=false") == 0
        [cell] = set(cells()) - before
        records[engine] = pd.read_parquet(cell.records)[["p_base", "p_donor", "p_edited"]]
    assert "slow reference engine" not in "".join(capsys.readouterr()) + caplog.text
    assert (records["fast"].p_edited / records["fast"].p_base - 1).abs().max() > 0.01
    pd.testing.assert_frame_equal(records["fast"], records["reference"], rtol=1e-3, atol=0)


@torch.inference_mode()
def test_a_joined_model_is_its_language_model_reading_the_codes(liquid):
    loader, picture = Loader(ModelSpec(liquid, adapter="my_lab.Liquid")), UniformNoise(0, (96, 64))
    model, prompt = loader.load(), loader.prompter.prompt(loader.prompter.see(picture), Query(picture, "What is it?"))
    codes, tokens = model.codes(prompt.sight).cpu(), torch.tensor(prompt.tokens)
    assert len(codes.unique()) > 4
    tokens[prompt.positions("image")] = len(loader.prompter.tokenizer) + codes
    plain, cache = transformers.GemmaForCausalLM.from_pretrained(liquid), transformers.DynamicCache()
    expected = plain(torch.cat([tokens, tokens[-1:]])[None]).logits[0, -2:]
    steps = [model.forward(inputs, cache) for inputs in (prompt.inputs(), {"input_ids": tokens[None, -1:]})]
    torch.testing.assert_close(torch.cat(steps).cpu(), expected, rtol=1e-4, atol=1e-4)
    assert model.vision_mlps == []
    with pytest.raises(PathwaysError, match="Liquid, sets no projector_path"):
        model.install(torch.nn.Identity())


def test_a_joined_model_with_its_own_mask_runs_on_the_reference_engine(liquid, run, capsys):
    assert run(*line(liquid, "TwoWay"), "intervention=knockout", "limit=2") == 0
    assert "not plainly causal" in capsys.readouterr().out


def test_a_joined_model_can_be_inspected(liquid, tmp_path, capsys):
    assert main(["inspect", *line(liquid), f"output_dir={tmp_path}"]) == 0
    assert "'<unused0>' × 16" in capsys.readouterr().out


def test_an_adapter_can_read_a_config_that_transformers_does_not_know(liquid, run, capsys):
    config = json.loads((liquid / "config.json").read_text())
    (liquid / "config.json").write_text(json.dumps(config | {"model_type": "my_liquid"}))
    assert run(*line(liquid), "limit=2") != 0
    assert "my_liquid" in capsys.readouterr().err
    assert run(*line(liquid, "RenamedLiquid"), "limit=2") == 0


@pytest.mark.parametrize(("adapter", "cause"), [("Miscounted", "room for [1, 12, 32]"), ("Misspelt", "'<unused>'")])
def test_a_mistake_in_an_adapter_is_named(adapter, cause, liquid, run, capsys):
    assert run(*line(liquid, adapter), "limit=2") != 0
    assert cause in capsys.readouterr().err


def test_other_encoder_weights_are_another_checkpoint(liquid, my_lab, tmp_path):
    other = shutil.copytree(liquid, tmp_path / "other")
    assert locate(str(other)).revision == locate(str(liquid)).revision
    torch.save(my_lab.ImageTokenizer().state_dict(), other / "image_encoder" / "weights.pt")
    assert locate(str(other)).revision != locate(str(liquid)).revision


def test_an_adapter_that_only_sets_processor_options(tiny, tmp_path, capsys):
    for tiles in (False, True):
        assert main(["inspect", *line(tiny(), "Tiling"), f"model.tiles={tiles}", f"output_dir={tmp_path}"]) == 0
        assert ("<row_1_col_1>" in capsys.readouterr().out) == tiles
