"""Which models take which projectors. No torch."""

from pathways.errors import Impossible

QUANTIZES = {
    "idefics3": False,
    "smolvlm": False,
    "llava": False,
    "llava_next": False,
    "internvl": False,
    "janus": False,
    "qwen2_5_vl": False,
    "chameleon": True,
    "emu3": True,
}
"""The model types whose adapters can install a projector. A login node cannot ask the adapters, which import torch."""


def check_model_type(name: str, model_type: str | None) -> None:
    if model_type not in QUANTIZES:
        raise Impossible(f"projector={name} cannot serve a {model_type} model. It serves {', '.join(QUANTIZES)}.")
    check_quantizer(name, model_type, quantizes=QUANTIZES[model_type])


def check_quantizer(name: str, model_type: str, *, quantizes: bool) -> None:
    if name == "reverse" and not quantizes:
        raise Impossible(f"projector=reverse bypasses a quantizer, and a {model_type} model has none.")
    if name != "reverse" and quantizes:
        raise Impossible(f"projector={name} cannot serve a {model_type} model, which quantizes. Use projector=reverse.")
