"""The built wheel, in a clean environment outside the checkout, and the examples on it."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from liar import lying_node

from testnet import FALSE, TRUE

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Holds `env`, in which only the wheel and what it declares are installed, and a copy of the examples."""
    home = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-o", home, ROOT / "python"], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "env"], check=True)
    install = ["install", "--quiet", "--no-compile", "--constraint", ROOT / ".ci/requirements.txt", *home.glob("*.whl")]
    subprocess.run([sys.executable, "-m", "pip", "--python", home / "env/bin/python", *install], check=True)
    shutil.copytree(ROOT / "python/examples", home, dirs_exist_ok=True)
    return home


def python(home, testnet, *arguments, interpreter="env/bin/python"):
    command = [home / interpreter, "-I", "-W", "error::ResourceWarning", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=home, env=testnet.environment, text=True, **pipes)


def lines(process, given=""):
    output, errors = process.communicate(given, timeout=300)
    assert (process.returncode, errors) == (0, "")
    return output.splitlines()


def test_it_is_typed_and_validates(home, testnet):
    assert list(home.glob("env/lib/*/site-packages/credence/py.typed"))
    first, *rest = lines(python(home, testnet, "validate.py"))
    assert first.startswith("confirmed 0.")
    assert rest == [f"contradicted: {FALSE}", "inconclusive: The moon is made of cheese"]
    assert lines(python(home, testnet, "recall_async.py")) == [f"confirmed {TRUE}"]


def test_it_serves_as_a_validator(home, testnet):
    testnet.run("actor", "add", "ports", "--role", "validator", "--domain", "ports")
    with python(home, testnet, "validator.py") as validator:
        try:
            asked = ["--claim", "api", "port", 80, "--domain", "ports", "--stakes", "critical", "--mode", "quorum"]
            ballots = testnet.json("validate", *asked, exits=[4])["verdict"]["ballots"]
        finally:
            validator.send_signal(signal.SIGINT)
        assert lines(validator) == []
    assert [(it["vote"], it["reasoning"]) for it in ballots if it["validator"] == "ports"] == [
        ("contradict", "it listens on 8080")
    ]


def test_it_carries_on_when_its_node_is_killed(home, start_testnet):
    testnet = start_testnet()
    program = f"import credence; c = credence.Client(); print(c.validate({TRUE!r}).status, flush=True)"
    with python(home, testnet, "-c", f"{program}; print(c.validate(input()).status)") as agent:
        assert agent.stdout.readline() == "confirmed\n"
        testnet.run("testnet", "kill", 0)
        assert lines(agent, FALSE) == ["contradicted"]


def test_it_refuses_a_forged_verdict(home, testnet):
    with lying_node(testnet.apis[0], lambda belief, _: belief.update(status="confirmed")) as liar:
        program = f"import credence; print(credence.Client(nodes=[{liar!r}]).validate({FALSE!r}).status)"
        output, errors = python(home, testnet, "-c", program).communicate(timeout=300)
    assert output == "" and "Unreachable" in errors and "does not match its certificate" in errors


def test_it_asks_for_authority(home, testnet):
    with python(home, testnet, "authority.py") as agent:
        queue = []
        while not queue and agent.poll() is None:
            cases = map(json.loads, testnet.run("--json", "case", "list").splitlines())
            queue = [case for case in cases if case["kind"] == "restart"]
        for case in queue:
            testnet.run("case", "approve", case["id"])
        assert lines(agent) == ["approved", "applied"]


def test_a_graph_runs_on_its_store(home, testnet):
    """The wheel's package, beside the LangGraph that is already installed for these tests."""
    [installed] = home.glob("env/lib/*/site-packages")
    program = f"import sys, runpy; sys.path.append({str(installed)!r}); runpy.run_path('graph.py')"
    assert lines(python(home, testnet, "-c", program, interpreter=sys.executable)) == [f"['confirmed: {TRUE}']"]
