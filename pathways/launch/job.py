"""What one process does with its cells, on a laptop or on a compute node."""

import gc
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pathways.errors import PathwaysError
from pathways.launch.bookkeeping import grouped
from pathways.launch.cell import Cell
from pathways.report.tracking import Publisher
from pathways.results.folder import Folder


def run_job(cells: Sequence[Cell], code: dict[str, Any]) -> dict[Cell, str]:
    """Runs the unfinished cells and mirrors all finished ones to W&B. Returns the causes of those that failed."""
    failed: dict[Cell, str] = {}
    publisher, background = Publisher(), ThreadPoolExecutor(1)

    def publish(finished: Sequence[Cell]) -> None:
        for same in grouped(finished, lambda cell: (cell.config.wandb, cell.config.output_dir)):
            folders = [cell.folder for cell in same]
            background.submit(publisher.publish, folders + _merged(same), same[0].config.wandb)

    try:
        publish([cell for cell in cells if cell.folder.finished])
        for same_model in grouped([cell for cell in cells if not cell.folder.finished], lambda cell: cell.model_key):
            import torch

            from pathways.launch.worker import Worker

            worker = Worker(code, publish)
            worker.run(same_model)
            failed |= worker.failed
            del worker  # with its weights, before the next model's are loaded
            gc.collect()
            torch.cuda.empty_cache()
        background.shutdown()
    finally:
        publisher.stop()
        background.shutdown(cancel_futures=True)
    publisher.tell()
    return failed


def raise_failures(failed: dict[Cell, str], among: int) -> None:
    """One message per cause."""
    if len(failed) == among == 1:
        raise PathwaysError(*failed.values())
    lines = [f"{len(failed)} of {among} cells failed."]
    for same in grouped(failed, failed.get):
        lines += [failed[same[0]], *(f"  in {cell.manifest.title}" for cell in same)]
    if failed:
        raise PathwaysError("\n".join(lines))


def _merged(cells: Sequence[Cell]) -> list[Folder]:
    parts = [cell.folder for cell in cells if cell.manifest.is_part]
    if not parts:
        return []
    from pathways.report.merging import merge_parts

    return merge_parts(parts[0].output_dir, {cell.manifest.study for cell in cells if cell.manifest.is_part})
