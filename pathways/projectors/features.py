"""What the frozen model gives its projector, computed once per picture and kept on disk."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from pathways.data.pictures import Picture
from pathways.errors import PathwaysError
from pathways.files import digest, replacing
from pathways.models.family import Family
from pathways.models.prompter import Prompter, Sight
from pathways.projectors.tracing import trace


class Seen(NamedTuple):
    """The prompt up to the end of the picture, which is one tile."""

    features: torch.Tensor
    """For each row that comes from the projector, its input."""
    others: torch.Tensor
    """For each other row, its embedding."""
    is_projected: torch.Tensor
    is_image: torch.Tensor
    positions: torch.Tensor
    """[rows], or [axes, rows]."""


class StandIn(torch.nn.Module):
    """Takes the projector's place while its input is recorded."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features.new_zeros(*features.shape[:-1], self.width)


class FeatureStore:
    """A file per picture, so that memory does not grow with the corpus, and any two corpora share what they can."""

    def __init__(self, folder: Path, model: Family) -> None:
        self.folder, self.model = folder, model
        self.stand_in = StandIn(model.decoder.config.hidden_size)
        model.install(self.stand_in)

    def missing(self, pictures: Sequence[Picture]) -> list[Picture]:
        return [picture for picture in pictures if not self._file(picture).exists()]

    def fill(self, pictures: Sequence[Picture], prompter: Prompter, advance: Callable[[int], object]) -> None:
        """A subfolder at a time, so that a sweep's jobs and a job's processes share the work and none is idle."""
        parts: dict[Path, list[Picture]] = {}
        for picture in pictures:
            parts.setdefault(self._file(picture).parent, []).append(picture)
        for wait in (False, True):
            for folder in list(parts):
                try:
                    claim = FileLock(folder / ".lock").acquire(blocking=wait)
                except Timeout:
                    continue
                with claim:
                    for picture in self.missing(parts[folder]):
                        self.add(prompter.see(picture))
                advance(len(parts.pop(folder)))

    def add(self, sight: Sight) -> None:
        features, sources, encoding = trace(self.model, self.stand_in, sight)
        is_image = torch.tensor([segment.group == "image" for segment in sight.head for _ in segment.tokens])
        is_projected, kept = sources >= 0, torch.ones_like(is_image)
        if sources.max() >= (tile := features.shape[-2]):  # LLaVA-1.6 always cuts tiles. The first is the whole picture
            kept = ~is_image | (is_projected & (sources < tile))
        seen = Seen(
            features.flatten(0, -2)[sources[kept & is_projected]],
            encoding.embeddings[kept & ~is_projected],
            is_projected[kept],
            is_image[kept],
            encoding.positions[..., kept],
        )
        with replacing(self._file(sight.picture)) as scratch:
            scratch.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in seen._asdict().items()}))

    def __getitem__(self, picture: Picture) -> Seen:
        try:
            return Seen(**load_file(self._file(picture)))
        except (OSError, SafetensorError) as error:
            raise PathwaysError(f"Cannot read {self._file(picture)} ({error}). Delete it, and run again.") from error

    def _file(self, picture: Picture) -> Path:
        name = digest(repr(picture))
        return self.folder / name[:2] / f"{name[2:32]}.safetensors"
