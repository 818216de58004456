#!/bin/sh
# Runs actionlint, having first fetched it from conda-forge if need be. Debian does not package it.
set -eu

tools=$HOME/.cache/credence/actionlint
PATH=$PATH:$tools/bin
if ! command -v actionlint >/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "warning: the workflows were not checked, since neither actionlint nor micromamba is on PATH" >&2
        exit
    fi
    micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge actionlint=1.7.12 >&2
fi
exec actionlint "$@"
