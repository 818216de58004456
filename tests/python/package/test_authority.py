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
    for again in (reported, ask(client, "approved"), client.case(case.id)):
        assert (again.state, again.action) == ("used", None)


def test_what_was_done_before_a_rejection_arrived_is_still_reported(testnet, client):
    id = ask(client, "overruled").id
    testnet.run("case", "approve", id, *RATIONALE)
    case = client.case(id, wait=60)
    testnet.run("case", "reject", id, "--supersedes", 1, *RATIONALE)
    reported = client.report_result(case, applied=True, did=INTENT)
    assert (reported.state, reported.stage, reported.overruled) == ("rejected", "applied", True)


def test_one_node_cannot_offer_a_used_approval_again(testnet):
    honest = credence.Client(dir=testnet.dir)
    id = ask(honest, "replayed").id
    testnet.run("case", "approve", id, *RATIONALE)
    case = honest.case(id, wait=60)
    unused = testnet.json("case", "show", id)
    honest.report_result(case, applied=True, did=INTENT)
    with lying_node(testnet.apis[0], lambda answer, _: "state" in answer and answer.update(unused)) as liar:
        assert credence.Client(dir=testnet.dir, nodes=[liar]).case(id).state == "approved"
        assert credence.Client(dir=testnet.dir, nodes=[liar, *testnet.apis[1:]]).case(id).state == "used"


def test_an_amendment_gives_the_action_to_take_instead(testnet, client):
    id = ask(client, "amended").id
    testnet.run("case", "amend", id, "--change", "ALTER TABLE invoices RENAME TO old;", *RATIONALE)
    case = client.case(id, wait=60)
    assert (case.state, case.action.change) == ("amended", "ALTER TABLE invoices RENAME TO old;")
    assert case.action.intent is None
    assert client.report_result(case, applied=True, did=("rename", "invoices")).intent_match is None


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
