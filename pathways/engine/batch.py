"""What an executor is given, and what it must do with it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch

from pathways.engine.budget import Budget
from pathways.engine.edits import Variant
from pathways.errors import PathwaysError
from pathways.models.family import Family
from pathways.models.kernels import best_kernels
from pathways.models.prompter import Prompt, Prompter
from pathways.models.query import Query


@dataclass(frozen=True)
class Batch:
    variants: tuple[Variant, ...]
    prompts: Mapping[Query, Prompt]

    @classmethod
    def of(cls, variants: Iterable[Variant], prompter: Prompter) -> "Batch":
        """Processes each picture once, and leaves out repeated variants."""
        distinct = tuple(dict.fromkeys(variants))
        queries = dict.fromkeys(query for variant in distinct for query in (variant.query, *variant.donors))
        sights = {picture: prompter.see(picture) for picture in dict.fromkeys(query.picture for query in queries)}
        prompts = {query: prompter.prompt(sights[query.picture], query) for query in queries}
        for base, donor in {(variant.query, donor) for variant in distinct for donor in variant.donors}:
            if _outline(prompts[base]) != _outline(prompts[donor]):
                raise PathwaysError(f"The donor's tokens do not line up with the base's for {base.question!r}.")
        return cls(distinct, prompts)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        variants = dict.fromkeys(variant for batch in batches for variant in batch.variants)
        return cls(tuple(variants), {query: prompt for batch in batches for query, prompt in batch.prompts.items()})

    @cached_property
    def pictures(self) -> int:
        return len({prompt.sight.content for prompt in self.prompts.values()})

    @cached_property
    def rough_rows(self) -> int:
        """About the most rows in a layer of its plan: each picture's head once, and each variant's tail."""
        heads = {query.picture: prompt.sight.head[-1].stop for query, prompt in self.prompts.items()}
        return sum(heads.values()) + sum(len(self.prompts[v.query]) - heads[v.query.picture] for v in self.variants)


class Executor(Protocol):
    budget: Budget

    def prepare(self, batch: Batch) -> Callable[[], torch.Tensor]:
        """Does the work that needs no device, in any thread. Calling the result gives each variant's logits."""


@contextmanager
def executing(model: Family, attention: str) -> Iterator[None]:
    """Sets a model up for inference, with this attention in its decoder. The vision encoder keeps its own."""
    config = model.decoder.config
    usual, config._attn_implementation = config._attn_implementation, attention
    try:
        with torch.inference_mode(), best_kernels(model.device, model.network.dtype):
            yield
    finally:
        config._attn_implementation = usual


def _outline(prompt: Prompt) -> list[tuple[str, int]]:
    return [(segment.group, segment.stop) for segment in prompt.segments]
