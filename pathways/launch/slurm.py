"""Submits a grid as SLURM job arrays, through submitit."""

import shlex
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import submitit
from filelock import FileLock
from pydantic import NonNegativeInt, PositiveInt
from submitit.core.utils import FailedJobError
from submitit.slurm.slurm import _make_sbatch_string

from pathways.errors import PathwaysError
from pathways.launch import scheduler
from pathways.launch.aftermath import catch_up, wait_for
from pathways.launch.bookkeeping import assign, code_version, grouped, register
from pathways.launch.cell import Cell
from pathways.launch.launcher import Launcher
from pathways.launch.slurm_job import SlurmJob
from pathways.launch.snapshot import copy_package
from pathways.launch.status import statuses
from pathways.projectors.plan import Projector
from pathways.report.terminal import shown_path

Request = tuple[int, int]
"""Memory in GB, and minutes."""


class Slurm(Launcher):
    """conf/hydra/launcher/slurm.yaml explains each key."""

    partition: str | None
    account: str | int | None
    qos: str | None
    constraint: str | None
    gres: str | None
    cpus_per_task: PositiveInt
    mem_gb: PositiveInt | None
    timeout_min: PositiveInt | None
    setup: tuple[str, ...]
    additional_parameters: dict[str, str | int | bool]
    cells_per_job: PositiveInt
    array_parallelism: PositiveInt
    signal_delay_s: PositiveInt
    max_requeues: NonNegativeInt
    wait: bool
    dry_run: bool

    def launch(self, cells: Sequence[Cell]) -> None:
        job_ids = []
        for same in grouped(cells, lambda cell: cell.folder.output_dir):
            folder = same[0].folder.output_dir / "slurm"
            if self.dry_run:
                self._show(self._jobs(_unsubmitted(same)), folder)
            else:
                with FileLock(folder / "submit.lock"):  # or two commands at once would both submit
                    job_ids += self._submit(self._jobs(_unsubmitted(same)), folder)
                catch_up([cell for cell in same if cell.folder.finished])
        if self.wait and not self.dry_run:
            wait_for(cells, job_ids)

    def _jobs(self, cells: Sequence[Cell]) -> dict[Request, list[list[Cell]]]:
        """A job loads one model. Layer ranges and shards go to separate jobs, and a dataset's cells stay together."""
        jobs: dict[Request, list[list[Cell]]] = {}
        for same in grouped(cells, lambda cell: (cell.model_key, cell.manifest.layers, cell.manifest.shard)):
            model = same[0].config.model
            array = jobs.setdefault((self.mem_gb or model.mem_gb, self.timeout_min or model.timeout_min), [])
            array.append([])
            for together in grouped(same, lambda cell: cell.data_key, self.cells_per_job):
                if len(array[-1]) + len(together) > self.cells_per_job:
                    array.append([])
                array[-1] += together
        return jobs

    def _submit(self, jobs: dict[Request, list[list[Cell]]], folder: Path) -> list[str]:
        if not jobs:
            print("Nothing to submit.")
            return []
        copy, job_ids = copy_package(folder), []
        parameters = {request: self._parameters(request, copy) for request in jobs}
        for each in parameters.values():
            scheduler.ask("sbatch", "--test-only", script=_script(each, folder))
        for checkpoint in {cell.checkpoint for array in jobs.values() for job in array for cell in job}:
            checkpoint.ensure_downloaded()  # here, since compute nodes often have no internet
        code = code_version()
        trainers: dict[Projector | None, str] = {}
        for request, awaited, array in _arrays(jobs, scheduler.largest_array()):
            for cell in (cell for job in array for cell in job):
                register(cell)
            executor = submitit.SlurmExecutor(folder, max_num_timeout=self.max_requeues)
            executor.update_parameters(
                **_after(trainers[awaited], parameters[request]) if awaited else parameters[request]
            )
            with _uninterrupted():
                try:
                    submitted = executor.submit_array([SlurmJob(job, code) for job in array])
                except FailedJobError as error:
                    raise PathwaysError(f"{' '.join(str(error).split())} Run the command again for the rest.") from None
                for job, handle in zip(array, submitted, strict=True):
                    trainers.setdefault(job[0].projector, handle.job_id)
                    for cell in job:
                        assign(cell, slurm=handle.job_id, log=str(handle.paths.stdout))
                for job, handle in zip(array, submitted, strict=True):
                    print(f"Submitted job {handle.job_id}: {_contents(job)}")
            job_ids += [handle.job_id for handle in submitted]
        print(f"To follow them: pathways status {shlex.quote(shown_path(folder.parent))}")
        return job_ids

    def _show(self, jobs: dict[Request, list[list[Cell]]], folder: Path) -> None:
        for request, array in jobs.items():
            for job in array:
                print(f"Would submit a job: {_contents(job)}", *(f"  {cell.manifest.title}" for cell in job), sep="\n")
            print(_script(self._parameters(request, folder / "code"), folder, len(array)))
        print("Dry run: nothing was submitted.")

    def _parameters(self, request: Request, code: Path) -> dict[str, Any]:
        mem_gb, minutes = request
        if not self.dry_run and (longest := scheduler.longest_minutes(self.partition)) and minutes > longest:
            if self.timeout_min:
                raise PathwaysError(f"hydra.launcher.timeout_min={minutes}: the partition allows {longest} minutes.")
            minutes = longest  # the job requeues itself
        # The copied code comes first. The current folder stays, for adapters and datasets of the user's own.
        paths = shlex.quote(f"{code}:{Path.cwd()}")
        environment = f"export PYTHONSAFEPATH=1 HF_HUB_OFFLINE=1 PYTHONPATH={paths}${{PYTHONPATH:+:$PYTHONPATH}}"
        passed = {"partition", "account", "qos", "constraint", "gres", "cpus_per_task", "array_parallelism"}
        return self.model_dump(include=passed) | {
            "signal_delay_s": min(self.signal_delay_s, minutes * 60 // 3),  # or a short job would get nothing done
            "job_name": "pathways",
            "mem": f"{mem_gb}G",
            "time": minutes,
            "setup": [*self.setup, environment],
            "additional_parameters": {"requeue": True} | self.additional_parameters,
            "stderr_to_stdout": True,
            "wckey": None,
        }


def _unsubmitted(cells: Sequence[Cell]) -> list[Cell]:
    found = statuses(cell.folder for cell in cells)
    if unknown := [status.cause for status in found if status.state == "unknown"]:
        raise PathwaysError(f"Nothing was submitted, since some cells may be queued already: {unknown[0]}")
    for states, name in ((["finished"], "finished"), (["queued", "running"], "queued or running")):
        if count := sum(status.state in states for status in found):
            print(f"Already {name}: {count} of {len(cells)} cells.")
    return [cell for cell, status in zip(cells, found, strict=True) if status.state == "failed"]


def _arrays(
    jobs: dict[Request, list[list[Cell]]], largest: int
) -> Iterator[tuple[Request, Projector | None, list[list[Cell]]]]:
    """With the projector that they wait for. Its first job trains it, and the others hold no GPU meanwhile."""
    arrays: dict[tuple[Request, Projector | None], list[list[Cell]]] = {(request, None): [] for request in jobs}
    in_training = set()
    for request, job in ((request, job) for request, array in jobs.items() for job in array):
        projector = job[0].projector
        arrays.setdefault((request, projector if projector in in_training else None), []).append(job)
        if projector and not projector.trained:
            in_training.add(projector)
    for (request, awaited), array in arrays.items():
        yield from ((request, awaited, array[first : first + largest]) for first in range(0, len(array), largest))


def _after(job_id: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """However that job ends: if it failed, the next one goes on with its training."""
    more = parameters["additional_parameters"]
    dependency = ",".join(filter(None, [more.get("dependency"), f"afterany:{job_id}"]))
    return parameters | {"additional_parameters": more | {"dependency": dependency}}


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """A job that is submitted but not recorded would be submitted again."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGHUP, signal.SIGTERM)
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)  # sbatch inherits this
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _script(parameters: dict[str, Any], folder: Path, jobs: int = 1) -> str:
    command = f"{shlex.quote(sys.executable)} -u -m submitit.core._submit {shlex.quote(str(folder))}"
    return _make_sbatch_string(command, folder, map_count=jobs if jobs > 1 else None, **parameters)


def _contents(job: Sequence[Cell]) -> str:
    return job[0].manifest.title if len(job) == 1 else f"{len(job)} cells of {job[0].manifest.model}"
