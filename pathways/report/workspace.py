"""The W&B workspace for a set of studies: a section per task, with a line or a bar per model."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from wandb_workspaces import workspaces
from wandb_workspaces.reports.v2 import interface as panels

from pathways.report.wandb_run import curve_prefix
from pathways.results.manifest import ranges
from pathways.results.study import Study


def build_workspace(studies: Iterable[Study], entity: str, project: str) -> workspaces.Workspace:
    curves: dict[str, dict[str, str]] = defaultdict(dict)
    deltas: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for study in studies:
        manifest, rows = study.manifest, study.summary[study.summary["n"] > 0]
        prefix = curve_prefix(manifest)
        title = f"{manifest.dataset}, {manifest.protocol}, {manifest.study_total} {manifest.items}"
        for group in rows.loc[(rows["metric"] == "restoration") & rows["layer"].notna(), "condition"]:
            curves[manifest.task][f"{prefix}/restoration/{group}"] = f"{title}: {group}"
        for route in rows.loc[(rows["metric"] == "accuracy_delta") & (rows["condition"] != "no_image"), "condition"]:
            layers = "" if manifest.all_layers else f", layers {ranges(manifest.layers)}"
            deltas[f"{manifest.task}, {title}{layers}", prefix][f"{prefix}/accuracy_delta/{route}"] = None

    sections = [
        _section(f"Restoration: {task}", [_curve(key, title) for key, title in titles.items()])
        for task, titles in sorted(curves.items())
    ]
    bars = [
        panels.BarPlot(title=title, metrics=list(keys), title_x="change in accuracy", max_runs_to_show=50)
        for (title, _), keys in sorted(deltas.items())
    ]
    sections += [_section("Knockouts", bars)] if bars else []
    sections.append(
        _section("Baselines", [panels.WeavePanelSummaryTable(table_name="baselines", layout=panels.Layout(w=24, h=12))])
    )
    return workspaces.Workspace(
        name="Pathways",
        entity=entity,
        project=project,
        sections=sections,
        settings=workspaces.WorkspaceSettings(x_axis="layer", max_runs=50),
        runset_settings=workspaces.RunsetSettings(filters=[workspaces.Config("role") == "whole"]),
    )


def _curve(key: str, title: str) -> panels.LinePlot:
    return panels.LinePlot(title=title, x="layer", y=[key], range_y=(0, 1), title_y="restoration", max_runs_to_show=50)


def _section(name: str, members: list[Any]) -> workspaces.Section:
    return workspaces.Section(name=name, panels=members, is_open=True)
