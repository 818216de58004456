# Each target does its own set-up: see scripts/cargo.sh and scripts/python.sh.
CARGO := scripts/cargo.sh
PYTHON := scripts/python.sh
FLAGS := --release --locked
BINARY := $(or $(CARGO_TARGET_DIR),$(HOME)/.cache/credence/target)/release/credence

.PHONY: demo test check-docs build lint lint-python lint-console

demo:
	$(CARGO) run $(FLAGS) --bin credence -- demo

# Cargo's tests build the binary that pytest then drives.
test:
	$(CARGO) test $(FLAGS) --workspace
	command -v chromium >/dev/null || scripts/apt.sh chromium || echo "The browser tests need chromium on PATH." >&2
	CREDENCE_BINARY="$(BINARY)" $(PYTHON) pytest

check-docs: build
	"$(BINARY)" check README.md docs/*.md

build:
	$(CARGO) build $(FLAGS) --bin credence
	@echo "Built $(BINARY)"

lint: lint-python lint-console
	cargo fmt --all --check
	$(CARGO) clippy $(FLAGS) --workspace --all-targets -- -D warnings

lint-python:
	$(PYTHON) ruff format --check --no-cache .
	$(PYTHON) ruff check --no-cache .
	$(PYTHON) mypy

lint-console:
	scripts/npm.sh check
