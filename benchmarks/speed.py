"""Times Pathways, through its command line, beside its peers and the hardware's limit, on the same work."""

import math
import platform
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd
import torch

from benchmarks import limit, peers, stand_ins
from pathways.cli import main as pathways
from pathways.engine.batch import Batch
from pathways.engine.edits import Variant
from pathways.launch.cell import Cell
from pathways.launch.composer import Composer
from pathways.launch.grid import make_cells
from pathways.launch.reader import Reader
from pathways.launch.runner import Task

CASES = ("smolvlm", "qwen3vl", "internvl", "llava", "qwen3vl-1024")
STUDY = ["protocol=open,choices", "intervention=patch,patch_text_all_layers,corrupt,knockout,baseline,no_image"]
PAPER_PAIRS = 3571
"""In all the paper's datasets. They have 6,599 examples, about the two per pair that a study here has."""
LOG_TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.15}


def measure(line: list[str], *, whole_study: bool, samples: int) -> dict[str, float]:
    """Seconds per pair, without what happens once in a run: loading the model, and Pathways' self-check."""
    cells = make_cells(Composer(line))
    with redirect_stdout(sys.stderr):
        if pathways(["run", *line]):
            raise SystemExit(1)
    pairs = cells[0].manifest.total
    seconds = {"pathways": sum(cell.folder.read_run()["timings"]["compute_seconds"] for cell in cells) / pairs}

    loader = cells[0].open_model()
    model, reader = loader.load(), Reader(loader.prompter)
    expected = dict(_first_pair(cells, reader))
    batch = Batch.of(expected, loader.prompter)
    seconds["limit"] = limit.operations(model, batch) / limit.operations_per_second(model.device, model.network.dtype)
    timings = {} if whole_study else {"plain": peers.plain(model, batch, samples)}
    if not whole_study:
        timings["skipping"] = peers.Nnsight(model, batch, tuned=False).time(samples)
    timings["tuned"] = peers.Nnsight(model, batch, tuned=True).time(samples)
    for name, timing in timings.items():
        for variant, logits in timing.logits.items():
            tokens, ours = expected[variant]
            theirs = float(logits.float().softmax(-1)[list(tokens)].sum())
            if abs(math.log(theirs / ours)) > LOG_TOLERANCE[model.network.dtype]:
                raise SystemExit(f"{name} gives {theirs} where Pathways gives {ours}, for {variant.edits}.")
        seconds[name] = timing.seconds
    return seconds


def _first_pair(cells: Sequence[Cell], reader: Reader) -> Iterator[tuple[Variant, tuple[Sequence[int], float]]]:
    """Every pass that the cells ask of one pair and its examples, with the tokens scored and their probability."""
    unit = next(iter(cells[0].items.values())).unit
    for cell in cells:
        records = pd.read_parquet(cell.folder.records)
        for task in (Task(cell, order) for order, item in cell.items.items() if item.unit == unit):
            rows = records[records["example"] == task.item.id].to_dict("records")
            for trial, row in zip(cell.config.intervention.trials(task.item, cell.context), rows, strict=True):
                tokens = task.answer_tokens(reader)[row.get("donor_answer", row["answer"])]
                for variant, column in ((trial.base, "p_base"), (trial.edited, "p_edited"), (trial.donor, "p_donor")):
                    if variant:
                        yield variant, (tokens, row[column])


def main(arguments: Sequence[str] | None = None) -> None:
    gpu = torch.cuda.is_available()
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE", help=f"from {', '.join(CASES)}")
    parser.add_argument("--pairs", type=int, help="that Pathways runs; default: 50 on a GPU, else 4 of SmolVLM or 1")
    parser.add_argument("--samples", type=int, default=12 if gpu else 2, help="of each kind of pass that a peer runs")
    parser.add_argument("--tiny", action="store_true", help="shrink the models, to try the benchmark itself")
    args = parser.parse_args(arguments)
    device = torch.cuda.get_device_name() if gpu else f"{platform.machine()}, {torch.get_num_threads()} threads"
    print(f"{device}, torch {torch.__version__}\n")
    print("| Model | Work | Seconds per pair | Plain | nnsight, skipping | nnsight, tuned | Of the limit |")
    print("|---|---|---|---|---|---|---|", flush=True)
    hours = []
    for case in args.cases:
        family, _, pixels = case.partition("-")
        pairs = args.pairs or (50 if gpu else 4 if family == "smolvlm" else 1)
        with tempfile.TemporaryDirectory() as folder:
            # Relations, since its pictures hardly repeat. A shard holds whole pairs with their two examples.
            line = [f"model={family}", "task=relations", f"shard=0/{math.ceil(200 / pairs)}", "wandb.mode=disabled"]
            line += [f"dataset.image_size={pixels or 448}"]
            if args.tiny or family != "smolvlm":
                save = stand_ins.save_tiny if args.tiny else stand_ins.save_full_size
                line.append(f"model.path={save(Path(folder) / 'model', *stand_ins.FAMILIES[family]())}")
            for work in ("patch",) if pixels else ("patch", "whole study"):
                whole = [*STUDY] if work != "patch" else []
                found = measure(
                    [*line, *whole, f"output_dir={folder}/{len(whole)}"], whole_study=bool(whole), samples=args.samples
                )
                ours = found["pathways"]
                ratios = [
                    f"{found[name] / ours:.1f}×" if name in found else "" for name in ("plain", "skipping", "tuned")
                ]
                print(
                    f"| {case} | {work} | {ours:.3g} | {' | '.join(ratios)} | {found['limit'] / ours:.0%} |", flush=True
                )
                hours += [ours * PAPER_PAIRS / 3600] if whole and family != "smolvlm" else []
    if len(hours) == 3:
        print(f"\nThe paper's full grid on its three models, projected from these rates: {sum(hours):.2g} hours")


if __name__ == "__main__":
    main()
