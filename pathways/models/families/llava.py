from pathways.models.family import Family


class Llava(Family):
    """LLaVA-1.5. Its processor crops the centre square, which `pathways inspect` shows."""

    model_types = ("llava",)
    regime = "continuous"
    projector_path = "model.multi_modal_projector"
    vision_path = "model.vision_tower"
