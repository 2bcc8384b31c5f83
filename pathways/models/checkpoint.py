"""Finds a checkpoint and tells it from all others, without torch and without loading weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveInt

from pathways.errors import PathwaysError
from pathways.files import digest, file_digest, read_json, remembered
from pathways.models.spec import ENCODER_FOLDER, ModelSpec, cannot_load
from pathways.settings import Settings

MODEL_FILES = ["*.json", "*.jinja", "*.txt", "*.model", "*.safetensors"]
WIDE_DECODER = 2048
LLAMA_SIZES = {"hidden_size": 4096, "num_hidden_layers": 32}
"""Defaults that LLaVA's config.json leaves out. The depth is checked again when the model is opened."""


class ModelSettings(Settings):
    """A member of the `model` config group. conf/model/auto.yaml explains each key."""

    adapter: str | None = Field(default=None, alias="_target_")
    name: str | None = None
    path: str | None = None
    revision: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    tiles: bool = False
    max_pixels: PositiveInt = 2**21
    mem_gb: PositiveInt = 64
    timeout_min: PositiveInt = 240


@dataclass(frozen=True)
class Checkpoint:
    path: str
    folder: Path
    revision: str
    """The hub commit, or a digest of the folder's files."""
    on_hub: bool
    depth: int
    """The number of decoder layers."""
    width: int
    heads: int
    """0, if config.json does not say."""

    def spec(self, settings: ModelSettings) -> ModelSpec:
        """`dtype=auto` follows the model and not the machine, so that a cell means the same everywhere."""
        usual = "bfloat16" if self.width >= WIDE_DECODER else "float32"
        dtype = usual if settings.dtype == "auto" else settings.dtype
        return ModelSpec(self.folder, dtype, settings.adapter, settings.tiles, settings.max_pixels)

    def ensure_downloaded(self) -> None:
        index = self.folder / "model.safetensors.index.json"
        names = read_json(index)["weight_map"].values() if index.exists() else ["model.safetensors"]
        if self.on_hub and not all((self.folder / name).exists() for name in {*names, "tokenizer_config.json"}):
            self.download()

    def ensure_unchanged(self) -> None:
        """A job may start days after its cells were named, and the folder may hold other weights by then."""
        if not self.on_hub and _folder_digest(self.folder) != self.revision:
            raise cannot_load(self.path, "its files have changed since the run was launched. Launch it again.")

    def download(self) -> None:
        """Completes a hub checkpoint in the Hugging Face cache. Loading then needs no network."""
        from huggingface_hub import snapshot_download

        try:
            if self.on_hub:
                snapshot_download(self.path, revision=self.revision, allow_patterns=MODEL_FILES, ignore_patterns="*/*")
        except Exception as error:
            raise cannot_load(self.path, error) from error


def locate(path: str | None, revision: str | None = None) -> Checkpoint:
    if not path:
        raise PathwaysError("model.path is not set. Give a hub id or a folder: model.path=...")
    folder = Path(path).expanduser()
    if folder.is_dir():
        return _describe(str(folder.resolve()), _folder_digest(folder), folder / "config.json", on_hub=False)
    config = _hub_config(path, revision)
    return _describe(path, config.parent.name, config, on_hub=True)


def _folder_digest(folder: Path) -> str:
    if not (folder / "config.json").is_file():
        raise cannot_load(str(folder), "the folder has no config.json.")
    patterns = *MODEL_FILES, "pytorch_model*.bin", f"{ENCODER_FOLDER}/**/*"
    contents = remembered(
        file_digest, [file for pattern in patterns for file in folder.glob(pattern) if file.is_file()]
    )
    return digest({file.relative_to(folder).as_posix(): content for file, content in contents.items()})[:40]


def _hub_config(repo: str, revision: str | None) -> Path:
    """The cache comes first: a cell keeps its hash when the hub moves on, and needs no network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repo, "config.json", revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repo, "config.json", revision=revision))
    except Exception as error:
        reason = str(error).strip().splitlines()[0]
        raise cannot_load(repo, f"it is not a folder, and the Hugging Face hub did not give it ({reason})") from error


def _describe(path: str, revision: str, config_file: Path, on_hub: bool) -> Checkpoint:
    try:
        config = read_json(config_file)
        decoder = LLAMA_SIZES | config.get("text_config", config)
    except (ValueError, AttributeError, TypeError) as error:
        raise cannot_load(path, f"its config.json is not a model's config ({error}).") from error
    folder = config_file.parent.absolute()
    sizes = decoder["num_hidden_layers"], decoder["hidden_size"], decoder.get("num_attention_heads", 0)
    return Checkpoint(path, folder, revision, on_hub, *sizes)
