#!/bin/sh
# Usage: wheel.sh FILES VERSION FOLDER. Makes the wheel that puts FILES/credence on PATH.
set -eu

packaging=$(cd "$(dirname "$0")" && pwd)
scripts=$packaging/../scripts
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp "$packaging/wheel/pyproject.toml" "$packaging/wheel/hatch_build.py" "$1/credence" "$1/LICENSE" "$1/NOTICES" "$work"
CREDENCE_VERSION=$2 "$scripts/python.sh" python -m build --no-isolation --wheel --outdir "$work" "$work" >/dev/null
# auditwheel reads which versions of glibc and libstdc++ the binary needs, and tags the wheel to match.
"$scripts/python.sh" auditwheel repair --patcher none --wheel-dir "$3" "$work"/*.whl
