"""Times the other interventions through the command line, beside a plain loop, after checking that both agree."""

import math
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from benchmarks import stand_ins
from benchmarks.peers import now, spread
from benchmarks.speed import LOG_TOLERANCE, Work
from pathways.engine.batch import Batch, executing
from pathways.engine.engine import Engine
from pathways.engine.reader import Reader
from pathways.engine.reference import Reference
from pathways.launch.cell import Cell

RELATIONS = ["task=relations", "limit=2"]
CASES = {
    "yes/no": ["intervention=baseline"],
    "ablation": ["intervention=ablate_attention", "intervention.replies=0"],
    "head-map": [*RELATIONS, "intervention=patch_last", "intervention.site=head"],
    "head-knockouts": [
        *RELATIONS,
        "intervention=knockout",
        "intervention.site=head",
        "intervention.routes=[image_to_last]",
    ],
    "route-patches": [*RELATIONS, "intervention=patch_route", "intervention.window=1"],
    "fallback": [*RELATIONS, "intervention=fallback"],
    "regions": [*RELATIONS, "intervention=patch", "intervention.groups=[grid3]", "layers=[0,2,4]"],
    "captions": ["task=captioning", "intervention=baseline", "limit=16", "task.max_new_tokens=96"],
}
SAMPLES = 4


def plain_passes(cell: Cell, engine: Engine) -> dict[str, float]:
    """One whole pass for each distinct variant. A few are timed, and must give the recorded probabilities."""
    context, records = replace(cell.context, traits=engine.traits), pd.read_parquet(cell.folder.records)
    trials = [list(cell.config.intervention.trials(item, context)) for item in cell.items.values()]
    passes = len(
        {variant for own in trials for trial in own for request in trial.requests for variant in request.passes}
    )
    rows = [(item, trial) for item, own in zip(cell.items.values(), trials, strict=True) for trial in own]
    seconds, timed = 0.0, 0
    for (item, trial), record in spread(list(zip(rows, records.to_dict("records"), strict=True)), SAMPLES):
        run = Reference(engine.model).prepare(batch := Batch.of([trial.edited], engine.reader.prompter))
        started = now()
        logits = run().logits[0]
        seconds, timed = seconds + now() - started, timed + 1 + len(batch.variants[0].donors)
        tokens = cell.answer_tokens(item, engine.reader)[record.get("donor_answer", record["answer"])]
        theirs = float(logits.softmax(-1)[tokens].sum())
        if not abs(math.log(theirs / record["p_edited"])) <= LOG_TOLERANCE[engine.model.network.dtype]:
            raise SystemExit(f"A plain pass gives {theirs} where Pathways gives {record['p_edited']}, for {trial}.")
    return {"a pass per record": seconds / timed * passes}


def plain_captions(cell: Cell, engine: Engine) -> dict[str, float]:
    """transformers' own `generate`, with its cache. The prompts are equally long, so its batch needs no padding."""
    model, prompter = engine.model, engine.reader.prompter
    ours, timings = pd.read_parquet(cell.folder.records)["caption"].tolist(), {}
    queries = [cell.config.protocol.query(item.base) for item in cell.items.values()]
    for name, size in (("`generate`, singly", 1), ("`generate`, batched", len(queries))):
        started, theirs = now(), []
        for some in (queries[first : first + size] for first in range(0, len(queries), size)):
            each = [prompter.prompt(prompter.see(query.picture), query).inputs() for query in some]
            inputs = {key: torch.cat([own[key] for own in each]).to(model.device) for key in each[0]}
            with executing(model, "sdpa"):
                tokens = model.network.generate(**inputs, max_new_tokens=cell.context.most_tokens, do_sample=False)
            theirs += [engine.reader.reply(row[inputs["input_ids"].shape[1] :].tolist()).text for row in tokens]
        timings[name] = now() - started
        if theirs != ours and model.network.dtype == torch.float32:
            raise SystemExit(f"{name} gives other captions than Pathways.")
    return timings


def main(arguments: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE", help=f"from {', '.join(CASES)}")
    parser.add_argument("--pope", metavar="DATA_DIR", help="ask POPE's questions, for the photos that are there")
    parser.add_argument("--tiny", action="store_true", help="shrink the model, to try the benchmark itself")
    args = parser.parse_args(arguments)
    pope = ["dataset=pope", "dataset.skip_missing=true", f"data_dir={args.pope}"]
    print("| Work | Examples | Seconds each | Beside | Ratio |\n|---|--:|--:|---|--:|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        tiny = stand_ins.save_tiny(Path(scratch) / "model", *stand_ins.smolvlm())
        line = ["model=smolvlm", "wandb.mode=disabled", *[f"model.path={tiny}"] * args.tiny]
        for number, case in enumerate(args.cases):
            asks = [] if case not in ("yes/no", "ablation") else pope if args.pope else ["task=presence", "shard=0/20"]
            work = Work.run([*line, *asks, *CASES[case], f"output_dir={scratch}/{number}"])
            [cell] = work.cells
            loader, count = cell.open_model(), cell.manifest.total
            engine = Engine(loader.load(), Reader(loader.prompter), "reference")
            for weight in engine.model.network.parameters():
                weight.sum()  # or the peer would pay for reading them from the disk
            for peer, seconds in (plain_captions if case == "captions" else plain_passes)(cell, engine).items():
                print(
                    f"| {case} | {count} | {work.seconds:.3g} | {peer} | {seconds / count / work.seconds:.1f}× |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
