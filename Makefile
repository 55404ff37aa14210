# make demo    a simulated crowd labels handwritten digits
# make serve   the service, on SQLite
# make test    the tests; on Linux, CPU_TORCH=1 spares several GB of CUDA libraries
# make lint    style, types and import layers
# ARGS goes to the command: make serve ARGS="--port 9000", make test ARGS=tests/web

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: help demo serve test lint

help:
	@sed -n '1,/^$$/s/^# //p' Makefile

demo: $(VENV)/.installed
	@$(BIN)/crowdwise demo $(ARGS)

serve: $(VENV)/.installed
	@$(BIN)/crowdwise serve $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# pip is the target because a failed `venv` leaves a python behind.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "crowdwise needs Python 3.11 or newer, and $(PYTHON) is $$($(PYTHON) -V 2>/dev/null || echo missing)."; \
		echo "Name another one: make $(MAKECMDGOALS) PYTHON=python3.12"; \
		exit 1; } >&2
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing crowdwise into $(VENV), which takes a minute or two"
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	@echo "Installing crowdwise, torch and the development tools into $(VENV)"
ifdef CPU_TORCH
	@$(INSTALL) $(shell grep -o -m1 'torch==[0-9.]*' pyproject.toml) \
		--index-url $(shell sed -n 's/^ARG TORCH_INDEX=//p' Dockerfile)
endif
	@$(INSTALL) --editable '.[dev]'
	@touch $(VENV)/.installed $@
