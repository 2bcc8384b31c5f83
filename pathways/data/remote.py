"""Where published files come from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remote:
    url: str
    archive: str | None = None
    """Its file name, if the URL gives an archive that holds the wanted file."""
    depth: int = 2
    """How many parts, from the end of a wanted file's path, tell it from the archive's other files."""


def on_drive(file_id: str, archive: str | None = None, depth: int = 2) -> Remote:
    return Remote(f"https://drive.google.com/uc?id={file_id}", archive, depth)


def on_hugging_face(dataset: str, path: str) -> Remote:
    return Remote(f"https://huggingface.co/datasets/{dataset}/resolve/main/{path}")


def on_github(repository: str, revision: str, path: str) -> Remote:
    return Remote(f"https://raw.githubusercontent.com/{repository}/{revision}/{path}")


def on_coco(path: str, archive: str | None = None) -> Remote:
    # Plain HTTP, as in COCO's own links.
    return Remote(f"http://images.cocodataset.org/{path}", archive)
