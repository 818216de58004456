#!/bin/sh
# Usage: self-contained.sh BINARY. Fails if it needs any library but the system's C and C++ runtimes.
set -eu

dynamic=$(LC_ALL=C readelf --dynamic "$1")
runtimes='\[(libc|libm|libdl|libpthread|librt|libgcc_s|libstdc\+\+|ld-linux[a-z0-9_-]*)\.so\.[0-9]\]'
if echo "$dynamic" | grep -E 'NEEDED|RPATH|RUNPATH' | grep -Ev "$runtimes" >&2; then
    echo "error: $1 needs the above, which other machines lack. Build it with \`make dist\`." >&2
    exit 1
fi
