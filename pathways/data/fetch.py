"""Downloading a published dataset into its official layout."""

import shutil
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from filelock import FileLock
from tqdm import tqdm

from pathways.data.archives import unpack
from pathways.data.examples import Source
from pathways.data.photos import read_photos
from pathways.data.published import PublishedSource
from pathways.data.remote import Remote
from pathways.errors import PathwaysError, listing
from pathways.files import replacing

CONNECTIONS = 8
RETRIES = 3
TIMEOUT_SECONDS = 30


def fetch(source: Source, data_dir: Path, mirror: str | None = None) -> int:
    """Downloads the files that `source` needs and `data_dir` lacks, and returns their number.

    With a `mirror`, `https://host/path` is read from `<mirror>/host/path`.
    """
    if not isinstance(source, PublishedSource):
        raise PathwaysError(f"dataset={source.name} has nothing to download.")
    downloader = Downloader(data_dir / "downloads", mirror)
    try:
        annotations = _absent(source.annotations(data_dir))
        _raise_any(source, downloader.get(annotations, "annotations"))
        table = source.table(data_dir)
        photos = _absent({row.image: row.origin for row in table.rows if row.origin})
        _raise_any(source, [*downloader.get(photos, "photos"), *_remove_unreadable(photos), *table.problems])
    except OSError as error:
        raise PathwaysError(f"{source.name} cannot be written to {data_dir}: {error}") from error
    return len(annotations) + len(photos)


def _absent(files: Mapping[Path, Remote]) -> dict[Path, Remote]:
    return {path: remote for path, remote in files.items() if not path.is_file()}


def _remove_unreadable(photos: Mapping[Path, Remote]) -> list[str]:
    """A proxy's error page, saved as a photo, would be skipped by every later fetch."""
    _, faults = read_photos(path for path in photos if path.is_file())
    for path in faults:
        path.unlink()
    return [f"{path.name} from {photos[path].url} {fault}" for path, fault in faults.items()]


def _raise_any(source: Source, problems: list[str]) -> None:
    if problems:
        raise PathwaysError(listing(f"Some files of {source.name} could not be fetched:", sorted(problems)))


@dataclass(frozen=True)
class Downloader:
    folder: Path
    """Holds unfinished downloads, and archives, which several datasets may share."""
    mirror: str | None
    stop: Event = field(default_factory=Event)

    def get(self, files: Mapping[Path, Remote], label: str) -> list[str]:
        """Returns what the hosts do not have. Any other failure stops all downloads, as it would hit them all."""
        if not files:
            return []
        paths_by_remote = defaultdict(list)
        for path, remote in files.items():
            paths_by_remote[remote].append(path)
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"), ThreadPoolExecutor(CONNECTIONS) as pool:
            jobs = [pool.submit(self._get_one, remote, paths) for remote, paths in paths_by_remote.items()]
            try:
                done = tqdm(as_completed(jobs), desc=label, total=len(jobs), unit="file")
                return [problem for job in done for problem in job.result()]
            except BaseException:
                self.stop.set()
                pool.shutdown(cancel_futures=True)
                raise

    def _get_one(self, remote: Remote, paths: list[Path]) -> list[str]:
        download = self.folder / (remote.archive or paths[0].name)
        if not download.is_file() and not self._download(remote, download):
            return [f"{remote.url} was not found"]
        if remote.archive:
            unpack(download, paths, remote.depth)
            return [f"{download} does not hold {path.name}" for path in paths if not path.is_file()]
        for path in paths:
            with replacing(path) as scratch:
                shutil.copyfile(download, scratch)  # a copy, since gdown's files are readable by their owner only
        download.unlink()
        return []

    def _download(self, remote: Remote, download: Path) -> bool:
        """Whether the host has the file."""
        import gdown
        import requests

        url = f"{self.mirror.rstrip('/')}/{remote.url.partition('://')[2]}" if self.mirror else remote.url
        with tqdm(desc=download.name, unit="B", unit_scale=True, leave=False, disable=not remote.archive) as bar:

            def show(received: int, total: int | None) -> None:
                bar.total = total
                bar.update(received - bar.n)

            try:
                gdown.download(
                    url,
                    str(download),
                    resume=True,
                    retries=RETRIES,
                    timeout=TIMEOUT_SECONDS,
                    use_cookies=False,
                    quiet=True,
                    progress=show,
                    cancel=self.stop,
                )
            except (gdown.DownloadError, requests.RequestException) as error:
                if isinstance(error, requests.HTTPError) and getattr(error.response, "status_code", None) == 404:
                    return False
                raise PathwaysError(
                    f"{url} could not be downloaded: {error}\n"
                    f"Run the command again to resume, or save the file from a browser as {download} first."
                ) from error
        return True
