from pathways.models.family import Family


class Llava16(Family):
    """LLaVA-1.6 always sees the whole picture and then its tiles, with a learnt vector at the end of each row."""

    model_types = ("llava_next",)
    regime = "continuous"
    projector_path = "model.multi_modal_projector"
    vision_path = "model.vision_tower"
