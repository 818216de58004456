"""An agent with its own key sends many beliefs under one signature, and still checks each verdict."""

import asyncio
import hashlib

import pytest
from liar import lying_node

import credence
from credence._hashing import root_from_proof
from testnet import FALSE, TRUE


@pytest.fixture(scope="module")
def signer(testnet):
    testnet.run("actor", "add", "signer", "--key")
    return {"dir": testnet.dir, "actor": "signer"}


def test_calls_at_the_same_moment_share_envelopes(testnet, signer):
    sizes = []

    def count(answer, path):
        if path.startswith("/v1/envelopes"):
            sizes.append(len(answer["receipts"]))

    async def many(address):
        async with credence.AsyncClient(**signer, nodes=[address]) as client:
            return await asyncio.gather(*(client.validate((TRUE, FALSE)[n % 2], context={"n": n}) for n in range(40)))

    with lying_node(testnet.apis[0], count) as relay:
        beliefs = asyncio.run(many(relay))
    assert [(it.context["n"], it.status) for it in beliefs] == [
        (str(n), ("confirmed", "contradicted")[n % 2]) for n in range(40)
    ]
    assert max(sizes) > 1


def test_a_belief_that_spoils_an_envelope_fails_alone(signer):
    leak = "The token is ghp_" + "a1B2c3D4e5F6" * 3
    with credence.Client(**signer) as client:
        first, spoiler, last = client.validate_many([TRUE, leak, FALSE])
    assert (first.status, spoiler.code, last.status) == ("confirmed", "invalid", "contradicted")


def test_a_forged_or_misplaced_verdict_in_a_delivery_is_never_returned(testnet, signer):
    def forge(answer, _):
        beliefs = answer.get("beliefs", [])
        beliefs[:2] = beliefs[:2][::-1]
        for belief in filter(None, beliefs[2:]):
            belief["status"] = belief["verdict"]["status"] = "confirmed"

    asked = [credence.Submission(text, context={"forged": n}) for n, text in enumerate([TRUE, FALSE, FALSE])]
    with (
        lying_node(testnet.apis[0], forge) as liar,
        credence.Client(**signer, nodes=[liar, testnet.apis[1]]) as client,
    ):
        found = [(it.id, it.status) for it in client.validate_many(asked)]
    assert found == list(zip((it.id for it in asked), ["confirmed", "contradicted", "contradicted"], strict=True))


def test_a_call_that_is_cancelled_leaves_the_others_their_verdicts(signer):
    async def cancel_one():
        async with credence.AsyncClient(**signer) as client:
            dropped, kept = (asyncio.create_task(client.validate(text)) for text in (TRUE, FALSE))
            await asyncio.sleep(0)
            dropped.cancel()
            return await kept

    assert asyncio.run(cancel_one()).status == "contradicted"


def tree(leaves, index):
    """The root, and the proof for one leaf, by the definitions in section 2.1 of RFC 6962."""
    if len(leaves) == 1:
        return hashlib.sha256(b"\0" + leaves[0]).digest(), ()
    middle = 1 << ((len(leaves) - 1).bit_length() - 1)
    (left, in_left), (right, in_right) = tree(leaves[:middle], index), tree(leaves[middle:], index - middle)
    proof = (*in_left, right.hex()) if index < middle else (*in_right, left.hex())
    return hashlib.sha256(b"\1" + left + right).digest(), proof


@pytest.mark.parametrize("size", [1, 2, 15, 16, 17, 33, 49, 64, 83])
def test_a_neighbour_that_was_just_checked_excuses_no_part_of_a_proof(size):
    leaves = [bytes([number]) for number in range(size)]
    for index, leaf in enumerate(leaves):
        root, proof = tree(leaves, index)
        assert root_from_proof(leaf, index, size, proof) == root.hex()
        for level in range(len(proof)):
            altered = (*proof[:level], "0" * 64, *proof[level + 1 :])
            assert root_from_proof(leaf, index, size, altered) != root.hex()
