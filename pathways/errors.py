"""Failures that users can mend. The command line prints them without a traceback."""

from collections.abc import Sequence

MOST_PROBLEMS_SHOWN = 50


class PathwaysError(Exception):
    """Its message names the cause and, where there is one, the cure."""


class Impossible(PathwaysError):
    """Valid settings that make no sense together: skipped in a grid, an error alone."""


class NotFinite(PathwaysError):
    def __init__(self, what: str = "logits") -> None:
        super().__init__(f"The model gave NaN or infinite {what}. Try another model.dtype.")


def listing(heading: str, problems: Sequence[str]) -> str:
    """Several problems as one message, so that users can mend them all in one go."""
    lines = [heading, *(f"  {problem}" for problem in problems[:MOST_PROBLEMS_SHOWN])]
    if len(problems) > MOST_PROBLEMS_SHOWN:
        lines.append(f"  ... and {len(problems) - MOST_PROBLEMS_SHOWN} more")
    return "\n".join(lines)
