# The versions that TensorFlow supports, as in pyproject.toml.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python3.14; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && exit; done; echo python3)
BIN := .venv/bin

.PHONY: demo test sweep lint bench

demo: .venv/.runtime
	$(BIN)/grader demo

test: .venv/.development
	$(BIN)/pytest -q -n 2 --dist loadfile

sweep: .venv/.development
	SWEEPS=1 $(BIN)/pytest -q -n 2 --dist loadfile $$(grep -l SWEEPS tests/test_*.py)

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.development
	$(BIN)/python benchmarks/run.py

# Stops unless $(1) is a supported Python, and gives $(2) as the cure.
require_supported = $(1) -c '$(SUPPORTED)' 2>/dev/null || { \
	echo "mle-grader needs Python 3.11 to 3.14, as TensorFlow does, but $(1) is $$($(1) --version 2>/dev/null || echo missing)."; \
	echo "$(2)"; exit 1; } >&2

$(BIN)/pip:
	@$(call require_supported,$(PYTHON),Install one of those and name it: make $(MAKECMDGOALS) PYTHON=python3.13)
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/pip
	@$(call require_supported,$(BIN)/python,Delete .venv and run make again.)
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.development: pyproject.toml | $(BIN)/pip
	@$(call require_supported,$(BIN)/python,Delete .venv and run make again.)
	$(BIN)/pip install --quiet --editable ".[test,lint]"
	touch $@ .venv/.runtime
