"""A cell, frozen: all that a job needs to run it, whatever happens to configs and tables afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pathways.config import Config
from pathways.data.examples import Dataset, Example, Pair, Source, Task
from pathways.data.sampling import sample, shard
from pathways.errors import Impossible
from pathways.experiments.experiment import Context
from pathways.files import digest
from pathways.models.checkpoint import Checkpoint, locate
from pathways.models.spec import cannot_load
from pathways.results.folder import STUDY_DIGITS, Folder, cell_folders, folder_name
from pathways.results.manifest import FORMAT_VERSION, Manifest, ranges

if TYPE_CHECKING:
    from pathways.models.loading import Loader


@dataclass(frozen=True, eq=False)
class Cell:
    config: Config
    resolved: Mapping[str, Any]
    """The same as plain data, for config.yaml."""
    checkpoint: Checkpoint
    items: Mapping[int, Example | Pair]
    """By their place among those of all shards."""
    manifest: Manifest
    folder: Folder

    @cached_property
    def context(self) -> Context:
        return Context(self.config.protocol, self.manifest.layers, self.config.seed, self.config.require_correct)

    @cached_property
    def model_key(self) -> object:
        """Cells with equal keys can share one loaded model."""
        return self.checkpoint.spec(self.config.model), self.config.engine

    def open_model(self) -> "Loader":
        from pathways.models.loading import Loader

        self.checkpoint.ensure_downloaded()
        self.checkpoint.ensure_unchanged()
        loader = Loader(self.checkpoint.spec(self.config.model))
        if loader.depth != self.checkpoint.depth:
            raise cannot_load(self.checkpoint.path, "its config.json does not state the decoder's num_hidden_layers.")
        return loader

    @property
    def data_key(self) -> object:
        """Cells with equal keys are about the same pictures, and gain from running together."""
        return self.config.dataset, self.config.task, self.config.seed, self.config.shard


class Freezer:
    """Reads each dataset once for all the cells of a grid."""

    def __init__(self) -> None:
        self._locate = cache(locate)
        self._load = cache(self._load_dataset)
        self._select = cache(self._select_items)
        self._existing = cache(lambda output_dir: {folder.hash: folder for folder in cell_folders(output_dir)})

    def freeze(self, config: Config, resolved: Mapping[str, Any]) -> Cell:
        source, task, experiment = config.dataset, config.task, config.intervention
        if source.task not in (None, task.name):
            raise Impossible(f"dataset={source.name} is a {source.task} dataset, so it cannot serve task={task.name}.")
        checkpoint = self._locate(config.model.path, config.model.revision)
        model = config.model.name or Path(checkpoint.path).name
        layers = _layers(config, model, checkpoint.depth)

        data = (source, task, config.data_dir, config.seed)
        dataset = self._load(*data)
        selected, content = self._select(data, experiment.paired, config.limit)
        if not selected:
            lacking = "counterfactual pairs" if experiment.paired else "examples"
            lacking += " whose photos are there" if dataset.dropped_pairs else ""
            raise Impossible(f"dataset={source.name} has no {lacking}, which intervention={experiment.name} needs.")
        mine = {item.id for item in shard(selected, *config.shard)}
        if not mine:
            raise Impossible("shard={}/{} is empty: there are more shards than pictures.".format(*config.shard))

        study = digest(
            {
                "format": FORMAT_VERSION,
                "model": _model_identity(config, checkpoint),
                "examples": content,
                "protocol": config.protocol.model_dump(exclude={"name"}),
                "intervention": [
                    resolved["intervention"]["_target_"],
                    experiment.model_dump(mode="json", exclude={"name"}),
                ],
                "layers": layers if experiment.layer_use == "together" else None,
                "require_correct": config.require_correct or not any(m.eligible_only for m in experiment.metrics),
                **config.model_dump(include={"scoring", "engine", "seed"}),
            }
        )
        manifest = Manifest(
            study=study[:STUDY_DIGITS],
            model=model,
            task=task.name,
            dataset=source.name,
            protocol=config.protocol.name,
            intervention=experiment.label,
            checkpoint=checkpoint.path,
            settings=_settings(resolved)
            | {"model.name": model, "model.revision": checkpoint.revision, "dataset.digest": content[:STUDY_DIGITS]}
            | {"model.dtype": checkpoint.spec(config.model).dtype, "intervention.name": experiment.label},
            layer_use=experiment.layer_use,
            layers=layers,
            depth=checkpoint.depth,
            shard=config.shard,
            paired=experiment.paired,
            total=len(mine),
            study_total=len(selected),
            dataset_total=len(dataset.pairs if experiment.paired else dataset.examples),
            dropped=dict(dataset.dropped_pairs if experiment.paired else dataset.dropped_examples),
            metrics=experiment.metrics,
            seed=config.seed,
        )
        items = {order: item for order, item in enumerate(selected) if item.id in mine}
        part = digest([layers, config.shard]) if manifest.is_part else ""
        folder = self._folder(config.output_dir, manifest.title, manifest.study + part)
        return Cell(config, resolved, checkpoint, items, manifest, folder)

    def _folder(self, output_dir: Path, title: str, cell_hash: str) -> Folder:
        """The same numbers under another name are the same cell."""
        output_dir = output_dir.expanduser().absolute()
        new = Folder(output_dir / "cells" / folder_name(title, cell_hash))
        folder: Folder = self._existing(output_dir).setdefault(new.hash, new)
        return folder

    def _load_dataset(self, source: Source, task: Task, data_dir: Path, seed: int) -> Dataset:
        return source.load(task, data_dir.expanduser(), seed)

    def _select_items(
        self, data: tuple[Source, Task, Path, int], paired: bool, limit: int | None
    ) -> tuple[list[Example | Pair], str]:
        dataset = self._load(*data)
        selected: list[Example | Pair] = sample(dataset.pairs if paired else dataset.examples, limit, seed=data[-1])
        return selected, digest(repr(selected))


def _layers(config: Config, model: str, depth: int) -> tuple[int, ...]:
    if config.layers is None or config.intervention.layer_use == "none":
        return tuple(range(depth))
    if absent := tuple(layer for layer in config.layers if layer >= depth):
        is_range = len(config.layers) == config.layers[-1] - config.layers[0] + 1
        # YAML reads an unquoted 12:24 as a number in base 60.
        hint = ' In a YAML file, put a range in quotes: "12:24".' if len(config.layers) == 1 and absent[0] >= 60 else ""
        raise LayersAbsent(
            f"layers={ranges(config.layers)}: {model} has layers 0 to {depth - 1}, and lacks {ranges(absent)}.{hint}",
            present=config.layers[: -len(absent)] if is_range else (),
        )
    return config.layers


class LayersAbsent(Impossible):
    def __init__(self, message: str, present: tuple[int, ...]) -> None:
        super().__init__(message)
        self.present = present


def _model_identity(config: Config, checkpoint: Checkpoint) -> dict[str, Any]:
    model = config.model
    built_in = not model.adapter or model.adapter.startswith("pathways.models.families.")
    return {
        "repository": checkpoint.path if checkpoint.on_hub else None,
        "revision": checkpoint.revision,
        "adapter": None if built_in else model.adapter,
        "dtype": checkpoint.spec(model).dtype,
        **model.model_dump(include={"tiles", "max_pixels"}),
    }


def _settings(resolved: Mapping[str, Any]) -> dict[str, Any]:
    """Those that tell one study from another."""
    flat: dict[str, Any] = {}
    for key, value in resolved.items():
        flat |= {f"{key}.{name}": inner for name, inner in value.items()} if isinstance(value, dict) else {key: value}
    ignored = ("wandb.", "output_dir", "data_dir", "shard", "layers", "model.mem_gb", "model.timeout_min")
    return {key: value for key, value in flat.items() if not key.startswith(ignored) and not key.endswith("_target_")}
