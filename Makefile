PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.runtime
	$(BIN)/grader demo

test: .venv/.development
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.development
	$(BIN)/python benchmarks/run.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.development: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test,lint]"
	touch $@ .venv/.runtime
