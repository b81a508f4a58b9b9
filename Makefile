PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint setup

demo: .venv/core
	$(BIN)/python train.py

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/all

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	touch $@

.venv/all: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable ".[onnx,heic,slurm,benchmarks,dev]"
	touch .venv/core $@
