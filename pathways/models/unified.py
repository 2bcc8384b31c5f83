"""What Chameleon and Emu3 share: a VQ encoder turns the picture into rows of the text's embedding table."""

from abc import ABC, abstractmethod
from typing import Any

import torch

from pathways.models.family import Family
from pathways.models.kernels import best_kernels
from pathways.models.prompter import Sight
from pathways.models.spec import Quantizer, Regime


class Unified(Family, ABC):
    regime: Regime | None = "unified"
    quantizer: Quantizer = "codebook"
    projector_path = "model.projector"  # there only once one is installed
    vision_path = "model.vqmodel.encoder"

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        self.vq = network.model.vqmodel
        self.codebook_size = self.vq.quantize.embedding.num_embeddings

    @abstractmethod
    def quantized(self, sight: Sight) -> torch.Tensor:
        """The picture's codes, in any shape that flattens to reading order."""

    @abstractmethod
    def projected(self, *args: Any, **kwargs: Any) -> Any:
        """Takes the place of the network's `get_image_features` once a projector is installed."""

    def codes(self, sight: Sight) -> torch.Tensor:
        with torch.no_grad(), best_kernels(self.device, self.network.dtype):  # so that they round as in a pass
            return self.quantized(sight).flatten().cpu()

    @property
    def projector_width(self) -> int:
        return int(self.vq.config.latent_channels)

    def install(self, projector: torch.nn.Module) -> None:
        """The projector reads the encoder's continuous output, in place of the quantizer and the code's row."""
        super().install(projector)
        self.network.model.get_image_features = self.projected
        self.regime, self.quantizer, self.codebook_size = "continuous", "none", 0
