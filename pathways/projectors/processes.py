"""Runs a training in this process, or in several on this machine."""

import gc
import multiprocessing
import os
import tempfile
from datetime import timedelta
from multiprocessing.queues import SimpleQueue
from pathlib import Path

import torch
import torch.distributed
from torch.multiprocessing.spawn import ProcessException, spawn

from pathways.errors import PathwaysError
from pathways.projectors.recipe import Recipe

LONGEST_WAIT = timedelta(hours=24)
"""For another process, which may be waiting for another job's features. One that dies ends the others at once."""


def train_in_processes(recipe: Recipe) -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:  # this copy would wait for the others, and they for its claim
        raise PathwaysError(
            "Training starts its own processes, and WORLD_SIZE says that torchrun or accelerate launch started this "
            "one. Run the command without them, and set projector.processes."
        )
    recipe.checkpoint.ensure_downloaded()
    processes, gpus = recipe.settings.processes, torch.cuda.device_count()
    if 0 < gpus < processes:
        raise PathwaysError(f"projector.processes={processes} needs as many GPUs, and this job has {gpus}.")
    if processes > 1:
        _spawn(recipe, gpus)
    else:
        _train(recipe)
        gc.collect()  # the model is loaded again for measuring, and sizes its work by the free memory
        torch.cuda.empty_cache()


def _train(recipe: Recipe) -> None:
    # Only now: an import that asks CUDA anything would fix which GPUs the process sees.
    from pathways.projectors.training import Training

    try:
        Training(recipe).run()
    except torch.OutOfMemoryError as error:
        raise PathwaysError("Training ran out of memory. Set projector.micro_batch=1, and it resumes.") from error


def _spawn(recipe: Recipe, gpus: int) -> None:
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")[:gpus]
    errors = multiprocessing.get_context("spawn").SimpleQueue()
    with tempfile.TemporaryDirectory() as meeting:
        try:
            spawn(_join, (recipe, names, Path(meeting) / "store", errors), recipe.settings.processes, daemon=True)
        except ProcessException:
            if errors.empty():
                raise
            raise errors.get() from None


def _join(rank: int, recipe: Recipe, gpus: list[str], store: Path, errors: "SimpleQueue[PathwaysError]") -> None:
    """Each process sees only its own GPUs, so its local rank is 0."""
    count = recipe.settings.processes
    os.environ |= {"RANK": str(rank), "WORLD_SIZE": str(count), "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": str(count)}
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpus[rank::count])
    backend = "nccl" if gpus else "gloo"
    torch.distributed.init_process_group(backend, f"file://{store}", LONGEST_WAIT, world_size=count, rank=rank)
    try:
        _train(recipe)
    except PathwaysError as error:
        errors.put(error)
        raise
    torch.distributed.destroy_process_group()
