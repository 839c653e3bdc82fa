PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS ?= 1

.PHONY: setup repro check-demo lint test test-slow lock

setup: .venv/installed
	@test -d data || { mkdir data; "$(BIN)/dvc" commit --quiet data.dvc </dev/null || rmdir data; }

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --requirement requirements.lock
	"$(BIN)/pip" install --quiet --no-deps --editable .
	touch $@

repro: setup
	"$(BIN)/dvc" repro

check-demo: repro
	"$(BIN)/pytest" tests/demo_accuracy.py

lint: setup
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

test: lint
	"$(BIN)/pytest"

test-slow: setup
	"$(BIN)/pytest" -m slow

# Torch chooses its own CUDA packages by platform, so they are left out.
lock: setup
	"$(BIN)/pip" install --quiet --editable ".[dask,dev]"
	"$(BIN)/pip" freeze --exclude-editable | grep -vE '^(nvidia-|cuda-|triton)' > requirements.lock
