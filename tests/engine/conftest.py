"""These tests import only the engine and the models, so they also run where Hydra and W&B are not installed."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import torch

from pathways.data.pictures import UniformNoise
from pathways.engine.batch import Batch
from pathways.engine.edits import Directions
from pathways.engine.engine import Ask, Engine
from pathways.engine.fast import Fast
from pathways.engine.reader import Reader
from pathways.engine.reference import Reference
from pathways.models.loading import Loader
from pathways.models.query import Query
from pathways.models.spec import ModelSpec
from tests.engine.families import FAMILIES, conforming_bench


@dataclass
class Bench:
    """A loaded model, with both executors at hand."""

    loader: Loader

    def __post_init__(self):
        self.model, self.prompter = self.loader.load(), self.loader.prompter
        self.layers = tuple(range(self.loader.depth))

    def query(self, seed, question="Where is the red circle in the image?", size=(96, 64), **rest):
        return Query(UniformNoise(seed, size), question, **{"instruction": "Answer with a single word."} | rest)

    def logits(self, executor, variants):
        batch = Batch.of(variants, self.prompter)
        return executor.prepare(batch)().logits[[batch.variants.index(variant) for variant in variants]]

    def fast(self, variants, budget=None):
        return self.logits(Fast(self.model, budget), variants)

    def reference(self, variants):
        return self.logits(Reference(self.model), variants)

    def respond(self, requests, kind="fast", options=("left", "right")):
        engine, batch = Engine(self.model, Reader(self.prompter), kind), Batch.of(requests, self.prompter)
        outputs = engine.executor.prepare(batch)() if batch.variants else None
        [found] = engine.respond(batch, outputs, [Ask(engine.reader.answer_tokens(options, "", "spellings"), requests)])
        return [found[request] for request in requests]

    def directions(self, *shape):
        shape = shape or (len(self.layers), self.model.decoder.config.hidden_size)
        return Directions.of(np.random.default_rng(0).normal(size=shape))

    def assert_executors_agree(self, variants):
        torch.testing.assert_close(self.fast(variants), self.reference(variants), rtol=1e-4, atol=1e-4)


@pytest.fixture(scope="session")
def bench_of():
    return cache(lambda folder, **options: Bench(Loader(ModelSpec(folder, **options))))


@pytest.fixture(params=FAMILIES)
def bench(request, tiny, bench_of):
    bench = conforming_bench(request.param, tiny, bench_of)
    assert bench.model.is_known
    return bench
