#!/bin/sh
# Builds the program that is shipped, as dist/credence under $CARGO_TARGET_DIR.
#
# It is compiled twice. The first build counts what runs under load, and the compiler lays out the second by those
# counts. A verdict's time is spread over thousands of small functions, which is where that helps most.
set -eu

packaging=$(cd "$(dirname "$0")" && pwd)
cargo=$packaging/../scripts/cargo.sh
counts=${CARGO_TARGET_DIR:?}/counts

# The format of the counts belongs to one version of LLVM.
llvm=$(rustc --version --verbose | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p')
"$packaging/../scripts/need.sh" "llvm-profdata-$llvm:llvm-$llvm"

build_with() {
    # Cargo cannot see the wrapper's flags. Every crate that gets them depends on this one, and so is compiled again.
    "$cargo" clean --locked --profile dist --package credence-protocol
    HOT_PATH_FLAG=$1 RUSTC_WORKSPACE_WRAPPER=$packaging/hot-path-rustc.sh \
        "$cargo" build --locked --profile dist --bin credence
}

rm -rf "$counts"
build_with "-Cprofile-generate=$counts"
"$packaging/exercise.sh" "$CARGO_TARGET_DIR/dist/credence"
"llvm-profdata-$llvm" merge --output "$counts/merged.profdata" "$counts"/*.profraw
build_with "-Cprofile-use=$counts/merged.profdata"
