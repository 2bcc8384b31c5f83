"""Loads a checkpoint in two steps, so that prompts and answers are checked before any weights are read."""

import importlib
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from pathways.errors import PathwaysError
from pathways.models import families
from pathways.models.family import Family
from pathways.models.prompter import STAND_IN, Prompter
from pathways.models.spec import ModelSpec, cannot_load


class Loader:
    def __init__(self, spec: ModelSpec) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.spec = spec
        with self._explained():
            adapter: type[Family] | None = pkgutil.resolve_name(spec.adapter) if spec.adapter else None
            self.config = (adapter or Family).load_config(spec)
            self.family = family = _family(adapter, self.config.model_type)
            processor = family.load_processor(spec)
            if (image_token := family.image_token(self.config, processor)) is None:
                raise ValueError(f"{self.config.model_type} is not a model that reads image tokens.")
            options, chat = family.processor_options(spec, processor), family.chat(processor, STAND_IN)
            self.prompter = Prompter(
                processor, image_token, options, chat, family.appended(processor), family.footprints
            )
            self.depth: int = self.config.get_text_config().num_hidden_layers

    def load(self) -> Family:
        """The weights, spread over the GPUs if there are any."""
        torch.backends.cudnn.allow_tf32 = False  # or a float32 patch embedding is rounded to 10 bits
        with self._explained():
            network = self.family.load_network(self.spec, **self._placement())
            if any(weight.is_meta for weight in network.parameters()):
                raise ValueError("it does not fit into 80% of the GPUs' free memory. Ask for more or larger GPUs.")
            return self.family(network)

    def _placement(self) -> dict[str, Any]:
        if not torch.cuda.is_available():
            return {}
        # Fill one GPU before the next, and leave each of them room for the engine's states.
        free = {gpu: int(0.8 * torch.cuda.mem_get_info(gpu)[0]) for gpu in range(torch.cuda.device_count())}
        return {"device_map": "sequential", "max_memory": free}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except PathwaysError:
            raise
        except Exception as error:
            raise cannot_load(self.spec.folder, error) from error


def _family(adapter: type[Family] | None, model_type: str) -> type[Family]:
    if adapter:
        if adapter.model_types and model_type not in adapter.model_types:
            raise ValueError(f"it is a {model_type} model, which {adapter.__name__} does not serve. Use model=auto.")
        return adapter
    for module in pkgutil.iter_modules(families.__path__):
        for member in vars(importlib.import_module(f"{families.__name__}.{module.name}")).values():
            if isinstance(member, type) and issubclass(member, Family) and model_type in member.model_types:
                return member
    return Family
