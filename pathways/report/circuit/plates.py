"""A figure of the circuit's chapters, before it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

from pathways.report.panels import Panel


@dataclass(frozen=True)
class Plate:
    name: str
    title: str
    caption: str
    panels: Sequence[Panel]
