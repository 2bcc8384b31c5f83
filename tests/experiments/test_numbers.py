"""Each intervention's records, against the definitions worked out here with transformers alone."""

import pandas as pd
import pytest
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from pathways.experiments.protocol import Protocol, Reading
from pathways.experiments.scores import restoration
from tests.launch.support import assert_same_results, write_table

QUESTION = "What is in this picture?"
HEADER = "id,image,question,answer,counterfactual_image,counterfactual_answer"
ROWS = [f"a,red.png,{QUESTION},red,blue.png,blue", f"b,blue.png,{QUESTION},blue,red.png,red"]


@pytest.fixture(scope="module")
def by_hand(tiny):
    processor, model = AutoProcessor.from_pretrained(tiny()), AutoModelForImageTextToText.from_pretrained(tiny())
    model.set_attn_implementation("eager")
    layers = model.model.text_model.layers
    text = f"<|im_start|>User:<image>{QUESTION} Answer with a single word.<end_of_utterance>\nAssistant:"
    rows = {"image": slice(5, 21), "text": slice(22, 34), "last": slice(-1, None)}

    def forward(colour):
        inputs = processor(
            text=text, images=Image.new("RGB", (40, 30), colour), do_image_splitting=False, return_tensors="pt"
        )
        assert processor.decode(inputs.input_ids[0, rows["text"]]) == f"{QUESTION} Answer with a single word."
        return model(**inputs).logits[0, -1].softmax(-1)

    @torch.no_grad()
    def probability(answer, colour, donor=None, group=None, at=(), route=None):
        outputs, hooks = [], []
        if donor:
            hooks = [layer.register_forward_hook(lambda *io: outputs.append(io[2])) for layer in layers]
            forward(donor)
            for hook in hooks:
                hook.remove()

        def edit(index):
            def patch(_, __, output):
                output[:, rows[group]] = outputs[index][:, rows[group]]

            def block(_, __, kwargs):
                kwargs["attention_mask"] = kwargs["attention_mask"].clone()
                kwargs["attention_mask"][..., rows[route[1]], rows[route[0]]] = -torch.inf

            layer = layers[index]
            return (
                layer.register_forward_pre_hook(block, with_kwargs=True)
                if route
                else layer.register_forward_hook(patch)
            )

        hooks = list(map(edit, at))
        probabilities = forward(colour)
        for hook in hooks:
            hook.remove()
        spellings = [answer, f" {answer}", answer.title(), f" {answer.title()}"]
        return pytest.approx(sum(probabilities[processor.tokenizer.encode(s)[0]].item() for s in spellings), rel=1e-4)

    return probability


@pytest.fixture
def records(run, cells, tmp_path):
    def of(*overrides):
        assert run(*write_table(tmp_path, ROWS, HEADER), "require_correct=false", *overrides) == 0
        return pd.read_parquet(cells()[0].records).query("example == 'a'").set_index("condition")

    return of


def test_patch(records, by_hand):
    for group, row in records("layers=[1,3]").iterrows():
        assert (row.p_base, row.p_donor) == (by_hand("blue", "red"), by_hand("blue", "blue"))
        assert row.p_edited == by_hand("blue", "red", "blue", group, [row.layer])


def test_patch_text_all_layers(records, by_hand):
    row = records("intervention=patch_text_all_layers").loc["text"]
    assert pd.isna(row.layer)
    assert row.p_edited == by_hand("blue", "red", "blue", "text", range(5))
    assert row.predicts_donor == (row.prediction == "blue") != row.predicts_base


def test_corrupt(records, by_hand):
    found = records("intervention=corrupt")
    for colour in ("black", "white"):
        row = found.loc[colour]
        assert (row.p_base, row.p_donor) == (by_hand("red", colour), by_hand("red", "red"))
        assert row.p_edited == by_hand("red", colour, "red", "text", range(5))
    assert found.p_base.nunique() == 3


def test_knockout(records, by_hand):
    found = records("intervention=knockout", "layers=1:4")
    assert list(found.index) == ["image_to_last", "image_to_text", "text_to_last"]
    for route, row in found.iterrows():
        assert row.p_base == by_hand("red", "red")
        assert row.p_edited == by_hand("red", "red", at=range(1, 4), route=route.split("_to_"))
        assert row.correct_delta == int(row.correct) - int(row.base_correct)


def test_no_image(records, by_hand):
    assert records("intervention=no_image").p_edited["no_image"] == by_hand("red", "black")


def test_baseline_gives_both_accuracies_where_a_prompt_has_two_true_answers(run, cells, tmp_path):
    assert run(*write_table(tmp_path, ["red.png,Where?,left", "red.png,Where?,top"]), "intervention=baseline") == 0
    assert pd.read_csv(cells()[0].summary).set_index("metric").value.to_dict() == {"accuracy": 0.5, "accuracy_any": 1}


def test_cells_give_the_same_numbers_together_alone_and_on_the_reference_engine(run, cells, tmp_path):
    from pathways.results.folder import cell_folders

    line = "intervention=patch,corrupt,knockout", "protocol=open,choices", "limit=3", "require_correct=false"
    assert run(*line) == run(*line, "engine=reference", f"output_dir={tmp_path / 'plain'}") == 0
    for fast, plain in zip(cells(), cell_folders(tmp_path / "plain"), strict=True):
        assert plain.read_run()["engine"] == "reference"
        assert_same_results(fast, plain)


def reading(top=None, **probability):
    return Reading(probability, probability, ("x",), (top,))


@pytest.mark.parametrize(("edited", "score"), [(0.1, 0), (0.3, 0.25), (0.9, 1)])
def test_restoration_is_clamped(edited, score):
    assert restoration("a", reading(a=0.2), reading(a=0.6), reading(a=edited))["restoration"] == pytest.approx(score)


@pytest.mark.parametrize("donor", [0.2, 0.1])
def test_a_denominator_that_is_not_positive_gives_no_score(donor):
    assert pd.isna(restoration("a", reading(a=0.2), reading(a=donor), reading(a=0.15))["restoration"])


@pytest.mark.parametrize(("judge", "prediction"), [("answer_set", "b"), ("vocabulary", None)])
def test_protocols_judge_differently(judge, prediction):
    protocol = Protocol(name="", instruction="", judge=judge, prefill=False)
    assert protocol.prediction(reading(top=None, a=0.01, b=0.02)) == prediction
