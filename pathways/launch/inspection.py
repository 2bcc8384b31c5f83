"""What `pathways inspect` prints and draws."""

from itertools import groupby
from pathlib import Path

import matplotlib
import torch
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from pathways.data.examples import Example, Pair
from pathways.engine.batch import Batch
from pathways.engine.edits import Variant
from pathways.engine.reader import Reader
from pathways.engine.reference import Reference
from pathways.experiments.groups import expanded, tokens_of, whole_group
from pathways.experiments.on_groups import OnGroups
from pathways.files import replacing
from pathways.launch.cell import Cell
from pathways.models.loading import Loader
from pathways.models.prompter import Prompt
from pathways.models.query import Tokens
from pathways.models.selection import select
from pathways.report.terminal import shown_path

Finer = dict[str, dict[str, Tokens]]
"""For each name, the conditions that it stands for."""


def show(cell: Cell, item: Example | Pair) -> None:
    examples = {"base": item.base, "counterfactual": item.donor} if isinstance(item, Pair) else {"picture": item}
    protocol, loader = cell.config.protocol, cell.open_model()
    batch = Batch.of((Variant(protocol.query(example)) for example in examples.values()), loader.prompter)
    prompts = {role: batch.prompts[protocol.query(example)] for role, example in examples.items()}
    reader = Reader(loader.prompter)

    print(f"{' · '.join(list(cell.manifest.names.values())[:4])} · example {item.id}")
    _print_groups(next(iter(prompts.values())), reader)
    experiment = cell.config.intervention
    names = experiment.finer_groups if isinstance(experiment, OnGroups) else []
    finer = {name: {part: tokens_of(part, item.base) for part in expanded(name)} for name in names}
    _print_finer(finer, next(iter(prompts.values())), reader)
    answers = cell.answer_tokens(item, reader)
    print("\nAnswer tokens")
    for answer, tokens in answers.items():
        print(f"  {answer:<14}", *(repr(reader.text(token)) for token in tokens))
    for text, owners in answers.shared.items():
        print(f"  {text!r} is not counted, since it begins {' and '.join(owners)}")

    cell.ensure_trained()
    logits = Reference(cell.load_model(loader)).prepare(batch)().logits
    for role, example in examples.items():
        row = batch.variants.index(Variant(protocol.query(example)))
        [[reading]] = reader.readings(logits, [(answers, [row])])
        top = zip(reading.top_tokens, logits[row].softmax(-1).topk(5).values.tolist(), strict=True)
        best = sorted(reading.probability.items(), key=lambda pair: -pair[1])[:5]
        verdict = f": the answer is {example.answer}, the prediction {protocol.prediction(reading)}" if answers else ""
        print(f"\n{role.capitalize()}{verdict}")
        print("  top tokens    ", *(f"{token!r} {p:.3f} " for token, p in top))
        print("  top answers   ", *(f"{answer} {p:.3f} " for answer, p in best))

    path = cell.folder.output_dir / "inspect.png"
    regions = {name: parts for name, parts in finer.items() if whole_group(name) == "image"}
    _draw({f"{role}: {examples[role].answer}": prompt for role, prompt in prompts.items()}, regions, loader, path)
    print(f"\nAs the model sees it: {shown_path(path)}")


def _print_groups(prompt: Prompt, reader: Reader) -> None:
    print("\nTokens")
    for group, run in groupby(prompt.segments, lambda segment: segment.group):
        segments = list(run)
        tokens = [reader.text(token) for segment in segments for token in segment.tokens]
        shown = f"{tokens[0]!r} × {len(tokens)}" if group == "image" else " ".join(map(repr, tokens))
        print(f"  {group:<9}{segments[0].start:>5}:{segments[-1].stop:<5} {shown}")


def _print_finer(finer: Finer, prompt: Prompt, reader: Reader) -> None:
    if finer:
        print("\nFiner groups")
    for name, tokens in (pair for parts in finer.values() for pair in parts.items()):
        if not (positions := select(tokens, prompt)):
            print(f"  {name:<14} no tokens: the model does not see it")
        elif whole_group(name) == "image":
            print(f"  {name:<14} {len(positions)} of {prompt.sight.image_tokens} image tokens")
        else:
            print(f"  {name:<14}", *(repr(reader.text(prompt.tokens[at])) for at in positions))


def _draw_region(axes: Axes, parts: dict[str, Tokens], prompt: Prompt) -> None:
    """Each token's footprint. Those of a thumbnail lie over those of the tiles."""
    footprints = dict(zip(prompt.positions("image"), prompt.sight.footprints, strict=True))
    width, height = prompt.sight.picture.size
    axes.imshow(prompt.sight.picture.load(), extent=(0, 1, 1, 0), aspect=height / width)
    for number, tokens in enumerate(parts.values()):
        corners = [footprints[at][[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2) for at in select(tokens, prompt)]
        colour = matplotlib.colormaps["tab10"](number % 10)[:3]
        tiles = PolyCollection(corners, facecolors=[(*colour, 0.3)], edgecolors=[colour], linewidths=0.5)
        axes.add_collection(tiles, autolim=False)


def _draw(prompts: dict[str, Prompt], regions: Finer, loader: Loader, path: Path) -> None:
    processor = loader.prompter.processor
    mean, spread = (torch.tensor(getattr(processor.image_processor, f"image_{name}")) for name in ("mean", "std"))
    rows = {title: loader.family.tiles(prompt.sight, processor) for title, prompt in prompts.items()}
    columns = 1 + len(regions) + max(map(len, rows.values()))
    figure = Figure(figsize=(3.2 * columns, 3.3 * len(rows)), layout="constrained")
    for row, (title, tiles) in zip(figure.subplots(len(rows), columns, squeeze=False), rows.items(), strict=True):
        row[0].imshow(prompts[title].sight.picture.load())
        row[0].set_title(title, parse_math=False)
        for axes, (name, parts) in zip(row[1:], regions.items(), strict=False):
            _draw_region(axes, parts, prompts[title])
            axes.set_title(f"tokens of {name}")
        for axes, tile in zip(row[1 + len(regions) :], tiles, strict=True):
            axes.imshow((tile.permute(1, 2, 0) * spread + mean).clamp(0, 1).numpy())
            axes.set_title(f"processed, {tile.shape[2]} × {tile.shape[1]}")
        for axes in row:
            axes.set(xticks=[], yticks=[])
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)
