from typing import Any

from pathways.models.family import Family
from pathways.models.spec import ModelSpec


class SmolVLM(Family):
    model_types = ("idefics3", "smolvlm")
    regime = "continuous"
    projector_path = "model.connector.modality_projection"
    vision_path = "model.vision_model"

    @classmethod
    def processor_options(cls, spec: ModelSpec, processor: Any) -> dict[str, Any]:
        return {"do_image_splitting": spec.tiles}
