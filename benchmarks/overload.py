#!/usr/bin/env python3
"""Measures what a testnet's primary can serve, offers it many times that, and checks that it stays well.

Noisy agents send at a fixed rate whatever the answers, and ignore `Retry-After`. A quiet agent asks the same node for
one verdict at a time. Everything stays on loopback.
"""

import argparse
import asyncio
import itertools
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections import Counter, deque
from pathlib import Path

from rig import Hive

MEMORY_LIMIT_MIB = 500
NUMBERS = itertools.count()
Socket = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Agent:
    def __init__(self, token: str, port: int, options: argparse.Namespace, wait: int) -> None:
        self.token, self.port, self.wait, self.stakes = token, port, wait, options.stakes
        self.filler = os.urandom(options.belief_bytes // 2).hex()
        self.idle: deque[Socket] = deque()

    async def ask(self) -> str:
        """Sends a new belief, and returns the answer's status."""
        content = f"Record {next(NUMBERS)} reads {self.filler}"[: len(self.filler)]
        body = f'{{"content":"{content}","stakes":"{self.stakes}"}}'
        head = f"POST /v1/beliefs?wait={self.wait} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.token}"
        try:
            reader, writer = self.idle.popleft() if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
            writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(answer.split(b"content-length: ")[1].split(b"\r")[0]))
        except (OSError, asyncio.IncompleteReadError):
            return "closed"
        if b"connection: close" in answer:
            writer.close()
        else:
            self.idle.append((reader, writer))
        status = answer[9:12].decode()
        return "429 without Retry-After" if status == "429" and b"retry-after: " not in answer else status


async def capacity(agent: Agent, connections: int, seconds: float) -> float:
    start = time.monotonic()

    async def keep_asking() -> int:
        served = 0
        while time.monotonic() < start + seconds:
            served += await agent.ask() == "200"
        return served

    return sum(await asyncio.gather(*(keep_asking() for _ in range(connections)))) / (time.monotonic() - start)


async def flood(agents: list[Agent], rate: float, connections: int, seconds: float) -> Counter[str]:
    start, turns, sent = time.monotonic(), itertools.cycle(agents), 0
    answers: Counter[str] = Counter()
    asking: set[asyncio.Task[str]] = set()

    def count(task: asyncio.Task[str]) -> None:
        asking.remove(task)
        answers[task.result()] += 1

    while (elapsed := time.monotonic() - start) < seconds:
        for _ in range(min(int(elapsed * rate) - sent, connections - len(asking), 500)):
            task = asyncio.create_task(next(turns).ask())
            task.add_done_callback(count)
            asking.add(task)
            sent += 1
        await asyncio.sleep(0.002)
    await asyncio.gather(*asking)
    return answers


def ask_quietly(token: str, port: int, seconds: float) -> list[tuple[str, float]]:
    """It has a process of its own, so that its latency is the node's and not the flood's."""
    end, answers = time.monotonic() + seconds, []
    while (asked := time.monotonic()) < end:
        request = [f"http://127.0.0.1:{port}/v1/beliefs", "--data", f'{{"content":"Quiet belief {asked}"}}']
        options = ["--silent", "--noproxy", "*", "--output", os.devnull, "--write-out", "%{http_code} %{time_total}"]
        ran = subprocess.run(["curl", *options, "--oauth2-bearer", token, *request], capture_output=True, text=True)
        status, latency = ran.stdout.split()
        answers.append((status, float(latency)))
        time.sleep(0.1)
    return answers


def peak_mebibytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


async def measure(options: argparse.Namespace, folder: str) -> bool:
    hive = Hive(options.binary, Path(folder))
    with hive.up(f"--nodes={options.nodes}"):
        quiet, *noisy = (hive.run("actor", "add", f"agent{n}")[0]["token"] for n in range(options.agents + 1))
        before = hive.run("testnet", "status")
        port = next(int(node["api"].rsplit(":")[-1]) for node in before if node["name"] == node["primary"])
        allowed = 1000 // (1 + options.belief_bytes // 4096)
        served = await capacity(Agent(quiet, port, options, 30), allowed, 5)
        agents = [Agent(token, port, options, options.wait) for token in noisy]
        answers, quiet_answers = await asyncio.gather(
            flood(agents, options.times * served, options.connections, options.seconds),
            asyncio.to_thread(ask_quietly, quiet, port, options.seconds),
        )
        after = hive.run("testnet", "status")
        peaks = [peak_mebibytes(node["pid"]) for node in after]
    offered, latencies = answers.total() / options.seconds, [latency for _, latency in quiet_answers]
    quiet_statuses = Counter(status for status, _ in quiet_answers)
    views = [node["view"] for node in before + after]
    print(
        f"capacity: {served:.0f} verdicts a second; offered: {offered:.0f} a second, {offered / served:.1f} times that"
    )
    print(f"noisy agents: {dict(answers)}")
    print(
        f"quiet agent: {dict(quiet_statuses)}, median {statistics.median(latencies):.2f} s, most {max(latencies):.2f} s"
    )
    print(f"peak memory of each node: {peaks} MiB; views before and after: {views}")
    is_refused_well = answers["429"] > 0 and not answers["429 without Retry-After"]
    return is_refused_well and set(quiet_statuses) == {"200"} and max(peaks) < MEMORY_LIMIT_MIB and len(set(views)) == 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the credence binary")
    parser.add_argument("--times", type=float, default=10, help="the load to offer, in multiples of the capacity")
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--agents", type=int, default=4, help="how many are noisy")
    parser.add_argument("--connections", type=int, default=12_000, help="the most that they keep waiting")
    parser.add_argument("--belief-bytes", type=int, default=256)
    parser.add_argument("--stakes", default="low")
    parser.add_argument("--nodes", type=int, default=4, help="more lower the capacity, as higher stakes do")
    parser.add_argument("--wait", type=int, default=30, help="how long they wait for each verdict")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory(prefix="credence-", dir="/var/tmp") as folder:
        if not asyncio.run(measure(options, folder)):
            raise SystemExit("FAILED")


if __name__ == "__main__":
    main()
