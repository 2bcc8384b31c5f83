"""How a question is put, and how the reply is judged."""

import re
from typing import Literal

from pydantic import field_validator

from pathways.data.examples import Example
from pathways.engine.reading import Reading
from pathways.models.query import Query
from pathways.settings import Settings


class Protocol(Settings):
    """A member of the `protocol` config group."""

    name: str
    instruction: str
    """Follows the question. `{options}` stands for the answer set."""
    judge: Literal["answer_set", "vocabulary"]
    """The prediction is the best of the answer set, or the top token of the whole vocabulary."""
    prefill: bool
    """Whether the reply starts with the dataset's prefill, if it has one."""

    @field_validator("instruction")
    @classmethod
    def _has_no_other_field(cls, instruction: str) -> str:
        if re.search(r"\{\w+\}", instruction.replace("{options}", "")):
            raise ValueError("the only field is {options}")
        return instruction

    def query(self, example: Example) -> Query:
        instruction = self.instruction.replace("{options}", ", ".join(example.options)).strip()
        return Query(example.picture, example.question, instruction, example.prefill if self.prefill else "")

    def prediction(self, reading: Reading) -> str | None:
        return reading.best_answer if self.judge == "answer_set" else reading.top_answers[0]
