PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements/pins.txt

.PHONY: view test lint benchmarks browser

view: $(VENV)/.viewer
	$(BIN)/webtraj view $(if $(DATA),"$(DATA)") $(ARGS)

test: lint browser
	$(BIN)/pytest -n auto $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: $(VENV)/.dev browser
	$(BIN)/python -m benchmarks $(if $(DATA),"$(DATA)") $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.viewer: pyproject.toml requirements/pins.txt | $(BIN)/python
	$(PIP) -e .
	touch $@

$(VENV)/.dev: pyproject.toml requirements/pins.txt | $(BIN)/python
	$(PIP) -e ".[dev]"
	touch $@ $(VENV)/.viewer

include $(wildcard make/*.mk)
