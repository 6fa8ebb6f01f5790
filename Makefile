# Every target sets up what it needs. With LATEST=1 it uses the newest numerical libraries, in an
# environment of their own, in place of the pinned ones.

PYTHON ?= python3
VENV := .venv$(if $(LATEST),-latest)
NUMERICAL := numpy scipy numba joblib matplotlib pandas
NOTEBOOKS ?= $(wildcard book/*.ipynb book/*/*.ipynb)
BIN := $(VENV)/bin

export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book preview check test test-download test-library mutants lint lab accept bench pins clean

# A failed build forgets what it read, or the next one would not repeat its warnings.
book: $(VENV)/ready
	$(BIN)/jupyter-book build . --warningiserror --keep-going || { rm -rf _build/.doctrees; exit 1; }
	@echo "Open _build/html/index.html"

preview: $(VENV)/ready
	FITLIB_PREVIEW=$(NOTEBOOK) $(BIN)/jupyter-book build . --quiet --path-output _build/preview
	@echo "Open _build/preview/_build/html/$(NOTEBOOK:.ipynb=.html)"

check: $(VENV)/ready
	@$(BIN)/python -m tests.drift.check $(NOTEBOOKS)

test: check book
	$(BIN)/pytest -n auto

test-download: book
	CLEAN_INSTALL=1 $(BIN)/pytest tests/browser/test_download.py

mutants: check
	$(BIN)/python -m tests.drift.mutants

test-library: $(VENV)/ready
	$(BIN)/pytest fitlib tests/poly tests/tensor tests/display tests/studies

lint: $(VENV)/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(VENV)/ready
	$(BIN)/jupyter lab book/index.ipynb

accept: $(VENV)/ready
	$(BIN)/python -m tests.drift.accept $(NOTEBOOKS)

bench: book
	$(BIN)/pip install -q -c requirements.txt -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ONLY)

pins: $(VENV)/ready
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q pyproject.toml --all-extras --group book --group test --upgrade \
		--universal --python-version $(shell cat .python-version) --no-header --no-annotate -o requirements.txt

clean:
	rm -rf _build

$(VENV)/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -r requirements.txt -e .
	$(if $(LATEST),$(BIN)/pip install -q --upgrade $(NUMERICAL))
	touch $@
