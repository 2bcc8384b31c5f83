"""The captioning loss of the frozen decoder, given a projector's tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch.nn.utils.rnn import pad_sequence

from pathways.data.pictures import Blank
from pathways.errors import PathwaysError
from pathways.models.family import Family
from pathways.models.prompter import Prompter
from pathways.models.query import Query
from pathways.projectors.features import Seen
from pathways.projectors.settings import ProjectorSettings


class Lesson(NamedTuple):
    """One example as the decoder reads it."""

    features: torch.Tensor
    others: torch.Tensor
    """The embeddings of the rows that are not the projector's. The end token is only predicted, and has none."""
    is_projected: torch.Tensor
    positions: torch.Tensor
    targets: torch.Tensor
    """The caption and the end token: what the last rows predict."""


class Objective:
    def __init__(self, model: Family, prompter: Prompter, settings: ProjectorSettings) -> None:
        self.model, self.prompter, self.prompt = model, prompter, settings.prompt
        head = model.network.get_output_embeddings()  # on a GPU, the adapter's unrounded product has no derivative
        head.forward = lambda states: F.linear(states.to(head.weight.device), head.weight, head.bias)
        tokenizer = prompter.tokenizer
        end = tokenizer.eos_token_id if tokenizer.eos_token_id is not None else min(model.stop_tokens, default=None)
        if end is None:
            raise PathwaysError("The model has no end token, so it cannot be trained to end a caption.")
        self.end: int = end
        has_start = tokenizer.bos_token_id is not None and settings.name != "reverse"  # as in the paper
        self.lead: list[int] = _asking(prompter, self.prompt) if self.prompt else [tokenizer.bos_token_id] * has_start

    def lesson(self, seen: Seen, caption: str) -> Lesson:
        others, is_projected, positions = seen.others, seen.is_projected, seen.positions
        if not self.prompt:
            others, is_projected = others[seen.is_image[~is_projected]], is_projected[seen.is_image]
            positions = positions[..., seen.is_image] - positions[..., seen.is_image].min()
        words = self._tokenize(caption)
        tail = self.model.decoder.get_input_embeddings()(torch.tensor(self.lead + words, device=self.model.device))
        following = (positions.max() + 1 + torch.arange(len(tail))).expand(*positions.shape[:-1], -1)
        return Lesson(
            seen.features,
            torch.cat([others.to(tail), tail]),
            F.pad(is_projected, (0, len(tail))),
            torch.cat([positions, following], dim=-1),
            torch.tensor([*words, self.end]),
        )

    def _tokenize(self, caption: str) -> list[int]:
        """After a template that ends in a word, a reply begins with a space. Some tokenizers add it themselves."""
        tokenizer = self.prompter.tokenizer
        adds_space = tokenizer.tokenize("a")[0] != "a"
        space = " " * bool(self.prompt and not self.prompter.chat()[-1].isspace() and not adds_space)
        return list(tokenizer.encode(space + caption, add_special_tokens=False, split_special_tokens=True))

    def losses(self, lessons: Sequence[Lesson], image_tokens: Sequence[torch.Tensor]) -> torch.Tensor:
        """Each example's mean cross-entropy."""
        device, rows = self.model.device, []
        for lesson, image in zip(lessons, image_tokens, strict=True):
            row = lesson.others.new_empty(len(lesson.is_projected), image.shape[1])
            row[lesson.is_projected], row[~lesson.is_projected] = image.to(row), lesson.others
            rows.append(row)
        # Padding comes last, where causal attention hides it. Without a mask, a gap in the positions would be taken
        # for the start of another sequence.
        embeddings = pad_sequence(rows, batch_first=True)
        positions = pad_sequence([lesson.positions.movedim(-1, 0) for lesson in lessons]).movedim((0, 1), (-1, -2))
        states = self.model.decoder(
            inputs_embeds=embeddings,
            position_ids=positions.to(device),
            attention_mask=embeddings.new_ones(embeddings.shape[:2], dtype=torch.long),
            use_cache=False,
        ).last_hidden_state
        counts = [len(lesson.targets) for lesson in lessons]
        read = [own[len(row) - count : len(row)] for own, row, count in zip(states, rows, counts, strict=True)]
        logits = self.model.head(torch.cat(read))
        targets = torch.cat([lesson.targets for lesson in lessons]).to(logits.device)
        losses = F.cross_entropy(logits.float(), targets, reduction="none")
        return torch.stack([part.mean() for part in losses.split(counts)]).to(device)


def _asking(prompter: Prompter, question: str) -> list[int]:
    """The chat's tokens after the picture, which are the same for any picture."""
    sight = prompter.see(Blank("white", (224, 224)))
    return prompter.prompt(sight, Query(sight.picture, question)).tokens[sight.head[-1].stop :]
