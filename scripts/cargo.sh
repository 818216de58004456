#!/bin/sh
# Runs cargo, having first installed or named whatever the build lacks.
set -eu

cache=$HOME/.cache/credence
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$cache/target}"

has() {
    command -v "$1" >/dev/null
}

has_libclang() {
    [ -n "${LIBCLANG_PATH:-}" ] && return
    for library in /usr/lib/llvm*/lib/libclang.so /usr/lib*/libclang.so* /usr/local/lib/libclang.so* \
        /Library/Developer/CommandLineTools/usr/lib/libclang.dylib; do
        [ -e "$library" ] && return
    done
    return 1
}

if ! has cargo; then
    echo "error: Rust is missing: install it from https://rustup.rs" >&2
    exit 1
fi

missing=
{ has cc && has c++; } || missing="build-essential"
has_libclang || missing="$missing libclang-dev"
# shellcheck disable=SC2086 # a list of words
if [ -n "$missing" ] && ! "$(dirname "$0")/apt.sh" $missing; then
    echo "error: RocksDB needs a C++ compiler and libclang. Install what Debian calls: $missing" >&2
    echo "Fedora has gcc-c++ and clang-devel; macOS has xcode-select --install. Set LIBCLANG_PATH if libclang is elsewhere." >&2
    exit 1
fi

# conda-forge's RocksDB is the version that the crate bundles, and saves compiling it. The binary then loads it from
# the cache, so a build that will leave this machine sets BUNDLE_ROCKSDB.
rocksdb=$cache/rocksdb
if [ -n "${BUNDLE_ROCKSDB:-}" ]; then
    unset ROCKSDB_LIB_DIR
    # RocksDB chooses its checksum routine when it is compiled, and the portable one is several times slower.
    [ "$(uname -m)" != x86_64 ] || export CXXFLAGS="${CXXFLAGS:-} -msse4.2 -mpclmul"
elif [ -z "${ROCKSDB_LIB_DIR:-}" ]; then
    if [ ! -e "$rocksdb/include/rocksdb/c.h" ] && has micromamba; then
        echo "Fetching RocksDB from conda-forge into $rocksdb." >&2
        micromamba create --yes --quiet --prefix "$rocksdb" --override-channels --channel conda-forge rocksdb=11.8.1 >&2 ||
            rm -rf "$rocksdb"
    fi
    if [ -e "$rocksdb/include/rocksdb/c.h" ]; then
        export ROCKSDB_LIB_DIR="$rocksdb/lib"
        rpath=-Clink-arg=-Wl,-rpath,$ROCKSDB_LIB_DIR
        # RUSTFLAGS would replace the flags in .cargo/config.toml, and these are added to them.
        export "CARGO_TARGET_$(rustc --print host-tuple | tr 'a-z-' 'A-Z_')_RUSTFLAGS=$rpath"
        [ -z "${RUSTFLAGS:-}" ] || export RUSTFLAGS="$RUSTFLAGS $rpath"
    else
        echo "The first build compiles RocksDB, which takes about 16 minutes on 2 cores. With micromamba it is fetched." >&2
    fi
fi

exec cargo "$@"
