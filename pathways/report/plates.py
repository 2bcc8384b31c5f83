"""A figure of the report that is made of panels, before it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

from pathways.report.cell_figure import panels_of, unscored_in
from pathways.report.filing import GROUP_ORDER, Model
from pathways.report.inventory import Run
from pathways.report.panels import Panel
from pathways.report.region_map import CELL, RegionMap, region_map
from pathways.report.statements import statements

MOST_OTHERS = 18


@dataclass(frozen=True)
class Plate:
    name: str
    title: str
    caption: str
    panels: Sequence[Panel]
    regions: RegionMap | None = None


def study_plate(run: Run, title: str) -> Plate:
    """As its cell's own figure."""
    manifest = run.manifest
    notes = statements(manifest, run.findings, run.fit) + unscored_in(run.table)
    notes += [f"It lacks {part}" for part in run.study.missing_shards]
    caption = " ".join(f"{note.rstrip('.')}." for note in notes)
    regions = region_map(run.read_whole()) if _has_grid(run) else None
    return Plate(f"study-{manifest.study}_figure", title, caption, panels_of(run.table, manifest), regions)


def other_plates(model: Model) -> list[Plate]:
    """For the latest studies that hold something which the paper's tables and figures have no place for."""
    others = [run for run, place in model.runs.items() if _goes_beyond(run, place.kind)]
    others.sort(key=lambda run: run.finished_at)
    return [
        study_plate(run, f"{run.manifest.intervention}: {data.label} · {data.task} · {protocol.label}")
        for run in others[-MOST_OTHERS:]
        for data, protocol, _ in [model.runs[run]]
    ]


def _goes_beyond(run: Run, kind: str | None) -> bool:
    return not set(run.conditions) <= set(GROUP_ORDER) if kind == "patch" else not kind or _has_grid(run)


def _has_grid(run: Run) -> bool:
    return any(map(CELL.search, run.conditions))
