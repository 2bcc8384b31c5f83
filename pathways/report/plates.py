"""A figure of the report that is made of panels, before it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

from pathways.report.cell_figure import panels_of
from pathways.report.filing import Model
from pathways.report.inventory import Run
from pathways.report.panels import Panel
from pathways.report.statements import statements

MOST_OTHERS = 18


@dataclass(frozen=True)
class Plate:
    name: str
    title: str
    caption: str
    panels: Sequence[Panel]


def study_plate(run: Run, title: str) -> Plate:
    """As its cell's own figure."""
    manifest = run.manifest
    notes = statements(manifest, run.findings, run.fit) + [f"It lacks {part}" for part in run.study.missing_shards]
    caption = " ".join(f"{note.rstrip('.')}." for note in notes)
    return Plate(f"study-{manifest.study}_figure", title, caption, panels_of(run.table, manifest))


def other_plates(model: Model) -> list[Plate]:
    """For the latest studies that the paper's tables and figures have no place for."""
    others = sorted((run for run, place in model.runs.items() if not place.kind), key=lambda run: run.finished_at)
    return [
        study_plate(run, f"{run.manifest.intervention}: {data.label} · {data.task} · {protocol.label}")
        for run in others[-MOST_OTHERS:]
        for data, protocol, _ in [model.runs[run]]
    ]
