PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
SLOW := jobs cli/test_train.py training/test_ranks.py recognition/test_onnx.py \
	books/browser books/test_docs.py project/test_install.py project/test_docs.py

.PHONY: demo quick test lint setup

demo: .venv/core
	$(BIN)/python train.py

# Leaves out whole jobs, installs, the guides, ONNX and the real data.
quick: setup
	TWINCAPS_DATA= $(PYTEST) $(addprefix --ignore=tests/,$(SLOW))

# FLAGS=--ignore=tests/books leaves out the book reader.
test: setup
	$(PYTEST) $(FLAGS)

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
	$(INSTALL) --editable ".[web,onnx,heic,slurm,search,backbone,benchmarks,notebook,dev]"
	touch .venv/core $@
