#!/bin/sh
# Usage: exercise.sh BINARY. Gives a testnet on loopback the kinds of work that a busy hive has, for about a minute.
set -eu

binary=$1
scratch=$(mktemp -d)
credence() {
    "$binary" --dir "$scratch/hive" "$@" >/dev/null
}
# Nodes write their counts only when they are stopped in good order.
trap 'credence testnet down; rm -rf "$scratch"' EXIT

# Each load takes its beliefs from its own seed.
for seed in 1 2 3 4 5; do
    credence bench --seed "$seed" --beliefs 100000 --write-facts "$scratch/facts-$seed"
done
cat "$scratch"/facts-* >"$scratch/facts.jsonl"
credence testnet up --facts "$scratch/facts.jsonl"
credence actor add signer --key

load() {
    credence bench --existing --beliefs 100000 --duration 6 "$@"
}
load --seed 1
load --seed 2 --connections 1
load --seed 3 --as signer
load --seed 4 --stakes high
load --seed 5 --stakes critical
for query in "record" "batch reads" "rec*"; do
    credence recall --limit 100 "$query"
done
