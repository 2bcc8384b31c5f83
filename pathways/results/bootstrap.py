"""The bootstrap: how often each unit (a photo or a drawn pair) counts in each resample."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pathways.results.manifest import RESAMPLES

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Bootstrap:
    seed: int
    resamples: int = RESAMPLES

    def weights(self, units: Iterable[str]) -> Floats:
        """[1 + resamples, units]. The first row is the sample itself."""
        drawn = resampling_weights(units, self.seed, self.resamples)
        return np.vstack([np.ones(drawn.shape[1]), drawn])

    def ratios(
        self, units: Sequence[str], present: NDArray[np.bool_], terms: Sequence[tuple[Floats, Floats]]
    ) -> Floats:
        """From [units, series] to [series, (value, low, high)], for the first ratio of sums minus any others.

        A series resamples only the units that are present in it.
        """
        estimates = np.full((present.shape[1], 3), np.nan)
        alike = defaultdict(list)
        for series in np.flatnonzero(present.any(axis=0)):
            alike[present[:, series].tobytes()].append(series)
        for pattern, members in alike.items():
            block = np.ix_(np.frombuffer(pattern, dtype=bool), np.array(members))
            weights = self.weights(units[unit] for unit in block[0].ravel())
            first, *others = (divided(weights @ above[block], weights @ below[block]) for above, below in terms)
            estimates[members] = with_interval(first - sum(others))
        return estimates

    def median(self, units: Sequence[str], values: Floats) -> Floats:
        """(value, low, high), from one unit's name per value."""
        names, unit = np.unique(np.array(units), return_inverse=True)
        order, weights = values.argsort(), np.pad(self.weights(names), ((0, 0), (0, 1)))
        # Each resample's middle is found by block and then within it: a running sum over all values takes gigabytes.
        size = math.isqrt(len(values)) + 1
        blocks = np.pad(unit[order], (0, size**2 - len(values)), constant_values=len(names)).reshape(size, size)
        in_block = weights @ np.array([np.bincount(block, minlength=len(names) + 1) for block in blocks], dtype=float).T
        ends, middles = in_block.cumsum(axis=1), []
        for below in (np.less, np.less_equal):
            block = below(ends, ends[:, -1:] / 2).sum(axis=1)
            start = np.take_along_axis(ends - in_block, block[:, None], axis=1)
            reached = start + np.take_along_axis(weights, blocks[block], axis=1).cumsum(axis=1)
            middles.append(values[order][block * size + below(reached, ends[:, -1:] / 2).sum(axis=1)])
        return with_interval(np.mean(middles, axis=0))


def with_interval(estimates: Floats) -> Floats:
    """From [1 + resamples, ...] to [..., (value, low, high)]."""
    return np.stack([estimates[0], *np.percentile(estimates[1:], [2.5, 97.5], axis=0)], axis=-1)


def divided(above: Floats, below: Floats) -> Floats:
    return above / np.where(below == 0, np.inf, below)


def resampling_weights(units: Iterable[str], seed: int, resamples: int = RESAMPLES) -> Floats:
    """[resamples, units]: how often each unit counts.

    A unit `a+b` is a pair of two photos. A photo that is in several units is drawn once for all of them, and a pair of
    two such photos counts by the product of their draws, as in the bootstrap for dyadic data.
    """
    members = [unit.split("+") for unit in units]
    uses = Counter(photo for photos in members for photo in photos)
    drawn_by = [[photo for photo in photos if uses[photo] > 1] or photos[:1] for photos in members]
    column = {photo: index for index, photo in enumerate(sorted({photo for photos in drawn_by for photo in photos}))}
    draws = _resamples(len(column), seed, resamples)
    weights = draws[:, [column[photos[0]] for photos in drawn_by]]
    for index, photos in enumerate(drawn_by):
        if len(photos) > 1:
            weights[:, index] *= draws[:, column[photos[1]]]
    return weights[weights.any(axis=1)]


@lru_cache(maxsize=4)
def _resamples(units: int, seed: int, resamples: int) -> Floats:
    """[resamples, units]: how often each unit is drawn."""
    draws = np.random.default_rng(seed).integers(units, size=(resamples, units))
    return np.array([np.bincount(draw, minlength=units) for draw in draws], dtype=float)
