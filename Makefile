PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: setup demo test lint bench lock

setup: .venv/.everything

demo: .venv/.platform
	$(BIN)/nitjury demo $(ARGS)

test: setup
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	NITJURY_HOME=.mypy_cache/home $(BIN)/mypy

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip install --quiet --editable ".[dev,models]"
	build/lock/bin/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Nitjury needs Python 3.11 or later: run make with PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.platform: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/.everything: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev,models]"
	@touch .venv/.platform $@
