#!/bin/sh
# Usage: all.sh BINARY FOLDER. Fills the folder with everything that a release holds.
set -eu

packaging=$(cd "$(dirname "$0")" && pwd)
root=$(dirname "$packaging")
"$packaging/self-contained.sh" "$1"

# Every package is made from these files.
files=$(mktemp -d)
out=$(mktemp -d)
trap 'rm -rf "$files" "$out"' EXIT
install -m 755 "$1" "$files/credence"
install -m 644 -t "$files" "$root/LICENSE" "$root/deploy/credence.service" "$root/deploy/alerts.yml" \
    "$root/deploy/grafana.json"
"$root/scripts/python.sh" python "$packaging/notices.py" >"$files/NOTICES"
version=$("$files/credence" --version | cut -d ' ' -f 2)

name=credence-$version-linux-$(uname -m)
tar --create --gzip --file "$out/$name.tar.gz" --directory "$files" --transform "s,^\.,$name," \
    --owner 0 --group 0 --mode u=rwX,go=rX .
"$packaging/wheel.sh" "$files" "$version" "$out"
"$packaging/deb.sh" "$files" "$version" "$out"
"$packaging/image.sh" "$files" "$version" "$out"
"$root/scripts/python.sh" python -m build --no-isolation --wheel --outdir "$out" "$root/python" >/dev/null
(cd "$out" && sha256sum -- * >"$files/sums" && mv "$files/sums" SHA256SUMS)

mkdir -p "$2"
rm -f "$2"/credence[-_]*
mv "$out"/* "$2"
ls -l "$2"
