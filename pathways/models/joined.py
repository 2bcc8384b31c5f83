"""The base of adapters for models that transformers lacks: an image encoder joined to a causal language model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, BatchFeature

from pathways.errors import PathwaysError
from pathways.models.family import Family
from pathways.models.spec import ENCODER_FOLDER, ModelSpec


class Joined(Family, ABC):
    template: ClassVar[str]
    """The prompt up to where the reply begins, with `{image}` before `{question}`."""
    placeholder: ClassVar[str]
    """A token that no text uses. It holds the image's positions, and its own row is never read."""
    image_tokens: ClassVar[int]
    network_class = AutoModelForCausalLM
    vision_path = "image_encoder"

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        self.encoder = network.image_encoder
        network.register_forward_pre_hook(self._with_picture, with_kwargs=True)

    @classmethod
    @abstractmethod
    def load_image_processor(cls, folder: Path) -> Any:
        """One of transformers' image processors, which gives `pixel_values`."""

    @classmethod
    @abstractmethod
    def load_encoder(cls, folder: Path) -> torch.nn.Module:
        """All weights that the language model lacks. They become `self.encoder`, in the model's dtype."""

    @abstractmethod
    def embed(self, pixels: torch.Tensor) -> torch.Tensor:
        """[pictures, image_tokens, width]: what the decoder is given at the image's positions."""

    @classmethod
    def load_processor(cls, spec: ModelSpec) -> Any:
        tokenizer: Any = AutoTokenizer.from_pretrained(spec.folder, trust_remote_code=False)
        if cls.placeholder not in tokenizer.get_vocab():
            raise ValueError(f"{cls.__name__}'s placeholder, {cls.placeholder!r}, is not a token of its vocabulary.")
        tokenizer.add_tokens(cls.placeholder, special_tokens=True)
        images = cls.load_image_processor(spec.folder / ENCODER_FOLDER)
        return JoinedProcessor(tokenizer, images, cls.placeholder, cls.image_tokens)

    @classmethod
    def load_network(cls, spec: ModelSpec, **placement: Any) -> Any:
        network = super().load_network(spec, **placement)
        network.image_encoder = cls.load_encoder(spec.folder / ENCODER_FOLDER).to(network.device, network.dtype)
        network.config.image_token_id = cls.image_token(network.config, cls.load_processor(spec))
        return network

    @classmethod
    def image_token(cls, config: Any, processor: Any) -> int:
        return int(processor.tokenizer.convert_tokens_to_ids(cls.placeholder))

    @classmethod
    def chat(cls, processor: Any, question: str) -> str:
        return cls.template.format(image=cls.placeholder, question=question)

    def _with_picture(self, network: Any, args: Any, inputs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Lets the language model take `pixel_values`, as the networks of other families do."""
        if "pixel_values" not in inputs:
            return args, inputs
        tokens, rows = inputs.pop("input_ids"), self.embed(inputs.pop("pixel_values"))
        embeddings, held = network.get_input_embeddings()(tokens), tokens == network.config.image_token_id
        if rows.shape != (needed := (len(tokens), int(held[0].sum()), embeddings.shape[-1])):
            raise PathwaysError(
                f"{type(self).__name__}.embed gave {list(rows.shape)}, and the prompt has room for {list(needed)}."
            )
        return args, inputs | {"inputs_embeds": embeddings.masked_scatter(held[..., None], rows.to(embeddings))}


@dataclass(frozen=True)
class JoinedProcessor:
    tokenizer: Any
    image_processor: Any
    placeholder: str
    image_tokens: int

    def __call__(self, text: list[str], images: list[Any], return_tensors: str, **options: Any) -> BatchFeature:
        text = [prompt.replace(self.placeholder, self.placeholder * self.image_tokens) for prompt in text]
        tokens = self.tokenizer(text, return_token_type_ids=False, **options)
        pixels = self.image_processor(images, return_tensors=return_tensors)["pixel_values"]
        return BatchFeature({**tokens, "pixel_values": pixels}, tensor_type=return_tensors)
