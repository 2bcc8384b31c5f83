"""Fits a study's intervention once, and stores that, so that its shards and a resumed run all use the same fit."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from pathways.data.examples import Example
from pathways.engine.edits import Directions
from pathways.experiments.experiment import Context, Fit, Read, Trial, TrialsOf
from pathways.files import digest, read_json, replacing, write_json
from pathways.launch.cell import Cell
from pathways.launch.runner import Runner, Task
from pathways.results.folder import is_held


@dataclass(frozen=True)
class _Measure:
    cell: Cell
    runner: Runner
    progress: Path

    def __call__(self, examples: Sequence[Example], trials_of: TrialsOf) -> Iterator[tuple[Example, list[Trial], Read]]:
        loads = self.runner.run(Task(self.cell, example, trials_of) for example in examples)
        done = ((task.item.base, trials, read) for load in loads for task, trials, read in load)
        title = f"Fitting {self.cell.manifest.intervention}"
        yield from tqdm(done, title, len(examples), unit="example", delay=2, mininterval=2)

    def saved(
        self, examples: Sequence[Example], trials_of: TrialsOf, score: Callable[[Example, list[Trial], Read], Any]
    ) -> list[Any]:
        files = {example.id: self.progress / f"{digest(example.id)[:16]}.json" for example in examples}
        for example, trials, read in self(
            [example for example in examples if not files[example.id].exists()], trials_of
        ):
            write_json(files[example.id], score(example, trials, read))
        return [read_json(file) for file in files.values()]


def fitted_context(cell: Cell, runner: Runner) -> Context:
    context, path = replace(cell.context, traits=runner.engine.traits), cell.folder.fit
    if not cell.config.intervention.fits:
        return context
    if is_held(lock := FileLock(path.with_suffix(".lock"))):
        print(f"Waiting for another process that fits {cell.manifest.intervention}", flush=True)
    with lock:
        if not path.exists():
            fit = cell.config.intervention.fit(context, _Measure(cell, runner, path.with_suffix("")))
            with replacing(path) as scratch:
                arrays = {name: directions.vectors for name, directions in fit.directions.items()}
                np.savez(scratch, facts=json.dumps(fit.facts), allow_pickle=False, **arrays)
            shutil.rmtree(path.with_suffix(""), ignore_errors=True)
    with np.load(path) as stored:
        directions = {name: Directions.of(stored[name]) for name in stored if name != "facts"}
        return replace(context, fit=Fit(json.loads(str(stored["facts"])), directions))
