"""The part of a SLURM job that runs on the compute node."""

import signal
from dataclasses import dataclass
from types import FrameType
from typing import Any

from submitit.core.utils import DelayedSubmission, UncompletedJobError

from pathways.errors import PathwaysError
from pathways.launch.bookkeeping import record_failure
from pathways.launch.cell import Cell
from pathways.launch.job import raise_failures, run_job


class OutOfRequeues(BaseException):
    """Not an `Exception`, so that it passes the handlers that let one cell fail and the next one go on."""


@dataclass(frozen=True)
class SlurmJob:
    cells: list[Cell]
    code: dict[str, Any]

    def __call__(self) -> None:
        """Raises if a cell failed, which makes the job FAILED."""
        requeue = signal.getsignal(signal.SIGUSR2)

        def near_time_limit(number: int, frame: FrameType | None) -> None:
            assert callable(requeue)
            try:
                requeue(number, frame)
            except UncompletedJobError:
                raise OutOfRequeues from None

        signal.signal(signal.SIGUSR2, near_time_limit)
        try:
            failed = run_job(self.cells, self.code)
        except OutOfRequeues:
            error = PathwaysError("Its job ran out of time and of requeues. Submit it again to go on.")
            failed = {cell: record_failure(cell.folder, error) for cell in self.cells if not cell.folder.finished}
        raise_failures(failed, len(self.cells))

    def checkpoint(self) -> DelayedSubmission:
        """Tells submitit to requeue the job as it is. The cells' folders hold all the progress."""
        return DelayedSubmission(self)
