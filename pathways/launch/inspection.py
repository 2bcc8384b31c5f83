"""What `pathways inspect` prints and draws."""

from itertools import groupby
from pathlib import Path

import torch
from matplotlib.figure import Figure

from pathways.data.examples import Example, Pair
from pathways.engine.batch import Batch
from pathways.engine.edits import Variant
from pathways.engine.reader import Reader
from pathways.engine.reference import Reference
from pathways.files import replacing
from pathways.launch.cell import Cell
from pathways.models.loading import Loader
from pathways.models.prompter import Prompt, Sight
from pathways.report.terminal import shown_path


def show(cell: Cell, item: Example | Pair) -> None:
    examples = {"base": item.base, "counterfactual": item.donor} if isinstance(item, Pair) else {"picture": item}
    protocol, loader = cell.config.protocol, cell.open_model()
    batch = Batch.of((Variant(protocol.query(example)) for example in examples.values()), loader.prompter)
    prompts = {role: batch.prompts[protocol.query(example)] for role, example in examples.items()}
    reader = Reader(loader.prompter)

    print(f"{' · '.join(list(cell.manifest.names.values())[:4])} · example {item.id}")
    _print_groups(next(iter(prompts.values())), reader)
    answers = cell.answer_tokens(item, reader)
    print("\nAnswer tokens")
    for answer, tokens in answers.items():
        print(f"  {answer:<14}", *(repr(reader.text(token)) for token in tokens))
    for text, owners in answers.shared.items():
        print(f"  {text!r} is not counted, since it begins {' and '.join(owners)}")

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
    _draw({f"{role}: {examples[role].answer}": prompt.sight for role, prompt in prompts.items()}, loader, path)
    print(f"\nAs the model sees it: {shown_path(path)}")


def _print_groups(prompt: Prompt, reader: Reader) -> None:
    print("\nTokens")
    for group, run in groupby(prompt.segments, lambda segment: segment.group):
        segments = list(run)
        tokens = [reader.text(token) for segment in segments for token in segment.tokens]
        shown = f"{tokens[0]!r} × {len(tokens)}" if group == "image" else " ".join(map(repr, tokens))
        print(f"  {group:<9}{segments[0].start:>5}:{segments[-1].stop:<5} {shown}")


def _draw(sights: dict[str, Sight], loader: Loader, path: Path) -> None:
    processor = loader.prompter.processor
    mean, spread = (torch.tensor(getattr(processor.image_processor, f"image_{name}")) for name in ("mean", "std"))
    rows = {title: loader.family.tiles(sight, processor) for title, sight in sights.items()}
    columns = 1 + max(map(len, rows.values()))
    figure = Figure(figsize=(3.2 * columns, 3.3 * len(rows)), layout="constrained")
    for row, (title, tiles) in zip(figure.subplots(len(rows), columns, squeeze=False), rows.items(), strict=True):
        row[0].imshow(sights[title].picture.load())
        row[0].set_title(title, parse_math=False)
        for axes, tile in zip(row[1:], tiles, strict=True):
            axes.imshow((tile.permute(1, 2, 0) * spread + mean).clamp(0, 1).numpy())
            axes.set_title(f"processed, {tile.shape[2]} × {tile.shape[1]}")
        for axes in row:
            axes.set(xticks=[], yticks=[])
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)
