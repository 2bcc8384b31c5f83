"""Shows one example as the model gets it: its processed pictures, its tokens by group, and the top predictions."""

from argparse import ArgumentParser
from collections.abc import Sequence

from pathways.errors import Impossible, PathwaysError
from pathways.launch.composer import Composer
from pathways.launch.grid import make_cells


def main(arguments: Sequence[str]) -> None:
    parser = ArgumentParser(
        prog="pathways inspect", usage="%(prog)s [--example ID] [overrides]", description=__doc__, allow_abbrev=False
    )
    parser.add_argument("--example", metavar="ID", help="default: the first that the cell would run")
    args, overrides = parser.parse_known_args(arguments)
    try:
        cell, *others = make_cells(Composer(overrides))
    except Impossible:  # the default intervention needs pairs, which a table may lack
        if any(line.startswith("intervention") for line in overrides):
            raise
        cell, *others = make_cells(Composer(["intervention=baseline", *overrides]))
    if others:
        raise PathwaysError(f"These overrides make {len(others) + 1} cells, and inspect shows one.")
    items = {item.id: item for item in cell.items.values()}
    if args.example is not None and args.example not in items:
        first = ", ".join(list(items)[:5])
        raise PathwaysError(f"None of these {cell.manifest.items} has the id {args.example}. They begin: {first}.")

    from pathways.launch.inspection import show

    show(cell, items[args.example or next(iter(items))])
