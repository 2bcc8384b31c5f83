"""One W&B run per trained projector, made from its files alone. `mirror.py` runs this module."""

import os
import sys
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import wandb

from pathways.files import read_json, write_json
from pathways.projectors.folder import ProjectorFolder
from pathways.projectors.mirror import is_mirrored
from pathways.report.publication import WandbSettings
from pathways.report.wandb_run import mirroring


def publish(files: ProjectorFolder, settings: WandbSettings, mode: Literal["online", "offline"]) -> None:
    config, publication = read_json(files.config), read_json(files.published)
    identity = config.pop("identity")
    with wandb.init(
        mode=mode,
        dir=files.path.parent.parent,
        entity=settings.entity,
        project=settings.project,
        id=publication["id"],
        resume="allow" if mode == "online" else None,
        name=files.path.name,
        group=settings.group,
        job_type="projector",
        config={"projector": identity["settings"], "training": config, "seed": identity["seed"]},
        settings=mirroring(),
    ) as run:
        for row in pd.read_csv(files.history).to_dict("records"):
            update = int(row.pop("update"))
            run.log({f"training/{key}": value for key, value in row.items()}, step=update)
        publication["copies"][settings.place(mode)] = run.url if mode == "online" else None
    write_json(files.published, publication)


def main(mode: Any, settings_json: str, path: str) -> int:
    settings, files = WandbSettings.model_validate_json(settings_json), ProjectorFolder(Path(path))
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    try:
        with files.claim():  # all jobs that waited for one training go on at once
            if not is_mirrored(files, settings, mode):
                publish(files, settings, mode)
    except Exception as error:
        print(error, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
