"""A task's question, asked about named objects."""

from pathways.data.examples import Task
from pathways.errors import PathwaysError


def question_about(task: Task, *objects: str) -> str:
    fields = {f"object{number}": name for number, name in enumerate(objects, start=1)}
    if not task.question:
        raise PathwaysError(f"task.question is not set, and this dataset has no questions of its own for {task.name}.")
    try:
        return task.question.format(**fields)
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        allowed = " and ".join(f"{{{name}}}" for name in fields) or "no fields"
        raise PathwaysError(
            f"task.question {task.question!r} cannot be filled in: a {task.name} question may hold {allowed}."
        ) from error
