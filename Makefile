PYTHON ?= python3
SCHEDULES ?= 100000
BIN := $(CURDIR)/.venv/bin

.PHONY: demo test lint bench simulate conform plant

demo: .venv/.product
	PATH="$(BIN):$$PATH" bash examples/demo.sh

# The tests start thousands of processes, each of which would compile the source if bytecode is not written.
test: .venv/.tools
	"$(BIN)/python" -m compileall -q src
	"$(BIN)/pytest" -q -n auto

lint: .venv/.tools
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-logo

bench: .venv/.peers
	"$(BIN)/python" bench/run.py $(ONLY)

simulate: .venv/.tools
	cd tests && "$(BIN)/python" -m simulation $(if $(SEED),--seed $(SEED),--schedules $(SCHEDULES))

conform: .venv/.tools
	"$(BIN)/python" -m conformance check
	"$(BIN)/python" -m conformance run -- "$(BIN)/perdure" conform

plant: .venv/.tools
	PYTHONPATH=tests "$(BIN)/python" -m planting $(BUGS)

.venv/.product: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

.venv/.tools: .venv/.product
	"$(BIN)/python" -m pip install --quiet --requirement requirements-dev.txt
	touch $@

# Apart, so that what they install is not on perdure's path.
.venv/.peers: .venv/.tools bench/peers/requirements.txt
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --requirement bench/peers/requirements.txt
	touch $@
