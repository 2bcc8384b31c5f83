"""Scores captions of COCO val2014 images with CHAIR: how often they name objects that are not there."""

import json
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pathways.data.caption_files import read_captions
from pathways.data.captions import scores_against
from pathways.data.chair import Chair
from pathways.results.bootstrap import Floats, divided, resampling_weights
from pathways.results.manifest import BENCHMARK_RESAMPLES

MOST_WEIGHTS = 10_000_000
"""Held at once. All of them would take gigabytes for the whole of val2014."""
LINE = "{:<23}{:>8}{:>20}{:>18}"


def main(arguments: Sequence[str]) -> None:
    parser = ArgumentParser(prog="pathways chair", description=__doc__)
    parser.add_argument("captions", type=Path, help="a JSON list or JSON Lines, with image_id and caption")
    parser.add_argument("--data-dir", type=Path, default=Path("data"), help="default: data")
    parser.add_argument("--json", action="store_true", help="one object, with fractions in place of percentages")
    args = parser.parse_args(arguments)
    truth = Chair(name="chair").truth(args.data_dir.expanduser())
    captions = read_captions(args.captions.expanduser(), truth.instances)
    scores = {id_: scores_against(truth.vocabulary, truth.objects(id_), text) for id_, text in captions.items()}
    summary = _summary(scores)
    print(json.dumps(summary, indent=2) if args.json else _table(summary))


def _ratios(score: Mapping[str, Any]) -> dict[str, tuple[int, int]]:
    """What one caption adds above and below the line of each ratio."""
    chair_s, chair_i = (score["has_hallucination"], 1), (score["hallucinated_mentions"], score["mentions"])
    return {
        "chair_s": chair_s,
        "chair_i": chair_i,
        "recall": (score["recalled"], score["true_objects"]),
        "length": (score["length"], 1),
        "looping": (score["looping"], 1),
        "chair_i_distinct": (score["distinct_hallucinated"], score["distinct_mentions"]),
        "chair_s_without_loops": (0, 0) if score["looping"] else chair_s,
        "chair_i_without_loops": (0, 0) if score["looping"] else chair_i,
    }


def _summary(scores: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    ratios = [_ratios(score) for score in scores.values()]
    names, counts = list(ratios[0]), np.array([list(ratio.values()) for ratio in ratios], dtype=float)
    batch = min(BENCHMARK_RESAMPLES, MOST_WEIGHTS // len(scores))
    resampled = [
        np.tensordot(resampling_weights(scores, seed, min(batch, BENCHMARK_RESAMPLES - done)), counts, axes=1)
        for seed, done in enumerate(range(0, BENCHMARK_RESAMPLES, batch))
    ]
    intervals = np.percentile(_divide(np.concatenate(resampled)), [2.5, 97.5], axis=0).T
    totals = counts.sum(axis=0)
    return {
        "captions": len(scores),
        **dict(zip(names, _divide(totals).tolist(), strict=True)),
        "intervals": dict(zip(names, intervals.tolist(), strict=True)),
        "counts": dict(zip(names, totals.astype(int).tolist(), strict=True)),
    }


def _divide(sums: Floats) -> Floats:
    """Over the last axis. As in the original scorer, 0 / 0 is 0."""
    return divided(sums[..., 0], sums[..., 1])


def _table(summary: Mapping[str, Any]) -> str:
    lines = [LINE.format("", "value", "95% interval", "count")]
    for name, (above, below) in summary["counts"].items():
        style = ".1f" if name == "length" else ".1%"
        value, low, high = (format(number, style) for number in (summary[name], *summary["intervals"][name]))
        lines.append(LINE.format(name, value, f"{low} to {high}", f"{above} / {below}"))
    return "\n".join(lines)
