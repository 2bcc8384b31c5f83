"""Which first tokens stand for each answer."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pathways.errors import PathwaysError, listing


class AnswerTokens(dict[str, list[int]]):
    shared: dict[str, list[str]]
    """The tokens that were dropped, as text, each with the answers that begin with it."""


def spelling_tokens(tokenizer: Any, prompt: str, answers: Sequence[str]) -> AnswerTokens:
    """The first tokens of each answer in lower case and Capitalised, with and without a space, after `prompt`."""
    context = tokenizer(prompt, add_special_tokens=False)["input_ids"]
    firsts = {}
    for answer in answers:
        spellings = [prompt + space + word for word in (answer.lower(), answer.capitalize()) for space in ("", " ")]
        firsts[answer] = {
            tokens[len(context)]
            for tokens in tokenizer(spellings, add_special_tokens=False)["input_ids"]
            if tokens[: len(context)] == context and tokenizer.decode(tokens[len(context) :][:1]).strip()
        }
    return _unshared(tokenizer, firsts)


def bare_tokens(tokenizer: Any, answers: Sequence[str]) -> AnswerTokens:
    """The paper's rule: the first token of the lower-case answer, encoded alone."""
    return _unshared(tokenizer, {a: set(tokenizer.encode(a.lower(), add_special_tokens=False)[:1]) for a in answers})


def _unshared(tokenizer: Any, firsts: dict[str, set[int]]) -> AnswerTokens:
    owners = defaultdict(list)
    for answer, tokens in firsts.items():
        for token in tokens:
            owners[token].append(answer)
    own = AnswerTokens({answer: sorted(t for t in tokens if len(owners[t]) == 1) for answer, tokens in firsts.items()})
    own.shared = {tokenizer.decode([token]): answers for token, answers in owners.items() if len(answers) > 1}
    problems = set()
    for answer in (answer for answer, tokens in own.items() if not tokens):
        if firsts[answer]:
            token = min(firsts[answer])
            problems.add(f"{' and '.join(map(repr, owners[token]))} begin with {tokenizer.decode([token])!r}")
        else:
            problems.add(f"{answer!r} has no first token of its own")
    if problems:
        heading = "This model cannot tell these answers apart by their first token. Reword them:"
        raise PathwaysError(listing(heading, sorted(problems)))
    return own
