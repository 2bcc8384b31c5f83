"""Holds the fast executor to the reference one, on the very model and inputs of a run."""

from collections.abc import Sequence

import torch

from pathways.data.pictures import UniformNoise
from pathways.engine.batch import Batch, Outputs
from pathways.engine.edits import Knockout, Patch, Variant
from pathways.engine.fast import Fast
from pathways.engine.reference import Reference
from pathways.engine.streams import PlainStreams, Streams
from pathways.errors import PathwaysError
from pathways.models.family import Family
from pathways.models.prompter import Prompter
from pathways.models.query import Query

TOLERANCE = {torch.float32: 2e-4, torch.float16: 2e-2, torch.bfloat16: 1.5e-1}
"""The `difference` that rounding explains, with a margin. docs/architecture.md gives the values seen."""
MASKED = -1e4
"""Models that also write images put those tokens' logits below this."""
REPLAYED_TOKENS = 3


class SelfCheckFailed(PathwaysError):
    pass


def difference(logits: torch.Tensor, expected: torch.Tensor) -> float:
    """The error of the worst row of logits, relative to their spread over the vocabulary."""
    possible = expected[0].to(logits.device) > MASKED
    logits, expected = logits[:, possible], expected.to(logits.device)[:, possible]
    return float(((logits - expected).std(dim=-1) / expected.std(dim=-1)).max())


def replay(model: Family, batch: Batch, outputs: Outputs, chosen: Sequence[int]) -> float:
    """Runs the chosen variants of a batch again, through the reference executor, and returns the difference."""
    expected = Reference(model).prepare(batch.only([batch.variants[i] for i in chosen]))()
    found = [difference(outputs.logits[list(chosen)], expected.logits)]
    found += [float(((outputs.states[v] - x).norm(dim=-1) / x.norm(dim=-1)).max()) for v, x in expected.states.items()]
    found += [float((outputs.attention[v].cpu() - x).abs().mean(1).max()) for v, x in expected.attention.items()]
    return _within_rounding(model, found)


def replay_replies(model: Family, streams: Streams, batch: Batch, variants: Sequence[Variant]) -> float:
    """Takes these prompts a few tokens further on both kinds of streams, and returns the difference."""
    plain = PlainStreams(model)
    steps = [tuple(kind.start(batch, variants, REPLAYED_TOKENS) for kind in (streams, plain))]
    for _ in range(REPLAYED_TOKENS):
        tokens = steps[-1][1].logits.argmax(-1).tolist()
        steps.append(tuple(kind.advance(range(len(variants)), tokens) for kind in (streams, plain)))
    return _within_rounding(model, [difference(ours.logits, expected.logits) for ours, expected in steps])


def _within_rounding(model: Family, differences: Sequence[float]) -> float:
    found, tolerance = float(torch.tensor(differences).max()), TOLERANCE[model.network.dtype]  # NaN if any is
    if not found <= tolerance:
        raise SelfCheckFailed(
            f"The self-check failed: the fast and reference engines differ by {found:.2g}, and rounding in "
            f"{model.network.dtype} explains {tolerance:.2g}. Nothing unchecked was saved. "
            "Run with model.dtype=float32 or engine=reference."
        )
    return found


def why_not_fast(model: Family, prompter: Prompter) -> str | None:
    """Tries out a model of an unlisted family. Raises if not even the reference executor can be trusted with it."""
    layers = tuple(range(len(model.layers)))
    name = f"{model.network.config.model_type} models with a {model.decoder.config.model_type} decoder"
    base, donor = (Query(UniformNoise(seed, (224, 224)), "What is in this picture?") for seed in (0, 1))
    cut = Knockout(("image",), ("template", "text", "last"), layers)
    swap = Patch("text", layers[:1], donor)
    variants = [Variant(base, (cut,)), Variant(donor, (cut,)), Variant(base), Variant(base, (swap,))]
    try:
        batch = Batch.of(variants, prompter)
        expected = Reference(model).prepare(batch)().logits
    except Exception as error:
        raise PathwaysError(f"Pathways cannot edit {name}: {error!r}") from error
    if not torch.equal(expected[0], expected[1]):
        raise PathwaysError(f"Pathways cannot edit {name}: the image gets past a knockout of all its routes.")

    if not Reference(model).attends_causally(batch.prompts[base]):
        return "its attention is not plainly causal"
    try:
        if model.decoder.rotary_emb.rope_type in ("dynamic", "longrope"):
            return "its rotary positions depend on the prompt's length"
        found = difference(Fast(model).prepare(batch)().logits, expected)
    except Exception as error:
        return str(error)
    return None if found <= TOLERANCE[model.network.dtype] else "it does more than run its layers one after another"
