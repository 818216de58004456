"""Schemathesis against /openapi.json. For a longer search, set CREDENCE_EXAMPLES, and CREDENCE_SEED to vary it.

No generated command can make a node dial out: only an admin's envelope adds a node or a peer, and none is signed here.
"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest
import requests
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from openapi_hooks import Credential
from testnet import FALSE, TRUE, Testnet

# Every check of an answer, and none of which requests are accepted: the ledger refuses much that fits a
# schema, and serde also reads an object from a list of its fields.
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
    checks.unsupported_method,
    checks.allow_header_conformance,
]
STREAM = "/v1/events"


@dataclass
class Hive:
    """A hive with something to show on every route."""

    testnet: Testnet
    schema: schemathesis.BaseSchema
    real: dict[str, dict[str, str]]

    def parameters(self, path: str) -> dict[str, str]:
        """Values that exist, for the variable parts of `path`."""
        known = next((values for start, values in self.real.items() if path.startswith(start)), {})
        return {name: value for name, value in known.items() if f"{{{name}}}" in path}

    def read(self, path: str, actor: str) -> schemathesis.Response:
        """Checks the answer against the document."""
        case = self.schema[path]["GET"].Case(path_parameters=self.parameters(path))
        return case.call_and_validate(auth=Credential(self.testnet.dir, actor), checks=CHECKS, timeout=60)


@pytest.fixture(scope="module")
def hive(running_testnet):
    with running_testnet("--nodes", "1", "--hives", "2") as testnet:
        belief = testnet.json("validate", TRUE, "--shareable", "--hive", "hive2", "--stakes", "critical")["id"]
        testnet.run("resolve", belief, "true")
        testnet.run("validate", FALSE, "--context", "region=eu", exits=[3])
        testnet.run("validate", "Nobody knows this", "--stakes", "high", exits=[4])
        act = ("act", "drop-table", "--change", "DROP TABLE t;", "--operation", "drop", "--target", "t")
        case = testnet.json(*act, "--belief", belief, "--wait", "0", exits=[6])["id"]
        testnet.run("case", "approve", case, "--rationale", "It was archived last week.")
        testnet.run("panel", "set", "drop-table")
        testnet.run("actor", "add", "dba", "--role", "validator", "--domain", "databases")
        testnet.run("resolve", "--correct", belief, "false")
        testnet.run("resolve", "--correct", belief, "true")
        testnet.run("snapshot")
        real = {
            "/v1/beliefs": {"id": belief},
            "/v1/cases": {"id": case},
            "/v1/federation": {"name": "hive2"},
            "/v1/actors": {"name": "agent", "capacity": "builder"},
            "/v1/registry": {"name": "agent"},
        }
        hive = Hive(testnet, schemathesis.openapi.from_url(f"{testnet.apis[0]}/openapi.json"), real)
        real["/v1/snapshot"] = {"dump": hive.read("/v1/snapshot", "admin").json()["manifest"]["dump"]}
        yield hive


def test_the_document_is_valid_openapi(hive):
    hive.schema.validate()


def test_every_read_answers_with_real_data_as_documented(hive):
    paths = [path for path, methods in hive.schema.raw_schema["paths"].items() if "get" in methods and path != STREAM]
    actors = ("agent", "admin", "reviewer", "dba")
    unanswered = [path for path in paths if 200 not in {hive.read(path, actor).status_code for actor in actors}]
    assert unanswered == ["/v1/federation/peers/{name}/fork"], "no peer has forked"


# A signed read does not cover a body, so the routes that write refuse it.
@pytest.mark.parametrize(("actor", "methods"), [("agent", "GET|POST"), ("admin", "GET")])
def test_generated_requests_get_documented_answers(hive, actor, methods, tmp_path):
    options = {
        "--checks": ",".join(check.__name__ for check in CHECKS),
        "--exclude-path": STREAM,
        "--include-method-regex": methods,
        "--phases": "examples,coverage,fuzzing",
        "--max-examples": os.environ.get("CREDENCE_EXAMPLES", "10"),
        "--seed": os.environ.get("CREDENCE_SEED", "1"),
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--request-timeout": "60",
    }
    environment = hive.testnet.environment | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "SCHEMATHESIS_HOOKS": "openapi_hooks",
        "CREDENCE_AS": actor,
        "CREDENCE_REAL": json.dumps({path: hive.parameters(path) for path in hive.schema.raw_schema["paths"]}),
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{hive.testnet.apis[0]}/openapi.json"]
    command += [f"{name}={value}" for name, value in options.items()]
    assert subprocess.run(command, env=environment, cwd=tmp_path).returncode == 0


def test_every_event_so_far_is_as_documented(hive):
    """The stream never ends, so Schemathesis cannot wait for it."""
    document = hive.schema.raw_schema
    content = document["paths"][STREAM]["get"]["responses"]["200"]["content"]["text/event-stream"]
    entry = content["x-itemSchema"]["properties"]["data"]["contentSchema"]
    validator = jsonschema.Draft202012Validator({**entry, "components": document["components"]})
    size, types = hive.read("/v1/status", "agent").json()["log_size"], set()
    hive.testnet.run("actor", "add", "marks-the-end")
    admin = Credential(hive.testnet.dir, "admin")
    with requests.get(hive.testnet.apis[0] + STREAM, auth=admin, stream=True, timeout=60) as stream:
        for event in (json.loads(line[5:]) for line in stream.iter_lines(None) if line.startswith(b"data:")):
            validator.validate(event)
            types.add(event["type"])
            if event["index"] >= size:
                break
    assert types >= {"submitted", "verdict", "outcome", "changed", "federation", "case"}
