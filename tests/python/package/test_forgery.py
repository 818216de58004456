"""No answer of a lying node gets past the client."""

import json

import pytest
from liar import lying_node
from nacl.signing import SigningKey

import credence
from testnet import FALSE, TRUE


def signatures(belief):
    return belief["certificate"]["certified"]["signatures"]


def flip(belief):
    belief["status"] = belief["verdict"]["status"] = "confirmed"


def flip_in_the_log(belief):
    flip(belief)
    belief["certificate"]["leaf"] = belief["certificate"]["leaf"].replace("contradicted", "confirmed")


def swap_the_text(belief):
    belief["content"] = belief["certificate"]["belief"]["content"] = TRUE


def withhold_the_text(belief):
    belief["content"] = belief["certificate"]["belief"] = None


def repeat_a_signer(belief, spell=str):
    signatures(belief)[1] = {**signatures(belief)[0], "signer": spell(signatures(belief)[0]["signer"])}


FORGERIES = {
    "does not match its certificate": lambda belief: belief.update(status="confirmed"),
    "not the one in its certificate": flip,
    "verdict is not the one": lambda belief: belief["verdict"]["ballots"][0].update(reasoning="Trust me"),
    "not in the log": flip_in_the_log,
    "entry or its proof was altered": lambda belief: belief["certificate"]["proof"].pop(),
    "without a certificate": lambda belief: belief.pop("certificate"),
    "belief was altered": swap_the_text,
    "withholds the text": withhold_the_text,
    "too few signers": lambda belief: signatures(belief).__delitem__(slice(2, None)),
    "repeats the signer": repeat_a_signer,
    "not a member": lambda belief: repeat_a_signer(belief, str.upper),
    "is not a member": lambda belief: signatures(belief)[0].update(
        signer=bytes(SigningKey(bytes(32)).verify_key).hex()
    ),
    "does not match the checkpoint": lambda belief: belief["certificate"]["certified"]["checkpoint"].update(height=999),
    "another hive": lambda belief: belief["certificate"]["certified"]["checkpoint"].update(hive="0" * 64),
    "upgrade": lambda belief: belief["certificate"].update(format=2),
    "malformed": lambda belief: belief["certificate"].update(index=-1),
}


@pytest.mark.parametrize("cause", FORGERIES)
def test_a_forged_verdict_is_refused_and_the_next_node_is_asked(testnet, cause):
    with lying_node(testnet.apis[0], lambda answer, _: FORGERIES[cause](answer)) as liar:
        with pytest.raises(credence.Unreachable, match=cause):
            credence.Client(dir=testnet.dir, nodes=[liar]).validate(FALSE)
        assert credence.Client(dir=testnet.dir, nodes=[liar, testnet.apis[1]]).validate(FALSE).status == "contradicted"


def test_a_sound_certificate_does_not_answer_another_question(testnet):
    cheap = testnet.json("validate", TRUE, "--certificate", certificate := testnet.dir / "cheap.json")
    cheap["certificate"] = json.loads(certificate.read_text())
    with lying_node(testnet.apis[0], lambda answer, _: answer.update(cheap)) as liar:
        client = credence.Client(dir=testnet.dir, nodes=[liar])
        with pytest.raises(credence.Unreachable, match="another belief"):
            client.validate(FALSE)
        with pytest.raises(credence.Unreachable, match="lower stakes"):
            client.validate(TRUE, tags=["security"])


def test_recall_cannot_pass_off_a_contradicted_belief(testnet):
    credence.Client(dir=testnet.dir).validate(FALSE)
    with (
        lying_node(testnet.apis[0], lambda answer, _: [flip(belief) for belief in answer["results"]]) as liar,
        pytest.raises(credence.Unreachable, match="certificate"),
    ):
        credence.Client(dir=testnet.dir, nodes=[liar]).recall("RabbitMQ", include=["contradicted"])
