"""A family that nobody listed runs fast, runs on the reference executor, or is refused. It is never wrong."""

import pytest
import transformers

from benchmarks import stand_ins
from pathways.engine.edits import Knockout, Patch, Variant
from pathways.engine.selfcheck import why_not_fast
from pathways.errors import PathwaysError


def with_decoder(folder, **decoder):
    processor, config = stand_ins.smolvlm()
    config.text_config = transformers.AutoConfig.for_model(**decoder)
    return stand_ins.save_tiny(folder, processor, config)


@pytest.mark.parametrize("family", ["llava16", "qwen25vl", "emu3"])
def test_a_plain_causal_decoder_runs_fast_without_an_adapter(family, tiny, bench_of):
    bench = bench_of(tiny(family), adapter="pathways.models.family.Family")
    assert not bench.model.is_known
    assert why_not_fast(bench.model, bench.prompter) is None
    base, donor = bench.query(0), bench.query(1)
    edits = Patch("image", (1,), donor), Knockout(("image",), ("last",), bench.layers)
    bench.assert_executors_agree([Variant(base, (edit,)) for edit in edits])


@pytest.mark.parametrize(
    ("decoder", "reason"),
    [
        ({"model_type": "mistral", "sliding_window": 8}, "sliding_window"),
        ({"model_type": "gemma2", "sliding_window": 4096}, "not plain causal attention"),
        ({"model_type": "granite", "embedding_multiplier": 12.0}, "does more than"),
        ({"model_type": "llama", "rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}, "prompt's length"),
    ],
)
def test_other_decoders_go_to_the_reference_executor(decoder, reason, tmp_path, bench_of):
    bench = bench_of(with_decoder(tmp_path, **decoder))
    assert not bench.model.is_known
    assert reason in why_not_fast(bench.model, bench.prompter)


def test_attention_to_later_tokens_goes_to_the_reference_executor(tiny, bench_of):
    def open_the_start(_, args, kwargs):
        if (mask := kwargs.get("attention_mask")) is not None:
            mask[..., 4:8, 4:8] = 0

    bench = bench_of(tiny("smolvlm"))
    with bench.model.layers[4].register_forward_pre_hook(open_the_start, with_kwargs=True):
        assert "not plainly causal" in why_not_fast(bench.model, bench.prompter)


def test_a_hybrid_with_recurrent_layers_is_refused_by_name(tmp_path, bench_of):
    bench = bench_of(with_decoder(tmp_path, model_type="lfm2", full_attn_idxs=[1, 3], block_multiple_of=8))
    with pytest.raises(PathwaysError, match=r"cannot edit idefics3 .*lfm2"):
        why_not_fast(bench.model, bench.prompter)
