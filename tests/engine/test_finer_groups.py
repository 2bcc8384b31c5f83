"""Words and regions: that they find the right tokens in every family, and that both executors edit them alike."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from transformers import LlavaImageProcessor

from pathways.data.boxes import Box
from pathways.data.pictures import Blank
from pathways.engine.edits import Knockout, Patch, RoutePatch, Variant
from pathways.errors import PathwaysError
from pathways.models.family import Family
from pathways.models.loading import Loader
from pathways.models.query import GridCell, Query, Region, Words
from pathways.models.selection import select
from pathways.models.spec import ModelSpec

SIZES = {"wide": (500, 230), "tall": (170, 370)}
SPOTS = (Box(0.56, 0.3, 0.68, 0.42), Box(0.02, 0.76, 0.2, 0.98))
"""Neither is symmetric under a flip or a swap of axes. A centre crop keeps the first and loses the second."""
BOX = (SPOTS[0],)


def grid(side):
    return [GridCell(side, *place) for place in product(range(side), repeat=2)]


def prompt_for(prompter, picture, question="What is this?", instruction=""):
    return prompter.prompt(prompter.see(picture), Query(picture, question, instruction))


@dataclass(frozen=True)
class Spot:
    box: Box
    size: tuple[int, int]

    def load(self):
        image = Image.new("RGB", self.size, "gray")
        left, top, right, bottom = np.round(np.array(self.box) * (self.size * 2))
        ImageDraw.Draw(image).rectangle((left, top, right - 1, bottom - 1), "red")
        return image


@pytest.fixture
def local_embeddings(bench):
    """What the decoder is given for each image token, from an encoder that does not mix distant pixels."""
    model, hooks = bench.model, []

    def silence(_, __, output):
        return (output[0] * 0, *output[1:]) if isinstance(output, tuple) else output * 0

    for name, module in model.network.get_submodule(model.vision_path).named_modules():
        if re.search(r"\d+\.(self_attn|attn|attention)$", name):
            hooks.append(module.register_forward_hook(silence))
    if model.quantizer != "none":  # a VQ encoder normalises over the whole picture, so its codes come from pooling

        def pooled(encoder, inputs, output):
            pixels = inputs[0].reshape(-1, *inputs[0].shape[-3:])[:1]
            means = torch.nn.functional.adaptive_avg_pool2d(pixels[:, :1] - pixels[:, 1:2], output.shape[-2:])
            seen["codes"] = means.flatten()
            return output

        hooks.append(model.vq.encoder.register_forward_hook(pooled))
    seen = {}

    def embed(prompt):
        with torch.inference_mode():
            rows = model.encode([prompt.sight])[0].embeddings[prompt.positions("image")]
        if model.quantizer == "none":
            return rows
        table = model.network.get_input_embeddings().weight
        end = getattr(model.network.model.vocabulary_mapping, "eol_token_id", None)
        is_code = torch.ones(len(rows), dtype=bool) if end is None else (rows != table[end]).any(1)
        return torch.zeros(len(rows)).masked_scatter(is_code, seen["codes"])[:, None]

    yield embed
    for hook in hooks:
        hook.remove()


@pytest.mark.parametrize("size", SIZES.values(), ids=SIZES)
def test_a_spot_changes_the_tokens_of_its_region_and_no_others(bench, local_embeddings, size):
    plain = prompt_for(bench.prompter, Blank("gray", size))
    before, image = local_embeddings(plain), np.array(plain.positions("image"))
    for box in SPOTS:
        change = (local_embeddings(prompt_for(bench.prompter, Spot(box, size))) - before).norm(dim=1)
        changed, much_changed = (set(image[change.numpy() > least]) for least in (1e-3, 0.1 * float(change.max())))
        # Resampling blurs an edge over about three pixels, and leaves faint ripples beyond.
        blur = max(3 / min(bench.model.tiles(plain.sight, bench.prompter.processor).shape[-2:]), 3 / min(size))
        inner, outer = (Box(*np.add(box, np.array([-1, -1, 1, 1]) * margin)) for margin in (-0.01, blur))
        assert set(select(Region((inner,)), plain)) <= changed
        assert much_changed <= set(select(Region((outer,)), plain))
        assert changed or box == SPOTS[1]


@pytest.mark.parametrize("size", SIZES.values(), ids=SIZES)
def test_grids_and_boxes_partition_the_tokens_that_show_the_picture(bench, size):
    prompt = prompt_for(bench.prompter, Blank("gray", size))
    showing = select(GridCell(1, 0, 0), prompt)
    speck = (Box(0.5, 0.5, 0.5001, 0.5001),)
    for parts in (grid(2), grid(3), grid(7), *([Region(box), Region(box, inside=False)] for box in (BOX, speck))):
        assert sorted(at for part in parts for at in select(part, prompt)) == showing
    assert select(Region(speck), prompt)
    pads_or_ends_rows = bench.loader.config.model_type in ("janus", "llava_next", "emu3")
    assert (showing != prompt.positions("image")) == pads_or_ends_rows


def test_both_executors_edit_words_and_regions_alike(bench):
    base, donor = bench.query(0), bench.query(1)
    words, box, rest = Words("red circle"), Region(BOX), Region(BOX, inside=False)
    patches = tuple(
        Patch(part, (n,), donor) for n, part in enumerate([box, GridCell(2, 1, 0), GridCell(32, 0, 0), words])
    )
    routes = Knockout((box,), (words, "last"), bench.layers), RoutePatch((rest,), (words,), (0, 2), donor)
    bench.assert_executors_agree([Variant(base, patches), Variant(base, routes)])


def test_the_parts_together_equal_the_image(bench):
    base, donor = (bench.query(seed, size=(64, 64)) for seed in (0, 1))
    has_row_ends = bench.loader.config.model_type in ("llava_next", "emu3")  # which belong to no region
    wholes = (grid(1) if has_row_ends else ["image"], grid(2), [Region(BOX), Region(BOX, inside=False)])
    variants = [Variant(base, tuple(Patch(part, (1,), donor) for part in parts)) for parts in wholes]
    unedited, whole, *joined = bench.fast([Variant(base), *variants])
    assert not torch.allclose(whole, unedited, atol=1e-3)
    torch.testing.assert_close(joined, [whole, whole], rtol=1e-4, atol=1e-4)


def test_words_decode_to_themselves(bench):
    question, instruction = "Is the Cat left of the catalogue, the <image> or a cat?", "Say left, right."
    prompt = prompt_for(bench.prompter, Blank("gray", (64, 64)), question, instruction)

    def found(*words):
        text = bench.prompter.tokenizer.decode([prompt.tokens[at] for at in select(Words(*words), prompt)])
        return text.replace(" ", "")

    assert found("cat") == "Catcat"
    assert found("CAT", 0) == "Cat"
    assert found("left-of") == "leftof"
    assert found("left, right", -1) == "left,right"
    for absent in (("catalog",), ("cat", 2), ("user",), ("",)):
        with pytest.raises(PathwaysError, match="does not hold the words"):
            found(*absent)


@given(st.text("ab.*( -", min_size=1), st.text("ab.*( -"))
def test_a_phrase_is_found_as_it_is_written(phrase, text):
    for start, stop in Words(phrase).spans(text):
        assert text[start:stop].replace("-", " ").split() == phrase.replace("-", " ").split()
        assert not (text[start - 1 : start].isalpha() or text[stop : stop + 1].isalpha())


def test_what_a_crop_removes_has_no_tokens_unless_the_processor_pads(tiny):
    prompter, picture = Loader(ModelSpec(tiny("llava"))).prompter, Blank("gray", (900, 300))
    prompt = prompt_for(prompter, picture)
    assert [len(select(cell, prompt)) for cell in grid(3)] == [0, 192, 0] * 3

    images = prompter.processor.image_processor
    prompter.processor.image_processor = LlavaImageProcessor(size=images.size, crop_size=images.crop_size, do_pad=True)
    prompter.see.cache_clear()
    prompt = prompt_for(prompter, picture)
    assert select(GridCell(1, 0, 0), prompt) == prompt.positions("image")[8 * 24 : 16 * 24]


def test_an_adapter_without_geometry_refuses_regions(tiny):
    prompter = Loader(ModelSpec(tiny(), adapter=f"{Family.__module__}.Family")).prompter
    with pytest.raises(PathwaysError, match="its adapter, Family, defines no footprints"):
        select(Region(BOX), prompt_for(prompter, Blank("gray", (64, 64))))
