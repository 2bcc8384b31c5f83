"""The noisy pictures that contrastive decoding compares with."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from pathways.data.pictures import Picture, Size


@dataclass(frozen=True)
class Grainy:
    """Gaussian noise on the pixels' scale of 0 to 255, clipped."""

    original: Picture
    deviation: float
    seed: int

    @property
    def size(self) -> Size:
        return self.original.size

    def load(self) -> Image.Image:
        pixels = np.asarray(self.original.load())
        noise = np.random.default_rng(self.seed).normal(0, self.deviation, pixels.shape)
        return Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))


@dataclass(frozen=True)
class Diffused:
    """A step of the forward diffusion process. It acts on the processor's output, so `load` does not show it."""

    original: Picture
    step: int
    seed: int

    @property
    def size(self) -> Size:
        return self.original.size

    def load(self) -> Image.Image:
        return self.original.load()
