"""The model that a config names, found but not loaded. Its methods import torch when called."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pathways.config import Config
from pathways.models.checkpoint import Checkpoint
from pathways.models.spec import cannot_load
from pathways.projectors.plan import Projector

if TYPE_CHECKING:
    from pathways.models.family import Family
    from pathways.models.loading import Loader


@dataclass(frozen=True, eq=False)
class ModelChoice:
    config: Config
    checkpoint: Checkpoint
    projector: Projector | None

    @property
    def model_name(self) -> str:
        name = self.config.model.name or Path(self.checkpoint.path).name
        return f"{name}+{self.projector.label}" if self.projector else name

    @cached_property
    def model_key(self) -> object:
        """Cells with equal keys can share one loaded model."""
        return self.checkpoint.spec(self.config.model), self.checkpoint.revision, self.projector, self.config.engine

    def open_model(self) -> "Loader":
        from pathways.models.loading import Loader

        self.checkpoint.ensure_downloaded()
        self.checkpoint.ensure_unchanged()
        loader = Loader(self.checkpoint.spec(self.config.model))
        if loader.depth != self.checkpoint.depth:
            raise cannot_load(self.checkpoint.path, "its config.json does not state the decoder's num_hidden_layers.")
        return loader

    def ensure_trained(self) -> None:
        if self.projector:
            self.projector.ensure_trained(self.config.wandb)

    def load_model(self, loader: "Loader") -> "Family":
        model = loader.load()
        if self.projector:
            self.projector.install(model)
        self.checkpoint.ensure_unchanged()
        return model
