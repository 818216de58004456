#!/usr/bin/env python3
"""Time single calls to a 4-node testnet through HTTP, MCP, Python and the command line, and print their medians.

Run it as `PYTHONPATH=python/src scripts/python.sh python benchmarks/interfaces.py BINARY`.
"""

import argparse
import http.client
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from rig import operate, testnet

import credence

CALLS = 50
BULK = 20_000
WORDS = [f"{first}{second}" for first in ("ba", "ke", "lo", "mu", "ri", "so", "tu", "vi") for second in range(500)]


@dataclass
class Interface:
    """`validate` and `show` give a belief's id and status."""

    validate: Callable[[str], Any]
    show: Callable[[str], Any]
    recall: Callable[[str], object]


def over_http(url: str, token: str) -> Interface:
    connection = http.client.HTTPConnection(urlsplit(url).netloc)

    def call(method: str, path: str, body: object = None) -> Any:
        sent = None if body is None else json.dumps(body).encode()
        connection.request(method, path, sent, {"Authorization": f"Bearer {token}"})
        return json.load(connection.getresponse())

    return Interface(
        lambda text: call("POST", "/v1/beliefs", {"content": text}),
        lambda id: call("GET", f"/v1/beliefs/{id}"),
        lambda query: call("GET", f"/v1/recall?q={quote(query)}&limit=5")["results"],
    )


def over_mcp(server: subprocess.Popen[str]) -> Interface:
    def call(method: str, parameters: object) -> Any:
        assert server.stdin and server.stdout
        message = {"jsonrpc": "2.0", "id": time.monotonic_ns(), "method": method, "params": parameters}
        print(json.dumps(message), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"]

    def tool(name: str, **arguments: str) -> Any:
        return call("tools/call", {"name": name, "arguments": arguments})["structuredContent"]

    client = {"name": "timer", "version": "1"}
    call("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin, flush=True)
    return Interface(
        lambda text: tool("validate", content=text), lambda id: tool("show", id=id), lambda q: tool("recall", query=q)
    )


def in_python(client: credence.Client) -> Interface:
    def fields(belief: credence.Belief) -> dict[str, str]:
        return {"id": belief.id, "status": belief.status}

    return Interface(
        lambda text: fields(client.validate(text)),
        lambda id: fields(client.show(id)),
        lambda query: client.recall(query, limit=5),
    )


def on_command_line(command: list[str]) -> Interface:
    def run(*arguments: str) -> bytes:
        return subprocess.check_output([*command, "--json", *arguments])

    return Interface(
        lambda text: json.loads(run("validate", text)),
        lambda id: json.loads(run("show", id)),
        lambda query: run("recall", query, "--limit", "5"),
    )


def timed(call: Callable[[Any], Any], inputs: Iterable[Any]) -> tuple[float, list[Any]]:
    """The median in milliseconds, and the answers."""
    times, answers = [], []
    for each in inputs:
        started = time.perf_counter()
        answers.append(call(each))
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times), answers


def time_calls(name: str, interface: Interface, short: list[str], long: list[str]) -> None:
    short_ms, beliefs = timed(interface.validate, short)
    long_ms, longer = timed(interface.validate, long)
    show_ms, shown = timed(interface.show, [belief["id"] for belief in beliefs])
    recall_ms, found = timed(interface.recall, [" ".join(text.split()[:3]) for text in short])
    assert all(found) and all(belief["status"] == "confirmed" for belief in beliefs + longer + shown)
    print(f"| {name} | {short_ms:.1f} | {long_ms:.1f} | {show_ms:.1f} | {recall_ms:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the credence binary")
    binary, dice = parser.parse_args().binary, random.Random(1)

    def texts(count: int, words: int) -> list[str]:
        return [" ".join(dice.choices(WORDS, k=words)) for _ in range(count)]

    singles, bulk = [(texts(CALLS, 10), texts(CALLS, 2500)) for _ in range(4)], [texts(BULK, 10) for _ in range(2)]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        hive, facts, rows, certificate = (Path(scratch, name) for name in ("hive", "f.jsonl", "r.jsonl", "c.json"))
        known = [text for group in (*bulk, *(short + long for short, long in singles)) for text in group]
        facts.write_text("".join(json.dumps({"content": text, "true": True}) + "\n" for text in known))
        rows.write_text("".join(json.dumps({"content": text}) + "\n" for text in bulk[0]))
        command, started = [binary, "--dir", str(hive)], time.perf_counter()
        with (
            testnet(binary, hive, facts) as target,
            subprocess.Popen([*command, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
        ):
            print(f"testnet up: {time.perf_counter() - started:.2f} s")
            client = credence.Client(dir=hive)
            ms, [printed] = timed(subprocess.check_output, [[*command, "--json", "validate", "--file", rows]])
            assert [json.loads(line)["status"] for line in printed.splitlines()] == ["confirmed"] * BULK
            print(f"validate --file: {1000 * BULK / ms:.0f} a second")
            operate(binary, hive, "kill", "3")
            ms, [beliefs] = timed(client.validate_many, [bulk[1]])
            assert all(belief.status == "confirmed" for belief in beliefs)
            print(f"validate_many, with a node down: {1000 * BULK / ms:.0f} a second")
            ms, _ = timed(lambda node: operate(binary, hive, "start", node), ["3"])
            print(f"that node starts and catches up: {ms / 1000:.2f} s")

            print("| Interface | Validate 60 bytes | Validate 15 KB | Show | Recall |\n|---|---|---|---|---|")
            interfaces = {
                "HTTP": over_http(target.url, target.script_arguments[-1]),
                "MCP": over_mcp(server),
                "Python": in_python(client),
                "Command line": on_command_line(command),
            }
            for (name, interface), (short, long) in zip(interfaces.items(), singles, strict=True):
                time_calls(name, interface, short, long)
            subprocess.check_output([*command, "validate", bulk[0][0], "--certificate", certificate])
            ms, _ = timed(
                subprocess.check_output, [[binary, "verify", certificate, "--network", hive / "network.json"]] * CALLS
            )
            print(f"verify: {ms:.1f} ms")


if __name__ == "__main__":
    main()
