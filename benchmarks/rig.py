"""A testnet for the length of a measurement, wrk's load on it, and what its processes use. Only loopback is used."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CONNECTIONS = 256
# More beliefs than a run can use.
BELIEFS_A_SECOND = 20_000
# What the `facts` judge holds for each fact.
FACT_BYTES = 28


@dataclass
class Target:
    url: str
    script_arguments: list[str]
    pids: list[int]
    # The judges' facts, in all its processes.
    facts_mebibytes: float = 0
    sent: int = 0

    def mebibytes(self) -> float:
        """Proportional set size, so that pages which the nodes share are counted once. Facts are left out."""
        lines = (line for pid in self.pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
        return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024 - self.facts_mebibytes

    def cpu_seconds(self) -> float:
        fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in self.pids)
        return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")

    def load(self, connections: int, seconds: int) -> dict[str, float]:
        script = str(Path(__file__).with_name("load.lua"))
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, self.url, "--"]
        before = self.cpu_seconds()
        output = subprocess.check_output([*command, *self.script_arguments, str(self.sent)])
        result: dict[str, float] = json.loads(output.splitlines()[-1])
        if result["exhausted"]:
            raise SystemExit("the run used up its beliefs: raise BELIEFS_A_SECOND")
        self.sent = int(result["sent"])
        cpu_micros = 1e6 * (self.cpu_seconds() - before) / result["good"]
        return result | {"per_second": result["good"] / result["seconds"], "cpu_micros": cpu_micros}


def write_facts(binary: str, folder: Path, count: int) -> Path:
    facts = folder / "facts.jsonl"
    subprocess.run([binary, "bench", "--write-facts", str(facts), "--beliefs", str(count)], check=True)
    return facts


@dataclass
class Hive:
    """A hive's folder, driven through the command line."""

    binary: str
    folder: Path

    def command(self, *arguments: str) -> list[str]:
        return [self.binary, f"--dir={self.folder}", "--json", *arguments]

    def run(self, *arguments: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in subprocess.check_output(self.command(*arguments)).splitlines()]

    @contextmanager
    def up(self, *options: str) -> Iterator[dict[str, Any]]:
        """Runs a testnet there, and gives its `testnet.json`."""
        self.run("testnet", "up", f"--until-exit={os.getpid()}", *options)
        try:
            yield json.loads((self.folder / "testnet.json").read_text())
        finally:
            self.run("testnet", "down")


def operate(binary: str, hive: Path, *arguments: str) -> None:
    Hive(binary, hive).run("testnet", *arguments)


@contextmanager
def testnet(binary: str, hive: Path, facts: Path, certified: bool = False) -> Iterator[Target]:
    with Hive(binary, hive).up(f"--facts={facts}") as described:
        nodes = described["nodes"]
        with facts.open("rb") as lines:
            held = len(nodes) * FACT_BYTES * sum(1 for _ in lines) / 2**20
        arguments = ["certified" if certified else "credence", str(facts), described["token"]]
        yield Target(nodes[0]["api"], arguments, [node["pid"] for node in nodes], held)
