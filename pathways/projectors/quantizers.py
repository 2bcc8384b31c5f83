"""The two quantizers, on [tokens, width] in float32.

vector-quantize-pytorch cannot express them. It sums the moving averages' statistics over a call and over processes, so
its codebook depends on how a batch is divided. Its k-means holds all distances at once, 20 GB at the paper's sizes. Its
FSQ widens the bound by 0.1% where the original narrows it, and shifts by atanh in place of tan.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import torch
import torch.nn.functional as F

COMMITMENT, DECAY, SMOOTHING = 0.25, 0.99, 1e-5
KMEANS_ITERATIONS = 50
DISTANCES_AT_ONCE = 2**24


class Quantized(NamedTuple):
    vectors: torch.Tensor
    codes: torch.Tensor
    loss: torch.Tensor


class VectorQuantizer(torch.nn.Module):
    codebook: torch.Tensor
    counts: torch.Tensor
    sums: torch.Tensor

    def __init__(self, size: int, width: int, entropy: float = 0.0) -> None:
        super().__init__()
        self.size, self.width, self.entropy = size, width, entropy
        self.register_buffer("codebook", torch.zeros(size, width))
        self.register_buffer("counts", torch.ones(size))
        self.register_buffer("sums", torch.zeros(size, width))

    @torch.no_grad()
    def start_from(self, points: torch.Tensor, generator: torch.Generator) -> None:
        """K-means. With fewer points than codes, the spare codes start as copies, and lose every tie."""
        order = torch.randperm(len(points), generator=generator)
        means = points[order[torch.arange(self.size) % len(points)]]
        for _ in range(KMEANS_ITERATIONS):
            counts, sums = _totals(points, _nearest(points, means), self.size)
            before, means = means, torch.where(counts[:, None] > 0, sums / counts[:, None], means)
            if torch.equal(before, means):
                break
        self.codebook, self.sums = means, means.clone()

    def forward(self, points: torch.Tensor) -> Quantized:
        """In training, a call is one picture, and moves the codebook."""
        codes = _nearest(points.detach(), self.codebook)
        chosen = self.codebook[codes]
        loss = COMMITMENT * F.mse_loss(points, chosen)
        if self.training:
            if self.entropy:
                loss = loss - self.entropy * self._soft_entropy(points)
            self._follow(points.detach(), codes)
        return Quantized(_straight_through(points, chosen), codes, loss)

    def _soft_entropy(self, points: torch.Tensor) -> torch.Tensor:
        """In nats, of the picture's mean assignment. That of the chosen codes would have no gradient."""
        shares = (-_distances(points, self.codebook)).softmax(dim=1).mean(dim=0)
        return -(shares * shares.clamp_min(1e-30).log()).sum()

    def _follow(self, points: torch.Tensor, codes: torch.Tensor) -> None:
        counts, sums = _totals(points, codes, self.size)
        self.counts.lerp_(counts, 1 - DECAY)
        self.sums.lerp_(sums, 1 - DECAY)
        total = self.counts.sum()
        smoothed = (self.counts + SMOOTHING) * total / (total + self.size * SMOOTHING)
        self.codebook = self.sums / smoothed[:, None]  # a new tensor, since a backward pass may still need the old one


class ScalarQuantizer(torch.nn.Module):
    """Finite scalar quantization. A code is the levels' numbers as digits, the first coordinate's lowest."""

    levels: torch.Tensor
    places: torch.Tensor

    def __init__(self, levels: Sequence[int]) -> None:
        super().__init__()
        self.size, self.width = prod(levels), len(levels)
        self.register_buffer("levels", torch.tensor(levels), persistent=False)
        self.register_buffer("places", torch.tensor([prod(levels[:i]) for i in range(len(levels))]), persistent=False)

    def forward(self, points: torch.Tensor) -> Quantized:
        reach, offset, half = 0.999 * (self.levels - 1) / 2, (1 - self.levels % 2) / 2, self.levels // 2
        bounded = reach * torch.tanh(points + torch.tan(offset / reach)) - offset
        rounded = bounded.detach().round()
        codes = ((rounded.long() + half) * self.places).sum(dim=1)
        return Quantized(_straight_through(bounded, rounded) / half, codes, points.new_zeros(()))


def _straight_through(points: torch.Tensor, chosen: torch.Tensor) -> torch.Tensor:
    """Exactly `chosen`, with the gradient of `points`. The usual `points + (chosen - points)` leaves rounding."""
    return chosen + (points - points.detach())


def _distances(points: torch.Tensor, means: torch.Tensor) -> torch.Tensor:
    """Squared, less each point's own squared length."""
    return torch.addmm(means.square().sum(dim=1), points, means.T, alpha=-2)


def _nearest(points: torch.Tensor, means: torch.Tensor) -> torch.Tensor:
    # In float64: tokens share a large common part, and in float32 its rounding would choose among close codes.
    wide, parts = means.double(), points.split(max(DISTANCES_AT_ONCE // len(means), 1))
    return torch.cat([_distances(part.double(), wide).argmin(dim=1) for part in parts])


def _totals(points: torch.Tensor, codes: torch.Tensor, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Each code's number of points, and their sum. Added on the CPU, where the order is fixed."""
    sums = torch.zeros(size, points.shape[1]).index_add_(0, codes.cpu(), points.cpu())
    return torch.bincount(codes, minlength=size).to(points), sums.to(points)
