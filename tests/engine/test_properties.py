from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pathways.data.pictures import Blank
from pathways.engine import fast as executor
from pathways.engine import packing, selfcheck
from pathways.engine.batch import Batch
from pathways.engine.budget import Budget
from pathways.engine.edits import Knockout, Noise, Patch, RoutePatch, Scale, Variant
from pathways.engine.fast import Fast
from pathways.engine.plan import distinct
from pathways.errors import PathwaysError
from pathways.models.query import GROUPS, GridCell, Query

DEPTH = 5
SCENES = [("What is it?", (64, 64)), ("Where is the red star in the image?", (64, 64)), ("What is it?", (96, 32))]
groups = st.sampled_from(GROUPS)
some_groups = st.sets(groups, min_size=1).map(lambda chosen: tuple(sorted(chosen)))
some_heads = st.none() | st.sets(st.integers(0, 3), min_size=1).map(lambda chosen: tuple(sorted(chosen)))
routes = st.tuples(some_groups, some_groups).filter(lambda ends: not set(ends[0]) & set(ends[1]))
some_layers = st.sets(st.integers(0, DEPTH - 1), min_size=1).map(lambda chosen: tuple(sorted(chosen)))


@pytest.fixture(scope="module", params=["smolvlm", "qwen3vl"])
def bench(request, tiny, bench_of):
    return bench_of(tiny(request.param), max_pixels=64 * 96)


def variants(bench):
    def of_scene(scene):
        queries = st.builds(bench.query, st.integers(0, 2), *map(st.just, scene))
        knockouts = st.builds(Knockout, some_groups, some_groups, some_layers, some_heads)
        donors = queries | st.builds(Variant, queries, st.tuples(knockouts))
        edit = st.one_of(
            st.builds(Patch, groups | st.just("question"), some_layers, donors),
            st.builds(Patch, groups, some_layers, donors, st.sampled_from(["attention", "mlp"])),
            st.builds(Patch, groups, some_layers, donors, st.just("heads"), some_heads),
            knockouts,
            st.builds(lambda ends, *rest: RoutePatch(*ends, *rest), routes, some_layers, donors),
            st.builds(Scale, some_layers, st.sampled_from([0.0, 0.5]), some_heads),
            st.builds(Noise, st.just(0.3), st.integers(0, 1)),
        )
        return st.builds(Variant, queries, st.lists(edit, max_size=4).map(tuple))

    return st.lists(st.sampled_from(SCENES).flatmap(of_scene), min_size=1, max_size=6)


@settings(max_examples=80)
@given(st.data())
def test_fast_equals_reference_for_random_edits(bench, data):
    bench.assert_executors_agree(data.draw(variants(bench)))


@settings(max_examples=20)
@given(st.data(), st.sampled_from([1, 7, 128]), st.integers(1, 300), st.sampled_from([0, 10**9]))
def test_results_do_not_depend_on_packing_or_order(bench, data, tile_rows, rows, large):
    chosen = data.draw(variants(bench))
    order = data.draw(st.permutations(range(len(chosen))))
    alone = torch.cat([bench.fast([chosen[index]]) for index in order])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "TILE_ROWS", tile_rows)
        budget = Budget(rows, keys_per_call=large, pixels_per_encoding=large, encoding_bytes=large)
        torch.testing.assert_close(bench.fast(chosen, budget)[list(order)], alone, rtol=1e-4, atol=1e-4)


@settings(max_examples=10)
@given(groups, some_layers)
def test_patching_from_the_base_itself_changes_nothing(bench, group, layers):
    base = bench.query(0)
    for run in (bench.fast, bench.reference):
        plain, patched = run([Variant(base), Variant(base, (Patch(group, layers, base),))])
        assert torch.equal(plain, patched)


def test_last_at_the_final_layer_restores_fully(bench):
    base, donor = bench.query(0), bench.query(1)
    for run in (bench.fast, bench.reference):
        plain, wanted, patched = run([Variant(base), Variant(donor), Variant(base, (Patch("last", (4,), donor),))])
        assert torch.equal(patched, wanted)
        assert not torch.allclose(patched, plain)


def test_no_state_is_computed_twice(tiny, bench_of):
    bench = bench_of(tiny("smolvlm"))
    base, donor = bench.query(0), bench.query(1)
    edited = [Variant(base, (Patch(g, (layer,), donor),)) for g in ("image", "text", "last") for layer in range(DEPTH)]
    batch, fast = Batch.of([Variant(base), Variant(donor), *edited], bench.prompter), Fast(bench.model)
    fast.prepare(batch)()
    prompt = batch.prompts[base]
    prefix, after_image = len(prompt.positions("prefix")), len(prompt) - 1 - prompt.positions("image")[-1]
    from_text = len(prompt) - prompt.positions("text")[0]
    clean, per_patch = 2 * len(prompt) - prefix, after_image + from_text + 1
    # Layer l carries the clean prompts and the patches of layers before l; the final layer, only last tokens.
    assert fast.rows_computed <= sum(clean + layer * per_patch for layer in range(DEPTH - 1)) + 2 + 3 * (DEPTH - 1)


def test_other_pictures_and_words_reuse_a_plan_and_other_edits_do_not(bench):
    fast = Fast(bench.model)
    for seed, word, layer, plans in [(0, "red", 1, 1), (2, "blue", 1, 1), (2, "blue", 2, 2), (2, "big", 2, 3)]:
        base, donor = (bench.query(seed + n, f"Where is the {word} star?") for n in (0, 1))
        chosen = [Variant(base, (Patch("text", (layer,), donor),))]
        torch.testing.assert_close(bench.logits(fast, chosen), bench.reference(chosen), rtol=1e-4, atol=1e-4)
        assert fast._packed.cache_info().misses == plans


def test_a_picture_is_encoded_once(bench, monkeypatch):
    encoded, encode = [], bench.model.encode
    monkeypatch.setattr(bench.model, "encode", lambda sights: encoded.extend(sights) or encode(sights))
    fast = Fast(bench.model)
    for question in ("What is it?", "Where is it?"):
        bench.logits(fast, [Variant(bench.query(0, question)), Variant(bench.query(0, question, instruction=""))])
    assert len(encoded) == 1


def test_pictures_that_are_processed_alike_share_their_states(tiny, bench_of):
    bench, rows = bench_of(tiny("llava")), []
    for sizes in ([(64, 48)], [(64, 48), (30, 90)]):
        fast = Fast(bench.model)
        bench.logits(fast, [Variant(Query(Blank("black", size), "What is it?")) for size in sizes])
        rows.append(fast.rows_computed)
    assert rows[0] == rows[1]


def test_equally_many_image_tokens_in_another_grid_have_other_positions(bench):
    bench.assert_executors_agree([Variant(Query(Blank("red", size), "What is it?")) for size in [(64, 96), (96, 64)]])


def test_the_engine_goes_on_after_running_out_of_memory(bench):
    chosen = [Variant(bench.query(seed)) for seed in range(6)]
    expected, room = bench.fast(chosen), 70

    def allocate(_, args):
        if args[0].shape[1] > room:
            raise torch.OutOfMemoryError

    fast = Fast(bench.model)
    with bench.model.layers[1].register_forward_pre_hook(allocate):
        torch.testing.assert_close(bench.logits(fast, chosen), expected, rtol=1e-4, atol=1e-4)
        assert fast.budget.rows < 2 * room
        room = 3
        with pytest.raises(PathwaysError, match="does not fit"):
            bench.logits(fast, chosen)


def test_a_donor_of_another_length_is_refused(bench):
    base = bench.query(0)
    with pytest.raises(PathwaysError, match="do not line up"):
        bench.fast([Variant(base, (Patch("text", (0,), replace(base, question="Where?")),))])


def test_a_knockout_that_the_model_ignores_is_an_error(bench):
    def drop_mask(_, args, kwargs):
        return args, kwargs | {"attention_mask": None}

    attention = bench.model.layers[0].self_attn
    with (
        attention.register_forward_pre_hook(drop_mask, with_kwargs=True),
        pytest.raises(PathwaysError, match="ignored"),
    ):
        bench.reference([Variant(bench.query(0), (Knockout(("image",), ("last",), (0,)),))])


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_the_self_check_passes_rounding_and_stops_a_wrong_pass(tiny, bench_of, dtype):
    bench = bench_of(tiny("smolvlm"), dtype=dtype)
    batch = Batch.of([Variant(bench.query(0)), Variant(bench.query(1))], bench.prompter)
    outputs = Fast(bench.model).prepare(batch)()
    logits = outputs.logits
    assert not torch.equal(logits, logits.bfloat16().float()), "the logits were rounded"
    assert selfcheck.replay(bench.model, batch, outputs, [0, 1]) < selfcheck.TOLERANCE[getattr(torch, dtype)] / 2
    with pytest.raises(selfcheck.SelfCheckFailed):
        selfcheck.replay(bench.model, batch, outputs._replace(logits=outputs.logits.flip(0)), [0])


def test_widened_kernels_give_what_half_precision_ones_do():
    from pathways.models.kernels import Widening

    torch.manual_seed(0)
    rows, weight, bias = (torch.randn(*shape).bfloat16() for shape in [(3, 8192), (1500, 8192), (1500,)])
    with Widening():
        widened = torch.nn.functional.linear(rows, weight, bias=bias)
    torch.testing.assert_close(widened, torch.nn.functional.linear(rows, weight, bias), rtol=1e-2, atol=1e-2)


@given(st.lists(st.tuples(*[st.sampled_from([-1, 0, 1, 2**30])] * 6), min_size=1))
def test_distinct_numbers_tuples_in_sorted_order(rows):
    numbers, (where,) = distinct(*np.array(rows).T)
    assert [rows[at] for at in where] == sorted(set(rows))
    assert [rows[where[number]] for number in numbers] == rows


def test_a_fine_grid_is_planned_in_parts(bench, monkeypatch):
    base, donor = bench.query(0), bench.query(1)
    cells = [Variant(base, (Patch(GridCell(2, row, column), (1,), donor),)) for row in range(2) for column in range(2)]
    expected, outline, sizes = bench.fast(cells), executor.outline, []
    monkeypatch.setattr(executor, "MOST_LINKS", 1000)
    monkeypatch.setattr(
        executor, "outline", lambda batch, depth: sizes.append(len(batch.variants)) or outline(batch, depth)
    )
    torch.testing.assert_close(bench.fast(cells), expected, rtol=1e-4, atol=1e-4)
    assert max(sizes) < sum(sizes) == 4
