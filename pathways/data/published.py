"""The base of datasets that others publish, and that lie under `data_dir` in their official layout."""

import shlex
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pathways.data.remote import Remote
from pathways.data.rows import NoRows, PhotoSource, Row, Table
from pathways.errors import PathwaysError, listing


class PublishedSource(PhotoSource):
    @abstractmethod
    def annotations(self, data_dir: Path) -> dict[Path, Remote]:
        """The files that `rows` reads, and where they come from."""

    @abstractmethod
    def rows(self, data_dir: Path) -> Iterator[Row]: ...

    def extra_pairs(self, rows: Sequence[Row]) -> Iterable[Row]:
        """For a dataset in which a row can have several counterfactuals."""
        return ()

    def table(self, data_dir: Path) -> Table:
        files = self.annotations(data_dir)
        command = self.fetch_command(data_dir)
        if absent := [str(path) for path in files if not path.is_file()]:
            raise NoRows(
                listing(f"dataset={self.name} lacks its annotations:", absent)
                + f"\nGet them with: {command}\ndataset.skip_missing=true skips missing photos, but needs these files."
            )
        try:
            rows = list(self.rows(data_dir))
            _check(rows)
            return Table(rows, extra_pairs=list(self.extra_pairs(rows)))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise PathwaysError(
                f"{' or '.join(map(str, files))} is damaged or not the official file "
                f"({type(error).__name__}: {error}). Delete it, then run: {command}"
            ) from error

    def fetch_command(self, data_dir: Path) -> str:
        return shlex.join(["pathways", "fetch", self.name, "--data-dir", str(data_dir)])

    def how_to_get_photos(self, data_dir: Path) -> str:
        return f"Get them with: {self.fetch_command(data_dir)}"


def _check(rows: Sequence[Row]) -> None:
    if not rows:
        raise ValueError("no rows")
    [(commonest, count)] = Counter(row.id for row in rows).most_common(1)
    if count > 1:
        raise ValueError(f"{count} rows have the id {commonest}")
    for row in rows:
        if row.options and row.answer not in row.options:
            raise ValueError(f"row {row.id} has the answer {row.answer!r}")
