# Each target sets up what it needs in .venv. Only Python 3.11 or later and make are required.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint check-package bench

demo: .venv/has-base
	mkdir -p out
	$(BIN)/wavefit fit src/wavefit/datasets/co2.csv -o out/co2.wfm --plot out/co2.png

test: .venv/has-test
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-package:
	PYTHON=$(PYTHON) .ci/check-package

bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(AREAS)

.venv/has-base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/has-%: .venv/has-base
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
