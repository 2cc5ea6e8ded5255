PYTHON ?= python3
SCHEDULES ?= 100000
BIN := $(CURDIR)/.venv/bin
# Without bytecode, every process that a test starts would compile the source again.
PYTEST := "$(BIN)/python" -m compileall -q src && PYTHONDONTWRITEBYTECODE= "$(BIN)/pytest" -q -n auto --dist worksteal

.PHONY: demo test test-slow test-all lint bench simulate conform plant

demo: .venv/.product
	PATH="$(BIN):$$PATH" bash examples/demo.sh

# The quick tier, which tests every feature.
test: .venv/.tools
	$(PYTEST) -m "not slow"

# Crashes at every commit, the browser, the fleet and the whole conformance suite.
test-slow: .venv/.tools
	$(PYTEST) -m slow

test-all: .venv/.tools
	$(PYTEST)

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
