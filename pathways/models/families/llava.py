from pathways.models.family import Family


class Llava(Family):
    """LLaVA-1.5. Its processor crops the centre square, which `pathways inspect` shows."""

    model_types = ("llava",)
