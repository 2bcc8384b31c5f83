"""The effect of each cell of a grid: its mean over all pictures, and a few pictures with their own."""

import re
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from PIL import Image

from pathways.results.result import Result

CELL = re.compile(r"grid(?P<side>\d+)r(?P<row>\d+)c(?P<column>\d+)")
MOST_LAYERS, MOST_SERIES, MOST_EXAMPLES = 5, 3, 3
FINEST_LABELLED = 4
PANEL_INCHES = 1.75
PICTURES = {"thumbnail": "picture", "donor_thumbnail": "counterfactual"}


def outside_grids(summary: pd.DataFrame) -> pd.DataFrame:
    """The rows that no map stands for."""
    return summary.drop(_in_grid(summary).index)


def append_region_map(result: Result, png: Path, dpi: int) -> None:
    """Below the cell's figure, so that it goes wherever that does."""
    if figure := region_map(result):
        figure.savefig(drawn := BytesIO(), format="png", dpi=dpi)
        with Image.open(png) as above, Image.open(drawn) as below:
            both = Image.new("RGB", (max(above.width, below.width), above.height + below.height), "white")
            both.paste(above, ((both.width - above.width) // 2, 0))
            both.paste(below, ((both.width - below.width) // 2, above.height))
        both.save(png, "png")


def region_map(result: Result) -> Figure | None:
    """None if no condition is a cell of a grid. The means have no picture under them, as they belong to none."""
    restores = any(metric.name == "restoration" for metric in result.manifest.metrics)
    metric = "restoration" if restores else "logit_difference_delta"
    means = _in_grid(result.summary[result.summary["metric"] == metric]).dropna(subset="value")
    if means.empty:
        return None
    series = means["series"].unique()
    layers = _spread(sorted(means["layer"].dropna().unique())) or [None]
    own = _own_values(result.records, restores)
    own = own[own["series"] == series[0]]
    examples = _pictured(own)
    pictures = [name for name in PICTURES if examples and name in own]

    drawn = pd.concat([means["value"], *(example["value"] for example in examples)])
    reach = max(float(drawn.abs().max()), 1e-6)
    colours = (
        ScalarMappable(Normalize(0, 1), "Reds") if restores else ScalarMappable(Normalize(-reach, reach), "RdBu_r")
    )
    rows = [means[means["series"] == name] for name in series[:MOST_SERIES]]
    shape = len(rows) + len(examples), len(pictures) + len(layers)
    size = max(PANEL_INCHES * shape[1] + 1.6, 7), PANEL_INCHES * shape[0] + 1.3
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(*shape, squeeze=False, subplot_kw={"xticks": [], "yticks": []})

    for row, values in zip(panels, rows, strict=False):
        for axes in row[: len(pictures)]:
            axes.set_axis_off()
        _draw_layers(row[len(pictures) :], values, layers, colours, None)
        counts = "–".join(map(str, sorted({values["n"].min(), values["n"].max()})))
        row[len(pictures)].set_ylabel(f"{values['series'].iloc[0]}\nmean, n = {counts}", size=8, parse_math=False)
    for row, values in zip(panels[len(rows) :], examples, strict=True):
        first = values.iloc[0]
        images = [Image.open(BytesIO(first[name])) for name in pictures]
        for axes, name, image, answer in zip(row, pictures, images, ("answer", "donor_answer"), strict=False):
            axes.imshow(image)
            axes.set_title(f"{PICTURES[name]}: {first[answer]:.16}", size=8, parse_math=False)
        _draw_layers(row[len(pictures) :], values, layers, colours, images[0])
        row[0].set_ylabel(f"example {first['example']:.16}", size=8, parse_math=False)
    for axes, layer in zip(panels[0, len(pictures) :], layers, strict=True):
        axes.set_title("" if layer is None else f"layer {layer}", size=9)

    label = "restoration" if restores else "change in logit difference"
    figure.colorbar(colours, ax=panels, label=label, shrink=min(1, 2 / shape[0]), aspect=25)
    figure.suptitle(result.manifest.title, size=11, parse_math=False)
    more = f" {len(series) - MOST_SERIES} more maps are only in summary.csv." if len(series) > MOST_SERIES else ""
    figure.supxlabel(f"Hatched cells have no score, as where the model crops the picture.{more}", size=8)
    return figure


def _in_grid(rows: pd.DataFrame) -> pd.DataFrame:
    """Those of grid cells. A series is a whole grid, such as `grid3_to_last`."""
    conditions = rows["condition"].astype(str)
    place = conditions.str.extract(CELL).dropna().astype(int)
    return rows.assign(series=conditions.str.replace(CELL, r"grid\1", n=1, regex=True)).join(place, how="inner")


def _own_values(records: pd.DataFrame, restores: bool) -> pd.DataFrame:
    rows = _in_grid(records)
    if restores:
        return rows.assign(value=rows["restoration"].astype(float).where(rows["eligible"]))
    return rows.assign(value=rows["logit_difference"].astype(float) - rows["base_logit_difference"])


def _pictured(own: pd.DataFrame) -> list[pd.DataFrame]:
    """The first that have a score, and not those with the clearest maps."""
    kept = own.dropna(subset="thumbnail") if "thumbnail" in own else own[:0]
    return [rows for _, rows in kept.groupby("example", sort=False) if rows["value"].notna().any()][:MOST_EXAMPLES]


def _spread(layers: list[int]) -> list[int | None]:
    places = np.linspace(0, len(layers), min(len(layers), MOST_LAYERS), endpoint=False)
    return [layers[int(place)] for place in places]


def _draw_layers(
    panels: NDArray[Any],
    rows: pd.DataFrame,
    layers: list[int | None],
    colours: ScalarMappable,
    image: Image.Image | None,
) -> None:
    side = int(rows["side"].iloc[0])
    for axes, layer in zip(panels, layers, strict=True):
        own = rows if layer is None else rows[rows["layer"] == layer]
        values = np.full((side, side), np.nan)
        values[own["row"] - 1, own["column"] - 1] = own["value"]
        _draw_map(axes, values, colours, image)


def _draw_map(axes: Axes, values: NDArray[np.float64], colours: ScalarMappable, image: Image.Image | None) -> None:
    side, (low, high) = len(values), colours.get_clim()
    place: dict[str, Any] = {"extent": (0, side, side, 0), "aspect": image.height / image.width if image else 1}
    if image:  # in grey, so that all colour is the effect's
        axes.imshow(image.convert("L"), cmap="gray", vmin=0, vmax=255, **place)
    axes.imshow(values, colours.cmap, vmin=low, vmax=high, alpha=0.7 if image else 1, interpolation="none", **place)
    for (row, column), value in np.ndenumerate(values):
        if np.isnan(value):
            axes.add_patch(Rectangle((column, row), 1, 1, fill=False, hatch="////", color="grey", linewidth=0))
        elif side <= FINEST_LABELLED:
            ink = "white" if abs(value) > 0.65 * high else "black"
            axes.text(column + 0.5, row + 0.5, f"{value:z.2f}", ha="center", va="center", size=7, color=ink)
