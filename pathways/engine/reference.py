"""The plain executor: hooks on the model's own forward pass, one whole pass per variant, with eager attention."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache, partial
from typing import Any

import torch

from pathways.engine.batch import Batch, executing
from pathways.engine.budget import Budget
from pathways.engine.edits import Knockout, Patch, Variant
from pathways.errors import PathwaysError
from pathways.models.family import Family
from pathways.models.prompter import Prompt


class Reference:
    def __init__(self, model: Family) -> None:
        self.model = model
        self.budget = Budget(rows=0, packed_rows=0)  # packing gains it nothing

    def prepare(self, batch: Batch) -> Callable[[], torch.Tensor]:
        return partial(self._run, batch)

    def attends_causally(self, prompt: Prompt) -> bool:
        """Whether no token attends to a later one, in any layer."""
        ahead: list[bool] = []
        with executing(self.model, "eager"), ExitStack() as hooks:
            for attention in (layer.get_submodule("self_attn") for layer in self.model.layers):
                hooks.enter_context(attention.register_forward_hook(lambda *io: ahead.append(io[2][1].triu(1).any())))
            self.model.forward(prompt.inputs())
        return not any(ahead)

    def _run(self, batch: Batch) -> torch.Tensor:
        outputs = lru_cache(maxsize=2)(self._layer_outputs)
        with executing(self.model, "eager"):
            return torch.cat([self._pass(variant, batch, outputs) for variant in batch.variants])

    def _pass(self, variant: Variant, batch: Batch, outputs: Callable[[Prompt], list[torch.Tensor]]) -> torch.Tensor:
        prompt = batch.prompts[variant.query]
        donors = {donor: outputs(batch.prompts[donor]) for donor in variant.donors}  # before any hook is in place
        with ExitStack() as hooks:
            for edit in variant.edits:
                for index in edit.layers:
                    layer: Any = self.model.layers[index]
                    if isinstance(edit, Patch):
                        patch = partial(_patch, prompt.positions(edit.group), donors[edit.donor][index])
                        hooks.enter_context(layer.register_forward_hook(patch))
                    else:
                        blocked = _blocked(edit, prompt)
                        hooks.enter_context(layer.register_forward_pre_hook(partial(_mask, blocked), with_kwargs=True))
                        hooks.enter_context(layer.self_attn.register_forward_hook(partial(_prove, blocked)))
            return self.model.forward(prompt.inputs())

    def _layer_outputs(self, prompt: Prompt) -> list[torch.Tensor]:
        outputs: list[torch.Tensor] = []
        with ExitStack() as hooks:
            for layer in self.model.layers:
                hooks.enter_context(layer.register_forward_hook(lambda _, __, output: outputs.append(output.clone())))
            self.model.forward(prompt.inputs())
        return outputs


def _patch(rows: list[int], donor: torch.Tensor, _: object, __: object, output: torch.Tensor) -> torch.Tensor:
    patched = output.clone()
    patched[:, rows] = donor[:, rows]
    return patched


def _blocked(knockout: Knockout, prompt: Prompt) -> torch.Tensor:
    """[queries, keys]"""
    blocked = torch.zeros(len(prompt), len(prompt), dtype=torch.bool)
    queries = torch.tensor(prompt.positions(*knockout.queries), dtype=torch.long)
    blocked[queries[:, None], prompt.positions(*knockout.keys)] = True
    return blocked.fill_diagonal_(False)


def _mask(blocked: torch.Tensor, _: object, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    mask = kwargs["attention_mask"]
    return args, kwargs | {"attention_mask": mask.masked_fill(blocked.to(mask.device), torch.finfo(mask.dtype).min)}


def _prove(blocked: torch.Tensor, attention: object, _: object, output: tuple[torch.Tensor, torch.Tensor]) -> None:
    """A mask that a model ignores would pass for a knockout that has no effect."""
    weights = output[1]
    if (weights[..., blocked.to(weights.device)] > 0).any():
        raise PathwaysError(f"{type(attention).__name__} ignored a knockout: blocked attention weights are not zero.")
