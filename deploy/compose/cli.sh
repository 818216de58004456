#!/bin/sh
# The `cli` service of compose.yaml. It logs in the first time, and then runs the command that it was given.
set -eu

[ -d .credence ] || credence login admin --key admin.key --network /etc/credence/network.json \
    --ca /etc/credence/ca.pem --node https://node0:7400,https://node1:7400,https://node2:7400,https://node3:7400 >&2
exec credence "$@"
