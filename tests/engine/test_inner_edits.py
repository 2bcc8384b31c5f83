"""Edits inside a layer, noise, and what is read from inside a pass, on every family."""

import numpy as np
import pytest
import torch

from pathways.engine.edits import Knockout, Noise, Patch, RoutePatch, Scale, Steer, SteerVision, Variant
from pathways.engine.requests import Attention, Embedded, MaskingShift, Reply, States
from pathways.errors import PathwaysError

AFTER_IMAGE = ("template", "text", "last")


def assert_same(first, second):
    torch.testing.assert_close(first, second, rtol=1e-4, atol=1e-4)


def assert_differ(first, second):
    assert not torch.allclose(first, second, rtol=1e-3, atol=1e-3)


def test_fast_equals_reference(bench):
    base, donor, layers = bench.query(0), bench.query(1), bench.layers
    edits = [
        (Scale((0,)), Scale((2, 3), 0.5, heads=(1, 2))),
        (Noise(0.2, 7), Patch("question", (1, 2), base)),
        (Noise(0.2, 7), Patch("image", (0, 1), base)),
        (Steer("block", bench.directions(), 0.1), Steer("mlp", bench.directions(), 0.3)),
        (Patch("text", (1,), donor, "attention"), Patch("last", (3,), donor, "mlp")),
        (Patch("last", (2, 4), donor, "heads", (0, 3)), Knockout(("image",), ("last", "text"), (1, 3), heads=(1,))),
        (RoutePatch(("image",), ("last",), layers, donor), RoutePatch(("image",), ("text",), (1,), donor)),
        (RoutePatch(("text",), ("last",), layers, donor), Knockout(("image",), ("last",), layers)),
    ]
    variants = [Variant(base), *(Variant(base, some) for some in edits)]
    plain, *edited = logits = bench.fast(variants)
    assert_same(logits, bench.reference(variants))
    for each in edited:
        assert_differ(each, plain)


def test_the_identities_of_scaling(bench):
    query, heads = bench.query(0), tuple(range(bench.model.decoder.config.num_attention_heads))
    edits = [(), (Scale((1,), 1.0),), (Scale((1,), 0.0),), (Scale((1,), 0.0, heads),)]
    plain, kept, ablated, headless = bench.fast([Variant(query, some) for some in edits])
    with bench.model.layers[1].self_attn.register_forward_hook(lambda *io: (torch.zeros_like(io[2][0]), io[2][1])):
        [zeroed] = bench.reference([Variant(query)])
    assert_same(kept, plain)
    assert_same(ablated, zeroed)
    assert_same(headless, ablated)
    assert_differ(ablated, plain)


def test_all_heads_together_are_the_whole_attention(bench):
    base, donor, heads = bench.query(0), bench.query(1), tuple(range(bench.model.decoder.config.num_attention_heads))
    singly = tuple(Patch("last", (2,), donor, "heads", (head,)) for head in heads)
    blinded = tuple(Knockout(("image",), ("last",), (2,), (head,)) for head in heads)
    edits = [singly, (Patch("last", (2,), donor, "attention"),), blinded, (Knockout(("image",), ("last",), (2,)),)]
    logits = bench.fast([Variant(base, some) for some in edits])
    assert_same(logits[0], logits[1])
    assert_same(logits[2], logits[3])


def test_patching_every_route_out_of_the_image_swaps_the_image(bench):
    base, donor = bench.query(0), bench.query(1)
    routes = RoutePatch(("image",), AFTER_IMAGE, bench.layers, donor)
    assert_same(*bench.fast([Variant(base, (routes,)), Variant(donor)]))


def test_what_is_read_inside_a_pass_agrees(bench):
    query = bench.query(0)
    edited = Variant(query, (Noise(0.2, 1), Scale((1,), 0.5), Patch("last", (3,), query)))
    requests = [kind(variant) for kind in (States, Attention) for variant in (Variant(query), edited)]
    fast, plain = (bench.respond(requests, kind) for kind in ("fast", "reference"))
    np.testing.assert_allclose(fast[:2], plain[:2], rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose([w.by_group for w in fast[2:]], [w.by_group for w in plain[2:]], atol=1e-4)


def test_batched_replies_equal_the_models_own_greedy_decoding(bench):
    queries = [bench.query(0), bench.query(1, "What?", size=(64, 128)), bench.query(2, "Is it a red star or not?")]
    replies = bench.respond([Reply(Variant(query), length) for query, length in zip(queries, (2, 6, 4), strict=True)])
    network = bench.model.network
    for query, reply in zip(queries, replies, strict=True):
        inputs = bench.prompter.prompt(bench.prompter.see(query.picture), query).inputs()
        inputs = {name: value.to(network.device) for name, value in inputs.items()}
        with torch.inference_mode():
            own = network.generate(**inputs, max_new_tokens=len(reply.tokens), do_sample=False, pad_token_id=0)
        assert list(reply.tokens) == own[0, inputs["input_ids"].shape[1] :].tolist()


@pytest.fixture
def smolvlm(tiny, bench_of):
    return bench_of(tiny("smolvlm"))


def test_states_and_attention_are_those_that_transformers_gives(smolvlm):
    query = smolvlm.query(0)
    states, weights = smolvlm.respond([States(Variant(query)), Attention(Variant(query))])
    prompt = smolvlm.prompter.prompt(smolvlm.prompter.see(query.picture), query)
    network, inputs = smolvlm.model.network, {k: v.to(smolvlm.model.device) for k, v in prompt.inputs().items()}
    network.set_attn_implementation("eager")
    with torch.inference_mode():
        own = network(**inputs, output_hidden_states=True, output_attentions=True)
    network.set_attn_implementation("sdpa")
    np.testing.assert_allclose(
        states[:-1], torch.cat(own.hidden_states[:-1])[:, -1].cpu(), atol=1e-4
    )  # the last is normed
    on_image = torch.cat(own.attentions)[:, :, -1, prompt.positions("image")].sum(-1)
    np.testing.assert_allclose(weights.by_group[..., 1], on_image.cpu(), atol=1e-5)


def test_features_describe_the_noise_that_the_edit_adds(smolvlm):
    query, seen = smolvlm.query(0), []
    rows = smolvlm.prompter.prompt(smolvlm.prompter.see(query.picture), query).positions("image")
    with smolvlm.model.layers[0].input_layernorm.register_forward_pre_hook(lambda _, args: seen.append(args[0][0])):
        smolvlm.reference([Variant(query), Variant(query, (Noise(0.7, 3),))])
    [features] = smolvlm.respond([Embedded(query, 3)])
    assert features.cosine(0.7) == pytest.approx(torch.cosine_similarity(seen[0][rows], seen[1][rows]).mean().item())
    np.testing.assert_allclose(features.mean + 0.7 * features.noise_mean, seen[1][rows].mean(0).cpu(), atol=1e-5)
    assert (seen[0] != seen[1]).any(-1).nonzero().flatten().tolist() == rows


def test_the_vision_encoder_is_steered_alike_on_both_executors(smolvlm):
    query = smolvlm.query(0)
    [shift] = smolvlm.respond([MaskingShift(query, copies=2, share=0.99, seed=0)])
    [none] = smolvlm.respond([MaskingShift(query, copies=2, share=0.0, seed=0)])
    assert shift.any() and not none.any()
    variants = [Variant(query), Variant(query, (SteerVision(smolvlm.directions(*shift.shape), 0.5),))]
    smolvlm.assert_executors_agree(variants)
    assert_differ(*smolvlm.fast(variants))


@pytest.mark.parametrize("kind", ["fast", "reference"])
def test_impossible_edits_are_refused(smolvlm, kind):
    query = smolvlm.query(0)
    for request, message in [
        (Variant(query, (Scale((0,), heads=(4,)),)), "lacks head 4"),
        (Variant(query, (Knockout(("image",), ("last",), (0,), (9,)),)), "lacks head 9"),
        (Variant(query, (RoutePatch(("question",), ("text",), (0,), query),)), "both of its ends"),
        (Reply(Variant(query, (Patch("text", (0,), query),)), 2), "cannot act on a reply"),
    ]:
        with pytest.raises(PathwaysError, match=message):
            smolvlm.respond([request], kind)
