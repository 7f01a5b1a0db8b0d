PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(shell find core -name '*.py')
export PYTHON
export PATH := $(PATH):$(CURDIR)/.tools/bin

.PHONY: run test lint soak bench studies pins redis

run: .venv/.installed .venv/.kernels redis ## serve, with a simulated stream; flags go in ARGS
	$(BIN)/depthwatch serve --demo $(ARGS)

test: export OPENBLAS_NUM_THREADS = 1
test: .venv/.installed-dev .venv/.compiled redis
	@scripts/need chromium
	$(BIN)/python -m pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/.installed-dev .venv/.compiled redis ## repeated faults, then the service on a cluster and over TLS
	$(BIN)/python -m pytest -m soak tests/service
	$(BIN)/python -m pytest --redis cluster tests/service
	$(BIN)/python -m pytest --redis tls tests/service

# Peers get an environment of their own: some hold other packages back.
bench studies: .venv-bench/.installed .venv/.kernels redis ## speed and accuracy; DATA holds skab/ and tep/
	@scripts/need peers
	.venv-bench/bin/python -m benchmarks $@ $(if $(DATA),--data $(DATA)) $(ARGS)

pins: ## write constraints.txt from the newest releases
	$(PYTHON) -m venv --clear .venv-pins
	.venv-pins/bin/pip install -q -e '.[dev]'
	.venv-pins/bin/pip freeze --exclude-editable > constraints.txt

redis:
	@scripts/need redis

.venv/bin/python .venv-bench/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "depthwatch needs Python 3.11 or later: make PYTHON=python3.12")'
	@scripts/need venv
	$(PYTHON) -m venv $(@:/bin/python=)

.venv/.installed: pyproject.toml constraints.txt | .venv/bin/python
	@echo "Installing depthwatch and its dependencies in .venv"
	@$(BIN)/python -m pip install -q -c constraints.txt -e . && touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | .venv/bin/python
	@echo "Installing depthwatch and its development tools in .venv"
	@$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]' && touch $@ .venv/.installed

.venv-bench/.installed: pyproject.toml | .venv-bench/bin/python
	.venv-bench/bin/python -m pip install -q -e '.[bench]' && touch $@

# numba's cache keeps the old code of a kernel that another file calls, so any change empties it.
.venv/.kernels: $(KERNELS) | .venv/bin/python
	@find core -name '*.nb[ci]' -delete && touch $@

# Compiling first keeps the tests' many processes from each doing it.
.venv/.compiled: .venv/.kernels | .venv/.installed-dev
	@echo "Compiling the kernels"
	@$(BIN)/python -c 'import depthwatch.monitor as m; m.warm_up()' & monitor=$$!; \
		$(BIN)/python -c 'import depthwatch_service.analyses.warming as a; a.warm_up()' && wait $$monitor && touch $@
