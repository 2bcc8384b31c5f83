"""What the paper ran and what it found, from paper.yaml."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

_FACTS = yaml.safe_load(Path(__file__).with_name("paper.yaml").read_bytes())

QUESTIONS: dict[str, str] = _FACTS["questions"]
PROTOCOLS: dict[str, dict[str, Any]] = _FACTS["protocols"]


@dataclass(frozen=True, eq=False)
class PaperDataset:
    name: str
    title: str
    task: str
    examples: int
    pairs: int
    answers: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def synthetic(self) -> bool:
        return self.name == "shapes"

    @property
    def key(self) -> str:
        return f"shapes_{self.task}" if self.synthetic else self.name


DATASETS = [PaperDataset(**facts) for facts in _FACTS["datasets"]]


def numbered(name: str, checkpoint: str) -> str:
    """The paper's name for a table or figure of this checkpoint: for LLaVA, `table12` is `table13`."""
    return str(_FACTS["renumbered"].get(checkpoint, {}).get(name, name))


def published(checkpoint: str, table: str, protocol: str) -> dict[str, dict[str, float]]:
    """The printed values by row and measure. Empty where the paper has none."""
    facts = _FACTS["results"].get(checkpoint, {}).get(table, {"columns": [], "rows": {}})
    prefix = f"{protocol}/"
    measures = {i: name.removeprefix(prefix) for i, name in enumerate(facts["columns"]) if name.startswith(prefix)}
    return {row: {name: values[i] for i, name in measures.items()} for row, values in facts["rows"].items() if measures}
