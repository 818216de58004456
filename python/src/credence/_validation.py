"""Sending beliefs, and waiting for their checked verdicts."""

import asyncio
from collections.abc import Iterable
from time import monotonic

import msgspec

from ._batching import Batcher
from ._hive import POLL_SECONDS, Hive, abandon, not_ordered, report, until
from ._node import FAULTS, Node, parse
from .certificates import checked
from .errors import CredenceError, Refused, Unreachable, Unsound
from .models import Belief
from .submission import STAKES, Submission

# However short the wait for a verdict, this long is given to getting the request ordered.
_ORDERING_SECONDS = 10
# How long one node is believed that a round is still open, before another is asked.
_SAME_NODE_SECONDS = 10
# The pause after the ledger refused for load. Its receipts carry no `Retry-After`.
_OVERLOAD_PAUSE_SECONDS = 1
# Beliefs that `validate_many` has under way. Each may take a connection, and a process is often allowed 1,024 files.
_IN_FLIGHT = 512
# After a node's fault, so that a hive whose every node is at fault is not flooded.
_FAULT_PAUSE_SECONDS = 0.1


class _Pending(msgspec.Struct):
    ordered: bool


async def validate(batcher: Batcher, submission: Submission, wait: float) -> Belief:
    deadline, ordering_deadline = monotonic() + wait, monotonic() + max(wait, _ORDERING_SECONDS)
    is_ordered = False
    while True:
        try:
            sent = await _send(batcher, submission, ordering_deadline, min(wait, POLL_SECONDS))
        except (Refused, Unreachable) as error:
            is_overload = isinstance(error, Refused) and error.is_overload
            if is_overload and monotonic() + _OVERLOAD_PAUSE_SECONDS < ordering_deadline:
                await asyncio.sleep(_OVERLOAD_PAUSE_SECONDS)
                continue
            if is_ordered and monotonic() >= deadline:
                break
            raise
        if belief := await _follow(batcher.hive, sent, submission, deadline) if isinstance(sent, Node) else sent:
            if belief.verdict and _falls_short(belief, submission):
                raise Refused(
                    "inconclusive",
                    f"there is no verdict at {submission.stakes} stakes. "
                    f"The belief {belief.id} stays {belief.status}, from a round at {belief.verdict.stakes} stakes",
                )
            return belief
        is_ordered = True
        if monotonic() >= deadline:
            break
    return Belief(id=submission.id, status="pending", **msgspec.structs.asdict(submission.statement))


async def validate_many(
    batcher: Batcher, submissions: Iterable[Submission], wait: float
) -> list[Belief | CredenceError]:
    numbered, results = enumerate(submissions), dict[int, Belief | CredenceError]()
    hopeless: CredenceError | None = None

    async def work() -> None:
        nonlocal hopeless
        for number, submission in numbered:
            try:
                results[number] = hopeless or await validate(batcher, submission, wait)
            except CredenceError as error:
                results[number] = error
                # Every later belief would wait only to fail in the same way.
                if isinstance(error, Unreachable) or (isinstance(error, Refused) and error.code == "unauthenticated"):
                    hopeless = error

    workers = [asyncio.create_task(work()) for _ in range(_IN_FLIGHT)]
    try:
        await asyncio.gather(*workers)
    finally:
        abandon(workers)
    return [results[number] for number in range(len(results))]


async def _send(batcher: Batcher, submission: Submission, deadline: float, wait: float) -> Belief | Node | None:
    """The verdict, or else a node that holds the request. None if that node's verdict was not sound."""
    hive = batcher.hive
    if not hive.key:
        return await _send_through_node(hive, submission, deadline, wait)
    node, receipt, given = await batcher.deliver(b'{"submit":%b}' % submission.json, wait, deadline)
    if receipt.refusal:
        raise receipt.refusal
    try:
        return (given and _answer(hive, submission, given)) or node
    except Unsound as fault:
        await _pass_over(hive, node, fault)
        return None


async def _send_through_node(hive: Hive, submission: Submission, deadline: float, wait: float) -> Belief | Node:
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
    """`node` is known to hold the request, and so will not give an earlier round's verdict."""
    move_on_at = min(deadline, monotonic() + _SAME_NODE_SECONDS)
    try:
        while True:
            due = until(move_on_at)
            target = f"/v1/beliefs/{submission.id}?wait={due:.3f}&certificate=true"
            if belief := _answer(hive, submission, await node.ask(target, Belief, due)):
                return belief
            if monotonic() >= move_on_at:
                break
    except FAULTS as fault:
        await _pass_over(hive, node, fault)
        return None
    if move_on_at < deadline:
        hive.pass_over(node)
    return None


async def _pass_over(hive: Hive, node: Node, fault: Exception) -> None:
    report(node, fault)
    hive.pass_over(node)
    await asyncio.sleep(_FAULT_PAUSE_SECONDS)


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
