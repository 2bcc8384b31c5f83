"""Downloads datasets and models by name, or all that a run or sweep needs. What is there already is kept."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from pathways.data.fetch import fetch
from pathways.data.published import PublishedSource
from pathways.errors import PathwaysError
from pathways.launch.composer import Composer
from pathways.launch.grid import typed_grid
from pathways.models.checkpoint import locate

EXAMPLES = """examples:
  pathways fetch vsr coco_two --data-dir /scratch/data
  pathways fetch qwen3vl
  pathways fetch -cn figure4
  pathways fetch model=qwen3vl,llava dataset=vsr dataset.split=dev"""


def main(arguments: Sequence[str]) -> None:
    parser = ArgumentParser(
        prog="pathways fetch", description=__doc__, epilog=EXAMPLES, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="NAME | KEY=VALUE", help="a dataset, a model, or an override")
    parser.add_argument("-cn", "--config-name", help="a sweep")
    parser.add_argument("-cd", "--config-dir", help="a folder of your own configs")
    parser.add_argument("-m", "--multirun", action="store_true", help="accepted, so that a launch line can be reused")
    parser.add_argument("--data-dir", type=Path, help="default: the config's data_dir")
    parser.add_argument("--mirror", metavar="URL", help="read a dataset's https://host/path from URL/host/path")
    args = parser.parse_intermixed_args(arguments)
    if not args.words and not args.config_name:
        parser.error("name a dataset, a model or a sweep")
    line = [word for word in args.words if "=" in word]
    line += [f"--{key.replace('_', '-')}={v}" for key in ("config_name", "config_dir") if (v := getattr(args, key))]

    names = [word for word in args.words if "=" not in word]
    requests = [_named(name, line) for name in names] or [({"dataset", "model"}, line)]
    configs = [(groups, config) for groups, words in requests for config, _ in typed_grid(Composer(words))]
    for model in dict.fromkeys(config.model for groups, config in configs if "model" in groups):
        locate(model.path, model.revision).download()
        print(f"{model.path} is ready.")
    sources = [(c.dataset, args.data_dir or c.data_dir) for groups, c in configs if "dataset" in groups]
    for source, data_dir in dict.fromkeys(sources):
        if isinstance(source, PublishedSource):
            print(f"{source.name} is ready: {fetch(source, data_dir.expanduser(), args.mirror)} new files.")
        else:
            print(f"{source.name} needs no download.")


def _named(name: str, line: list[str]) -> tuple[set[str], list[str]]:
    members = {group: Composer(line).options(group) for group in ("dataset", "model")}
    for group, options in members.items():
        if name in options:
            return {group}, [*line, f"{group}={name}"]
    raise PathwaysError(f"There is no dataset or model {name}. Choose from: {', '.join(chain(*members.values()))}.")
