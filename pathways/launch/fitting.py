"""Fits a study's intervention once, and stores that, so that its shards and a resumed run all use the same fit."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from pathways.data.examples import Example
from pathways.engine.edits import Directions
from pathways.experiments.experiment import Context, Fit, Read, Trial
from pathways.files import replacing
from pathways.launch.cell import Cell
from pathways.launch.runner import Runner, Task


def fitted_context(cell: Cell, runner: Runner) -> Context:
    context, path = replace(cell.context, traits=runner.engine.traits), cell.folder.fit
    if not cell.config.intervention.fits:
        return context

    def measure(
        examples: Sequence[Example], trials_of: Callable[[Example], Iterable[Trial]]
    ) -> Iterator[tuple[Example, list[Trial], Read]]:
        loads = runner.run(Task(cell, example, trials_of) for example in examples)
        done = ((task.item.base, trials, read) for load in loads for task, trials, read in load)
        yield from tqdm(
            done, f"Fitting {cell.manifest.intervention}", len(examples), unit="example", delay=2, mininterval=2
        )

    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            fit = cell.config.intervention.fit(context, measure)
            with replacing(path) as scratch:
                arrays = {name: directions.vectors for name, directions in fit.directions.items()}
                np.savez(scratch, facts=json.dumps(fit.facts), allow_pickle=False, **arrays)
    with np.load(path) as stored:
        directions = {name: Directions.of(stored[name]) for name in stored if name != "facts"}
        return replace(context, fit=Fit(json.loads(str(stored["facts"])), directions))
