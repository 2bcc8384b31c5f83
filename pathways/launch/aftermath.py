"""What the login node does about jobs once they are submitted."""

import shlex
import time
from collections.abc import Sequence

from pathways.launch import scheduler
from pathways.launch.cell import Cell
from pathways.launch.job import merge, raise_failures
from pathways.launch.status import statuses
from pathways.report.publication import environment_mode, published_mode
from pathways.report.terminal import shown_path

POLL_SECONDS = (1.0, 30.0)
"""The first pause while waiting, and the longest."""


def catch_up(finished: Sequence[Cell]) -> None:
    """A job may have been ended after its cells were finished, but before it had merged and published them."""
    merge(finished)
    wanted = [cell for cell in finished if "disabled" not in (cell.config.wandb.mode, environment_mode())]
    if count := sum(published_mode(cell.folder, cell.config.wandb) != "online" for cell in wanted):
        output_dir = shlex.quote(shown_path(wanted[0].folder.output_dir))
        print(f"Not on W&B yet: {count} of the finished cells. To upload: pathways sync {output_dir}")


def wait_for(cells: Sequence[Cell], job_ids: Sequence[str]) -> None:
    """Until the jobs have ended too, since they merge and publish after their cells are finished."""
    jobs = set(job_ids)
    pause, longest = POLL_SECONDS
    while True:
        found = statuses(cell.folder for cell in cells)
        jobs |= {status.job for status in found if status.job}
        if all(status.state in ("finished", "failed") for status in found) and scheduler.have_ended(jobs):
            break
        time.sleep(pause)
        pause = min(pause * 1.1, longest)
    failed = {
        cell: f"{s.cause}" + (f" Log: {s.log}" if s.log else "")
        for cell, s in zip(cells, found, strict=True)
        if s.state == "failed"
    }
    raise_failures(failed, len(cells))
    print(f"All {len(cells)} cells are finished.")
