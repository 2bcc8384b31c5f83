import pandas as pd
from safetensors.torch import load_file

from pathways.models.checkpoint import ModelSettings, locate
from pathways.models.loading import Loader
from pathways.projectors.plan import plan_projector
from pathways.projectors.settings import ProjectorSettings
from pathways.report.publication import WandbSettings

NO_WANDB = WandbSettings(mode="disabled")
SMALL = {"updates": 4, "examples": 6, "codebook_size": 16, "width": 8}


def plan(model, output_dir, name="vq", *, seed=0, dtype="float32", tiles=False, adapter=None, **settings):
    checkpoint = locate(str(model))
    spec = checkpoint.spec(ModelSettings(_target_=adapter, dtype=dtype, tiles=tiles))
    settings = ProjectorSettings(name=name, **SMALL | settings)
    return plan_projector(settings, checkpoint, spec, output_dir, output_dir / "data", seed)


def train(*arguments, **settings):
    projector = plan(*arguments, **settings)
    projector.ensure_trained(NO_WANDB)
    return projector


def load(projector):
    """The prompter and the model as they are for measuring, before the projector is installed."""
    loader = Loader(projector.recipe.measured_spec)
    return loader.prompter, loader.load()


def weights(projector):
    return load_file(projector.folder / "projector.safetensors")


def history(projector):
    return pd.read_csv(projector.folder / "history.csv").drop(columns="seconds")
