"""The decoding loop, for any mix of replies, on either kind of streams."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from pathways.engine import rules
from pathways.engine.batch import Batch, executing
from pathways.engine.budget import Budget
from pathways.engine.requests import Dola, Reply, Vcd, formula
from pathways.engine.streams import Step, Streams, cache_bytes_per_token
from pathways.errors import NotFinite, PathwaysError
from pathways.models.family import Family


@dataclass(eq=False)
class _Draft:
    reply: Reply
    prompt: list[int]
    tokens: list[int] = field(default_factory=list)

    @property
    def room(self) -> int:
        return len(self.prompt) + self.reply.most_tokens


def generate(
    model: Family, streams: Callable[[], Streams], batch: Batch, budget: Budget, ends: Collection[int]
) -> dict[Reply, list[int]]:
    """The tokens of each of the batch's replies, up to one of the `ends`."""
    drafts = [_Draft(reply, batch.prompts[reply.variant.query].tokens) for reply in batch.replies]
    longest = max(draft.room for draft in drafts)
    if longest > (context := getattr(model.decoder.config, "max_position_embeddings", longest)):
        raise PathwaysError(
            f"A prompt and its reply can take {longest} tokens, and this model's context holds {context}. "
            "Lower task.max_new_tokens, or use smaller pictures."
        )
    waiting = list(_within(budget, drafts, cache_bytes_per_token(model)))
    while waiting:
        some = waiting.pop()
        try:
            _decode(model, streams(), batch, some, ends)
        except torch.OutOfMemoryError:
            if len(some) == 1:
                raise
            waiting += [some[::2], some[1::2]]
    return {draft.reply: draft.tokens for draft in drafts}


def _within(budget: Budget, drafts: Sequence[_Draft], token_bytes: int) -> Iterator[list[_Draft]]:
    """Like lengths go together, since a cache has the same room for each of its streams."""
    some: list[_Draft] = []
    for draft in sorted(drafts, key=lambda draft: draft.room):
        streams = sum(len(each.reply.streams) for each in (*some, draft))
        if some and (len(some) == 2 * budget.streams or streams * draft.room * token_bytes > budget.cache_bytes):
            yield some
            some = []
        some.append(draft)
    yield some


def _decode(model: Family, streams: Streams, batch: Batch, drafts: list[_Draft], ends: Collection[int]) -> None:
    for draft in drafts:
        draft.tokens.clear()  # of an attempt that ran out of memory
    owners = [(draft, rank) for draft in drafts for rank in range(len(draft.reply.streams))]
    most_tokens = max(draft.reply.most_tokens for draft in drafts)
    step = streams.start(batch, [draft.reply.streams[rank] for draft, rank in owners], most_tokens)
    while True:
        with executing(model, "eager"):
            chosen = _next_tokens(model, step, {owner: row for row, owner in enumerate(owners)})
        going = set()
        for draft, token in chosen.items():
            if token not in ends:
                draft.tokens.append(token)
                going |= {draft} if len(draft.tokens) < draft.reply.most_tokens else set()
        if not going:
            return
        kept = _compacted([draft in going for draft, _ in owners])
        owners = [owners[row] for row in kept]
        step = streams.advance(kept, [draft.tokens[-1] for draft, _ in owners])


def _compacted(going: Sequence[bool]) -> list[int]:
    """The last streams take the places of those that ended, so that few caches move."""
    count = sum(going)
    spare = (row for row in range(count, len(going)) if going[row])
    return [row if going[row] else next(spare) for row in range(count)]


def _next_tokens(model: Family, step: Step, row: dict[tuple[_Draft, int], int]) -> dict[_Draft, int]:
    if not step.logits.amax(-1).isfinite().all():
        raise NotFinite
    alike = defaultdict(list)
    for draft in dict.fromkeys(draft for draft, _ in row):
        alike[formula(draft.reply.rule)].append(draft)
    chosen = {}
    for drafts in alike.values():
        rule, rows = drafts[0].reply.rule, [row[draft, 0] for draft in drafts]
        scores = step.logits[rows]
        if rule:
            other = step.logits[[row[draft, 1] for draft in drafts]] if isinstance(rule, Vcd) else step.states[rows]
            scores = rules.scores(model, rule, scores, other)
        if isinstance(rule, Dola) and rule.repetition_penalty != 1:
            scores = rules.penalised(scores, [draft.prompt + draft.tokens for draft in drafts], rule.repetition_penalty)
        for draft, own, best in zip(drafts, scores, scores.argmax(-1).tolist(), strict=True):
            chosen[draft] = best if draft.reply.seed is None else _sampled(own, draft.reply.seed, len(draft.tokens))
    return chosen


def _sampled(scores: torch.Tensor, seed: int, position: int) -> int:
    """The draw depends on the reply's seed alone, and not on what else is in the batch."""
    cumulative = scores.double().softmax(-1).cumsum(-1)
    return int((cumulative <= np.random.default_rng([seed, position]).random() * cumulative[-1]).sum())
