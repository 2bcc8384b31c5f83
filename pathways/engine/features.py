"""What is measured on a picture before the decoder sees it."""

from contextlib import ExitStack
from dataclasses import replace

import torch

from pathways.engine.requests import Embedded, Features, Floats, MaskingShift
from pathways.engine.sites import standard_noise
from pathways.engine.sources import Embedder, Source
from pathways.errors import PathwaysError
from pathways.models.distortion import masked
from pathways.models.family import Family
from pathways.models.prompter import Prompt, Sight


def features(embedder: Embedder, request: Embedded, prompt: Prompt) -> Features:
    sources = [Source(prompt, segment) for segment in prompt.segments if segment.group == "image"]
    image = embedder.rows(sources).embeddings.float()
    noise = standard_noise(request.seed, image)
    products = torch.stack([(image * image).sum(-1), (image * noise).sum(-1), (noise * noise).sum(-1)])
    mean, noise_mean, products = (tensor.cpu() for tensor in (image.mean(0), noise.mean(0), products))
    return Features(mean.numpy(), noise_mean.numpy(), products.numpy())


def masking_shift(model: Family, request: MaskingShift, sight: Sight) -> Floats:
    pixels, generator = sight.inputs["pixel_values"], torch.Generator().manual_seed(request.seed)
    if not model.vision_mlps or pixels.ndim < 4:
        raise PathwaysError(
            "This model's vision encoder cannot be steered, since it is not a transformer with a fixed number of "
            "tokens. Set intervention.vision_strength=0 to steer the decoder alone."
        )
    patch = model.network.config.vision_config.patch_size
    patch = patch if isinstance(patch, int) else patch[0]
    copies = (masked(pixels, patch, request.share, generator) for _ in range(request.copies))
    total = sum(_vision_states(model, replace(sight, inputs={**sight.inputs, "pixel_values": c})) for c in copies)
    shift: Floats = (total / request.copies - _vision_states(model, sight)).cpu().numpy()
    return shift


def _vision_states(model: Family, sight: Sight) -> torch.Tensor:
    """[layers, tokens, width], averaged over tiles."""
    mlps, states = set(model.vision_mlps), []

    def keep(_: object, __: object, output: torch.Tensor | tuple[torch.Tensor, ...]) -> None:
        states.append((output[0] if isinstance(output, tuple) else output).float().mean(0).cpu())

    with ExitStack() as hooks:
        for block in (module for module in model.network.modules() if mlps.intersection(module.children())):
            hooks.enter_context(block.register_forward_hook(keep))
        model.encode([sight])
    return torch.stack(states)
