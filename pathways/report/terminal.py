"""A finished cell in a few lines. Reads with the standard library, so that a rerun answers at once."""

import csv
from collections import defaultdict
from pathlib import Path

from pathways.results.folder import Folder

BLOCKS = "▁▂▃▄▅▆▇█"
SHOWN = ("accuracy", "pair_accuracy", "accuracy_delta", "restoration", "follows_text", "follows_image")


def describe(folder: Folder) -> str:
    run, manifest = folder.read_run(), folder.manifest()
    series = defaultdict(list)
    with folder.summary.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["metric"] in SHOWN and row["n"] != "0":
                series[f"{row['metric']}, {row['condition']}"].append(row)
    width = max(map(len, series), default=0)
    lines = [
        f"{name:<{width}}  {_curve(rows) if rows[0]['layer'] else _value(rows[0])}" for name, rows in series.items()
    ]
    if dropped := [f"{count} {why.replace('_', ' ')}" for why, count in run["counts"]["dropped"].items() if count]:
        lines.append(f"Left out: {', '.join(dropped)}")
    if run["note"]:
        lines.append(run["note"])
    return "\n  ".join([manifest.title, *lines, f"Figure and files: {shown_path(folder.figure)}"])


def shown_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _value(row: dict[str, str]) -> str:
    value, low, high = (float(row[key]) for key in ("value", "low", "high"))
    return f"{value:6.3f}  [{low:.3f}, {high:.3f}]  n = {row['n']}"


def _curve(rows: list[dict[str, str]]) -> str:
    values = [float(row["value"]) for row in rows]
    blocks = "".join(BLOCKS[round(value * (len(BLOCKS) - 1))] for value in values)
    ends = f"{values[0]:.2f} at layer {rows[0]['layer']}, {values[-1]:.2f} at layer {rows[-1]['layer']}"
    return f" {blocks}  {ends}  n = {rows[0]['n']}"
