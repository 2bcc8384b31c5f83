"""The `pathways` command."""

import importlib
import os
import sys
from collections.abc import Sequence

from pathways import __version__
from pathways.errors import PathwaysError

COMMANDS = {
    "run": "run or submit cells, like launch.py: pathways run model=smolvlm intervention=patch",
    "status": "show each cell as queued, running, finished or failed",
    "report": "build tables, figures and one HTML page from the finished cells",
    "compare": "paired differences between two cells, with intervals",
    "sync": "upload to W&B what is not there yet",
    "dashboard": "create a W&B workspace for the finished cells",
    "datasets": "list the datasets, their sizes and their missing images",
    "fetch": "download a dataset, or the models and datasets of a sweep",
    "inspect": "show one example as the model gets it",
    "chair": "score a file of COCO captions for objects that are not there",
}
USAGE = "usage: pathways COMMAND [--help] ...\n\n" + "\n".join(
    f"  {name:<10} {does}" for name, does in COMMANDS.items()
)


def main(arguments: Sequence[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if command in COMMANDS:
            importlib.import_module(f"pathways.commands.{command}").main(rest)
        elif command in ("-h", "--help", "--version"):
            print(__version__ if command == "--version" else USAGE)
        else:
            raise PathwaysError(f"There is no command {command}.\n{USAGE}")
    except BrokenPipeError:  # as after `pathways status | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (PathwaysError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    return 0
