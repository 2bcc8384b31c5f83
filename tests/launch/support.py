import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]


def start(*arguments, **options):
    """`launch.py` in a process of its own."""
    command = [sys.executable, "launch.py", *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def launch(*arguments, **options):
    process = start(*arguments, **options)
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return output


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def assert_same_results(folder, expected):
    """Equal but for the rounding of another packing, which a random model's tiny denominators magnify."""
    found, wanted = (pd.read_parquet(each.records).filter(regex="^(?!.*top_tokens)") for each in (folder, expected))
    for columns, tolerance in (("^(?!.*(restoration|logit))", {"rtol": 2e-5, "atol": 0}), ("logit", {"atol": 1e-4})):
        pd.testing.assert_frame_equal(found.filter(regex=columns), wanted.filter(regex=columns), **tolerance)
    pd.testing.assert_frame_equal(pd.read_csv(folder.summary), pd.read_csv(expected.summary), rtol=2e-3, atol=2e-3)


def write_table(folder, rows, header="image,question,answer"):
    from PIL import Image

    for colour in ("red", "blue", "green"):
        Image.new("RGB", (40, 30), colour).save(folder / f"{colour}.png")
    (folder / "table.csv").write_text("\n".join([header, *rows]))
    return "dataset=custom", f"dataset.path={folder / 'table.csv'}"
