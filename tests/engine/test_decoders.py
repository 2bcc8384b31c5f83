"""Each decoder against its formula, written out step by step: a whole pass per token, with no cache and no batch."""

from contextlib import ExitStack

import numpy as np
import pytest
import torch

from pathways.data.distortions import Diffused, Grainy
from pathways.engine.edits import Scale, Steer, Variant
from pathways.engine.requests import Decoded, Dola, Lens, Reply, Vcd
from pathways.errors import PathwaysError
from pathways.models.answers import spelling_tokens

LENGTH = 10


@pytest.fixture
def bench(tiny, bench_of):
    return bench_of(tiny("llava"))


def whole_pass(bench, picture, query, tokens, pixels=lambda x: x):
    inputs = bench.prompter.prompt(bench.prompter.see(picture), query).inputs()
    ids = torch.cat([inputs["input_ids"], torch.tensor([tokens], dtype=torch.long)], 1).to(bench.model.device)
    with torch.inference_mode():
        output = bench.model.network(ids, pixels(inputs["pixel_values"]).to(ids.device), output_hidden_states=True)
    return output.logits[0, -1], [states[0, -1] for states in output.hidden_states], ids[0]


def diffuse(pixels):
    rates = 1e-5 + (5e-3 - 1e-5) * torch.sigmoid(torch.linspace(-6, 6, 1000))
    kept, noise = (1 - rates[:501]).prod(), torch.randn(pixels.shape, generator=torch.Generator().manual_seed(5))
    return kept**0.5 * pixels + (1 - kept) ** 0.5 * noise


def vcd(bench, query, tokens):
    z, noisy = (whole_pass(bench, query.picture, query, tokens, change)[0] for change in (lambda x: x, diffuse))
    return z, z, noisy, (2.5, 1.5)


def published_vcd(bench, query, tokens):
    z, noisy = (
        whole_pass(bench, picture, query, tokens)[0] for picture in (query.picture, Grainy(query.picture, 80, 5))
    )
    return z, z, noisy, (1, 1.5)


def dola(bench, query, tokens):
    z, states, _ = whole_pass(bench, query.picture, query, tokens)
    p, candidates = z.softmax(-1), [bench.model.network.lm_head(states[n]).softmax(-1) for n in (0, 2, 4)]
    q = max(candidates, key=lambda q: sum((x * (x / ((p + q) / 2)).log()).nansum() for x in (p, q)))
    return z, p.log(), q.log(), (1, 1)


def published_dola(bench, query, tokens):
    z, states, _ = whole_pass(bench, query.picture, query, tokens)
    early = bench.model.network.lm_head(bench.model.decoder.norm(states[3]))
    return z, z.log_softmax(-1), early.log_softmax(-1), (1, 0.5)


def contrasted(z, own, other, weights):
    return z, weights[0] * own - weights[1] * other


RULES = {
    vcd: lambda query: Vcd(Diffused(query.picture, 500, 5), 2.5, 1.5),
    published_vcd: lambda query: Vcd(Grainy(query.picture, 80, 5), 1, 1.5),
    dola: lambda query: Dola((0, 2, 4), 1, normed=False, repetition_penalty=1.2),
    published_dola: lambda query: Dola((3,), 0.5, normed=True),
}


@torch.inference_mode()
def decode(bench, query, formula, length=LENGTH):
    tokens = []
    while len(tokens) < length:
        z, scores = contrasted(*formula(bench, query, tokens))
        scores = scores.masked_fill(z.softmax(-1) < 0.1 * z.softmax(-1).max(), -torch.inf)
        for seen in set(whole_pass(bench, query.picture, query, tokens)[2].tolist()) if formula is dola else ():
            scores[seen] *= 1.2 if scores[seen] < 0 else 1 / 1.2
        if (token := int(scores.argmax())) in bench.model.stop_tokens:
            break
        tokens.append(token)
    return tuple(tokens)


def greedy(bench, query, tokens):
    return (whole_pass(bench, query.picture, query, tokens)[0],) * 3 + ((1, 0),)


@pytest.mark.parametrize("kind", ["fast", "reference"])
def test_each_rule_equals_its_formula_in_one_mixed_batch(bench, kind):
    queries = [bench.query(0), bench.query(1, "What?")]
    cases = [(query, formula, LENGTH - n) for query in queries for n, formula in enumerate(RULES)]
    replies = bench.respond(
        [Reply(Variant(query), length, RULES[formula](query)) for query, formula, length in cases], kind
    )
    for (query, formula, length), reply in zip(cases, replies, strict=True):
        assert reply.tokens == decode(bench, query, formula, length) != decode(bench, query, greedy, length)


@pytest.mark.parametrize("formula", RULES)
@torch.inference_mode()
def test_a_single_answer_follows_the_formula_however_unlikely_it_is(bench, formula):
    query = bench.query(0)
    [reading] = bench.respond([Decoded(Variant(query), RULES[formula](query))])
    _, own, other, alpha = formula(bench, query, [])
    for answer, tokens in spelling_tokens(bench.prompter.tokenizer, bench.prompter.chat(), ["left", "right"]).items():
        expected = alpha[0] * own[tokens].logsumexp(0) - alpha[1] * other[tokens].logsumexp(0)
        assert reading.logit[answer] == pytest.approx(expected.item(), abs=1e-3)


@pytest.mark.parametrize("kind", ["fast", "reference"])
@pytest.mark.parametrize("site", ["block", "mlp", "attention"])
def test_steering_and_ablation_act_at_every_step(bench, site, kind):
    query, directions = bench.query(0), bench.directions()
    edit = Scale((0, 1), 0.25) if site == "attention" else Steer(site, directions, 0.4)
    plain, edited = bench.respond([Reply(Variant(query), LENGTH), Reply(Variant(query, (edit,)), LENGTH)], kind)

    def steer(x, layer):
        length = x.norm(dim=-1, keepdim=True)
        turned = x / length + 0.4 * torch.tensor(directions.vectors[layer], device=x.device)
        return length * turned / turned.norm(dim=-1, keepdim=True)

    assert plain.tokens == decode(bench, query, greedy)
    with ExitStack() as hooks:
        for n, layer in enumerate(bench.model.layers):
            if site != "attention":
                module = layer if site == "block" else layer.mlp
                hooks.enter_context(module.register_forward_hook(lambda _, __, x, n=n: steer(x, n)))
            elif n < 2:
                hooks.enter_context(layer.self_attn.o_proj.register_forward_hook(lambda _, __, x: x / 4))
        assert edited.tokens == decode(bench, query, greedy) != plain.tokens


def test_a_reply_ends_before_its_end_token(bench, monkeypatch):
    requests = [Reply(Variant(bench.query(seed)), LENGTH) for seed in range(4)]
    whole = [reply.tokens for reply in bench.respond(requests)]
    end = whole[0][2]
    monkeypatch.setattr(bench.model.network.generation_config, "eos_token_id", end)
    assert [reply.tokens for reply in bench.respond(requests)] == [t[: (*t, end).index(end)] for t in whole]


def test_sampling_follows_the_scores_and_not_the_batch(bench):
    query = bench.query(0)
    requests = [Reply(Variant(query), 1, RULES[vcd](query), seed) for seed in range(120)]
    drawn = [reply.tokens[0] for reply in bench.respond(requests) if reply.tokens]
    z, scores = contrasted(*vcd(bench, query, []))
    expected = scores.masked_fill(z < z.max() + np.log(0.1), -torch.inf).softmax(-1).cpu().numpy()
    assert (expected[drawn] > 0).all()
    assert np.abs(np.bincount(drawn, minlength=len(expected)).cumsum() / len(drawn) - expected.cumsum()).max() < 0.15
    assert bench.respond(requests[7:8]) == bench.respond(requests[:9])[7:8]


def test_the_lens_at_the_last_layer_is_the_answer(bench):
    plain = Variant(bench.query(0))
    answer, last, early = bench.respond([plain, Decoded(plain, Lens(4)), Decoded(plain, Lens(1))])
    assert last.probability == pytest.approx(answer.probability, rel=1e-4)
    assert early.probability != pytest.approx(answer.probability, rel=1e-2)


def test_replies_go_on_after_running_out_of_memory(bench):
    requests = [Reply(Variant(bench.query(seed)), 4) for seed in range(5)]
    expected = bench.respond(requests)

    def allocate(_, args):
        if len(args[0]) > 2:
            raise torch.OutOfMemoryError

    with bench.model.layers[3].register_forward_pre_hook(allocate):
        assert bench.respond(requests) == expected


def test_a_reply_that_could_outgrow_the_context_is_refused(bench):
    with pytest.raises(PathwaysError, match="context holds 2048"):
        bench.respond([Reply(Variant(bench.query(0)), 2000)])
