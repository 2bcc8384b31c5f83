"""The alternatives to Pathways. Each would take hours, so a spread of its passes is timed and scaled by their work."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import torch
from nnsight import NNsight
from transformers import DynamicCache

from pathways.engine.batch import Batch, executing
from pathways.engine.edits import Knockout, Patch, Variant, donor_of
from pathways.engine.reference import Reference
from pathways.engine.sources import positions_of
from pathways.models.family import Encoding, Family
from pathways.models.prompter import Prompt

Item = TypeVar("Item")


@dataclass
class Timing:
    seconds: float = 0.0
    logits: dict[Variant, torch.Tensor] = field(default_factory=dict)
    """Of the variants that were really run."""


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def spread(items: Sequence[Item], samples: int) -> list[Item]:
    count = min(samples, len(items))
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]


def plain(model: Family, batch: Batch, samples: int) -> Timing:
    """One whole hooked pass per variant, with eager attention throughout, as in the paper's code."""
    patched = [variant for variant in batch.variants if variant.donors]
    chosen = tuple(spread(patched, samples))
    model.network.set_attn_implementation("eager")
    started = now()
    logits = Reference(model).prepare(batch.only(chosen))().logits
    per_pass = (now() - started) / (len(chosen) + 1)  # the donor's pass too
    model.network.set_attn_implementation("sdpa")
    return Timing(per_pass * len(batch.variants), dict(zip(chosen, logits, strict=True)))


class Trace(NamedTuple):
    """One batched forward pass over rows `start` onwards of a prompt, in layers `first` onwards."""

    variants: Sequence[Variant]
    start: int
    first: int


@dataclass
class Clean:
    """An unedited pass: each layer's output, keys and values."""

    outputs: list[torch.Tensor]
    keys: list[torch.Tensor]
    values: list[torch.Tensor]


class Nnsight:
    """Encodes each picture once, skips the layers up to a patch, and batches patches. Attention is SDPA.

    A picture's rows run once for all its questions. `tuned` also caches the keys and values of all tokens before the
    first edited one, and batches neighbouring layers until the matrices are large enough to be efficient.
    """

    def __init__(self, model: Family, batch: Batch, pictures: int) -> None:
        """Runs and times the unedited passes of the first few pictures, which the edited ones then build on."""
        self.model, self.batch = model, batch
        self.decoder = NNsight(model.decoder)
        self.depth = len(model.layers)
        self.batch_rows = (256, 1024, 4096) if model.device.type == "cuda" else (192,)
        self.encodings: dict[object, Encoding] = {}
        self.clean: dict[object, Clean] = {}
        self.clean_logits: dict[Variant, torch.Tensor] = {}
        self.seconds: dict[str, list[float]] = {"picture": [], "further question": []}
        chosen = list(dict.fromkeys(query.picture for query in batch.prompts))[:pictures]
        with executing(model, "sdpa"):
            for query in (query for query in batch.prompts if query.picture in chosen):
                kind, started = "further question" if query.picture in self.clean else "picture", now()
                self.clean_logits[Variant(query)] = self._clean_pass(Variant(query), batch.prompts[query])
                self.seconds[kind].append(now() - started)

    def time(self, variants: Sequence[Variant], pictures: float, samples: int, *, tuned: bool) -> Timing:
        """At its best batch size. `pictures` is how many unedited passes with a vision encoder it is charged for."""
        further = len({variant.query for variant in variants}) - len({variant.query.picture for variant in variants})
        counts = {"picture": pictures, "further question": further}
        unedited = sum(count * min(self.seconds[kind]) for kind, count in counts.items() if count)
        timings = (self._time(self._traces(variants, rows, tuned), unedited, samples) for rows in self.batch_rows)
        return min(timings, key=lambda timing: timing.seconds)

    def _time(self, kinds: Iterator[list[Trace]], unedited: float, samples: int) -> Timing:
        timing = Timing(unedited, dict(self.clean_logits))
        with executing(self.model, "sdpa"):
            for traces in kinds:
                chosen = spread([trace for trace in traces if trace.variants[0].query in self.clean], samples)
                started = now()
                for trace in chosen:
                    logits = self._run(trace, self.clean[trace.variants[0].query])[0]
                    timing.logits.update(zip(trace.variants, logits, strict=True))
                timing.seconds += (now() - started) * sum(map(self._work, traces)) / sum(map(self._work, chosen))
        return timing

    def _clean_pass(self, variant: Variant, prompt: Prompt) -> torch.Tensor:
        picture = variant.query.picture
        if not (earlier := self.clean.get(picture)):
            [self.encodings[picture]] = self.model.encode([prompt.sight])
        start = prompt.sight.head[-1].stop if earlier else 0
        logits, outputs, cache = self._run(Trace([variant], start, 0), earlier, keep=True)
        if earlier:
            outputs = [torch.cat([old[:, :start], new], 1) for old, new in zip(earlier.outputs, outputs, strict=True)]
        clean = Clean(outputs, [layer.keys for layer in cache.layers], [layer.values for layer in cache.layers])
        self.clean[picture] = self.clean[variant.query] = clean
        return logits[0]

    def _traces(self, variants: Sequence[Variant], rows: int, tuned: bool) -> Iterator[list[Trace]]:
        """Lists of traces that cost the same per row and layer."""
        alike = defaultdict(list)
        for variant in variants:
            for edit in variant.edits:
                assert isinstance(edit, Patch | Knockout)
                groups = (edit.group,) if isinstance(edit, Patch) else edit.queries
                start = self.batch.positions(variant.query, *groups)[0] if tuned else 0
                first = edit.layers[0] + isinstance(edit, Patch)
                alike[variant.query, start].append((first, variant))
        kinds = defaultdict(list)
        for (query, start), members in alike.items():
            members.sort(key=lambda member: member[0])
            prompt = self.batch.prompts[query]
            size = max(rows // (len(prompt) - start), 1 if tuned else 3)
            for some in (members[at : at + size] for at in range(0, len(members), size)):
                kind = next(segment.group for segment in prompt.segments if segment.stop > start)
                kinds[kind].append(Trace([variant for _, variant in some], start, some[0][0]))
        yield from (sorted(traces, key=lambda trace: trace.first) for traces in kinds.values())

    def _work(self, trace: Trace) -> float:
        rows = len(self.batch.prompts[trace.variants[0].query]) - trace.start
        return len(trace.variants) * rows * (self.depth - trace.first + 0.01)

    def _run(self, trace: Trace, base: Clean | None, *, keep: bool = False) -> tuple[torch.Tensor, list[Any], Any]:
        inputs, size, outputs = self._inputs(trace, base), len(trace.variants), []
        patches, skipped = self._patches(trace), None
        if base and trace.first:
            skipped = base.outputs[trace.first - 1][:, trace.start :].repeat(size, 1, 1)
        with self.decoder.trace(**inputs):
            for index, layer in enumerate(self.decoder.layers):
                if index < trace.first:
                    layer.skip(skipped)
                for member, rows, states in patches[index]:
                    layer.output[member, rows] = states
                if keep:
                    outputs.append(layer.output.clone())
            last = self.decoder.output.last_hidden_state[:, -1].save()
        return self.model.network.get_output_embeddings()(last), outputs, inputs["past_key_values"]

    def _patches(self, trace: Trace) -> dict[int, list[tuple[int, slice, torch.Tensor]]]:
        patches = defaultdict(list)
        for member, variant in enumerate(trace.variants):
            for edit in (edit for edit in variant.edits if isinstance(edit, Patch)):
                first, *_, last = self.batch.positions(variant.query, edit.group) * 2
                rows = slice(first - trace.start, last + 1 - trace.start)
                for layer in edit.layers:
                    patches[layer].append(
                        (member, rows, self.clean[donor_of(edit).query].outputs[layer][0, first : last + 1])
                    )
        return patches

    def _inputs(self, trace: Trace, base: Clean | None) -> dict[str, Any]:
        prompt, size, start = self.batch.prompts[trace.variants[0].query], len(trace.variants), trace.start
        encoding, device = self.encodings[prompt.sight.picture], self.model.device
        head = len(encoding.embeddings)
        tail = self.model.network.get_input_embeddings()(torch.tensor(prompt.tokens[head:], device=device))
        positions = torch.cat([encoding.positions, positions_of(encoding.positions, head, len(prompt))], -1)
        cache = DynamicCache(config=self.model.decoder.config)
        for layer in range(trace.first, self.depth) if base and start else ():
            assert base
            keys, values = (x[layer][:, :, :start].expand(size, -1, -1, -1) for x in (base.keys, base.values))
            cache.update(keys, values, layer)
        inputs = {
            "inputs_embeds": torch.cat([encoding.embeddings, tail])[start:].expand(size, -1, -1),
            "position_ids": positions[..., None, start:].expand(*positions.shape[:-1], size, -1).to(device),
            "past_key_values": cache,
            "use_cache": True,
        }
        knockouts = [[edit for edit in variant.edits if isinstance(edit, Knockout)] for variant in trace.variants]
        if start or any(knockouts):  # else SDPA's own causal path is faster
            mask = torch.ones(size, 1, len(prompt), len(prompt), dtype=torch.bool).tril()
            for member, edit in ((member, edit) for member, edits in enumerate(knockouts) for edit in edits):
                rows, columns = (
                    self.batch.positions(trace.variants[0].query, *end) for end in (edit.queries, edit.keys)
                )
                mask[member, 0, torch.tensor(rows)[:, None], columns] = 0
            inputs["attention_mask"] = mask[:, :, start:].to(device)
        if self.model.injected_layers and start < head:
            inputs["visual_pos_masks"] = (torch.arange(start, len(prompt), device=device) < head).expand(size, -1)
            inputs["deepstack_visual_embeds"] = list(encoding.injected[:, start:].repeat(1, size, 1))
        return inputs
