#!/usr/bin/env python3
"""Upgrades a four-node hive under load, by the steps in docs/upgrading.md, and checks that nothing is lost.

Clients ask for new verdicts throughout. Afterwards every node must hold each verdict that was given, unchanged, and
every certificate must verify against the network file of before. Only loopback is used.
"""

import argparse
import http.client
import itertools
import json
import signal
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rig import Hive

NODES = 4
# More than a run can use.
BELIEFS = 200_000
# No step should come near this.
LIMIT_SECONDS = 120
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def content(number: int) -> str:
    return f"Pallet {number} has been weighed"


def ask(url: str, token: str, body: object = None) -> Any:
    """`None` unless the answer is 200."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers)
    try:
        with DIRECT.open(request, timeout=10) as response:
            return json.load(response) if response.status == 200 else None
    except (OSError, http.client.HTTPException):
        return None


def wait_for(what: str, attempt: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + LIMIT_SECONDS
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


def wait_for_field(url: str, token: str, field: str) -> Any:
    return wait_for(f"{field} at {url}", lambda: (ask(url, token) or {}).get(field))


class Load:
    """Each client sends one new belief after another, and goes to the next node whenever one fails it."""

    def __init__(self, apis: list[str], token: str) -> None:
        self.apis, self.token = apis, token
        self.numbers = itertools.count()
        self.stop = threading.Event()
        self.answers: dict[int, Any] = {}
        self.times: list[float] = []

    def client(self, first: int) -> None:
        apis = itertools.cycle(self.apis[first % NODES :] + self.apis[: first % NODES])
        while not self.stop.is_set() and (number := next(self.numbers)) < BELIEFS:
            # Every fifth round is sealed.
            body = {"content": content(number), "stakes": "low" if number % 5 else "high"}

            def attempt(body: object = body) -> Any:
                return ask(f"{next(apis)}/v1/beliefs?certificate=true&wait=5", self.token, body)

            self.answers[number] = wait_for("a verdict", attempt)
            self.times.append(time.monotonic())


def check(load: Load, binary: str, pinned: Path) -> None:
    for number, given in load.answers.items():
        if given["status"] != ("contradicted" if number % 2 else "confirmed"):
            raise SystemExit(f"the verdict is not the right one: {given}")
        for api in load.apis:
            url = f"{api}/v1/beliefs/{given['id']}"
            kept = wait_for_field(url, load.token, "verdict")
            if {field: kept[field] for field in given["verdict"]} != given["verdict"]:
                raise SystemExit(f"{given['verdict']} has become {kept}")
    files = [pinned.with_name(f"{number}.json") for number in load.answers]
    for file, given in zip(files, load.answers.values(), strict=True):
        file.write_text(json.dumps(given["certificate"]))
    for start in range(0, len(files), 1000):
        command = [binary, "verify", f"--network={pinned}", *map(str, files[start : start + 1000])]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def upgrade(options: argparse.Namespace, scratch: Path, nodes: dict[int, subprocess.Popen[bytes]]) -> dict[str, Any]:
    facts, folder = scratch / "facts.jsonl", scratch / "hive"
    facts.write_text("".join(json.dumps({"content": content(n), "true": n % 2 == 0}) + "\n" for n in range(BELIEFS)))
    old, new = Hive(options.old, folder), Hive(options.new, folder)
    # The testnet only makes the nodes' folders. They then run as an operator would run them.
    with old.up(f"--facts={facts}", f"--base-port={options.base_port}") as described:
        load = Load([node["api"] for node in described["nodes"]], described["token"])
    pinned = scratch / "network.json"
    pinned.write_bytes((folder / "network.json").read_bytes())

    def start(binary: str, node: int) -> None:
        with (scratch / f"node{node}.log").open("ab") as log:
            nodes[node] = subprocess.Popen([binary, "node", "run", f"--home={folder}/node{node}"], stderr=log)

    def wait_until_ready() -> None:
        for api in load.apis:
            wait_for_field(f"{api}/v1/status", load.token, "ready")

    for node in range(NODES):
        start(options.old, node)
    wait_until_ready()
    with ThreadPoolExecutor(options.clients) as pool:
        clients = [pool.submit(load.client, number) for number in range(options.clients)]
        try:
            old.run("backup", "save", str(scratch / "before.backup"))
            time.sleep(options.seconds)
            for node in range(NODES):
                nodes[node].send_signal(signal.SIGKILL if options.kill else signal.SIGTERM)
                nodes[node].wait(LIMIT_SECONDS)
                start(options.new, node)
                time.sleep(options.pause)
            wait_until_ready()
            time.sleep(options.seconds)
        finally:
            load.stop.set()
        for client in clients:
            client.result()
    check(load, options.new, pinned)
    new.run("backup", "verify", str(scratch / "before.backup"), f"--network={pinned}")

    rules = [answer["certificate"]["certified"]["checkpoint"]["rules"] for answer in load.answers.values()]
    by_rules = {version: rules.count(version) for version in sorted(set(rules))}
    if len(by_rules) != 2:
        raise SystemExit(f"the verdicts do not come from both sides of the upgrade: {by_rules}")
    pause = max(later - earlier for earlier, later in itertools.pairwise(sorted(load.times)))
    return {"verdicts_by_rules": by_rules, "longest_pause_seconds": round(pause, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="the released binary")
    parser.add_argument("new", help="the binary to upgrade to")
    parser.add_argument("--kill", action="store_true", help="end the old nodes with SIGKILL")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=5, help="of load before the upgrade, and after it")
    parser.add_argument("--pause", type=float, default=1, help="seconds between one node and the next")
    parser.add_argument("--base-port", type=int, default=7400)
    options = parser.parse_args()
    nodes: dict[int, subprocess.Popen[bytes]] = {}
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        try:
            print(json.dumps(upgrade(options, Path(scratch), nodes)))
        except BaseException:
            for log in sorted(Path(scratch).glob("*.log")):
                print(log.name, *log.read_text().splitlines()[-10:], sep="\n")
            raise
        finally:
            for node in nodes.values():
                node.terminate()
                node.wait()


if __name__ == "__main__":
    main()
