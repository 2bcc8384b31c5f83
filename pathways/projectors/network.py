"""The module that takes a projector's place."""

from typing import NamedTuple

import torch

from pathways.projectors.quantizers import ScalarQuantizer, VectorQuantizer
from pathways.projectors.settings import ProjectorSettings


class Projected(NamedTuple):
    tokens: torch.Tensor
    codes: torch.Tensor | None
    loss: torch.Tensor


class ProjectorNetwork(torch.nn.Module):
    """Linear, then a quantizer, a GELU or nothing, then Linear. In float32, whatever the model's dtype."""

    def __init__(self, settings: ProjectorSettings, features: int, width: int) -> None:
        super().__init__()
        self.quantizer: VectorQuantizer | ScalarQuantizer | None = None
        if settings.name == "vq":
            self.quantizer = VectorQuantizer(settings.codebook_size, settings.width, settings.entropy)
        elif settings.name == "fsq":
            self.quantizer = ScalarQuantizer(settings.levels)
        inner = {"fsq": len(settings.levels), "mlp": width, "reverse": 2 * width}.get(settings.name, settings.width)
        self.first = torch.nn.Linear(features, inner)
        self.activation = torch.nn.GELU() if settings.name in ("mlp", "reverse") else torch.nn.Identity()
        self.second = torch.nn.Linear(inner, width)

    def project(self, features: torch.Tensor) -> Projected:
        """From [tokens, features]."""
        inner = self.activation(self.first(features.to(self.first.weight)))
        if self.quantizer is None:
            return Projected(self.second(inner), None, inner.new_zeros(()))
        vectors, codes, loss = self.quantizer(inner)
        return Projected(self.second(vectors), codes, loss)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.project(features.flatten(0, -2)).tokens.to(features).view(*features.shape[:-1], -1)
