"""The plain executor: hooks on the model's own forward pass, one whole pass per variant, with eager attention."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import lru_cache, partial
from typing import Any

import torch

from pathways.engine.batch import Batch, Outputs, executing
from pathways.engine.budget import Budget
from pathways.engine.edits import Edit, InputEdit, Knockout, Patch, RoutePatch, Scale, Site, Steer, Variant, donor_of
from pathways.engine.sites import changing, head_mask, in_heads, noised, steering_vision, transformed
from pathways.errors import PathwaysError
from pathways.models.family import Family
from pathways.models.prompter import Prompt
from pathways.models.query import GROUPS

Recording = list[torch.Tensor]
"""One [1, rows, width] per layer."""


class Reference:
    def __init__(self, model: Family) -> None:
        self.model = model
        self.budget = Budget(rows=0, packed_rows=0, streams=1)  # packing gains it nothing

    def prepare(self, batch: Batch) -> Callable[[], Outputs]:
        return partial(self._run, batch)

    def attends_causally(self, prompt: Prompt) -> bool:
        """Whether no token attends to a later one, in any layer."""
        ahead: list[bool] = []
        with executing(self.model, "eager"), _each_attention(self.model, lambda w: ahead.append(bool(w.triu(1).any()))):
            self.model.forward(prompt.inputs())
        return not any(ahead)

    def _run(self, batch: Batch) -> Outputs:
        record, outputs = lru_cache(maxsize=2)(partial(self._record, batch)), []
        with executing(self.model, "eager"):
            for variant in batch.variants:
                donors: dict[Edit, Recording] = {
                    edit: record(donor_of(edit), edit.site if isinstance(edit, Patch) else None)
                    for edit in variant.edits
                    if isinstance(edit, Patch | RoutePatch)
                }
                with self._editing(batch, variant, donors):
                    outputs.append(self._pass(batch, variant))
        return Outputs.joined(outputs)

    def _pass(self, batch: Batch, variant: Variant) -> Outputs:
        prompt, weights = batch.prompts[variant.query], []

        def keep(by_key: torch.Tensor) -> None:
            weights.append(torch.stack([by_key[:, -1, prompt.positions(g)].float().sum(-1) for g in GROUPS], -1).cpu())

        watching = _each_attention(self.model, keep) if variant in batch.with_attention else nullcontext()
        with last_states(self.model) as states, watching:
            logits = self.model.forward(prompt.inputs())
        return Outputs(
            logits,
            {variant: torch.cat(states)} if variant in batch.with_states else {},
            {variant: torch.stack(weights)} if weights else {},
        )

    def _record(self, batch: Batch, donor: Variant, site: Site | None) -> Recording:
        """Without a site, what each attention is given."""
        recording: Recording = []

        def keep(states: torch.Tensor) -> torch.Tensor:
            recording.append(states.clone())
            return states

        def keep_input(_: object, __: object, kwargs: dict[str, Any]) -> None:
            keep(kwargs["hidden_states"])

        with self._editing(batch, donor, {}), ExitStack() as hooks:
            for layer in self.model.layers:
                if site:
                    hooks.enter_context(changing(layer, site, keep))
                else:
                    attention = layer.get_submodule("self_attn")
                    hooks.enter_context(attention.register_forward_pre_hook(keep_input, with_kwargs=True))
            self.model.forward(batch.prompts[donor.query].inputs())
        return recording

    @contextmanager
    def _editing(self, batch: Batch, variant: Variant, donors: Mapping[Edit, Recording]) -> Iterator[None]:
        with editing_input(self.model, variant.input_edits, batch.prompts[variant.query]), ExitStack() as hooks:
            for index, layer in enumerate(self.model.layers):
                edits = [edit for edit in variant.edits if not isinstance(edit, InputEdit) and index in edit.layers]
                routes = [(_links(e, variant, batch), donors[e][index]) for e in edits if isinstance(e, RoutePatch)]
                if routes:
                    attention = layer.get_submodule("self_attn")
                    hooks.enter_context(attention.register_forward_hook(partial(_reroute, routes), with_kwargs=True))
                for edit in sorted(edits, key=lambda edit: isinstance(edit, Patch) and edit.site == "block"):
                    if isinstance(edit, Patch):
                        rows, donor = batch.positions(variant.query, edit.group), donors[edit][index]
                        hooks.enter_context(changing(layer, edit.site, partial(_patch, layer, edit, rows, donor)))
                    elif isinstance(edit, Knockout):
                        hooks.enter_context(self._blocking(layer, edit, _links(edit, variant, batch)))
                    elif isinstance(edit, Scale | Steer):
                        hooks.enter_context(changing(layer, edit.site, partial(transformed, edit, layer, index)))
            yield

    @contextmanager
    def _blocking(self, layer: Any, knockout: Knockout, blocked: torch.Tensor) -> Iterator[None]:
        if knockout.heads is not None:
            blocked = head_mask(knockout.heads, self.model.decoder.config.num_attention_heads)[:, None, None] & blocked

        def mask(_: object, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
            usual = kwargs["attention_mask"]
            return args, kwargs | {
                "attention_mask": torch.where(blocked.to(usual.device), torch.finfo(usual.dtype).min, usual)
            }

        def prove(attention: object, _: object, output: tuple[torch.Tensor, torch.Tensor]) -> None:
            # A mask that a model ignores would pass for a knockout that has no effect.
            if (output[1][..., blocked.to(output[1].device)] > 0).any():
                raise PathwaysError(
                    f"{type(attention).__name__} ignored a knockout: blocked attention weights are not zero."
                )

        with layer.register_forward_pre_hook(mask, with_kwargs=True), layer.self_attn.register_forward_hook(prove):
            yield


@contextmanager
def editing_input(model: Family, edits: Sequence[InputEdit], prompt: Prompt) -> Iterator[None]:
    def add_noise(_: object, args: tuple[Any, ...]) -> tuple[Any, ...]:
        return noised(edits, args[0][0], prompt.positions("image"))[None], *args[1:]

    with steering_vision(model, edits), model.layers[0].register_forward_pre_hook(add_noise):
        yield


@contextmanager
def last_states(model: Family) -> Iterator[list[torch.Tensor]]:
    """Fills a list with the last tokens' [prompts, width]: their embeddings, and then each block's output."""
    found: list[torch.Tensor] = []

    def keep(states: torch.Tensor) -> None:
        found.append(states[:, -1].to(model.device, copy=True))

    with ExitStack() as hooks:
        hooks.enter_context(model.layers[0].register_forward_pre_hook(lambda _, args: keep(args[0])))
        for layer in model.layers:
            hooks.enter_context(layer.register_forward_hook(lambda _, __, output: keep(output)))
        yield found


@contextmanager
def _each_attention(model: Family, look: Callable[[torch.Tensor], None]) -> Iterator[None]:
    """Shows each layer's weights, as [heads, queries, keys]."""
    with ExitStack() as hooks:
        for attention in (layer.get_submodule("self_attn") for layer in model.layers):
            hooks.enter_context(attention.register_forward_hook(lambda _, __, output: look(output[1][0])))
        yield


def _patch(layer: Any, edit: Patch, rows: list[int], donor: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
    patched = states.clone()
    patched[:, rows] = in_heads(layer, edit.heads, donor[:, rows], states[:, rows])
    return patched


def _links(edit: Knockout | RoutePatch, variant: Variant, batch: Batch) -> torch.Tensor:
    """[queries, keys]"""
    length = len(batch.prompts[variant.query])
    links = torch.zeros(length, length, dtype=torch.bool)
    queries = torch.tensor(batch.positions(variant.query, *edit.queries), dtype=torch.long)
    links[queries[:, None], batch.positions(variant.query, *edit.keys)] = True
    return links.fill_diagonal_(False)


def _reroute(
    routes: list[tuple[torch.Tensor, torch.Tensor]], attention: Any, _: object, kwargs: dict[str, Any], output: Any
) -> tuple[torch.Tensor, torch.Tensor]:
    """Attends again for each kind of query, with the donor's rows in place of those that it reads from there."""
    origin = torch.zeros_like(routes[0][0], dtype=torch.long)
    for number, (links, _) in enumerate(routes, start=1):
        origin[links] = number
    inputs = torch.cat([kwargs["hidden_states"], *(donor for _, donor in routes)])
    states, weights = (tensor.clone() for tensor in output)
    for kind in origin[origin.any(1)].unique(dim=0):
        rows = (origin == kind).all(1)
        again = attention.forward(**kwargs | {"hidden_states": inputs[kind, torch.arange(len(kind))][None]})
        states[:, rows], weights[:, :, rows] = again[0][:, rows], again[1][:, :, rows]
    return states, weights
