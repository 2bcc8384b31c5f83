from pathways.models.family import Family


class Janus(Family):
    """Reads pictures through a continuous encoder. Its quantizer only serves to draw them."""

    model_types = ("janus",)
    regime = "continuous"
    projector_path = "model.aligner"
    vision_path = "model.vision_model"
