"""Damage done to a picture after the processor has normalised it."""

from dataclasses import replace

import torch

from pathways.data.distortions import Diffused
from pathways.data.pictures import Picture
from pathways.models.prompter import Prompter, Sight

DIFFUSION_STEPS = 1000


def see(prompter: Prompter, picture: Picture) -> Sight:
    if not isinstance(picture, Diffused):
        return prompter.see(picture)
    sight = prompter.see(picture.original)
    pixels = sight.inputs["pixel_values"]
    rates = 1e-5 + (5e-3 - 1e-5) * torch.linspace(-6, 6, DIFFUSION_STEPS).sigmoid()
    kept = (1 - rates).cumprod(0)[picture.step]
    noise = torch.randn(pixels.shape, generator=torch.Generator().manual_seed(picture.seed))
    inputs = {**sight.inputs, "pixel_values": kept.sqrt() * pixels + (1 - kept).sqrt() * noise}
    return replace(sight, picture=picture, inputs=inputs, content=hash((sight.content, picture.step, picture.seed)))


def masked(pixels: torch.Tensor, patch: int, share: float, generator: torch.Generator) -> torch.Tensor:
    """[..., 3, height, width], with that share of each tile's patches set to the tile's mean colour."""
    *tiles, _, height, width = pixels.shape
    rows, columns = -(-height // patch), -(-width // patch)
    rank = torch.rand(*tiles, 1, rows * columns, generator=generator).argsort(-1).unflatten(-1, (rows, columns))
    hidden = (rank < int(share * rows * columns)).repeat_interleave(patch, -1).repeat_interleave(patch, -2)
    return torch.where(hidden[..., :height, :width], pixels.mean((-2, -1), keepdim=True), pixels)
