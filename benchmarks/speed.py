"""Times Pathways, through its command line, beside its peers and the hardware's limit, on the same work."""

import gc
import math
import platform
import sys
import tempfile
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import torch

from benchmarks import limit, peers, stand_ins
from pathways.cli import main as pathways
from pathways.engine.batch import Batch
from pathways.engine.edits import Variant
from pathways.engine.reader import Reader
from pathways.experiments.experiment import Trial
from pathways.launch.cell import Cell
from pathways.launch.composer import Composer
from pathways.launch.grid import make_cells

CASES = ("smolvlm", "qwen3vl", "internvl", "llava", "qwen3vl-1024")
PATCH, STUDY = "patch", "whole study"
PEERS = ("plain", "skipping", "tuned")
WHOLE_STUDY = ["protocol=open,choices", "intervention=patch,patch_text_all_layers,corrupt,knockout,baseline,no_image"]
PAPER_PAIRS = 3571
"""In all the paper's datasets. They have 6,599 examples, about the two per pair that a study here has."""
LOG_TOLERANCE = {torch.float32: 1e-3, torch.bfloat16: 0.15}


@dataclass
class Work:
    """One command, run by Pathways."""

    cells: list[Cell]
    seconds: float
    """Per pair, without loading the model."""

    @classmethod
    def run(cls, line: list[str]) -> "Work":
        cells = make_cells(Composer(line))
        # The self-check is a few plain passes per run, however long the run. Here the peers check the numbers instead.
        with redirect_stdout(sys.stderr), patch("pathways.launch.checker.Checker.check"):
            if pathways(["run", *line]):
                raise SystemExit(1)
        seconds = sum(cell.folder.read_run()["timings"]["compute_seconds"] for cell in cells)
        return cls(cells, seconds / cells[0].manifest.total)

    def variants(self) -> Iterator[Variant]:
        for cell in self.cells:
            for item in cell.items.values():
                yield from (v for trial in cell.config.intervention.trials(item, cell.context) for v in _passes(trial))


def compare(works: dict[str, Work], samples: int, *, plain_only: bool) -> Iterator[tuple[str, dict[str, float]]]:
    """The seconds per pair of every contender, once each has given Pathways' numbers."""
    loader = works[PATCH].cells[0].open_model()
    model, reader = loader.load(), Reader(loader.prompter)
    expected = {name: dict(_first_pair(work.cells, reader)) for name, work in works.items()}
    batches = {name: Batch.of(variants, loader.prompter) for name, variants in expected.items()}
    for weight in model.network.parameters():
        weight.sum()  # or the first peer would pay for reading them from the disk
    rate = limit.operations_per_second(model.device, model.network.dtype)
    nnsight = None if plain_only else peers.Nnsight(model, Batch.joined(list(batches.values())), max(samples, 2))
    for name, batch in batches.items():
        # The black picture and others that pairs share are charged once, to the peers and the limit too.
        pairs, whole = works[name].cells[0].manifest.total, Batch.of(works[name].variants(), loader.prompter)
        work = (batch.variants, whole.pictures / pairs)
        timings = {"tuned": nnsight.time(*work, samples + 1, tuned=True)} if nnsight else {}
        if name == PATCH:
            timings |= {"skipping": nnsight.time(*work, samples, tuned=False)} if nnsight else {}
            timings["plain"] = peers.plain(model, batch, samples)
        for peer, timing in timings.items():
            for variant in timing.logits.keys() & expected[name].keys():
                tokens, ours = expected[name][variant]
                theirs = float(timing.logits[variant].softmax(-1)[list(tokens)].sum())
                if not abs(math.log(theirs / ours)) <= LOG_TOLERANCE[model.network.dtype]:
                    raise SystemExit(f"{peer} gives {theirs} where Pathways gives {ours}, for {variant.edits}.")
        seconds = {peer: timing.seconds for peer, timing in timings.items()}
        yield name, seconds | {"pathways": works[name].seconds, "limit": limit.operations(model, whole) / rate / pairs}


def measure(case: str, args: Namespace, folder: Path) -> Iterator[tuple[str, dict[str, float]]]:
    family, _, pixels = case.partition("-")
    pairs = args.pairs or (50 if torch.cuda.is_available() else 4 if family == "smolvlm" else 1)
    # Relations, since its pictures hardly repeat. A shard holds whole pairs with their two examples.
    line = [f"model={family}", "task=relations", f"shard=0/{math.ceil(200 / pairs)}", "wandb.mode=disabled"]
    line += [f"dataset.image_size={pixels or 448}"]
    if args.tiny or family != "smolvlm":
        save = stand_ins.save_tiny if args.tiny else stand_ins.save_full_size
        line.append(f"model.path={save(folder / 'model', *stand_ins.FAMILIES[family]())}")
    works = {PATCH: Work.run([*line, f"output_dir={folder / 'patch'}"])}
    if not pixels:
        works[STUDY] = Work.run([*line, *WHOLE_STUDY, f"output_dir={folder / 'study'}"])
    return compare(works, args.samples, plain_only=bool(pixels))


def _passes(trial: Trial) -> list[Variant]:
    return [variant for request in trial.requests for variant in request.passes]


def _first_pair(cells: Sequence[Cell], reader: Reader) -> Iterator[tuple[Variant, tuple[Sequence[int], float]]]:
    """Every pass that the cells ask of one pair and its examples, with the tokens scored and their probability."""
    unit = next(iter(cells[0].items.values())).unit
    for cell in cells:
        records = pd.read_parquet(cell.folder.records)
        for item in (item for item in cell.items.values() if item.unit == unit):
            rows = records[records["example"] == item.id].to_dict("records")
            for trial, row in zip(cell.config.intervention.trials(item, cell.context), rows, strict=True):
                tokens = cell.answer_tokens(item, reader)[row.get("donor_answer", row["answer"])]
                for variant, column in zip(_passes(trial), ("p_base", "p_edited", "p_donor"), strict=False):
                    yield variant, (tokens, row[column])


def main(arguments: Sequence[str] | None = None) -> None:
    warnings.filterwarnings("ignore", "`past_key_values`")  # its new name is unknown to transformers 5.17
    gpu = torch.cuda.is_available()
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE", help=f"from {', '.join(CASES)}")
    parser.add_argument("--pairs", type=int, help="that Pathways runs; default: 50 on a GPU, else 4 of SmolVLM or 1")
    parser.add_argument("--samples", type=int, default=8 if gpu else 1, help="of each kind of pass that a peer runs")
    parser.add_argument("--tiny", action="store_true", help="shrink the models, to try the benchmark itself")
    args = parser.parse_args(arguments)
    device = torch.cuda.get_device_name() if gpu else f"{platform.machine()}, {torch.get_num_threads()} threads"
    print(f"{device}, torch {torch.__version__}\n")
    print("| Model | Work | Seconds per pair | Plain | nnsight, skipping | nnsight, tuned | Of the limit |")
    print("|---|---|---|---|---|---|---|", flush=True)
    hours = []
    for case in args.cases:
        gc.collect()
        torch.cuda.empty_cache()
        with tempfile.TemporaryDirectory() as folder:
            for work, seconds in measure(case, args, Path(folder)):
                ours = seconds["pathways"]
                ratios = [f"{seconds[peer] / ours:.1f}×" if peer in seconds else "" for peer in PEERS]
                print(
                    f"| {case}", work, f"{ours:.3g}", *ratios, f"{seconds['limit'] / ours:.0%} |", sep=" | ", flush=True
                )
                hours += [ours * PAPER_PAIRS / 3600] if work == STUDY and case != "smolvlm" else []
    if len(hours) == 3:
        print(f"\nThe paper's full grid on its three models, projected from these rates: {sum(hours):.2g} hours")


if __name__ == "__main__":
    main()
