"""What a request needs to get past a node's door, for test_openapi.py and the Schemathesis process that it starts."""

import itertools
import json
import os
from dataclasses import dataclass
from pathlib import Path

import requests
import schemathesis

import credence


@dataclass
class Credential(requests.auth.AuthBase):
    """Sends an actor's token, or else signs each read with its key."""

    folder: Path
    actor: str

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        token = self.folder / "actors" / f"{self.actor}.token"
        if token.exists():
            request.headers["Authorization"] = f"Bearer {token.read_text().strip()}"
        else:
            hive = credence.Network.load(self.folder / "network.json").hive
            key = credence.Key.load(token.with_suffix(".key"))
            request.headers["Authorization"] = key.sign_read(hive, request.path_url)
        return request


def install(real: dict[str, dict[str, str]]) -> None:
    """`real` gives, for each path, values of its variable parts that exist in the hive."""
    schemathesis.auth.set_from_requests(Credential(Path(os.environ["CREDENCE_DIR"]), os.environ["CREDENCE_AS"]))
    use_real = itertools.cycle([True, False])

    @schemathesis.hook
    def before_call(context: schemathesis.HookContext, case: schemathesis.Case, kwargs: dict[str, object]) -> None:
        # A generated id or name is never found, which would leave the handler itself untried.
        if real[case.path] and next(use_real):
            case.path_parameters = real[case.path]
        # No reviewer is at work, so a wait for a decision would last its whole length.
        if case.path.startswith("/v1/cases") and "wait" in {it.name for it in case.operation.query} and waits(case):
            case.query = {**case.query, "wait": 0}


def waits(case: schemathesis.Case) -> bool:
    wait = case.query.get("wait", 30)
    try:
        return float(str(wait[0] if isinstance(wait, list) and len(wait) == 1 else wait)) > 0
    except ValueError:
        return False


if "CREDENCE_REAL" in os.environ:
    install(json.loads(os.environ["CREDENCE_REAL"]))
