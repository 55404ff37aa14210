# make demo      a simulated crowd labels handwritten digits
# make serve     the service, on SQLite
# make test      the quick tests, which need only Python
# make test-all  every test: also PostgreSQL, Celery, the browser, torch and the wide matrices
# make lint      style, types and import layers
# make lock      brings the versions in constraints.txt up to date with pyproject.toml
# ARGS goes to the command: make serve ARGS="--port 9000", make test-all ARGS=tests/web

PYTHON ?= python3
TORCH_INDEX ?= $(shell sed -n 's/^ARG TORCH_INDEX=//p' Dockerfile)
VENV := .venv
BIN := $(VENV)/bin
LOCK := constraints.txt
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
INSTALL := $(PIP_INSTALL) --constraint $(LOCK)
PYTEST := $(BIN)/pytest --numprocesses 2

.PHONY: help demo serve test test-all lint lock identity-provider

help:
	@sed -n '1,/^$$/s/^# //p' Makefile

demo: $(VENV)/.installed
	@$(BIN)/crowdwise demo $(ARGS)

serve: $(VENV)/.installed
	@$(BIN)/crowdwise serve $(ARGS)

test: $(VENV)/.installed-dev
	$(PYTEST) -m 'not slow' $(ARGS)

test-all: $(VENV)/.installed-neural
	$(PYTEST) $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For the tests of single sign-on. It needs Node.js 20 or newer.
identity-provider:
	npm install --no-audit --no-fund --ignore-scripts --save-exact oidc-provider@9.16.1 \
		--prefix "$${XDG_CACHE_HOME:-$$HOME/.cache}/crowdwise/oidc-provider"

# Versions that still fit are kept, unless ARGS has --upgrade or --upgrade-package NAME.
lock: | $(BIN)/pip
	@$(PIP_INSTALL) 'uv>=0.13'
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --quiet \
		--annotation-style line --custom-compile-command 'make lock' --output-file $(LOCK) $(ARGS)

# pip is the target because a failed `venv` leaves a python behind.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "crowdwise needs Python 3.11 or newer, and $(PYTHON) is $$($(PYTHON) -V 2>/dev/null || echo missing)."; \
		echo "Name another one: make $(MAKECMDGOALS) PYTHON=python3.12"; \
		exit 1; } >&2
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml $(LOCK) | $(BIN)/pip
	@echo "Installing crowdwise into $(VENV), which takes a minute or two"
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml $(LOCK) | $(BIN)/pip
	@echo "Installing crowdwise and the development tools into $(VENV)"
	@$(INSTALL) --editable '.[dev]'
	@touch $(VENV)/.installed $@

# On Linux, the default build of torch brings several GB of CUDA libraries. So torch comes from a
# wheel that pip has on disk (find-links), or else from the index of CPU builds. Its dependencies
# do not: pip 23.0 rejects that index's Jinja2 and typing_extensions for how their names are spelt.
$(VENV)/.installed-neural: $(VENV)/.installed-dev
	@echo "Installing torch and sentence-transformers into $(VENV)"
	@$(INSTALL) --no-deps --no-index torch 2>/dev/null || \
		$(INSTALL) --no-deps --index-url $(TORCH_INDEX) torch
	@$(INSTALL) --editable '.[dev,neural]'
	@touch $@
