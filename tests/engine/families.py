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
}


def conforming_bench(name, tiny, bench_of):
    family, published, options = FAMILIES[name]
    return bench_of(tiny(family, published=published), **options)
