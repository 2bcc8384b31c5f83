"""Mirrors a finished training to W&B, from a child process, so that W&B can neither hang nor fail a run."""

import subprocess
import sys

from pathways.files import read_json
from pathways.projectors.folder import ProjectorFolder
from pathways.report.publication import OFFLINE, WandbSettings, environment_mode
from pathways.report.tracking import SECONDS_PER_FOLDER, SECONDS_TO_START


def mirror(files: ProjectorFolder, settings: WandbSettings) -> None:
    """Online if that works, else offline. Does nothing if W&B has the training already."""
    modes = {settings.mode, environment_mode()}
    if "disabled" in modes or is_mirrored(files, settings, "online") or is_mirrored(files, settings, OFFLINE):
        return
    if OFFLINE not in modes and not send(files, settings, "online"):
        return
    if problem := send(files, settings, OFFLINE):
        print(f"W&B: the training was not logged ({problem}). Its history is safe in {files.history}")


def is_mirrored(files: ProjectorFolder, settings: WandbSettings, mode: str) -> bool:
    return files.published.exists() and settings.place(mode) in read_json(files.published)["copies"]


def send(files: ProjectorFolder, settings: WandbSettings, mode: str) -> str | None:
    """Returns what went wrong, if anything did."""
    command = [sys.executable, "-m", "pathways.projectors.wandb_run", mode, settings.model_dump_json(), str(files.path)]
    seconds = SECONDS_TO_START + SECONDS_PER_FOLDER
    try:
        child = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return "it did not answer"
    if child.returncode:
        return " ".join(child.stdout.split()) or f"its process ended with status {child.returncode}"
    return None
