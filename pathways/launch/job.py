"""What one process does with its cells, on a laptop or on a compute node."""

import gc
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from pathways.errors import PathwaysError
from pathways.launch.bookkeeping import grouped
from pathways.launch.cell import Cell
from pathways.report.merging import merge_parts
from pathways.report.tracking import Publisher
from pathways.results.folder import Folder

if TYPE_CHECKING:
    from pathways.engine.engine import Engine


def run_job(cells: Sequence[Cell], code: dict[str, Any], loaded: "Engine | None" = None) -> dict[Cell, str]:
    """Runs the unfinished cells and mirrors all finished ones to W&B. Returns the causes of those that failed.

    `loaded` must be the model of all the cells.
    """
    failed: dict[Cell, str] = {}
    publisher, background = Publisher(), ThreadPoolExecutor(1)
    publishing, unfinished = [], set(cells)

    def publish(ended: Sequence[Cell]) -> None:
        unfinished.difference_update(ended)
        to_come = {cell.folder.study for cell in unfinished}  # those are merged once, after their last part here
        for same in grouped([cell for cell in ended if cell.folder.finished], lambda cell: cell.config.wandb):
            merged = merge([cell for cell in same if cell.folder.study not in to_come])
            folders = merged + [cell.folder for cell in same]
            publishing.append(background.submit(publisher.publish, folders, same[0].config.wandb))

    try:
        publish([cell for cell in cells if cell.folder.finished])
        for same_model in grouped([cell for cell in cells if cell in unfinished], lambda cell: cell.model_key):
            import torch

            from pathways.launch.worker import Worker

            worker = Worker(code, publish)
            worker.run(same_model, loaded)
            failed |= worker.failed
            del worker  # with its weights, before the next model's are loaded
            gc.collect()
            torch.cuda.empty_cache()
        for error in filter(None, (future.exception() for future in publishing)):
            print(f"W&B: not logged ({error}). The files are safe.")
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


def merge(cells: Sequence[Cell]) -> list[Folder]:
    """Brings the merged folders of these cells' studies up to date."""
    return [
        folder
        for same in grouped(cells, lambda cell: cell.folder.output_dir)
        for folder in merge_parts(same[0].folder.output_dir, {cell.folder.study for cell in same})
    ]
