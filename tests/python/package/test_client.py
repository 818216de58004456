"""The Python client against real nodes."""

import asyncio
import json
import multiprocessing
from datetime import date, datetime, timedelta, timezone

import msgspec
import pytest

import credence
from testnet import FALSE, TRUE


@pytest.fixture(scope="module", params=["token", "key"])
def client(request, testnet):
    name = f"an agent/{request.param}~é"
    testnet.run("actor", "add", name, f"--{request.param}", "--scope", "shared", "--scope", request.param)
    with credence.Client(dir=testnet.dir, actor=name) as client:
        client.own_scope = request.param
        yield client


def test_verdicts_come_with_certificates_that_the_command_line_accepts(client, testnet, tmp_path):
    beliefs = [client.validate(text) for text in (TRUE, FALSE, "Nobody knows this")]
    assert [belief.status for belief in beliefs] == ["confirmed", "contradicted", "inconclusive"]
    file = tmp_path / "verdict.json"
    file.write_bytes(msgspec.json.encode(beliefs[1].certificate))
    assert testnet.json("verify", file)["status"] == "contradicted"
    testnet.run("show", beliefs[0].id, "--certificate", file)
    proven = credence.verify(file.read_bytes(), credence.Network.load(testnet.dir / "network.json"))
    assert (proven.status, proven.statement.content) == ("confirmed", TRUE)


def test_it_gives_a_belief_the_id_that_the_hive_does(client, testnet):
    text, start = " cafe\u0301\u00a0is\t open ", datetime(2025, 1, 31, 9, 30, 0, 123456, timezone(timedelta(hours=2)))
    details = {"domain": "Food", "context": {"Port": 80, "é": True}, "valid_from": start}
    belief = client.validate(text, **details, valid_until=date(2030, 1, 1))
    options = "--domain food --context port=80 --context é=true --valid-from 2025-01-31T07:30:00.123Z"
    assert belief.id == testnet.json("validate", text, *options.split(), "--valid-until", "2030-01-01", exits=[4])["id"]
    assert client.validate(("api", "port", 8080)).claim == credence.Claim("api", "port", "8080")


def test_bulk_keeps_its_order_and_a_failure_keeps_its_place(client):
    many = [credence.Submission((TRUE, FALSE)[number % 2], context={"n": number}) for number in range(300)]
    results = client.validate_many(["", credence.Submission(TRUE, scope="not-mine"), *many])
    assert isinstance(results[0], credence.Invalid)
    assert results[1].code == "forbidden"
    assert [(it.context["n"], it.status) for it in results[2:]] == [
        (str(number), ("confirmed", "contradicted")[number % 2]) for number in range(300)
    ]
    assert {it.id for it in many} <= {belief.id for belief in client.beliefs()}


def test_a_belief_is_recalled_used_and_retracted(client):
    awkward = {"scope": client.own_scope, "context": {"note": "a,b=c&d +%"}}
    belief = client.validate(TRUE, **awkward)
    assert [found.id for found in client.recall("billing & queue #?", **awkward)] == [belief.id]
    client.report_use(belief.id)
    client.retract(belief.id)
    retracted = client.show(belief.id)
    assert (retracted.status, retracted.verdict) == ("retracted", belief.verdict)
    assert client.recall(**awkward) == []


def test_an_outcome_and_a_forgotten_belief_are_proven_too(testnet):
    with credence.Client(dir=testnet.dir) as client:
        belief = client.validate("The cache is warm")
        testnet.run("resolve", belief.id, "true")
        assert client.validate("The cache is warm").outcome.truth
        testnet.run("forget", belief.id)
        assert client.show(belief.id).content is None


def test_refusals_and_bad_input_name_their_cause(client):
    with pytest.raises(credence.Refused, match="no belief in your scopes") as refused:
        client.show("0" * 64)
    assert refused.value.code == "not-found"
    for call, cause in [
        (lambda: client.show("../status"), "not an id"),
        (lambda: client.validate(TRUE, stake="high"), "unknown field `stake`"),
        (lambda: client.validate(TRUE, tags="security"), "tags"),
        (lambda: client.validate(TRUE, confidence=90), "from 0 to 1"),
        (lambda: client.validate(TRUE, valid_from=datetime(2025, 1, 1)), "offset"),
        (lambda: client.validate("\ud800"), "cannot be sent"),
        (lambda: client.validate("x" * 20_000), "16384"),
    ]:
        with pytest.raises(credence.Invalid, match=cause):
            call()


def test_unsafe_or_newer_settings_are_refused(testnet, tmp_path):
    network = testnet.dir / "network.json"
    (newer := tmp_path / "newer.json").write_text(json.dumps({"format": 2}))
    (exposed := tmp_path / "open.key").write_bytes((testnet.dir / "actors/admin.key").read_bytes())
    exposed.chmod(0o644)
    for options, cause in [
        ({"dir": tmp_path}, "holds no hive"),
        ({"dir": testnet.dir.parent / "src" / testnet.dir.name}, "does: name that with `dir`"),
        ({"nodes": ["http://hive.invalid"], "network": network, "token": testnet.token}, "https://"),
        ({"nodes": testnet.apis, "network": newer, "token": testnet.token}, "upgrade"),
        ({"dir": testnet.dir, "key": exposed}, "chmod 600"),
    ]:
        with pytest.raises(credence.SetupError, match=cause):
            credence.Client(**options)


def test_the_blocking_client_works_inside_a_loop_and_after_a_fork(client):
    async def inside():
        return client.validate(TRUE).status

    assert asyncio.run(inside()) == "confirmed"
    child = multiprocessing.get_context("fork").Process(target=client.validate, args=[TRUE])
    child.start()
    child.join()
    assert child.exitcode == 0


def test_it_passes_over_a_frozen_node_and_says_when_there_is_no_quorum(start_testnet):
    testnet = start_testnet()
    with credence.Client(dir=testnet.dir) as client:
        testnet.run("testnet", "pause", 0)
        assert client.validate(TRUE).status == "confirmed"
        testnet.run("testnet", "kill", 1)
        with pytest.raises(credence.TimedOut):
            client.validate(FALSE, wait=0)
        testnet.run("testnet", "resume", 0)
        assert client.validate(FALSE).status == "contradicted"


def test_trust_follows_a_change_of_members(start_testnet):
    testnet = start_testnet()
    genesis = (testnet.dir / "network.json").read_bytes()
    testnet.run("testnet", "add")
    testnet.run("testnet", "retire", 0)
    with credence.Client(dir=testnet.dir, network=credence.Network(genesis)) as client:
        certificate = client.validate(TRUE).certificate
        assert [member.name for member in client.network.membership.members] == ["node1", "node2", "node3", "node4"]
    first, second = certificate.changes
    unsigned = msgspec.structs.replace(first, signatures=first.signatures[:2])
    for changes, cause in [((), "no change of membership"), ((unsigned, second), "too few signers")]:
        with pytest.raises(credence.Unsound, match=cause):
            credence.verify(msgspec.structs.replace(certificate, changes=changes), credence.Network(genesis))
