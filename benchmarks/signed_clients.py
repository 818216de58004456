#!/usr/bin/env python3
"""Measure agents that sign with their own key and check every certificate, beside etcd.

Each run gives the Rust client, Python's `validate_many` and etcd a fresh cluster in turn. Needs `wrk`, `etcd` and the
`credence` package. Only loopback is used.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from compare_etcd import etcd
from rig import BELIEFS_A_SECOND, CONNECTIONS, Hive, write_facts

import credence

AGENT = "signer"


@contextmanager
def hive_with_signer(binary: str, scratch: str, facts: Path) -> Iterator[Hive]:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        hive = Hive(binary, Path(folder, "hive"))
        with hive.up(f"--facts={facts}"):
            hive.run("actor", "add", AGENT, "--key")
            yield hive


def rust_rate(hive: Hive, seconds: int) -> float:
    """Many tasks, each calling `validate` for one belief after another."""
    options = [f"--duration={seconds}", f"--beliefs={BELIEFS_A_SECOND * seconds}", "--lone=1"]
    [report] = hive.run("bench", "--existing", f"--as={AGENT}", *options)
    if report["failures"] or report["certificates_verified"] != report["verdicts"]:
        raise SystemExit(f"not every belief was confirmed and checked: {report}")
    return float(report["verdicts_per_second"])


def python_rate(hive: Hive, facts: Path, seconds: int) -> float:
    """One call of `validate_many`, which is given beliefs until the time is up."""
    texts = [json.loads(line)["content"] for line in facts.read_text().splitlines()]
    with credence.Client(dir=hive.folder, actor=AGENT) as client:
        start = time.monotonic()
        results = client.validate_many(takewhile(lambda _: time.monotonic() < start + seconds, texts))
        elapsed = time.monotonic() - start
    for result in results:
        if not isinstance(result, credence.Belief) or result.status != "confirmed":
            raise SystemExit(f"a belief was not confirmed: {result!r}")
    return len(results) / elapsed


def etcd_rate(scratch: str, seconds: int) -> float:
    with tempfile.TemporaryDirectory(dir=scratch) as folder, etcd(Path(folder)) as target:
        return target.load(CONNECTIONS, seconds)["per_second"]


def show(name: str, rust: float, python: float, theirs: float) -> None:
    print(
        f"{name:8}etcd {theirs:6.0f} a second   Rust client {rust:6.0f} ({rust / theirs:.2f} times)   "
        f"Python {python:6.0f} ({python / theirs:.2f} times)",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the credence binary")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--scratch", default="/var/tmp", help="a real disk, or syncing costs nothing")
    arguments = parser.parse_args()
    binary, seconds, runs = arguments.binary, arguments.seconds, []
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        facts = write_facts(binary, Path(scratch), BELIEFS_A_SECOND * seconds)
        for number in range(1, arguments.runs + 1):
            with hive_with_signer(binary, scratch, facts) as hive:
                rust = rust_rate(hive, seconds)
            with hive_with_signer(binary, scratch, facts) as hive:
                python = python_rate(hive, facts, seconds)
            runs.append((rust, python, etcd_rate(scratch, seconds)))
            show(f"run {number}", *runs[-1])
    show("median", *map(statistics.median, zip(*runs, strict=True)))


if __name__ == "__main__":
    main()
