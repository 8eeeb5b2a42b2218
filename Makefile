PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test processes bounds lint benchmarks conformance

demo: $(VENV)/.installed
	$(BIN)/brachia demo -o out

# Many tests start a process, and each would compile the source again if Python may not cache it.
test: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

# Every command in a process of its own, on a kernel cache that starts empty.
processes: $(VENV)/.installed-dev
	$(BIN)/pytest -m processes

# The engine's tests again, with every index in a kernel checked.
bounds: $(VENV)/.installed-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile \
		tests/engine tests/analysis tests/learning/cerebellum

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks

conformance: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks.conformance

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
