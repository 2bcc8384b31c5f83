"""Paired differences between two cells, A minus B, with 95% intervals."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

from pathways.api.comparing import compare
from pathways.files import replacing


def main(arguments: Sequence[str]) -> None:
    parser = ArgumentParser(prog="pathways compare", description=__doc__)
    parser.add_argument("a", metavar="CELL_A", help="a folder of cells/ or merged/")
    parser.add_argument("b", metavar="CELL_B", help="another")
    parser.add_argument("--metric", action="append", default=[], help="only this one; can be repeated")
    parser.add_argument("--json", action="store_true", help="print one object in place of the table")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write the table, unrounded")
    parser.add_argument("--figure", type=Path, metavar="FILE", help="draw it, as .png, .pdf or .svg")
    args = parser.parse_args(arguments)
    comparison = compare(args.a, args.b, args.metric)
    if args.figure:
        comparison.plot().save(args.figure)
    if args.csv:
        with replacing(args.csv.expanduser()) as scratch:
            comparison.table.to_csv(scratch, index=False)
    print(json.dumps(comparison.as_dict(), indent=2) if args.json else comparison)
