"""What every model family must pass. To add one, list it in families.py."""

import pytest
import torch

from pathways.engine import selfcheck
from pathways.engine.batch import Batch
from pathways.engine.edits import Knockout, Patch, Variant
from pathways.models.answers import spelling_tokens
from pathways.models.query import GROUPS

AFTER_IMAGE = ("template", "text", "last")


def prompt_of(bench, query):
    return Batch.of([Variant(query)], bench.prompter).prompts[query]


def text_of(bench, prompt, *groups):
    return bench.prompter.tokenizer.decode([prompt.tokens[at] for at in prompt.positions(*groups)])


def processed(bench, query):
    """The inputs as transformers documents making them, with none of our code."""
    content = [{"type": "image", "image": query.picture.load()}, {"type": "text", "text": query.question}]
    options = bench.loader.family.processor_options(bench.loader.spec, bench.prompter.processor)
    return bench.prompter.processor.apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        processor_kwargs=options,
    )


def test_groups_decode_to_the_right_text(bench):
    prompt = prompt_of(bench, bench.query(0, prefill="It is a"))
    assert text_of(bench, prompt, "text") == "Where is the red circle in the image? Answer with a single word."
    image = prompt.positions("image")
    assert image == [at for at, token in enumerate(prompt.tokens) if token == bench.prompter.image_token]
    assert prompt.positions("prefix") == list(range(image[0]))
    assert prompt.positions("last") == [len(prompt) - 1]
    assert text_of(bench, prompt, "last").strip() == "a"
    assert text_of(bench, prompt, "template").endswith(("\nIt is", ": It is"))
    assert prompt.positions(*GROUPS) == list(range(len(prompt)))


@pytest.mark.parametrize("question", ["What is it?", "¿Dónde está el 猫?\nSay it (briefly)...", "7"])
def test_the_unedited_fast_pass_is_the_models_own(bench, question):
    query = bench.query(0, question, instruction="")
    inputs = processed(bench, query)
    torch.testing.assert_close(prompt_of(bench, query).inputs(), dict(inputs), rtol=0, atol=0)
    with torch.inference_mode():
        expected = bench.model.network(**inputs.to(bench.model.device), logits_to_keep=1).logits[:, -1]
    torch.testing.assert_close(bench.fast([Variant(query)]), expected, rtol=1e-4, atol=1e-4)


def test_markers_in_a_question_stay_text(bench):
    markers = [token.content for token in bench.prompter.tokenizer.added_tokens_decoder.values()]
    question = f"Is {' or '.join(markers)} here?"
    plain, hostile = prompt_of(bench, bench.query(0)), prompt_of(bench, bench.query(0, question, instruction=""))
    assert text_of(bench, hostile, "text").replace(" ", "") == question.replace(" ", "")
    tokens = {hostile.tokens[at] for at in hostile.positions("text")}
    assert not tokens & set(bench.prompter.tokenizer.added_tokens_decoder)
    for group in ("prefix", "image", "template", "last"):
        assert text_of(bench, hostile, group) == text_of(bench, plain, group)


def test_answers_are_tokenized_in_context(bench):
    tokenizer = bench.prompter.tokenizer
    for answer, tokens in spelling_tokens(tokenizer, bench.prompter.chat(), ["left", "right", "top"]).items():
        assert len(tokens) >= 2
        assert {tokenizer.decode([token]).strip().lower() for token in tokens} == {answer}


def test_fast_equals_reference_for_every_kind_of_edit(bench):
    base, donor, layers = bench.query(0), bench.query(1), bench.layers
    plain = bench.fast([Variant(base), Variant(donor)])
    assert selfcheck.difference(plain[:1], plain[1:]) > 0.01, "the model ignores its image"
    edits = [
        *((Patch(group, (layer,), donor),) for group in ("image", "text") for layer in layers),
        *((Patch(group, (1,), donor),) for group in ("prefix", "template", "last")),
        (Patch("text", layers, donor),),
        *((Knockout((key,), (query,), layers),) for key, query in [("image", "last"), ("text", "text")]),
        (Knockout(("image", "prefix"), ("text", "template"), layers[1:3]),),
        (Knockout(("image",), ("last",), layers), Patch("text", (2,), donor)),
    ]
    other_size = Variant(bench.query(2, "What is this?", size=(64, 128)))
    bench.assert_executors_agree([Variant(base), other_size, *(Variant(base, some) for some in edits)])


def test_blocked_attention_weights_are_zero(bench):
    query, weights = bench.query(0), []
    prompt, attention = prompt_of(bench, query), bench.model.layers[2].self_attn
    with attention.register_forward_hook(lambda *io: weights.append(io[2][1][0][:, prompt.positions("text")])):
        bench.reference([Variant(query), Variant(query, (Knockout(("image",), ("text",), (2,)),))])
    free, blocked = (each[..., prompt.positions("image")] for each in weights)
    assert (free > 0).any()
    assert (blocked == 0).all()
    torch.testing.assert_close(weights[1].sum(-1), torch.ones_like(weights[1][..., 0]))


def test_the_complete_cut_hides_the_image(bench):
    cut = (Knockout(("image",), AFTER_IMAGE, bench.layers),)
    first, second = bench.fast([Variant(bench.query(0), cut), Variant(bench.query(1), cut)])
    torch.testing.assert_close(first, second)


def test_the_processed_picture_can_be_shown(bench):
    from PIL import Image

    class Quadrants:
        size = (256, 256)

        def load(self):
            image = Image.new("RGB", self.size, "black")
            image.paste("red", (128, 0, 256, 128))
            return image

    tile = bench.loader.family.tiles(bench.prompter.see(Quadrants()), bench.prompter.processor)[-1]
    red = torch.nn.functional.adaptive_avg_pool2d(tile, 2)[0]
    assert (red > red.mean()).tolist() == [[False, True], [False, False]]
