"""Takes the examples of many cells through one loaded model, so that they share every state that they can."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from pathways.data.examples import Example, Pair
from pathways.engine import selfcheck
from pathways.engine.batch import Batch, Executor
from pathways.engine.edits import Variant
from pathways.engine.fast import Fast
from pathways.engine.reference import Reference
from pathways.errors import PathwaysError
from pathways.experiments.experiment import Read, Record, Trial
from pathways.experiments.protocol import Reading
from pathways.launch.cell import Cell
from pathways.launch.prefetch import iterate_ahead, map_ahead
from pathways.launch.reader import Reader
from pathways.models.answers import AnswerTokens
from pathways.models.family import Family

FIRST_REPLAYS = 3
MOST_THREADS = 12
MOST_OF_A_UNIT = 8
"""Examples of one photo in a load. A photo with thousands of questions must not fill memory, nor put off saving."""


class Task(NamedTuple):
    """One example, or pair, of one cell."""

    cell: Cell
    order: int

    @property
    def item(self) -> Example | Pair:
        return self.cell.items[self.order]

    def answer_tokens(self, reader: Reader) -> AnswerTokens:
        example = self.item.base if isinstance(self.item, Pair) else self.item
        config = self.cell.config
        return reader.answer_tokens(example.options, config.protocol.query(example).prefill, config.scoring)


@dataclass(frozen=True)
class Load:
    """Tasks that go through the engine at once."""

    trials: dict[Task, list[Trial]]
    batch: Batch


class Runner:
    def __init__(self, model: Family, reader: Reader, engine: str) -> None:
        self.model, self.reader, self.engine = model, reader, engine
        if not model.is_known and (reason := selfcheck.why_not_fast(model, reader.prompter)) and engine == "fast":
            print(
                f"This {model.network.config.model_type} model runs on the slow reference engine: {reason.rstrip('.')}."
            )
            self.engine = "reference"
        self.executor: Executor = Fast(model) if self.engine == "fast" else Reference(model)
        self._checked: set[object] = set()
        self._replays, self._worst = 0, 0.0
        self.checking_seconds = 0.0

    @property
    def self_check(self) -> dict[str, Any] | None:
        if self.engine == "reference":
            return None
        tolerance = selfcheck.TOLERANCE[self.model.network.dtype]
        return {"passed": True, "replayed": self._replays, "difference": self._worst, "tolerance": tolerance}

    def run(self, tasks: Iterable[Task]) -> Iterator[dict[Task, list[Record]]]:
        """Yields each load's records."""
        # On a GPU these four stages overlap: pictures, plans, the device's work, and records.
        ahead, threads = self.executor.budget.batches_ahead, min(torch.get_num_threads(), MOST_THREADS)
        loads = self._packed(map_ahead(self._load, _by_unit(tasks), depth=min(ahead, 2) * threads, threads=threads))
        prepared = map_ahead(lambda load: (load, self.executor.prepare(load.batch)), loads, ahead, threads)
        read = (self._read(*work) for work in iterate_ahead(prepared, min(ahead, 1)))
        for load, readings in iterate_ahead(read, min(ahead, 1)):
            yield {task: _task_records(task, load.trials[task], some.__getitem__) for task, some in readings.items()}

    def _load(self, tasks: Sequence[Task]) -> Load:
        trials = {task: list(task.cell.config.intervention.trials(task.item, task.cell.context)) for task in tasks}
        try:
            return Load(trials, Batch.of(_variants(t for some in trials.values() for t in some), self.reader.prompter))
        except (PathwaysError, ValueError) as error:
            raise PathwaysError(f"Example {tasks[0].item.id}: {error}") from error

    def _packed(self, loads: Iterable[Load]) -> Iterator[Load]:
        waiting: list[Load] = []
        for load in loads:
            waiting.append(load)
            rows, pictures = sum(w.batch.rough_rows for w in waiting), sum(w.batch.pictures for w in waiting)
            if rows >= self.executor.budget.packed_rows or pictures >= self.executor.budget.packed_pictures:
                yield _joined(waiting)
                waiting = []
        if waiting:
            yield _joined(waiting)

    def _read(self, load: Load, run: Callable[[], torch.Tensor]) -> tuple[Load, dict[Task, dict[Variant, Reading]]]:
        logits = run()
        row = {variant: index for index, variant in enumerate(load.batch.variants)}
        variants = {task: _variants(trials) for task, trials in load.trials.items()}
        requests = [(task.answer_tokens(self.reader), [row[v] for v in some]) for task, some in variants.items()]
        readings = self.reader.readings(logits, requests)
        if self.engine == "fast":
            self._check(load, logits, row)
        return load, {
            task: dict(zip(variants[task], some, strict=True)) for task, some in zip(variants, readings, strict=True)
        }

    def _check(self, load: Load, logits: torch.Tensor, row: Mapping[Variant, int]) -> None:
        """Replays a pass for each kind of intervention and each dataset when first met, and a few at the start."""
        for task, trials in load.trials.items():
            config = task.cell.config
            if kinds := {type(config.intervention), config.dataset} - self._checked:
                started = time.monotonic()
                chosen = _most_telling(trials, logits, row)[: 1 if self._checked else FIRST_REPLAYS]
                self._worst = max(self._worst, selfcheck.replay(self.model, load.batch, logits, chosen))
                self._replays += len(chosen)
                self._checked |= kinds  # only now: a replay that raised has checked nothing
                self.checking_seconds += time.monotonic() - started


def _by_unit(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    units: dict[str, dict[str, list[Task]]] = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        units[task.item.unit][task.item.id].append(task)
    for examples in (list(unit.values()) for unit in units.values()):
        for first in range(0, len(examples), MOST_OF_A_UNIT):
            yield [task for example in examples[first : first + MOST_OF_A_UNIT] for task in example]


def _most_telling(trials: Sequence[Trial], logits: torch.Tensor, row: Mapping[Variant, int]) -> list[int]:
    """Of each condition, the edited pass that is least like its base and donor. Rounding would hide a weak edit."""

    def effect(trial: Trial) -> float:
        unedited = [row[variant] for variant in (trial.base, trial.donor) if variant]
        return min(selfcheck.difference(logits[[row[trial.edited]]], logits[[other]]) for other in unedited)

    ranked = sorted(trials, key=effect, reverse=True)
    best = {trial.condition: trial for trial in reversed(ranked)}
    return [row[trial.edited] for trial in ranked if trial is best[trial.condition]]


def _variants(trials: Iterable[Trial]) -> list[Variant]:
    return list(dict.fromkeys(variant for trial in trials for variant in trial.variants))


def _joined(loads: Sequence[Load]) -> Load:
    trials = {task: trials for load in loads for task, trials in load.trials.items()}
    return Load(trials, Batch.joined([load.batch for load in loads]))


def _task_records(task: Task, trials: list[Trial], read: Read) -> list[Record]:
    item, cell = task.item, task.cell
    return [
        {"example": item.id, "condition": trial.condition, "layer": trial.layer}
        | cell.config.intervention.record(item, trial, read, cell.context)
        | {"answer": item.answer, "unit": item.resampled, "order": task.order}
        for trial in trials
    ]
