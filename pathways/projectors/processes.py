"""Runs a training in this process, or in several on this machine."""

import gc
import os
import tempfile
from datetime import timedelta
from multiprocessing.queues import SimpleQueue
from pathlib import Path

import torch
import torch.distributed
import torch.multiprocessing

from pathways.errors import PathwaysError
from pathways.projectors.recipe import Recipe
from pathways.projectors.training import Training

LONGEST_WAIT = timedelta(hours=24)
"""For another process, which may be waiting for another job's features. One that dies ends the others at once."""


def train_in_processes(recipe: Recipe) -> None:
    recipe.checkpoint.ensure_downloaded()
    processes, gpus = recipe.settings.processes, torch.cuda.device_count()
    if 0 < gpus < processes:
        raise PathwaysError(f"projector.processes={processes} needs as many GPUs, and this job has {gpus}.")
    if processes > 1:
        return _spawn(recipe, gpus)
    Training(recipe).run()
    gc.collect()  # the model is loaded again for measuring, and sizes its work by the free memory
    return torch.cuda.empty_cache()


def _spawn(recipe: Recipe, gpus: int) -> None:
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")[:gpus]
    errors = torch.multiprocessing.get_context("spawn").SimpleQueue()
    with tempfile.TemporaryDirectory() as meeting:
        arguments = recipe, names, Path(meeting) / "store", errors
        try:
            torch.multiprocessing.spawn(_train, arguments, nprocs=recipe.settings.processes, daemon=True)
        except (torch.multiprocessing.ProcessRaisedException, torch.multiprocessing.ProcessExitedException):
            if errors.empty():
                raise
            raise errors.get() from None


def _train(rank: int, recipe: Recipe, gpus: list[str], store: Path, errors: "SimpleQueue[PathwaysError]") -> None:
    count = recipe.settings.processes
    places = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count}
    os.environ |= {name: str(value) for name, value in places.items()}
    os.environ |= {"CUDA_VISIBLE_DEVICES": ",".join(gpus[rank::count]), "MASTER_ADDR": "127.0.0.1"}
    backend = "nccl" if gpus else "gloo"
    torch.distributed.init_process_group(backend, f"file://{store}", LONGEST_WAIT, world_size=count, rank=rank)
    try:
        Training(recipe).run()
    except PathwaysError as error:
        errors.put(error)
        raise
    torch.distributed.destroy_process_group()
