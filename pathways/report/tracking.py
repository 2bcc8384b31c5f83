"""Mirrors finished folders to W&B, from a child process, so that W&B can neither hang nor fail a run."""

import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import Literal

import yaml

from pathways.files import read_json
from pathways.report.terminal import shown_path
from pathways.results.folder import Folder
from pathways.settings import Settings

FOLDERS_PER_PROCESS = 16
SECONDS_TO_START, SECONDS_PER_FOLDER = 60, 30


class WandbSettings(Settings):
    mode: Literal["auto", "offline", "disabled"] = "auto"
    project: str = "pathways"
    entity: str | None = None
    group: str | None = None


def stored_settings(folder: Folder) -> WandbSettings:
    return WandbSettings(**yaml.safe_load(folder.config.read_bytes())["wandb"])


def environment_mode() -> str | None:
    """What WANDB_MODE forbids going beyond, if anything."""
    return {"offline": "offline", "dryrun": "offline", "disabled": "disabled"}.get(os.environ.get("WANDB_MODE", ""))


def published_mode(folder: Folder) -> str | None:
    """`online` or `offline`, if W&B has been given what the folder now holds."""
    if not folder.published.exists():
        return None
    marker = read_json(folder.published)
    return marker["mode"] if marker["parts"] == folder.read_run().get("parts") else None


class Publisher:
    def __init__(self) -> None:
        self._offline = False
        """Decided once: a server that did not answer is not waited for again."""
        self._published: list[Folder] = []
        self.problem: str | None = None
        self._child: subprocess.Popen[str] | None = None
        self._stopped = False

    def publish(self, folders: Sequence[Folder], settings: WandbSettings) -> None:
        """Online if that works, else offline. Leaves out what W&B has already."""
        modes = {settings.mode, environment_mode()}
        if "disabled" in modes:
            return
        self._offline |= "offline" in modes
        new = [folder for folder in folders if not published_mode(folder)]
        if not self._offline:
            self._offline = not self.send(new, settings, "online")
        left = [folder for folder in new if not published_mode(folder)]
        self.send(left, settings, "offline")
        self._published += new

    def send(self, folders: Sequence[Folder], settings: WandbSettings, mode: str) -> bool:
        """Whether all went well. If not, `problem` says why."""
        for first in range(0, len(folders), FOLDERS_PER_PROCESS):
            if self._stopped:
                return False
            paths = [str(folder.path) for folder in folders[first : first + FOLDERS_PER_PROCESS]]
            command = [sys.executable, "-m", "pathways.report.wandb_run", mode, settings.model_dump_json(), *paths]
            self._child = child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            )
            try:
                said = child.communicate(timeout=SECONDS_TO_START + SECONDS_PER_FOLDER * len(paths))[0]
            except subprocess.TimeoutExpired:
                child.kill()
                said = "it did not answer"
            if child.wait():
                self.problem = " ".join(said.split()) or f"its process ended with status {child.returncode}"
                return False
        return True

    def stop(self) -> None:
        self._stopped = True
        if self._child:
            self._child.kill()

    def tell(self) -> None:
        """One line on where the runs went."""
        if not self._published:
            return
        last = self._published[-1]
        sync = f"wandb login && pathways sync {shlex.quote(shown_path(last.output_dir))}"
        modes = {published_mode(folder) for folder in self._published}
        if None in modes:
            print(f"W&B: not logged ({self.problem}). The files are safe. To upload them: {sync}")
        elif "offline" in modes:
            print(f"W&B: logged offline. To upload: {sync}")
        else:
            print(f"W&B: {read_json(last.published)['url']}")
