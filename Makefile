PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements/pins.txt
OLDEST := $(VENV)/oldest-datasets

.PHONY: view test lint programs benchmarks pins

view: $(VENV)/.viewer
	$(BIN)/webtraj view $(if $(DATA),"$(DATA)") $(ARGS)

# The loader's tests run twice: the second time with the oldest datasets that we support ahead on the path.
test: lint programs $(OLDEST)/.installed
	$(BIN)/pytest -n auto --dist worksteal
	PYTHONPATH="$(abspath $(OLDEST))" $(BIN)/pytest -n auto --dist worksteal -p no:huggingface_hub tests/loading

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

programs: $(VENV)/.dev
	sh tools/system_packages.sh $(BIN)/python

# Needs uv. Keeps the versions that are pinned already; ARGS=--upgrade moves them.
pins:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate \
		--quiet -o requirements/pins.txt $(ARGS)

benchmarks: programs
	$(BIN)/python -m benchmarks $(if $(DATA),"$(DATA)") $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.viewer: pyproject.toml requirements/pins.txt | $(BIN)/python
	$(PIP) -e .
	touch $@

$(VENV)/.dev: pyproject.toml requirements/pins.txt | $(BIN)/python
	$(PIP) -e ".[dev]"
	touch $@ $(VENV)/.viewer

$(OLDEST)/.installed: requirements/oldest-datasets.txt | $(BIN)/python
	rm -rf $(OLDEST)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --target $(OLDEST) -r $<
	touch $@

include $(wildcard make/*.mk)
