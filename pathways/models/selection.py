"""Finds the tokens that an edit addresses."""

import numpy as np
from numpy.typing import NDArray

from pathways.errors import PathwaysError
from pathways.models.prompter import Prompt
from pathways.models.query import GridCell, Region, Tokens, Words

ROUNDING = 1e-9
"""Edges that are equal but for rounding do not overlap."""


def select(tokens: Tokens, prompt: Prompt) -> list[int]:
    """A part of the picture has no tokens if the model does not see it. Words always have some."""
    if isinstance(tokens, Words):
        return _of_words(tokens, prompt)
    if isinstance(tokens, Region | GridCell):
        return [at for at, held in zip(prompt.positions("image"), _held(tokens, prompt), strict=True) if held]
    if tokens == "question":
        return list(range(prompt.positions("image")[-1] + 1, prompt.positions("image", "text")[-1] + 1))
    return prompt.positions(tokens)


def _of_words(words: Words, prompt: Prompt) -> list[int]:
    found = words.spans(prompt.text)
    positions = [
        at
        for at, (left, right) in zip(prompt.positions("text"), prompt.spans, strict=True)
        if any(left < stop and right > start for start, stop in found)
    ]
    if not positions:
        raise PathwaysError(f"{prompt.text!r} does not hold the words {words.text!r}.")
    return positions


def _held(part: Region | GridCell, prompt: Prompt) -> NDArray[np.bool_]:
    shown = prompt.sight.footprints.clip(0, 1)
    low, high = shown[:, :2], shown[:, 2:]
    shows_picture = (high - low > ROUNDING).all(axis=1)
    if isinstance(part, GridCell):
        cell = np.floor((low + high) / 2 * part.side + ROUNDING)
        return np.asarray(shows_picture & (cell == (part.column, part.row)).all(axis=1))
    boxes = np.array(part.boxes).reshape(-1, 1, 4)
    touches = (np.minimum(high, boxes[..., 2:]) - np.maximum(low, boxes[..., :2]) > ROUNDING).all(axis=2).any(axis=0)
    return np.asarray(shows_picture & (touches == part.inside))
