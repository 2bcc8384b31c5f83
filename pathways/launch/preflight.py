"""The checks of a cell that need the model's processor. They run before its weights are loaded."""

from pathways.data.examples import Example, Pair
from pathways.data.pictures import Blank
from pathways.errors import PathwaysError
from pathways.launch.cell import Cell
from pathways.launch.reader import Reader
from pathways.launch.runner import Task
from pathways.models.prompter import Prompter


def check_pictures(cell: Cell, prompter: Prompter) -> None:
    """Processors refuse pictures for their shape, so the widest, the tallest and the smallest are tried."""
    examples: list[Example] = [item.base if isinstance(item, Pair) else item for item in cell.items.values()]
    ids = {example.picture.size: example.id for example in examples}
    by_shape = sorted(ids, key=lambda size: size[0] / size[1])
    for size in {by_shape[0], by_shape[-1], min(ids, key=min)}:
        try:
            prompter.see(Blank("black", size))
        except (ValueError, RuntimeError) as error:
            problem = f"{cell.manifest.model} cannot take a picture of {size[0]} × {size[1]} pixels: {error}"
            raise PathwaysError(f"Example {ids[size]}: {problem}") from error


def shared_tokens(cell: Cell, reader: Reader) -> dict[str, list[str]]:
    """The first tokens that are dropped because several answers begin with them. Raises if an answer has none left."""
    return {
        text: answers
        for order in cell.items
        for text, answers in Task(cell, order).answer_tokens(reader).shared.items()
    }
