"""A real testnet, driven through the `credence` binary that CREDENCE_BINARY names."""

import json
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

TRUE = "The billing queue is Kafka"
FALSE = "The billing queue is RabbitMQ"
FACTS = ({"content": TRUE, "true": True}, {"content": FALSE, "true": False})


def binary() -> Path:
    named = os.environ.get("CREDENCE_BINARY")
    if not named:
        raise RuntimeError("set CREDENCE_BINARY to the path that `make build` prints, or run `make test`")
    return Path(named).resolve()


class Testnet:
    """Node processes whose validators know `facts`. They stop when this process ends, however it ends."""

    __test__ = False

    def __init__(self, parent: Path, options: Iterable[str], facts: Iterable[dict[str, Any]]) -> None:
        self.dir = parent / "hive"
        self.facts = parent / "facts.jsonl"
        self.facts.write_text("".join(json.dumps(fact) + "\n" for fact in facts))
        self.run("testnet", "up", "--facts", self.facts, "--until-exit", os.getpid(), *options)

    @property
    def apis(self) -> list[str]:
        """Each node's URL."""
        return [node["api"] for node in self._description()["nodes"]]

    @property
    def token(self) -> str:
        """That of an agent with every scope and no rate cap."""
        return self._description()["token"]

    @property
    def environment(self) -> dict[str, str]:
        """For a process that should find this hive."""
        return {**os.environ, "CREDENCE_DIR": str(self.dir)}

    def run(self, *arguments: object, exits: Iterable[int] = (0,)) -> str:
        """Runs `credence ARGUMENTS` on this hive, checks its exit code, and returns its standard output."""
        command = [str(word) for word in (binary(), *arguments)]
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=300)
        assert done.returncode in exits, f"{command} exited {done.returncode}: {done.stderr}"
        return done.stdout

    def json(self, *arguments: object, exits: Iterable[int] = (0,)) -> Any:
        """The same with `--json`, for a command that prints one result."""
        return json.loads(self.run("--json", *arguments, exits=exits))

    def add_agent(self, name: str, *options: str) -> str:
        """Registers an agent with the options of `credence actor add`, and returns its token."""
        self.run("actor", "add", name, *options)
        return (self.dir / "actors" / f"{name}.token").read_text().strip()

    def _description(self) -> dict[str, Any]:
        return json.loads((self.dir / "testnet.json").read_text())
