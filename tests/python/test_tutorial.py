"""The tutorial works as printed: its commands run in order, and print what the page shows.

An `sh` block must succeed. In a `console` block, each line that starts with `$ ` is a command, and the lines under it
are what it prints on standard output and standard error together.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from testnet import binary

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^(?:<!-- (?P<note>[^\n]*) -->\n\n)?```(?P<language>\w*)\n(?P<body>.*?)^```$", re.M | re.S)
NOT_RUN = "The test does not run this command."
REPEATED = "The test repeats this command until its output matches."

# Only a hung hive takes this long.
LIMIT_SECONDS = 300

# What differs between two correct runs. Ids, reasons, sources and confidences do not.
VARYING = [
    (r"127\.0\.0\.1:\d+", "ADDRESS"),
    (r"pid \d+", "pid N"),
    (r"credence_([0-9a-f]{64}|\.\.\.)", "TOKEN"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME"),
    (r"signed by [34] ", "signed by a quorum "),
    # When a ballot is slow, a round seats one more validator, or ends without it.
    (r", \d not heard", ""),
    (r"(votes +)[234] ", r"\1N "),
]


@dataclass(frozen=True)
class Step:
    command: str
    output: str | None = None
    is_repeated: bool = False


def steps(page: Path) -> Iterator[Step]:
    for block in BLOCK.finditer(page.read_text()):
        if block["note"] == NOT_RUN:
            continue
        if block["language"] == "sh":
            yield Step(block["body"])
            continue
        assert block["language"] == "console" and block["body"].startswith("$ "), block[0]
        for exchange in re.split(r"^\$ ", block["body"], flags=re.M)[1:]:
            command, _, output = exchange.partition("\n")
            yield Step(command, output, is_repeated=block["note"] == REPEATED)


def steady(output: str) -> list[str]:
    """The lines of `output`, without what varies from run to run."""
    for pattern, mask in VARYING:
        output = re.sub(pattern, mask, output)
    return output.strip().splitlines()


class Reader:
    """Someone at a shell in an empty folder, who has installed Credence and its Python client."""

    def __init__(self, parent: Path) -> None:
        self.folder, programs = parent / "shop", parent / "bin"
        self.folder.mkdir()
        programs.mkdir()
        # The nodes must not outlive the test run, however it ends.
        options = f"--until-exit {os.getpid()}"
        if port := os.environ.get("CREDENCE_TEST_PORT"):
            options += f" --base-port {int(port)}"
        scripts = {
            "credence": f'[ "$1 $2" = "testnet up" ] && set -- "$@" {options}\nexec {shlex.quote(str(binary()))} "$@"',
            "python3": f'exec {shlex.quote(sys.executable)} "$@"',
        }
        for name, script in scripts.items():
            (programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (programs / name).chmod(0o755)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("CREDENCE_", "GIT_"))}
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        self.environment = {**inherited, "PATH": path, "PYTHONPATH": str(ROOT / "python/src")}

    def run(self, command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            ["sh", "-ec", command],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=LIMIT_SECONDS,
        )

    def follow(self, step: Step) -> None:
        done = self.run(step.command)
        if step.output is None:
            assert done.returncode == 0, f"{step.command}\n{done.stdout}"
            return
        deadline = time.monotonic() + LIMIT_SECONDS
        while step.is_repeated and steady(done.stdout) != steady(step.output) and time.monotonic() < deadline:
            time.sleep(0.5)
            done = self.run(step.command)
        assert steady(done.stdout) == steady(step.output), f"$ {step.command}\n{done.stdout}"


@pytest.fixture
def reader(tmp_path):
    reader = Reader(tmp_path)
    yield reader
    reader.run("credence testnet down")


def test_the_tutorial_prints_what_it_shows(reader):
    tutorial = list(steps(ROOT / "docs/tutorial.md"))
    assert any(step.output for step in tutorial)
    for step in tutorial:
        reader.follow(step)
