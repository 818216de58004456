#!/bin/sh
# Installs each program that is not on PATH. An argument is PROGRAM, or PROGRAM:PACKAGE where Debian's name differs.
set -eu

# Debian leaves the administrator's programs, such as debootstrap, off a plain user's PATH.
PATH=$PATH:/usr/sbin
missing=
for wanted in "$@"; do
    command -v "${wanted%:*}" >/dev/null || missing="$missing ${wanted#*:}"
done
# shellcheck disable=SC2086 # a list of words
if [ -n "$missing" ] && ! "$(dirname "$0")/apt.sh" $missing; then
    echo "error: install what Debian calls:$missing" >&2
    exit 1
fi
