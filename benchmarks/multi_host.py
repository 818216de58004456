#!/usr/bin/env python3
"""Follows docs/hosts.md in network namespaces, cuts the hive in two ways, and measures it across a slow network.

Run it as root. The guide's commands run as they are written. Only `ssh` and `systemctl` are stand-ins: one enters a
host's namespaces, and the other starts the unit's command as the unit's user, without its sandbox.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from namespaces import Host, Wire

ROOT = Path(__file__).resolve().parent.parent
CONFIRMED, PENDING = 0, 6
SYSTEMCTL = r"""#!/bin/sh
setting() { sed -n "s/^$1=//p" /etc/systemd/system/credence.service; }
setsid runuser -u "$(setting User)" -- $(setting ExecStart) > /var/log/credence.log 2>&1 < /dev/null &
"""


class Hive:
    def __init__(self, workstation: Host, nodes: list[Host], wire: Wire, folder: Path) -> None:
        self.workstation, self.nodes, self.wire, self.folder = workstation, nodes, wire, folder
        self.beliefs = (f"Partition test {number} passes" for number in range(100))

    def credence(self, arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        return self.workstation.run(f"cd {shlex.quote(str(self.folder))}; credence {arguments}", check)

    def statuses(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.credence("status --json", check=False).stdout.splitlines()]

    def validate(self, node: Host, belief: str, wait: int) -> int:
        """Asks one node alone, and returns the exit code."""
        return self.credence(f"validate --dir only-{node.name} --wait {wait} '{belief}'", check=False).returncode

    def follow_guide(self) -> None:
        steps = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/hosts.md").read_text(), re.DOTALL)
        cases = "".join(f'{node.name}) {shlex.join(node.log_in)} sh -ec "$2";; ' for node in self.nodes)
        start = f"cd {shlex.quote(str(self.folder))}"
        steps = [start, f"ssh() {{ case $1 in {cases} esac; }}", *steps]
        print(self.workstation.run("\n".join(steps)).stdout)
        for node in self.nodes:
            trust = "--token-file .credence/actors/kim.token --network network.json --ca ca.pem"
            self.credence(f"login kim --dir only-{node.name} {trust} --node https://{node.name}:7400")

    def split_evenly(self) -> None:
        self.await_one_log()
        before = [(status["height"], status["log_root"]) for status in self.statuses()]
        self.wire.partition(self.nodes[:2], self.nodes[2:])
        beliefs = [(node, next(self.beliefs)) for node in self.nodes]
        require([self.validate(*belief, wait=5) for belief in beliefs] == [PENDING] * 4, "2+2 leaves requests pending")
        require([(it["height"], it["log_root"]) for it in self.statuses()] == before, "2+2 certifies nothing")
        require("fault (quorum)" in self.credence("doctor", check=False).stdout, "the doctor names the lost quorum")
        self.heal("2+2", beliefs)

    def cut_off_the_primary(self) -> None:
        primary = self.statuses()[0]["primary"]
        alone, rest = [it for it in self.nodes if it.name == primary], [it for it in self.nodes if it.name != primary]
        self.wire.partition(alone, rest)
        cut = time.monotonic()
        require(self.validate(rest[0], next(self.beliefs), wait=60) == CONFIRMED, "3+1 keeps working")
        print(f"3+1, with the primary alone: the first verdict came {time.monotonic() - cut:.1f} s after the cut")
        require(all(self.validate(it, next(self.beliefs), wait=60) == CONFIRMED for it in rest), "all three work")
        stranded = (alone[0], next(self.beliefs))
        require(self.validate(*stranded, wait=10) == PENDING, "the node that is alone certifies nothing")
        self.heal("3+1", [stranded])

    def heal(self, name: str, waiting: list[tuple[Host, str]]) -> None:
        self.wire.partition([], [])
        healed = time.monotonic()
        require(all(self.validate(*belief, wait=60) == CONFIRMED for belief in waiting), f"{name} heals")
        self.await_one_log()
        print(f"{name}: all requests confirmed, and one log root, {time.monotonic() - healed:.1f} s after healing")

    def await_one_log(self) -> None:
        def agree() -> bool:
            statuses = self.statuses()
            is_idle = all(status.get("ready") and status["open_rounds"] == 0 for status in statuses)
            return is_idle and len({(status["height"], status["log_root"]) for status in statuses}) == 1

        await_that(agree, "the nodes hold one log")


def require(holds: bool, claim: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {claim}")
    print(f"ok: {claim}")


def await_that(holds: Callable[[], bool], claim: str) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        if time.monotonic() > deadline:
            require(False, claim)
        time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the credence binary")
    parser.add_argument("--delays", type=float, nargs="*", default=[25, 50], help="one-way delays to measure, in ms")
    parser.add_argument("--seconds", type=int, default=10, help="the length of each measurement")
    parser.add_argument("--connections", type=int, default=256, help="requests in flight while measuring")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="credence-", dir="/var/tmp")))
        names = ["node0", "node1", "node2", "node3", "workstation"]
        hosts = [stack.enter_context(closing(Host(name, f"10.77.0.{n + 1}", scratch))) for n, name in enumerate(names)]
        addresses = "".join(f"{host.address} {host.name}\n" for host in hosts)
        for host in hosts:
            host.install(options.binary.resolve())
            # The rest of what the Debian package does.
            host.run(shlex.join(["sh", str(ROOT / "packaging/debian/postinst"), "configure"]))
            host.run(shlex.join(["cp", str(ROOT / "deploy/credence.service"), "/etc/systemd/system"]))
            host.run("install -d /etc/credence")
            host.run(f"printf %s {shlex.quote(addresses)} >> /etc/hosts")
            host.run(f"printf %s {shlex.quote(SYSTEMCTL)} | install /dev/stdin /usr/local/bin/systemctl")
        wire, folder = stack.enter_context(closing(Wire(hosts))), scratch / "work"
        wire.start()
        folder.mkdir()
        hive = Hive(hosts[4], hosts[:4], wire, folder)

        load = f"--duration {options.seconds} --connections {options.connections} --lone 10"
        load += f" --beliefs {6000 * (options.seconds + 1)}"
        known = ["The billing queue is Kafka", *(f"Partition test {number} passes" for number in range(100))]
        with (folder / "facts.jsonl").open("w") as facts:
            facts.writelines(json.dumps({"content": content, "true": True}) + "\n" for content in known)
            for seed in range(len(options.delays)):
                hive.credence(f"bench {load} --seed {seed} --write-facts bench.jsonl")
                facts.write((folder / "bench.jsonl").read_text())
        try:
            hive.follow_guide()
            hive.split_evenly()
            hive.cut_off_the_primary()
            wire.distant = set(hive.nodes)
            for seed, delay in enumerate(options.delays):
                wire.delay = delay / 1000
                print(f"\n{delay:g} ms each way between nodes:")
                print(hive.credence(f"bench --existing --as kim {load} --seed {seed}").stdout)
        except SystemExit:
            for node in hive.nodes:
                print(node.name, node.run("tail -n 15 /var/log/credence.log", check=False).stdout, file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
