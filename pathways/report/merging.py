"""Puts the parts of a split study together, in a folder of `merged/` that has the files of a cell."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import yaml

from pathways.files import read_json, write_text
from pathways.results.folder import Folder, cell_folders, folder_name
from pathways.results.study import studies


def merge_parts(output_dir: Path, only: Collection[str] | None = None) -> list[Folder]:
    """Merges each study that has all its shards and no part still to come, unless that is done already."""
    folders = [folder for folder in cell_folders(output_dir) if folder.may_be_part]
    waiting = set()
    for folder in folders:
        with suppress(FileNotFoundError):  # it has just finished
            if not folder.finished:
                waiting.add(read_json(folder.job)["study"])
    merged = []
    for study in studies(folders):
        name = study.manifest.study
        if len(study.parts) == 1 or name in waiting or (only is not None and name not in only) or study.missing_shards:
            continue
        folder = Folder(output_dir / "merged" / folder_name(" · ".join(study.manifest.names.values()), name))
        parts = sorted(part.path.name for part in study.parts)
        with folder.claim():
            if not folder.finished or folder.read_run()["parts"] != parts:
                from pathways.report.cell_figure import save_figure

                config = yaml.safe_load(next(iter(study.parts)).config.read_bytes())
                whole = {"shard": "0/1", "layers": "all" if study.manifest.all_layers else list(study.manifest.layers)}
                write_text(folder.config, yaml.safe_dump(config | whole, sort_keys=False, allow_unicode=True))
                save_figure(study.result, folder.figure)
                study.result.write(folder, {"parts": parts, "missing": study.missing})
        merged.append(folder)
    return merged
