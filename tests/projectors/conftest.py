import json
import shutil
import sys
from functools import cache

import pytest


@pytest.fixture(scope="session")
def tiny(tiny, tmp_path_factory):
    """The usual tiny checkpoints, with the end token that the stand-ins' tokenizers lack."""

    @cache
    def build(*family, **options):
        folder = shutil.copytree(tiny(*family, **options), tmp_path_factory.mktemp("ending") / "model")
        config = json.loads((file := folder / "tokenizer_config.json").read_text())
        file.write_text(json.dumps(config | {"eos_token": config.get("eos_token") or config["pad_token"]}))
        return folder

    return build


@pytest.fixture
def on_loopback(monkeypatch):
    """Several processes train on the CPU, and talk over the loopback interface only."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
