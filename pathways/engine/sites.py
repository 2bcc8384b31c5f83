"""The places inside a decoder layer where edits act, and their arithmetic. Executors choose the rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch.utils.hooks import RemovableHandle

from pathways.engine.edits import Edit, Heads, InputEdit, Noise, Scale, Site, Steer, SteerVision
from pathways.errors import PathwaysError
from pathways.models.family import Family

MODULES = {"block": "", "attention": "self_attn", "mlp": "mlp", "heads": "self_attn.o_proj"}

Change = Callable[[torch.Tensor], torch.Tensor]
"""Maps [..., width] to the same shape, and leaves its argument as it is."""


def changing(layer: torch.nn.Module, site: Site, change: Change) -> RemovableHandle:
    module = layer.get_submodule(MODULES[site])
    if site == "heads":
        return module.register_forward_pre_hook(lambda _, args: change(args[0]))
    if site == "attention":
        return module.register_forward_hook(lambda _, __, output: (change(output[0]), *output[1:]))
    return module.register_forward_hook(lambda _, __, output: change(output))


def in_heads(layer: Any, heads: Heads, new: torch.Tensor, old: torch.Tensor) -> torch.Tensor:
    """`new` in these heads' columns, and `old` in the others."""
    if heads is None:
        return new
    width = layer.self_attn.head_dim
    return torch.where(head_mask(heads, old.shape[-1] // width).repeat_interleave(width).to(old.device), new, old)


def head_mask(heads: Sequence[int], count: int) -> torch.Tensor:
    if absent := [head for head in heads if not 0 <= head < count]:
        raise PathwaysError(f"This model has heads 0 to {count - 1}, and lacks head {absent[0]}.")
    return torch.isin(torch.arange(count), torch.tensor(heads, dtype=torch.long))


def transformed(edit: Scale | Steer, layer: Any, index: int, rows: torch.Tensor) -> torch.Tensor:
    if isinstance(edit, Scale):
        return in_heads(layer, edit.heads, rows * edit.factor, rows)
    return steered(edit, index, rows)


def steered(edit: Steer | SteerVision, index: int, rows: torch.Tensor) -> torch.Tensor:
    direction, wide = torch.from_numpy(edit.directions.vectors[index]).to(rows.device), rows.float()
    turned = F.normalize(F.normalize(wide, dim=-1) + edit.strength * direction, dim=-1)
    return torch.mul(wide.norm(dim=-1, keepdim=True), turned).to(rows.dtype)


@contextmanager
def everywhere(model: Family, edits: Sequence[Sequence[Edit]]) -> Iterator[None]:
    """Carries out the edits that act at every position, where each prompt of the layers' batch has its own."""
    prompts: dict[tuple[int, Scale | Steer], list[int]] = {}
    for number, some in enumerate(edits):
        for rank, edit in enumerate(some):
            if isinstance(edit, Scale | Steer):
                prompts.setdefault((rank, edit), []).append(number)

    def change(edit: Scale | Steer, index: int, chosen: list[int], states: torch.Tensor) -> torch.Tensor:
        changed = states.clone()
        changed[chosen] = transformed(edit, layers[index], index, states[chosen])
        return changed

    layers = model.layers
    with ExitStack() as hooks:
        for (_, edit), chosen in sorted(prompts.items(), key=lambda pair: pair[0][0]):
            for index in edit.layers:
                hooks.enter_context(changing(layers[index], edit.site, partial(change, edit, index, chosen)))
        yield


@contextmanager
def steering_vision(model: Family, edits: Sequence[InputEdit]) -> Iterator[None]:
    def hook(edit: SteerVision, index: int, _: object, __: object, output: torch.Tensor) -> torch.Tensor:
        return steered(edit, index, output)

    with ExitStack() as hooks:
        for edit in (edit for edit in edits if isinstance(edit, SteerVision)):
            for index, mlp in enumerate(model.vision_mlps):
                hooks.enter_context(mlp.register_forward_hook(partial(hook, edit, index)))
        yield


def standard_noise(seed: int, like: torch.Tensor) -> torch.Tensor:
    """Drawn on the CPU, so that a seed means the same on every device."""
    return torch.randn(like.shape, generator=torch.Generator().manual_seed(seed)).to(like.device)


def noised(edits: Sequence[InputEdit], embeddings: torch.Tensor, image: list[int]) -> torch.Tensor:
    """[rows, width], of which `image` are the image's."""
    for edit in (edit for edit in edits if isinstance(edit, Noise)):
        embeddings, clean = embeddings.clone(), embeddings[image]
        embeddings[image] = (clean + edit.sigma * standard_noise(edit.seed, clean)).to(clean.dtype)
    return embeddings
