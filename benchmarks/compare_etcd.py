#!/usr/bin/env python3
"""Run a 4-node testnet and a 3-node etcd in turn under the same wrk load, and print both.

Needs `wrk` and `etcd` (Debian: apt-get install wrk etcd-server). Both systems keep their default settings, so both
sync their writes. Only loopback is used.
"""

import argparse
import base64
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rig import BELIEFS_A_SECOND, CONNECTIONS, Target, testnet, write_facts

LONE_SECONDS = 2
IDLE_SECONDS = 3


@dataclass
class Figures:
    per_second: float
    lone_ms: float
    p99_ms: float
    cpu_micros: float
    mebibytes: float
    idle_percent: float


@contextmanager
def etcd(folder: Path) -> Iterator[Target]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(6)]
        urls = [f"http://127.0.0.1:{each.getsockname()[1]}" for each in sockets]
    clients, peers = urls[:3], urls[3:]
    cluster = ",".join(f"e{n}={peer}" for n, peer in enumerate(peers))
    with ExitStack() as running:
        pids = []
        for n, (client, peer) in enumerate(zip(clients, peers, strict=True)):
            command = ["etcd", f"--name=e{n}", f"--data-dir={folder}/e{n}", f"--initial-cluster={cluster}"]
            command += [f"--listen-client-urls={client}", f"--advertise-client-urls={client}"]
            command += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
            process = running.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            running.callback(process.kill)
            pids.append(process.pid)
        yield Target(leader(clients), ["etcd", base64.b64encode(os.urandom(256)).decode(), "-"], pids)


def leader(clients: list[str]) -> str:
    """The load goes to etcd's leader, as it goes to Credence's primary."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for client in clients * 100:
        try:
            status = json.load(direct.open(f"{client}/v3/maintenance/status", b"{}", timeout=5))
            if status.get("leader") == status["header"]["member_id"]:
                return client
        except OSError:
            pass
        time.sleep(0.1)
    raise SystemExit("etcd elected no leader")


def measure(target: Target, seconds: int) -> Figures:
    lone, before = target.load(1, LONE_SECONDS), target.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    idle_percent = 100 * (target.cpu_seconds() - before) / IDLE_SECONDS / len(target.pids)
    load = target.load(CONNECTIONS, seconds)
    return Figures(
        load["per_second"], lone["p50_ms"], load["p99_ms"], load["cpu_micros"], target.mebibytes(), idle_percent
    )


def show(name: str, figures: Figures) -> None:
    print(
        f"{name:16}{figures.per_second:6.0f} a second   lone {figures.lone_ms:5.2f} ms   "
        f"99% under load {figures.p99_ms:5.1f} ms   {figures.cpu_micros:3.0f} µs of CPU each   "
        f"{figures.mebibytes:3.0f} MiB   an idle node {figures.idle_percent:.1f}% of a core",
        flush=True,
    )


def median(runs: list[Figures]) -> Figures:
    return Figures(*map(statistics.median, zip(*(vars(run).values() for run in runs), strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the credence binary")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--certificate", action="store_true", help="ask for each verdict's certificate too")
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--scratch", default="/var/tmp", help="a real disk, or syncing costs nothing")
    arguments = parser.parse_args()
    ours, theirs = [], []
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        facts = write_facts(arguments.binary, Path(scratch), BELIEFS_A_SECOND * arguments.seconds)
        for _ in range(arguments.runs):
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                with testnet(arguments.binary, Path(folder, "hive"), facts, arguments.certificate) as target:
                    ours.append(measure(target, arguments.seconds))
                show("credence", ours[-1])
                with etcd(Path(folder)) as target:
                    theirs.append(measure(target, arguments.seconds))
                show("etcd", theirs[-1])
    show("median credence", median(ours))
    show("median etcd", median(theirs))
    # The machine's speed drifts, so each run is compared with the one beside it.
    pairs = list(zip(ours, theirs, strict=True))
    rate = statistics.median(one.per_second / other.per_second for one, other in pairs)
    lone = statistics.median(one.lone_ms / other.lone_ms for one, other in pairs)
    print(f"Credence has {rate:.2f} times etcd's rate, and a lone request takes {lone:.1f} times as long.")


if __name__ == "__main__":
    main()
