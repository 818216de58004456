#!/bin/sh
# Usage: image.sh FILES VERSION FOLDER. Makes the container image as an archive. It needs no daemon and no registry.
set -eu

packaging=$(cd "$(dirname "$0")" && pwd)
"$packaging/../scripts/need.sh" buildah debootstrap
# debootstrap and chroot need root.
[ "$(id -u)" -eq 0 ] || exec sudo "$0" "$@"

work=$(mktemp -d -p /var/tmp)
trap 'rm -rf --one-file-system "$work"' EXIT
buildah() {
    command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"
}

base=$work/base
debootstrap --variant=minbase bookworm "$base" http://deb.debian.org/debian >/dev/null
cat >"$base/etc/apt/sources.list" <<END
deb http://deb.debian.org/debian bookworm main
deb http://deb.debian.org/debian-security bookworm-security main
END
# debootstrap copies the builder's name and resolver, which do not belong in an image.
truncate --size 0 "$base/etc/hostname" "$base/etc/resolv.conf"
rm -rf "$base"/var/cache/apt/archives/*.deb "$base"/var/lib/apt/lists/* "$base"/usr/share/locale/* \
    "$base"/usr/share/man/*/* "$base"/usr/share/info/*
container=$(buildah from scratch)
buildah add --quiet "$container" "$base" /
buildah commit --quiet --rm "$container" localhost/base >/dev/null

# Under this name, `docker load` and `podman load` both find it as the Compose file spells it.
image=localhost/credence:$2
buildah build --quiet --isolation chroot --squash --build-arg BASE=localhost/base --file "$packaging/Containerfile" \
    --label "org.opencontainers.image.version=$2" --tag "$image" "$1" >/dev/null
buildah push --quiet "$image" "docker-archive:$work/image.tar:$image"
gzip <"$work/image.tar" >"$3/credence-$2-image-$(uname -m).tar.gz"
