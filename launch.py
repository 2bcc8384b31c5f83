"""The same as `pathways run`. See `python launch.py --help`."""

import sys

from pathways.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
