"""A copy of the package for queued jobs to run, so that editing or upgrading it does not change them."""

import shutil
import tempfile
from pathlib import Path

from pathways.files import digest, file_digest
from pathways.launch.composer import PACKAGE


def copy_package(folder: Path) -> Path:
    """Returns the folder for PYTHONPATH. Submissions of the same code share one."""
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        fresh = Path(scratch) / "code"
        shutil.copytree(PACKAGE, fresh / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
        files = {str(path.relative_to(fresh)): file_digest(path) for path in fresh.rglob("*") if path.is_file()}
        copy = folder / f"code-{digest(files)[:12]}"
        return copy if copy.exists() else fresh.rename(copy)
