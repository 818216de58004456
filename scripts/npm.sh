#!/bin/sh
# Runs one of the console's npm scripts, having first installed the pinned packages.
set -eu

scripts=$(cd "$(dirname "$0")" && pwd)
cd "$scripts/../node/console"
if ! command -v npm >/dev/null && ! "$scripts/apt.sh" npm; then
    echo "error: checking the console needs Node.js and npm" >&2
    exit 1
fi
if ! cmp -s package-lock.json node_modules/installed.json; then
    npm ci --no-audit --no-fund --silent
    cp package-lock.json node_modules/installed.json
fi
exec npm run --silent "$@"
