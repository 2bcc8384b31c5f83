"""Puts a trained projector into a loaded model, which then declares what it has become."""

from functools import partial

import torch
from safetensors.torch import load_file

from pathways.models.family import Family
from pathways.models.prompter import Sight
from pathways.projectors.fit import check_quantizer
from pathways.projectors.folder import ProjectorFolder
from pathways.projectors.network import ProjectorNetwork
from pathways.projectors.quantizers import VectorQuantizer
from pathways.projectors.settings import ProjectorSettings
from pathways.projectors.tracing import trace


def untrained(model: Family, settings: ProjectorSettings, seed: int = 0) -> ProjectorNetwork:
    check_quantizer(settings.name, model.network.config.model_type, quantizes=model.quantizer != "none")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = ProjectorNetwork(settings, model.projector_width, model.decoder.config.hidden_size)
    return network.to(model.device)


def swap(model: Family, settings: ProjectorSettings, files: ProjectorFolder) -> None:
    network = untrained(model, settings)
    try:
        network.load_state_dict(load_file(files.weights))
    except RuntimeError as error:
        raise files.unusable(f"its weights do not fit the model ({' '.join(str(error).split())})") from error
    model.install(network.eval().requires_grad_(False))
    if network.quantizer is None:
        model.regime, model.quantizer, model.codebook_size = "continuous", "none", 0
    else:
        model.regime, model.codebook_size = "amplified", network.quantizer.size
        model.quantizer = "codebook" if isinstance(network.quantizer, VectorQuantizer) else "fsq"
        model.codes = partial(_codes, model, network)  # type: ignore[method-assign]


@torch.no_grad()
def _codes(model: Family, network: ProjectorNetwork, sight: Sight) -> torch.Tensor:
    """In the prompt's order, of the image tokens that come from the projector."""
    features, sources, _ = trace(model, network, sight)
    codes = network.project(features.flatten(0, -2)).codes
    assert codes is not None
    return codes.cpu()[sources[sources >= 0]]
