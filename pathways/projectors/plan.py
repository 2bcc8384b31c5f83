"""Names a projector and checks all that it needs, without torch. Training and installing import torch when called."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from pathways.errors import Impossible
from pathways.files import read_json
from pathways.models.checkpoint import Checkpoint
from pathways.models.spec import ModelSpec
from pathways.projectors.captions import sample_captions
from pathways.projectors.fit import check_model_type
from pathways.projectors.folder import ProjectorFolder, hash_of
from pathways.projectors.mirror import mirror
from pathways.projectors.recipe import Recipe, own_adapter
from pathways.projectors.settings import ProjectorSettings
from pathways.report.publication import WandbSettings

if TYPE_CHECKING:
    from pathways.models.family import Family


@dataclass(frozen=True)
class Projector:
    label: str
    hash: str
    folder: Path
    recipe: Recipe | None = field(default=None, compare=False, repr=False)
    """None, if the folder was given as `projector.path`."""

    @property
    def trained(self) -> bool:
        return ProjectorFolder(self.folder).trained

    def ensure_trained(self, wandb: WandbSettings) -> None:
        """Trains, resumes, or waits for the job that does."""
        files = ProjectorFolder(self.folder)
        if self.recipe and not self.trained:
            from pathways.projectors.processes import train_in_processes

            try:
                claim = files.claim().acquire(blocking=False)
            except Timeout:
                print(f"Waiting for another process that trains {self.folder.name}", flush=True)
                claim = files.claim().acquire()
            with claim:
                if not self.trained:
                    train_in_processes(self.recipe)
        files.checked(self.hash)
        if self.recipe:
            mirror(files, wandb)

    def install(self, model: "Family") -> None:
        from pathways.projectors.swap import swap

        files = ProjectorFolder(self.folder)
        swap(model, files.checked(self.hash).settings, files)


def plan_projector(
    settings: ProjectorSettings, checkpoint: Checkpoint, spec: ModelSpec, output_dir: Path, data_dir: Path, seed: int
) -> Projector:
    if not own_adapter(spec):
        check_model_type(settings.name, read_json(checkpoint.folder / "config.json").get("model_type"))
    if settings.path:
        return _given(ProjectorFolder(settings.path.expanduser().absolute()), settings.name, checkpoint)
    if spec.dtype == "float16":
        raise Impossible("A projector's gradients underflow in float16. Set model.dtype to bfloat16 or float32.")
    captions = sample_captions(settings, data_dir, seed)
    recipe = Recipe(settings, checkpoint, spec, captions, seed, output_dir.expanduser().absolute())
    projector = Projector(settings.label, hash_of(recipe.identity), recipe.folder.path, recipe)
    if projector.trained:
        recipe.folder.checked(projector.hash)
    return projector


def _given(files: ProjectorFolder, name: str, checkpoint: Checkpoint) -> Projector:
    stored = files.checked()
    if stored.settings.name != name:
        raise files.unusable(f"it needs projector={stored.settings.name}, not projector={name}")
    if (revision := stored.identity["revision"]) != checkpoint.revision:
        raise files.unusable(
            f"it was trained for {stored.model} at revision {revision[:12]}, "
            f"not for {checkpoint.path} at {checkpoint.revision[:12]}"
        )
    return Projector(stored.settings.label, hash_of(stored.identity), files.path)
