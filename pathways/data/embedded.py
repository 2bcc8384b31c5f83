"""Images inside a Parquet file, as Hugging Face stores them. Each has the path `FILE/COLUMN/ROW`."""

from functools import lru_cache
from pathlib import Path
from typing import Any


def embedded(file: Path, column: str, row: int) -> Path:
    return file / column / str(row)


def container(image: Path) -> Path | None:
    """The Parquet file that holds the image, or None for an ordinary path."""
    file = image.parent.parent
    return file if file.suffix == ".parquet" and image.name.isdecimal() and file.is_file() else None


def embedded_images(file: Path) -> list[Path]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(file) as opened:
        columns = [leaf.path.removesuffix(".bytes") for leaf in opened.schema if leaf.path.endswith(".bytes")]
        return [embedded(file, column, row) for column in columns for row in range(opened.metadata.num_rows)]


def embedded_bytes(image: Path) -> bytes:
    import pyarrow.parquet as pq

    file, column, row = image.parent.parent, image.parent.name, int(image.name)
    metadata = pq.read_metadata(file)
    for group in range(metadata.num_row_groups):
        if row < (rows := metadata.row_group(group).num_rows):
            cell = _chunk(file, file.stat().st_ctime_ns, column, group)[row].as_py()
            if not cell or not cell["bytes"]:
                raise ValueError("the cell holds no image")
            return bytes(cell["bytes"])
        row -= rows
    raise ValueError("the file has no such row")


@lru_cache(maxsize=4)
def _chunk(file: Path, changed: int, column: str, group: int) -> Any:
    """The least that Parquet can read. It is kept because the next image is usually in it too."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(file) as opened:
        return opened.read_row_group(group, columns=[column], use_threads=False)[column]
