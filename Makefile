# Each target does its own set-up: see scripts/cargo.sh.
CARGO := scripts/cargo.sh
FLAGS := --release --locked

.PHONY: demo test build lint

demo:
	$(CARGO) run $(FLAGS) --bin credence -- demo

test:
	$(CARGO) test $(FLAGS) --workspace

build:
	$(CARGO) build $(FLAGS) --bin credence
	@echo "Built $${CARGO_TARGET_DIR:-$$HOME/.cache/credence/target}/release/credence"

lint:
	cargo fmt --all --check
	$(CARGO) clippy $(FLAGS) --workspace --all-targets -- -D warnings
