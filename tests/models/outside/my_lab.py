"""A user's own package. Pathways finds it only through `model._target_`."""

import torch
from transformers import CLIPImageProcessor, GemmaConfig, GemmaForCausalLM

from pathways.models.family import Family
from pathways.models.joined import Joined


class ImageTokenizer(torch.nn.Module):
    """The best of 64 codes for each patch of 16 × 16 pixels."""

    def __init__(self):
        super().__init__()
        self.patches, self.codebook = torch.nn.Conv2d(3, 8, 16, stride=16), torch.nn.Embedding(64, 8)

    def forward(self, pixels):
        features = self.patches(pixels).flatten(2).transpose(1, 2)
        return (features @ self.codebook.weight.T).argmax(-1)


class Liquid(Joined):
    regime, quantizer, codebook_size = "unified", "codebook", 64
    template = "<s>USER: <boi>{image}<eoi>\n{question} ASSISTANT:"
    placeholder, image_tokens = "<unused0>", 16

    @classmethod
    def load_image_processor(cls, folder):
        return CLIPImageProcessor(size={"shortest_edge": 64}, crop_size={"height": 64, "width": 64})

    @classmethod
    def load_encoder(cls, folder):
        encoder = ImageTokenizer()
        encoder.load_state_dict(torch.load(folder / "weights.pt"))
        return encoder

    def embed(self, pixels):
        table = self.network.get_input_embeddings()
        return table(table.num_embeddings - self.codebook_size + self.encoder(pixels))

    def codes(self, sight):
        return self.encoder(self.pixels(sight))[0]


class RenamedLiquid(Liquid):
    """For a config.json whose `model_type` transformers does not know."""

    network_class = GemmaForCausalLM

    @classmethod
    def load_config(cls, spec):
        return GemmaConfig.from_pretrained(spec.folder)


class TwoWay(Liquid):
    """Its image tokens see each other both ways, as in Show-o."""

    def forward(self, inputs, cache=None):
        if "pixel_values" in inputs:
            image = inputs["input_ids"] == self.network.config.image_token_id
            both = image[:, None, :, None] & image[:, None, None, :]
            seen = both | torch.ones_like(both).tril()
            inputs = {**inputs, "attention_mask": torch.where(seen, 0.0, -torch.inf)}
        return super().forward(inputs, cache)


class Miscounted(Liquid):
    image_tokens = 12


class Misspelt(Liquid):
    placeholder = "<unused>"


class Tiling(Family):
    """An adapter for a model that transformers has."""

    model_types = ("idefics3",)

    @classmethod
    def processor_options(cls, spec, processor):
        return {"do_image_splitting": spec.tiles}
