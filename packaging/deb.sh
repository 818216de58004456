#!/bin/sh
# Usage: deb.sh FILES VERSION FOLDER. Makes the Debian package with debhelper, which works out what it depends on.
set -eu

packaging=$(cd "$(dirname "$0")" && pwd)
"$packaging/../scripts/need.sh" dh:debhelper
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -R "$1" "$work/source"
cp -R "$packaging/debian" "$work/source"
cp "$1/credence.service" "$work/source/debian"
# In Debian, a tilde sorts a pre-release before its release.
cat >"$work/source/debian/changelog" <<END
credence ($(echo "$2" | tr - '~')) stable; urgency=medium

  * CHANGELOG.md in the source lists the changes and the upgrade steps.

 -- $(sed -n 's/^Maintainer: //p' "$packaging/debian/control")  $(date --rfc-email)
END
(cd "$work/source" && dpkg-buildpackage --build=binary --no-sign >&2)
mv "$work"/*.deb "$3"
