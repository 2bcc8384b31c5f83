"""Holds the fast executor to the reference one, on the very model and inputs of a run."""

from collections.abc import Sequence

import torch

from pathways.data.pictures import UniformNoise
from pathways.engine.batch import Batch
from pathways.engine.edits import Knockout, Patch, Variant
from pathways.engine.fast import Fast
from pathways.engine.reference import Reference
from pathways.errors import PathwaysError
from pathways.models.family import Family
from pathways.models.prompter import Prompter
from pathways.models.query import Query

TOLERANCE = {torch.float32: 2e-4, torch.float16: 2e-2, torch.bfloat16: 1.5e-1}
"""The `difference` that rounding explains, with a margin. docs/architecture.md gives the values seen."""


class SelfCheckFailed(PathwaysError):
    pass


def difference(logits: torch.Tensor, expected: torch.Tensor) -> float:
    """The error of the worst row of logits, relative to their spread over the vocabulary."""
    expected = expected.to(logits.device)
    return float(((logits - expected).std(dim=-1) / expected.std(dim=-1)).max())


def replay(model: Family, batch: Batch, logits: torch.Tensor, chosen: Sequence[int]) -> float:
    """Runs the chosen variants of a batch again, through the reference executor, and returns the difference."""
    expected = Reference(model).prepare(Batch(tuple(batch.variants[i] for i in chosen), batch.prompts))()
    found, tolerance = difference(logits[list(chosen)], expected), TOLERANCE[model.network.dtype]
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
        expected = Reference(model).prepare(batch)()
    except Exception as error:
        raise PathwaysError(f"Pathways cannot edit {name}: {error!r}") from error
    if not torch.equal(expected[0], expected[1]):
        raise PathwaysError(f"Pathways cannot edit {name}: the image gets past a knockout of all its routes.")

    if not Reference(model).attends_causally(batch.prompts[base]):
        return "its attention is not plainly causal"
    try:
        if model.decoder.rotary_emb.rope_type in ("dynamic", "longrope"):
            return "its rotary positions depend on the prompt's length"
        found = difference(Fast(model).prepare(batch)(), expected)
    except Exception as error:
        return str(error)
    return None if found <= TOLERANCE[model.network.dtype] else "it does more than run its layers one after another"
