#!/bin/sh
# Usage: certificate.sh FOLDER NAME...
# Writes tls.pem and tls.key, good for a year for all the host names, under the private authority in ca.pem and ca.key.
# The authority is made if the folder has none, so a second run renews the certificate and clients notice nothing.
set -eu

[ $# -ge 2 ] || { echo "usage: $0 FOLDER NAME..." >&2 && exit 2; }
mkdir -p "$1"
cd "$1"
shift
names=$(printf 'DNS:%s,' "$@")

request() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc "$@"
}

# Strict clients, such as Python 3.13, refuse an authority that has no keyUsage.
if [ ! -e ca.pem ]; then
    request -days 3650 -subj /CN=hive-ca -keyout ca.key -out ca.pem -addext keyUsage=critical,keyCertSign,cRLSign
fi
request -days 365 -subj /CN=hive-node -keyout tls.key -out tls.pem -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=critical,CA:FALSE -addext keyUsage=critical,digitalSignature \
    -addext extendedKeyUsage=serverAuth -addext "subjectAltName=${names%,}"
