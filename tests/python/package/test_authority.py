"""Asking for authority, and reporting the result."""

import pytest
from liar import lying_node

import credence

INTENT = ("drop", "invoices")
RATIONALE = ("--rationale", "Archived last week, and the checksums match.")


@pytest.fixture(scope="module", params=["token", "key"])
def client(request, testnet):
    testnet.run("actor", "add", request.param, f"--{request.param}")
    return credence.Client(dir=testnet.dir, actor=request.param)


def ask(client, key, wait=0):
    return client.ask_authority("Drop-Table", "DROP TABLE invoices;", intent=INTENT, key=key, wait=wait)


def test_an_approved_action_is_reported_as_applied(testnet, client):
    pending = ask(client, "approved")
    assert (pending.state, pending.action) == ("pending", None)
    testnet.run("case", "approve", pending.id, *RATIONALE)
    case = ask(client, "approved", wait=60)
    assert (case.id, case.state, case.action.change) == (pending.id, "approved", "DROP TABLE invoices;")
    reported = client.report_result(case, applied=True, did=INTENT)
    assert (reported.stage, reported.intent_match) == ("applied", True)


def test_an_amendment_gives_the_action_to_take_instead(testnet, client):
    id = ask(client, "amended").id
    testnet.run("case", "amend", id, "--change", "ALTER TABLE invoices RENAME TO old;", *RATIONALE)
    case = client.case(id, wait=60)
    assert (case.state, case.action.change) == ("amended", "ALTER TABLE invoices RENAME TO old;")
    assert client.report_result(case, applied=True, did=("rename", "invoices")).intent_match is False


def test_an_open_case_can_be_withdrawn_and_not_applied(client):
    case = ask(client, "withdrawn")
    with pytest.raises(credence.Refused, match="only an approved action"):
        client.report_result(case, applied=True, did=INTENT)
    assert client.report_result(case, applied=False).state == "withdrawn"


@pytest.mark.parametrize(
    ("cause", "alter"),
    [
        ("state is not the one", lambda answer: answer.update(state="approved")),
        ("action is not the one", lambda answer: answer.get("action", {}).update(change="DROP TABLE invoices;")),
    ],
)
def test_a_node_cannot_turn_an_amendment_into_an_approval(testnet, cause, alter):
    honest = credence.Client(dir=testnet.dir)
    id = ask(honest, cause).id
    testnet.run("case", "amend", id, "--change", "SELECT 1;", *RATIONALE)
    honest.case(id, wait=60)
    with (
        lying_node(testnet.apis[0], lambda answer, _: alter(answer)) as liar,
        pytest.raises(credence.Unreachable, match=cause),
    ):
        credence.Client(dir=testnet.dir, nodes=[liar]).case(id)
