#!/bin/sh
# The `found` service of compose.yaml. It keeps whatever an earlier run made, even one that was interrupted.
set -eu

nodes="node0 node1 node2 node3"
cd /var/lib/credence

# shellcheck disable=SC2086 # a list of words
sh /scripts/certificate.sh authority localhost $nodes
# The authority's key stays in the admin's volume, out of the nodes' reach.
install -o credence -m 644 -t /etc/credence authority/ca.pem authority/tls.pem
install -o credence -m 600 -t /etc/credence authority/tls.key

[ ! -e /etc/credence/network.json ] || exit 0

for node in $nodes; do
    [ -e "/volumes/$node/node/card.json" ] || credence node init --home "/volumes/$node/node" \
        --name "$node" --address "$node:7500" --api 0.0.0.0:7400 --facts /facts/facts.jsonl \
        --tls-certificate /etc/credence/tls.pem --tls-key /etc/credence/tls.key
done
[ -e admin.key ] || credence key new admin.key
chown -R credence: . /volumes/*
# One person runs all four nodes, so one admin's approval is enough.
credence genesis /volumes/*/node/card.json --admin admin="$(credence key show admin.key)" --approvals 1 \
    --out /etc/credence/network.json
