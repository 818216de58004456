"""Sending beliefs, and waiting for their checked verdicts."""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import islice
from time import monotonic

import msgspec

from ._hive import POLL_SECONDS, Hive, abandon, envelopes, not_ordered, report, until
from ._node import FAULTS, Node, parse
from .certificates import checked
from .errors import CredenceError, Refused, Unreachable, Unsound
from .models import Belief
from .submission import STAKES, Submission

# However short the wait for a verdict, this long is given to getting the request ordered.
_ORDERING_SECONDS = 10
# How long one node is believed that a round is still open, before another is asked.
_LOYALTY_SECONDS = 10
# The pause after the ledger refused for load. Its receipts carry no `Retry-After`.
_OVERLOAD_PAUSE_SECONDS = 1
# Beliefs under one signature, and batches in flight. Their product is the number of connections.
_BATCH = 32
_BATCHES = 16


class _Pending(msgspec.Struct):
    ordered: bool


async def validate(hive: Hive, submission: Submission, wait: float, holder: Node | None = None) -> Belief:
    """`holder` is a node that is known to hold the request, and so will not give an earlier round's verdict."""
    deadline, ordering_deadline = monotonic() + wait, monotonic() + max(wait, _ORDERING_SECONDS)
    is_ordered = False
    while True:
        try:
            sent = holder or await _send(hive, submission, ordering_deadline, min(wait, POLL_SECONDS))
        except (Refused, Unreachable) as error:
            is_overload = isinstance(error, Refused) and error.is_overload
            if is_overload and monotonic() + _OVERLOAD_PAUSE_SECONDS < ordering_deadline:
                await asyncio.sleep(_OVERLOAD_PAUSE_SECONDS)
                continue
            if is_ordered and monotonic() >= deadline:
                break
            raise
        if belief := sent if isinstance(sent, Belief) else await _follow(hive, sent, submission, deadline):
            if belief.verdict and _falls_short(belief, submission):
                raise Refused(
                    "inconclusive",
                    f"there is no verdict at {submission.stakes} stakes. "
                    f"The belief {belief.id} stays {belief.status}, from a round at {belief.verdict.stakes} stakes",
                )
            return belief
        is_ordered, holder = True, None
        if monotonic() >= deadline:
            break
    return Belief(id=submission.id, status="pending", **msgspec.structs.asdict(submission.statement))


async def validate_many(hive: Hive, submissions: Iterable[Submission], wait: float) -> list[Belief | CredenceError]:
    numbered, results = enumerate(submissions), dict[int, Belief | CredenceError]()
    hopeless: CredenceError | None = None

    async def one(number: int, submission: Submission, holder: Node | None) -> None:
        nonlocal hopeless
        try:
            results[number] = hopeless or await validate(hive, submission, wait, holder)
        except CredenceError as error:
            results[number] = error
            # Every later belief would wait only to fail in the same way.
            if isinstance(error, Unreachable) or (isinstance(error, Refused) and error.code == "unauthenticated"):
                hopeless = error

    async def work() -> None:
        while batch := dict(islice(numbered, _BATCH)):
            holders = await _send_together(hive, list(batch.values())) if hive.key and not hopeless else {}
            await asyncio.gather(*(one(number, it, holders.get(it)) for number, it in batch.items()))

    workers = [asyncio.create_task(work()) for _ in range(_BATCHES)]
    try:
        await asyncio.gather(*workers)
    finally:
        abandon(workers)
    return [results[number] for number in range(len(results))]


async def _send_together(hive: Hive, submissions: Sequence[Submission]) -> dict[Submission, Node]:
    """The node that holds each request. One that none holds is then sent alone, which finds out why."""
    holders: dict[Submission, Node] = {}
    unanswered = iter(submissions)
    for commands in envelopes(map(_command, submissions)):
        try:
            node, receipts = await hive.deliver(commands, monotonic() + _ORDERING_SECONDS)
        except CredenceError:
            break
        holders |= {it: node for receipt, it in zip(receipts, unanswered, strict=False) if not receipt.refusal}
    return holders


async def _send(hive: Hive, submission: Submission, deadline: float, wait: float) -> Belief | Node:
    """The verdict, or else a node that holds the request."""
    if hive.key:
        node, [receipt] = await hive.deliver([_command(submission)], deadline)
        if receipt.refusal:
            raise receipt.refusal
        return node
    # A node that is asked not to wait cannot say that the request is ordered.
    due = max(wait, POLL_SECONDS / 2)

    async def attempt(node: Node) -> Belief | Node:
        status, json = await node.exchange(f"/v1/beliefs?wait={due:.3f}&certificate=true", due, submission.json)
        if status == 200:
            return _answer(hive, submission, parse(json, Belief)) or node
        if parse(json, _Pending).ordered:
            return node
        raise not_ordered()

    return await hive.on_any_node(attempt, due, deadline)


async def _follow(hive: Hive, node: Node, submission: Submission, deadline: float) -> Belief | None:
    loyal_until = min(deadline, monotonic() + _LOYALTY_SECONDS)
    try:
        while True:
            due = until(loyal_until)
            target = f"/v1/beliefs/{submission.id}?wait={due:.3f}&certificate=true"
            if belief := _answer(hive, submission, await node.ask(target, Belief, due)):
                return belief
            if monotonic() >= loyal_until:
                break
    except FAULTS as fault:
        report(node, fault)
        await asyncio.sleep(0.1)
    else:
        if loyal_until == deadline:
            return None
    hive.pass_over(node)
    return None


def _answer(hive: Hive, submission: Submission, given: Belief) -> Belief | None:
    """None while a round is open."""
    belief = checked(given, submission.id, hive.network)
    if belief.open_round or belief.status == "pending":
        return None
    # An old certificate stays sound, so a node could pass off a cheap round's verdict as the answer to a dearer one.
    if belief.content is None:
        raise Unsound("it withholds the text of a belief that was just sent")
    if _falls_short(belief, submission) and not belief.last_attempt:
        raise Unsound("its verdict is from a round at lower stakes than were asked for")
    return belief


def _falls_short(belief: Belief, submission: Submission) -> bool:
    stakes = belief.verdict.stakes if belief.verdict and not belief.outcome else submission.stakes
    return STAKES.index(stakes) < STAKES.index(submission.stakes)


def _command(submission: Submission) -> bytes:
    return b'{"submit":%b}' % submission.json
