#!/bin/sh
# Runs a Python tool, such as pytest or ruff, having first installed the pinned requirements.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
tools=$HOME/.cache/credence/python
requirements=$root/.ci/requirements.txt
pins=$(cat "$requirements" "$root/.ci/constraints.txt")

if ! python3 -c 'import ensurepip' 2>/dev/null && ! "$root/scripts/apt.sh" python3-venv; then
    echo "error: the tests need Python 3.11 or later, with its venv module (in Debian, python3-venv)" >&2
    exit 1
fi
if [ "$pins" != "$(cat "$tools/pins.txt" 2>/dev/null)" ]; then
    echo "Installing the Python tools into $tools." >&2
    [ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" >&2
    echo "$pins" >"$tools/pins.txt"
fi

PATH=$tools/bin:$PATH exec "$@"
