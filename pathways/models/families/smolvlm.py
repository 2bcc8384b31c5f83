from typing import Any

from pathways.models.checkpoint import ModelSettings
from pathways.models.family import Family


class SmolVLM(Family):
    model_types = ("idefics3", "smolvlm")

    @classmethod
    def processor_options(cls, settings: ModelSettings, processor: Any) -> dict[str, Any]:
        return {"do_image_splitting": settings.tiles}
