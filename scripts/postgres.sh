#!/bin/sh
# Prints the folder of PostgreSQL's server programs, for the tests, having first installed them if need be.
set -eu

find_programs() {
    for program in "$(command -v initdb || true)" /usr/lib/postgresql/*/bin/initdb; do
        [ -x "$program" ] && dirname "$(realpath "$program")" && return
    done
    return 1
}

find_programs && exit
if ! "$(dirname "$0")/apt.sh" postgresql; then
    echo "error: the tests of the sql judge need PostgreSQL's server: install it, and put initdb on PATH" >&2
    exit 1
fi
find_programs
