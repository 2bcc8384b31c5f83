from typing import Any

from pathways.models.family import Family
from pathways.models.spec import ModelSpec


class InternVL(Family):
    model_types = ("internvl",)
    regime = "continuous"
    projector_path = "model.multi_modal_projector"
    vision_path = "model.vision_tower"

    @classmethod
    def processor_options(cls, spec: ModelSpec, processor: Any) -> dict[str, Any]:
        return {"crop_to_patches": spec.tiles}
