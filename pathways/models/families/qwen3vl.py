from collections.abc import Mapping, Sequence
from typing import Any

import torch

from pathways.models.family import Family
from pathways.models.prompter import Sight
from pathways.models.spec import ModelSpec


class Qwen3VL(Family):
    """Adds DeepStack features to the image rows after its first layers. A patch comes before that addition."""

    model_types = ("qwen3_vl",)

    @classmethod
    def processor_options(cls, spec: ModelSpec, processor: Any) -> dict[str, Any]:
        fewest = min(processor.image_processor.size["shortest_edge"], spec.max_pixels)
        return {"size": {"shortest_edge": fewest, "longest_edge": spec.max_pixels}}  # both count pixels

    @classmethod
    def tiles(cls, sight: Sight, processor: Any) -> torch.Tensor:
        merge, patch = processor.image_processor.merge_size, processor.image_processor.patch_size
        _, rows, columns = sight.inputs["image_grid_thw"][0].tolist()
        blocks = sight.inputs["pixel_values"].view(rows // merge, columns // merge, merge, merge, 3, -1, patch, patch)
        first_frame = blocks.select(5, 0)
        return first_frame.permute(4, 0, 2, 5, 1, 3, 6).reshape(1, 3, rows * patch, columns * patch)

    @property
    def injected_layers(self) -> int:
        return len(self.network.config.vision_config.deepstack_visual_indexes)

    def injected(self, decoder_inputs: Mapping[str, Any]) -> Sequence[torch.Tensor]:
        return list(decoder_inputs["deepstack_visual_embeds"])
