"""Finds the tokens that an edit addresses."""

from pathways.models.prompter import Prompt
from pathways.models.query import Tokens


def select(tokens: Tokens, prompt: Prompt) -> list[int]:
    if tokens == "question":
        return list(range(prompt.positions("image")[-1] + 1, prompt.positions("image", "text")[-1] + 1))
    return prompt.positions(tokens)
