from typing import Any

from pathways.models.family import Family
from pathways.models.spec import ModelSpec


class InternVL(Family):
    model_types = ("internvl",)

    @classmethod
    def processor_options(cls, spec: ModelSpec, processor: Any) -> dict[str, Any]:
        return {"crop_to_patches": spec.tiles}
