PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-all check docs docs-serve figures benchmark pins check-pins

run: .venv/.run
	$(BIN)/driftmap serve $(ARGS)

# Servers start from bytecode even where Python may not write it, and idle BLAS threads do not spin.
PYTEST := $(BIN)/python -m compileall -q backend && OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -n 2 --dist loadgroup

test: .venv/.dev
	$(PYTEST) -m "not slow" $(ARGS)

test-all: .venv/.dev
	$(PYTEST) -m slow $(ARGS)

check: .venv/.dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	PATH="$(CURDIR)/$(BIN):$$PATH" npm run check

# Run as a module, so that mkdocs.yml can name scripts.mathml.
docs: .venv/.docs
	$(BIN)/python -m zensical build --strict --clean

docs-serve: .venv/.docs
	$(BIN)/python -m zensical serve $(ARGS)

figures: .venv/.dev .venv/.docs
	$(BIN)/python -m scripts.figures $(ARGS)

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o constraints.txt

check-pins: $(BIN)/uv
	$(BIN)/python scripts/check_pins.py

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# Building driftmap installs the dashboard's libraries, so uv must not reuse an earlier build.
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --constraint constraints.txt \
	--reinstall-package driftmap --editable

.venv/.run: pyproject.toml constraints.txt package.json | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/.dev: pyproject.toml constraints.txt package.json | $(BIN)/uv
	$(INSTALL) ".[dev]"
	touch $@

.venv/.docs: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --constraint constraints.txt --requirement pyproject.toml --extra docs
	touch $@

node_modules/.installed: package.json
	npm install --no-audit --no-fund
	touch $@
