"""Writing files whole or not at all, and telling files apart by content."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from os import fsync
from pathlib import Path
from typing import Any

import platformdirs
import xxhash

from pathways import __version__


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which becomes `path` once it is written and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(value: object) -> str:
    """A hash of JSON-like data that is the same in every process."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def remembered(examine: Callable[[Path], Any], paths: Iterable[Path]) -> dict[Path, Any]:
    """`examine(path)` for each existing file, as JSON data, reading only those that changed since the last call.

    Every command needs the digests of its weights and photos, and reading gigabytes each time would be slow.
    """
    stats = {path: path.stat() for path in paths}
    stamps = {path: f"{path.resolve()} {s.st_size} {s.st_mtime_ns} {s.st_ctime_ns}" for path, s in stats.items()}
    folders = sorted({str(path.parent.absolute()) for path in stamps})
    store = platformdirs.user_cache_path("pathways") / __version__ / f"{examine.__name__}-{digest(folders)[:16]}.json"
    known = {}
    with suppress(OSError, ValueError):
        known = read_json(store)
    if unknown := [path for path, stamp in stamps.items() if stamp not in known]:
        with ThreadPoolExecutor() as pool:
            known.update(zip(map(stamps.get, unknown), pool.map(examine, unknown), strict=True))
        with suppress(OSError):  # a read-only home folder only costs time
            write_json(store, known)
    return {path: known[stamp] for path, stamp in stamps.items()}
