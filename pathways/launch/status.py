"""Where each cell stands, from its files first and from SLURM second."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock

from pathways.errors import PathwaysError
from pathways.files import read_json
from pathways.launch import scheduler
from pathways.results.folder import Folder, is_held

State = Literal["queued", "running", "finished", "failed", "unknown"]


class Status(NamedTuple):
    folder: Folder
    state: State
    done: int | None = None
    total: int | None = None
    job: str | None = None
    cause: str | None = None
    """Why it failed, is still queued, or is unknown."""
    log: str | None = None

    def as_json(self) -> dict[str, Any]:
        facts = {key: value for key, value in self._asdict().items() if key != "folder"}
        return {"cell": self.folder.path.name, **facts, "path": str(self.folder.path)}


def statuses(folders: Iterable[Folder]) -> list[Status]:
    @cache
    def jobs() -> Mapping[str, tuple[str, str]] | str:
        try:
            return scheduler.job_states()
        except PathwaysError as error:
            return str(error)

    # All job files are read before SLURM is asked, or a job submitted meanwhile would seem lost.
    assigned = [(folder, {} if folder.finished else _read(folder.job)) for folder in folders]
    found = []
    for folder, job in assigned:
        status = None if folder.finished else _unfinished(folder, job, jobs() if "slurm" in job else {})
        found.append(status if status and not folder.finished else Status(folder, "finished"))
    return found


def _unfinished(folder: Folder, job: dict[str, Any], jobs: Mapping[str, tuple[str, str]] | str) -> Status:
    log = job["log"] if "log" in job and Path(job["log"]).exists() else None
    status = Status(folder, "running", folder.saved_count(), job.get("total"), job.get("slurm"), log=log)
    if is_held(folder.claim()):
        return status
    if failure := _read(folder.failure):
        return status._replace(state="failed", **failure)
    if "lock" in job and is_held(FileLock(folder.output_dir / "launches" / job["lock"])):
        return status._replace(state="queued")
    if "slurm" not in job:
        return status._replace(state="failed", cause="No process or job has it. Launch it again to go on.")
    if isinstance(jobs, str):
        return status._replace(state="unknown", cause=jobs)
    state, reason = jobs.get(job["slurm"], (None, None))
    if state is None or state in scheduler.ENDED:
        ending = f"ended as {state}" if state else "has left the queue"
        return status._replace(state="failed", cause=f"Its job {ending} before the cell was finished.")
    return status if state == "RUNNING" else status._replace(state="queued", cause=None if reason == "None" else reason)


def _read(path: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError):
        return dict(read_json(path))
    return {}
