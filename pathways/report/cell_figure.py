"""The figure.png of a cell: its restoration curves if it has any, and else its numbers as bars."""

import textwrap
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from pathways.files import replacing
from pathways.report.plots import draw_bars, draw_curves
from pathways.results.result import Result

BARS = {
    "accuracy": "accuracy",
    "accuracy_delta": "change in accuracy",
    "restoration": "restoration",
    "follows_text": "answers that follow the text",
    "follows_image": "answers that follow the image",
    "chair_i": "CHAIRi",
    "drift": "drift",
    "attention_mass": "attention mass",
    "usable": "usable records",
}


def save_figure(result: Result, path: Path) -> None:
    scored = result.summary[result.summary["n"] > 0]
    curves = scored[(scored["metric"] == "restoration") & scored["layer"].notna()]
    figure = _bars(scored) if curves.empty else _curves(curves, result.manifest.items)
    figure.suptitle(result.manifest.title, fontsize=11, parse_math=False)
    if result.note:
        figure.supxlabel(textwrap.fill(result.note, 90), fontsize=9)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)


def _curves(rows: pd.DataFrame, items: str) -> Figure:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    draw_curves(axes, rows)
    axes.set_ylabel("restoration")
    axes.set_title(f"n = {rows['n'].max()} {items}, with 95% intervals", fontsize=9)
    figure.legend(title="patched", loc="outside right center", frameon=False)
    return figure


def _bars(summary: pd.DataFrame) -> Figure:
    panels = {label: rows for metric, label in BARS.items() if len(rows := summary[summary["metric"] == metric])}
    heights = [0.35 * len(rows) + 0.2 for rows in panels.values()]
    figure = Figure(figsize=(7, sum(heights) + 0.6 * len(panels) + 0.9), layout="constrained")
    all_axes = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (label, rows) in zip(all_axes, panels.items(), strict=True):
        draw_bars(axes, rows, [f"{row.condition} (n = {row.n})" for row in rows.itertuples()])
        axes.set_xlabel(f"{label}, with 95% intervals")
        axes.set_xlim(-1.02 if label == BARS["accuracy_delta"] else 0, 1.02)
    return figure
