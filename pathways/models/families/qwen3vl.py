from collections.abc import Mapping, Sequence
from typing import Any

import torch

from pathways.models.checkpoint import ModelSettings
from pathways.models.family import Family


class Qwen3VL(Family):
    """Adds DeepStack features to the image rows after its first layers. A patch comes before that addition."""

    model_types = ("qwen3_vl",)

    @classmethod
    def processor_options(cls, settings: ModelSettings, processor: Any) -> dict[str, Any]:
        fewest = min(processor.image_processor.size["shortest_edge"], settings.max_pixels)
        return {"size": {"shortest_edge": fewest, "longest_edge": settings.max_pixels}}  # both count pixels

    @property
    def injected_layers(self) -> int:
        return len(self.network.config.vision_config.deepstack_visual_indexes)

    def injected(self, decoder_inputs: Mapping[str, Any]) -> Sequence[torch.Tensor]:
        return list(decoder_inputs["deepstack_visual_embeds"])
