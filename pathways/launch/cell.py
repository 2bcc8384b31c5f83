"""A cell, frozen: all that a job needs to run it, whatever happens to configs and tables afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pathways.config import Config
from pathways.data.examples import Example, Pair
from pathways.experiments.experiment import Context
from pathways.models.checkpoint import Checkpoint
from pathways.models.spec import cannot_load
from pathways.projectors.plan import Projector
from pathways.results.folder import Folder
from pathways.results.manifest import Manifest

if TYPE_CHECKING:
    from pathways.engine.reader import Reader
    from pathways.models.answers import AnswerTokens
    from pathways.models.family import Family
    from pathways.models.loading import Loader


@dataclass(frozen=True, eq=False)
class Cell:
    config: Config
    resolved: Mapping[str, Any]
    """The same as plain data, for config.yaml."""
    checkpoint: Checkpoint
    projector: Projector | None
    context: Context
    items: Mapping[int, Example | Pair]
    """By their place among those of all shards."""
    manifest: Manifest
    folder: Folder

    @cached_property
    def model_key(self) -> object:
        """Cells with equal keys can share one loaded model."""
        return self.checkpoint.spec(self.config.model), self.projector, self.config.engine

    def open_model(self) -> "Loader":
        from pathways.models.loading import Loader

        self.checkpoint.ensure_downloaded()
        self.checkpoint.ensure_unchanged()
        loader = Loader(self.checkpoint.spec(self.config.model))
        if loader.depth != self.checkpoint.depth:
            raise cannot_load(self.checkpoint.path, "its config.json does not state the decoder's num_hidden_layers.")
        return loader

    def load_model(self, loader: "Loader") -> "Family":
        model = loader.load()
        if self.projector:
            self.projector.install(model)
        return model

    def answer_tokens(self, item: Example | Pair, reader: "Reader") -> "AnswerTokens":
        return reader.answer_tokens(
            item.base.options, self.config.protocol.query(item.base).prefill, self.config.scoring
        )

    @property
    def data_key(self) -> object:
        """Cells with equal keys are about the same pictures, and gain from running together."""
        return self.config.dataset, self.config.task, self.config.seed, self.config.shard
