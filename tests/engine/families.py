"""The models that the `bench` fixture runs each conformance test on."""

FAMILIES = {
    "smolvlm": ("smolvlm", False, {}),
    "smolvlm-tiles": ("smolvlm", False, {"tiles": True}),
    "qwen3vl": ("qwen3vl", False, {}),
    "qwen3vl-published": ("qwen3vl", True, {}),
    "internvl": ("internvl", False, {}),
    "internvl-published": ("internvl", True, {}),
    "internvl-published-tiles": ("internvl", True, {"tiles": True}),
    "llava": ("llava", False, {}),
    "llava-published": ("llava", True, {}),
    "llava16": ("llava16", False, {}),
    "llava16-published": ("llava16", True, {}),
    "qwen25vl": ("qwen25vl", False, {}),
    "qwen25vl-published": ("qwen25vl", True, {}),
    "chameleon": ("chameleon", False, {}),
    "chameleon-published": ("chameleon", True, {}),
    "emu3": ("emu3", False, {}),
    "emu3-published": ("emu3", True, {"max_pixels": 64 * 64}),
    "janus": ("janus", False, {}),
    "janus-published": ("janus", True, {}),
}


def conforming_bench(name, tiny, bench_of):
    family, published, options = FAMILIES[name]
    return bench_of(tiny(family, published=published), **options)
