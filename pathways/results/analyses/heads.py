"""Attention mass by head. The records hold it as one list per layer, since a row per head would be millions."""

import numpy as np
import pandas as pd

from pathways.results.analyses.analysis import Analysis, each_series
from pathways.results.bootstrap import Bootstrap
from pathways.results.manifest import Manifest, head_condition


def attention_by_head(records: pd.DataFrame, manifest: Manifest) -> Analysis:
    bootstrap, rows = Bootstrap(manifest.seed, manifest.resamples), []
    for condition, layer, own in each_series(records.dropna(subset="attention_by_head")):
        by_unit = pd.DataFrame(np.stack(own["attention_by_head"].tolist()), dtype=float).groupby(own["unit"].to_numpy())
        sums, sizes = by_unit.sum(), by_unit.count().to_numpy(dtype=float)
        estimates = bootstrap.ratios(sums.index.tolist(), sizes > 0, [(sums.to_numpy(), sizes)])
        rows += [
            ("head_attention_mass", head_condition(condition, head), layer, *estimate, len(own))
            for head, estimate in enumerate(estimates)
        ]
    return Analysis(rows)
