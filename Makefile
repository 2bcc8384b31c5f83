PYTHON ?= python3
BIN := .venv/bin
# The test models are too small to gain from threads.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: setup demo test test-slow test-slurm lint bench bench-features

setup: .venv/.dev

.venv/.dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@

.venv/.bench: .venv/.dev
	$(BIN)/pip install --editable ".[bench]"
	touch $@

demo: setup
	$(BIN)/python launch.py model=smolvlm task=recognition intervention=patch limit=16

test: setup
	$(PYTEST) -m "not slow and not slurm"

test-slow: .venv/.bench
	$(PYTEST) -m slow

# Submits real jobs, so it needs a SLURM that is yours to use.
test-slurm: setup
	PATHWAYS_TEST_SLURM=1 $(BIN)/pytest -m slurm

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed $(ARGS)

bench-features: setup
	$(BIN)/python -m benchmarks.features $(ARGS)
