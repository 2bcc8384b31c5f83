"""On the published weights of SmolVLM-256M, which the first run downloads."""

import pytest
import torch

from pathways.engine.edits import Patch, Variant
from pathways.models.answers import bare_tokens, spelling_tokens
from pathways.models.query import Query

SHAPES = ["circle", "square", "star", "triangle"]


@pytest.fixture(scope="module")
def bench(bench_of):
    checkpoints = pytest.importorskip("pathways.models.checkpoint")
    checkpoint = checkpoints.locate("HuggingFaceTB/SmolVLM-256M-Instruct")
    checkpoint.ensure_downloaded()
    return bench_of(checkpoint.folder)


def ask(shape):
    from pathways.data.drawings import Drawing, Figure

    picture = Drawing((Figure("red", shape, "left"),), 448)
    return Query(picture, "What is the shape of the object in the image?", "Answer with a single word.")


def test_spellings_hold_the_probability_that_the_bare_token_misses(bench):
    probabilities = bench.fast([Variant(ask("star"))])[0].softmax(-1)
    spellings = spelling_tokens(bench.prompter.tokenizer, bench.prompter.chat(), SHAPES)
    assert probabilities[spellings["star"]].sum() > 0.5
    assert probabilities[bare_tokens(bench.prompter.tokenizer, SHAPES)["star"]].sum() < 0.01


@pytest.mark.slow
def test_fast_equals_reference_for_every_group_and_layer(bench, monkeypatch):
    base, donor = ask("circle"), ask("triangle")
    variants = [Variant(base, (Patch(g, (layer,), donor),)) for g in ("image", "text", "last") for layer in range(30)]
    fast = bench.fast(variants).softmax(-1)

    # No edit touches the vision encoder, and it is nine tenths of a pass.
    encoder, seen = bench.model.network.model.vision_model, {}
    encode = encoder.forward

    def encode_once(pixel_values, **options):
        key = pixel_values.cpu().numpy().tobytes()
        return seen[key] if key in seen else seen.setdefault(key, encode(pixel_values, **options))

    monkeypatch.setattr(encoder, "forward", encode_once)
    reference = bench.reference(variants).softmax(-1)
    for tokens in spelling_tokens(bench.prompter.tokenizer, bench.prompter.chat(), SHAPES).values():
        torch.testing.assert_close(fast[:, tokens].sum(-1), reference[:, tokens].sum(-1), rtol=1e-4, atol=0)
    assert fast[0].argmax() == fast[-1].argmax() != fast[29].argmax()
