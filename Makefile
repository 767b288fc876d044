PYTHON ?= python3
BIN := .venv/bin
MODEL ?= hf:HuggingFaceTB/SmolLM2-135M-Instruct
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# With no cached bytecode, each process that a test starts would compile evenhand again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest

.PHONY: audit test test-slow lint format docs

audit: .venv/.installed
	$(BIN)/evenhand run $(MODEL) standard-small

# One thread for each of the two workers, or they spin waiting for each other's cores.
test: lint
	OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(PYTEST) -n 2 -m "not slow"

# Real pretrained models, servers and Chromium, and tests that take several seconds.
test-slow: .venv/.installed-dev
	$(PYTEST) -m slow

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: .venv/.installed-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# The reference pages that are written from the code.
docs: .venv/.installed-dev
	$(BIN)/python scripts/generate_docs.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("evenhand needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing evenhand into .venv. The first time takes a few minutes."
	$(INSTALL) --editable '.[local]'
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing evenhand and its test tools into .venv. The first time takes a few minutes."
	$(INSTALL) --editable '.[local,cluster,synthetic,dev]'
	@touch $@ .venv/.installed
