"""A loaded model that answers every kind of request."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from pathways.engine import rules, selfcheck
from pathways.engine.batch import Batch, Executor, Outputs, executing
from pathways.engine.edits import Variant
from pathways.engine.extent import Extent
from pathways.engine.fast import Fast
from pathways.engine.features import features, masking_shift
from pathways.engine.generation import generate
from pathways.engine.reader import Reader
from pathways.engine.reading import Request
from pathways.engine.reference import Reference
from pathways.engine.requests import Attention, Codes, Decoded, Embedded, MaskingShift, States, Vcd, Weights, formula
from pathways.engine.sources import Embedder
from pathways.engine.streams import CachedStreams, PlainStreams, Streams
from pathways.errors import NotFinite, PathwaysError
from pathways.models.answers import AnswerTokens
from pathways.models.family import Family
from pathways.models.spec import Traits

MOST_ROW_ERROR = 0.02

Responses = dict[Request[Any], Any]


class Ask(NamedTuple):
    """The requests about one example, and the tokens of its answers."""

    answers: AnswerTokens
    requests: Sequence[Request[Any]]


class Engine:
    def __init__(self, model: Family, reader: Reader, kind: str) -> None:
        self.model, self.reader, self.kind = model, reader, kind
        if not model.is_known and (reason := selfcheck.why_not_fast(model, reader.prompter)) and kind == "fast":
            name = model.network.config.model_type
            print(f"This {name} model runs on the slow reference engine: {reason.rstrip('.')}.")
            self.kind = "reference"
        self.executor: Executor = Fast(model) if self.kind == "fast" else Reference(model)
        self.embedder = self.executor.embedder if isinstance(self.executor, Fast) else Embedder(model, 0)

    @property
    def traits(self) -> Traits:
        model = self.model
        return Traits(model.decoder.config.num_attention_heads, model.regime, model.quantizer, model.codebook_size)

    def streams(self) -> Streams:
        if self.kind == "fast":
            return CachedStreams(self.embedder, self.executor.budget.pixels_per_encoding)
        return PlainStreams(self.model)

    def respond(self, batch: Batch, outputs: Outputs | None, asks: Sequence[Ask]) -> list[Responses]:
        """For each ask, what its requests come to. `outputs` are the executor's, if the batch has variants."""
        responses: list[Responses] = [{} for _ in asks]
        with executing(self.model, "eager"):
            common = {request: self._measured(request, batch, outputs) for request in batch.requests}
            if outputs:
                self._read_variants(batch, outputs, asks, responses)
                self._read_decoded(batch, outputs, asks, responses)
        if batch.replies:
            ends = self.model.stop_tokens | {self.reader.prompter.tokenizer.eos_token_id}
            replies = generate(self.model, self.streams, batch, self.executor.budget, ends)
            common |= {reply: self.reader.reply(tokens) for reply, tokens in replies.items()}
        return [{r: common[r] for r in ask.requests} | own for ask, own in zip(asks, responses, strict=True)]

    def _read_variants(self, batch: Batch, outputs: Outputs, asks: Sequence[Ask], responses: list[Responses]) -> None:
        variants = [[request for request in ask.requests if isinstance(request, Variant)] for ask in asks]
        rows = [(ask.answers, [batch.row[v] for v in own]) for ask, own in zip(asks, variants, strict=True)]
        for found, own, readings in zip(responses, variants, self.reader.readings(outputs.logits, rows), strict=True):
            found.update(zip(own, readings, strict=True))

    def _read_decoded(self, batch: Batch, outputs: Outputs, asks: Sequence[Ask], responses: list[Responses]) -> None:
        alike: dict[object, list[tuple[int, Decoded]]] = defaultdict(list)
        for number, ask in enumerate(asks):
            for request in (request for request in ask.requests if isinstance(request, Decoded)):
                alike[formula(request.rule), id(ask.answers)].append((number, request))
        for members in alike.values():
            answers, rule, requests = asks[members[0][0]].answers, members[0][1].rule, [r for _, r in members]
            logits = outputs.logits[[batch.row[request.variant] for request in requests]]
            if isinstance(rule, Vcd):
                other = outputs.logits[[batch.row[request.passes[1]] for request in requests]]
            else:
                other = torch.stack([outputs.states[request.variant] for request in requests])
            scores = rules.scores(self.model, rule, logits, other, list(answers.values()))
            [readings] = self.reader.readings(scores, [(answers, list(range(len(members))))])
            for (number, request), reading in zip(members, readings, strict=True):
                responses[number][request] = reading

    def _measured(self, request: Request[Any], batch: Batch, outputs: Outputs | None) -> object:
        """None for the requests that end in tokens, which are answered together."""
        if isinstance(request, Extent):
            return request.measured(batch.positions)
        if isinstance(request, Embedded):
            return features(self.embedder, request, batch.prompts[request.query])
        if isinstance(request, Codes) and self.model.quantizer != "none":
            return self.model.codes(batch.prompts[request.queries[0]].sight).flatten().tolist()
        if isinstance(request, MaskingShift):
            return masking_shift(self.model, request, batch.prompts[request.query].sight)
        if outputs and isinstance(request, States):
            if not (states := outputs.states[request.variant].float().cpu()).isfinite().all():
                raise NotFinite("states")
            return states.numpy()
        if outputs and isinstance(request, Attention):
            weights, prompt = outputs.attention[request.variant].cpu(), batch.prompts[request.variant.query]
            if not ((weights.sum(-1) - 1).abs() <= MOST_ROW_ERROR).all():
                raise PathwaysError("This model's attention weights do not sum to 1. Try another model.dtype.")
            return Weights(weights.numpy(), len(prompt.positions("image")) / len(prompt))
        return None
