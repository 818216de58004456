#!/bin/sh
# Installs Debian packages, and fails where it cannot.
set -eu

sudo=
[ "$(id -u)" -eq 0 ] || sudo=sudo
command -v apt-get >/dev/null && command -v "${sudo:-apt-get}" >/dev/null || exit 1
echo "Installing $* with apt-get." >&2
# One unreachable source fails the update, and the packages may come from another.
$sudo apt-get update -qq >&2 || true
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
