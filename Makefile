PYTHON ?= python3
VENV ?= .venv
TESTS ?= tests
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/.installed
	$(BIN)/fsmgen build
	$(BIN)/python -m examples.demo
	@echo; echo "mypy rejects a call that the spec does not allow:"; cat tests/specs/bad_call.py; echo
	@! $(BIN)/mypy tests/specs/bad_call.py

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses auto --dist worksteal $(TESTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet --diff .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/fsmgen fmt --check specs benchmarks
	$(BIN)/fsmgen build --check --strict

bench: $(VENV)/.installed-peers
	$(BIN)/python benchmarks/run_all.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-peers: benchmarks/requirements.txt $(VENV)/.installed-dev
	$(BIN)/pip install --quiet --requirement benchmarks/requirements.txt
	@touch $@
