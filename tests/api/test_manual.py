"""The example notebook and the code of docs/python.md, on real SmolVLM."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from pathways.data.drawings import Drawing, Figure

ROOT = Path(__file__).parents[2]
NOTEBOOK = ROOT / "examples" / "tour.ipynb"
BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), re.DOTALL)


def test_the_notebook_stores_no_outputs_and_a_sweep_takes_five_lines():
    assert not any(cell.get("outputs") for cell in nbformat.read(NOTEBOOK, as_version=4).cells)
    assert len(BLOCKS[0].splitlines()) <= 5


@pytest.mark.slow
def test_the_notebook_runs_and_shows_its_figures(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    pages = [out.get("data", {}).get("text/html", "") for cell in notebook.cells for out in cell.get("outputs", [])]
    sweep, comparison = (page for page in pages if "data:image/png" in page)
    assert "restoration, last" in sweep and "6 examples are in both" in comparison


@pytest.mark.slow
def test_the_manuals_code_runs(tmp_path, monkeypatch):
    for shape in ("circle", "square"):
        Drawing((Figure("red", shape, "centre"),), 448).load().save(tmp_path / f"{shape}.png")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in BLOCKS:
        exec(block, names)
    assert (tmp_path / "last.pdf").exists() and len(names["curve"]) == 4


@pytest.mark.slow
def test_a_type_checker_accepts_the_manuals_code_and_no_misspelt_name(tmp_path):
    (script := tmp_path / "manual.py").write_text("\n".join([*BLOCKS, "pathways.lode()"]), encoding="utf-8")
    checked = subprocess.run([sys.executable, "-m", "mypy", script], cwd=ROOT, capture_output=True, text=True)
    [error] = (line for line in checked.stdout.splitlines() if "manual.py" in line and "error:" in line)
    assert 'has no attribute "lode"' in error
