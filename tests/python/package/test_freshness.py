"""What the Python client sees of checks that are due, and of rounds that leave a verdict standing."""

import pytest

import credence
from testnet import TRUE


def test_a_failure_in_use_shows_as_a_check_that_is_due(testnet):
    with credence.Client(dir=testnet.dir) as client:
        belief = client.validate(TRUE)
        client.report_use(belief.id, held=True)
        assert client.show(belief.id).check_due is None
        client.report_use(belief.id, held=False)
        assert client.show(belief.id).check_due == "experience"


@pytest.mark.parametrize("credential", ["--token", "--key"])
def test_a_cheap_verdict_is_not_the_answer_to_a_dearer_request(start_testnet, credential):
    testnet = start_testnet()
    testnet.run("actor", "add", "eve", credential)
    with credence.Client(dir=testnet.dir, actor="eve") as client:
        belief = client.validate(TRUE)
        # Nobody runs this validator, so a critical round waits for its seal.
        testnet.run("actor", "add", "idle", "--role", "validator")
        with pytest.raises(credence.Refused, match="no verdict at critical stakes") as refused:
            client.validate(TRUE, stakes="critical", deadline=1)
        kept = client.show(belief.id)
    assert (refused.value.code, kept.status, kept.last_attempt.reason) == ("inconclusive", "confirmed", "silent")
