"""A belief that only a peer hive can check."""

import json
import time

import pytest
from liar import lying_node

import credence

OPEN, SHUT = "The depot accepts batteries", "The depot opens on Sundays"


@pytest.fixture(scope="module")
def hives(running_testnet, tmp_path_factory):
    """Two hives of which only the peer's validators know about the depot's batteries, and which differ on Sundays."""
    with running_testnet("--nodes", 1, "--hives", 2) as testnet:
        theirs = tmp_path_factory.mktemp("peer") / "facts.jsonl"
        theirs.write_text("".join(json.dumps({"content": it, "true": True}) + "\n" for it in (OPEN, SHUT)))
        testnet.facts.write_text(json.dumps({"content": SHUT, "true": False}) + "\n")
        peer = ("--dir", testnet.dir / "hive2")
        testnet.run(*peer, "testnet", "up", "--facts", theirs)
        yield testnet, peer


def until(check):
    deadline = time.monotonic() + 60
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def test_it_is_in_recall_as_the_peers_only_while_the_admins_rely_on_that_peer(hives):
    testnet, peer = hives
    client = credence.Client(dir=testnet.dir)
    testnet.run(*peer, "validate", OPEN, "--shareable")
    until(lambda: client.recall("batteries", include=["inconclusive"]))
    assert not client.recall("batteries")

    testnet.run("federation", "rely", "hive2", "--domain", "general")
    [belief] = until(lambda: client.recall("batteries"))
    assert (belief.content, belief.status, belief.relied_on) == (OPEN, "inconclusive", "hive2")
    assert "hive2" in testnet.run("recall", "batteries")

    other = client.validate("Nobody knows this")
    reliance = testnet.json("show", belief.id, exits=[0, 4])["federation"]
    with (
        lying_node(testnet.apis[0], lambda answer, _: answer.update(federation=reliance)) as liar,
        pytest.raises(credence.Unreachable, match="rel(y|ies) on"),
    ):
        credence.Client(dir=testnet.dir, nodes=[liar]).show(other.id)

    testnet.run("federation", "rely", "hive2", "--stop")
    assert not client.recall("batteries")


def test_both_hives_list_a_disagreement_and_the_peers_certificate_verifies_against_its_invitation(hives, tmp_path):
    testnet, peer = hives
    proof = tmp_path / "verdict.json"
    testnet.run("validate", SHUT, "--shareable", "--hive", "hive2", "--certificate", proof, exits=[4])
    for hive, ours in [((), "contradicted"), (peer, "confirmed")]:
        [listed] = until(lambda hive=hive: testnet.json(*hive, "federation", "disagreements")["disagreements"])
        assert listed["ours"] == ours
    invitation = credence.Network(testnet.run(*peer, "federation", "invite").encode())
    assert credence.verify(proof.with_suffix(".hive2.json").read_bytes(), invitation).status == "confirmed"
