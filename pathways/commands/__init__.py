"""The subcommands of `pathways`. Each module has a `main(arguments)`, and is imported only when it is called."""

from argparse import ArgumentParser
from pathlib import Path

from pathways.errors import PathwaysError


def output_parser(command: str, description: str | None) -> ArgumentParser:
    """For a command that reads what runs have left."""
    parser = ArgumentParser(prog=f"pathways {command}", description=description)
    parser.add_argument("output_dir", nargs="?", default="outputs", type=_output_dir, help="default: outputs")
    return parser


def _output_dir(text: str) -> Path:
    if not Path(text).is_dir():
        raise PathwaysError(f"There is no folder {text}. Give the output_dir of a run.")
    return Path(text).absolute()
