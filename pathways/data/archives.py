"""Taking chosen files out of an archive."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from pathways.errors import PathwaysError
from pathways.files import replacing


def unpack(archive: Path, wanted: Iterable[Path], depth: int) -> None:
    """Writes each wanted path from the member whose path ends in the same `depth` parts, in any case, if there is one.

    A member's own path is never written to and links are never made, so an archive cannot reach other files.
    """

    def ending(path: PurePath) -> str:
        return "/".join(path.parts[-depth:]).lower()

    targets = {ending(path): path for path in wanted}
    try:
        for name, content in _zip_files(archive) if archive.suffix == ".zip" else _tar_files(archive):
            if target := targets.pop(ending(PurePosixPath(name)), None):
                with replacing(target) as scratch, scratch.open("wb") as file:
                    shutil.copyfileobj(content, file)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise PathwaysError(f"{archive} is damaged ({error}). Delete it and fetch again.") from error


def _zip_files(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            with opened.open(member) as content:
                yield member.filename, content


def _tar_files(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(archive) as opened:
        for member in opened:
            if member.isfile() and (content := opened.extractfile(member)):
                yield member.name, content
