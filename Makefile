# Each target installs what it needs, through the scripts in scripts/.
CARGO := scripts/cargo.sh
PYTHON := scripts/python.sh
NEED := scripts/need.sh
FLAGS := --release --locked
CACHE := $(HOME)/.cache/credence
BINARY := $(or $(CARGO_TARGET_DIR),$(CACHE)/target)/release/credence
DIST_BINARY := $(CACHE)/dist/dist/credence

.PHONY: demo test check-docs build dist packages lint lint-python lint-console lint-deploy

demo:
	$(CARGO) run $(FLAGS) --bin credence -- demo

# Cargo's tests build the binary that pytest then drives. Not every system packages the browsers under these names,
# and the other tests can run without them.
test:
	$(NEED) curl git openssl promtool:prometheus
	-$(NEED) chromium firefox-esr
	$(CARGO) test $(FLAGS) --workspace
	CREDENCE_BINARY="$(BINARY)" $(PYTHON) pytest

check-docs: build
	"$(BINARY)" check README.md docs/*.md

build:
	$(CARGO) build $(FLAGS) --bin credence
	@echo "Built $(BINARY)"

# It has a target folder of its own, since it links RocksDB differently and would undo the other targets' work.
dist:
	BUNDLE_ROCKSDB=1 CARGO_TARGET_DIR="$(CACHE)/dist" packaging/binary.sh
	$(MAKE) packages

# Fills dist/ from a binary that is already built.
packages:
	packaging/all.sh "$(DIST_BINARY)" dist

lint: lint-python lint-deploy lint-console
	cargo fmt --all --check
	$(CARGO) clippy $(FLAGS) --workspace --all-targets -- -D warnings

lint-python:
	$(PYTHON) ruff format --check --no-cache .
	$(PYTHON) ruff check --no-cache .
	$(PYTHON) mypy

# The console's types are checked against the OpenAPI document that the binary serves.
lint-console: build
	CREDENCE_BINARY="$(BINARY)" scripts/npm.sh check

lint-deploy:
	$(NEED) shellcheck
	shellcheck .ci/run scripts/*.sh packaging/*.sh packaging/debian/p* deploy/*.sh deploy/compose/*.sh
	scripts/actionlint.sh .github/workflows/*.yml
	$(PYTHON) check-jsonschema --builtin-schema vendor.compose-spec deploy/compose/compose.yaml
	$(PYTHON) kubernetes-validate --strict deploy/kubernetes/*.yaml
