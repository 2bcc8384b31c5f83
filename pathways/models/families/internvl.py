from typing import Any

from pathways.models.checkpoint import ModelSettings
from pathways.models.family import Family


class InternVL(Family):
    model_types = ("internvl",)

    @classmethod
    def processor_options(cls, settings: ModelSettings, processor: Any) -> dict[str, Any]:
        return {"crop_to_patches": settings.tiles}
