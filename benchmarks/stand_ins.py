"""Checkpoints of each family's real classes, with random weights: at the published size, or shrunk for tests.

They need no download. Their tokenizer gives each word of the Shapes prompts one token, as the real ones do.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

transformers_: Any = transformers  # its classes take their settings as untyped keywords

WORDS = """What Where is the shape of object in image relation to Answer with a single word only this picture It
user assistant USER ASSISTANT Assistant User red blue green yellow orange purple circle square triangle star diamond
pentagon left right top bottom above below"""
QWEN3_4B = {
    "hidden_size": 2560,
    "intermediate_size": 9728,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 151936,
}
VIT_LARGE = {"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24, "num_attention_heads": 16}


def qwen3vl() -> tuple[Any, Any]:
    markers = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
    tokenizer = _tokenizer(markers)
    processor = transformers_.Qwen3VLProcessor(
        transformers_.Qwen2VLImageProcessor(patch_size=16, size={"shortest_edge": 2**16, "longest_edge": 2**24}),
        tokenizer,
        transformers_.Qwen3VLVideoProcessor(),
        chat_template=_template(
            "<|im_start|>user\n<|vision_start|><|image_pad|><|vision_end|>", "<|im_end|>\n<|im_start|>assistant\n"
        ),
    )
    rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20], "mrope_interleaved": True}
    vision = {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "num_heads": 16, "out_hidden_size": 2560}
    start, end, image, video = tokenizer.convert_tokens_to_ids(markers[2:])
    return processor, transformers_.Qwen3VLConfig(
        text_config=QWEN3_4B | {"rope_parameters": rope},
        vision_config=vision | {"deepstack_visual_indexes": [5, 11, 17]},
        vision_start_token_id=start,
        vision_end_token_id=end,
        image_token_id=image,
        video_token_id=video,
        tie_word_embeddings=True,
    )


def internvl() -> tuple[Any, Any]:
    named = {"start_image_token": "<img>", "end_image_token": "</img>", "context_image_token": "<IMG_CONTEXT>"}
    tokenizer = _tokenizer(["<|im_start|>", "<|im_end|>"], **named, video_token="<video>")
    processor = transformers_.InternVLProcessor(
        transformers_.GotOcr2ImageProcessor(size={"height": 448, "width": 448}),
        tokenizer,
        transformers_.InternVLVideoProcessor(),
        chat_template=_template("<|im_start|>user\n<IMG_CONTEXT>\n", "<|im_end|>\n<|im_start|>assistant\n"),
    )
    return processor, transformers_.InternVLConfig(
        text_config=QWEN3_4B | {"model_type": "qwen3"},
        vision_config=VIT_LARGE | {"attention_bias": True},
        image_token_id=tokenizer.context_image_token_id,
        tie_word_embeddings=False,
    )


def llava() -> tuple[Any, Any]:
    tokenizer = _tokenizer(["<s>"], image_token="<image>")
    processor = transformers_.LlavaProcessor(
        transformers_.CLIPImageProcessor(size={"shortest_edge": 336}, crop_size={"height": 336, "width": 336}),
        tokenizer,
        patch_size=14,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=_template("<s>USER: <image>\n", " ASSISTANT:"),
    )
    return processor, transformers_.LlavaConfig(
        text_config={"model_type": "llama", "vocab_size": 32064},  # Llama's defaults are the 7B's sizes
        vision_config=VIT_LARGE | {"model_type": "clip_vision_model", "image_size": 336, "patch_size": 14},
        image_token_index=tokenizer.image_token_id,
    )


def smolvlm() -> tuple[Any, Any]:
    """With tiles of 64 pixels, since the real SmolVLM is small enough to download."""
    tiles = [f"<row_{row}_col_{column}>" for row in (1, 2) for column in (1, 2)]
    tokenizer = _tokenizer(["<|im_start|>", "<fake_token_around_image>", "<global-img>", "<image>", *tiles])
    processor = transformers_.Idefics3Processor(
        transformers_.Idefics3ImageProcessor(size={"longest_edge": 128}, max_image_size={"longest_edge": 64}),
        tokenizer,
        image_seq_len=16,
        chat_template=_template("<|im_start|>User:<image>", "<end_of_utterance>\nAssistant:"),
    )
    return processor, transformers_.Idefics3Config(
        text_config={"model_type": "llama"},
        vision_config={"image_size": 64, "patch_size": 8},
        image_token_id=processor.image_token_id,
        pad_token_id=0,
    )


FAMILIES: dict[str, Callable[[], tuple[Any, Any]]] = {f.__name__: f for f in (qwen3vl, internvl, llava, smolvlm)}


def save_tiny(
    folder: Path, processor: Any, config: Any, *, layers: int = 5, head_width: int = 16, seed: int = 0
) -> Path:
    """Keeps the architecture and the processor, and shrinks every width."""
    text, vision = config.get_text_config(), config.vision_config
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "initializer_range": 0.15}
    heads = {"num_key_value_heads": 2, "head_dim": head_width, "vocab_size": len(processor.tokenizer)}
    text.update(sizes | heads | {"num_hidden_layers": layers, "pad_token_id": None})
    vision.update(sizes | {"num_hidden_layers": 2})
    if getattr(text, "layer_types", None):
        text.layer_types = text.layer_types[:layers]
    if hasattr(vision, "deepstack_visual_indexes"):
        vision.update({"depth": 3, "num_heads": 4, "out_hidden_size": 32, "deepstack_visual_indexes": [0, 1, 2]})
        text.rope_parameters["mrope_section"] = [4, 2, 2]
    config.initializer_range = 0.15  # at the usual 0.02, some random models all but ignore their image
    torch.manual_seed(seed)
    return _saved(folder, processor, transformers_.AutoModelForImageTextToText.from_config(config, dtype=torch.float32))


def save_full_size(folder: Path, processor: Any, config: Any, *, layers: int | None = None) -> Path:
    """In bfloat16. Weights are windows on one random vector, as drawing billions of numbers would take minutes."""
    text = config.get_text_config()
    text.num_hidden_layers = layers or text.num_hidden_layers
    if getattr(text, "layer_types", None):
        text.layer_types = text.layer_types[: text.num_hidden_layers]
    with torch.device("meta"):
        network = transformers_.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    network.to_empty(device="cpu").tie_weights()
    torch.manual_seed(0)
    pool = torch.randn(2**24 + 43).bfloat16()  # a prime length, so that no two rows of a matrix are equal
    for name, weight in network.named_parameters():
        if weight.ndim == 1:
            weight.data.fill_(0 if name.endswith("bias") else 1)
        else:
            scaled = pool.roll(int(torch.randint(len(pool), ()))) * weight[0].numel() ** -0.5
            for part in weight.data.view(-1).split(len(pool)):
                part.copy_(scaled[: len(part)])
    return _saved(folder, processor, network)


def _saved(folder: Path, processor: Any, network: Any) -> Path:
    transformers.logging.disable_progress_bar()
    processor.save_pretrained(folder)
    network.save_pretrained(folder, max_shard_size="2GB")
    return folder


def _tokenizer(markers: list[str], **named: str) -> Any:
    """Whole words of WORDS, and else single bytes. Ġ is the byte-level space."""
    words = [space + form for word in WORDS.split() for form in (word, word.capitalize()) for space in ("", "Ġ")]
    tokens = dict.fromkeys(["<pad>", *markers, *sorted(pre_tokenizers.ByteLevel.alphabet()), *words])
    backend = Tokenizer(models.BPE({token: number for number, token in enumerate(tokens)}, [], ignore_merges=True))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    backend.add_special_tokens(markers)
    return transformers_.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", extra_special_tokens=named
    )


def _template(opening: str, closing: str) -> str:
    return opening + "{{ messages[0]['content'][1]['text'] }}{{ " + repr(closing) + " }}"
