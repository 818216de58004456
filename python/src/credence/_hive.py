"""Getting one good answer out of nodes of which some are down, paused, behind or lying."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from time import monotonic
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec

from ._node import FAULTS, Connections, Node, Stalled, parse
from ._settings import Settings
from .credentials import Key
from .errors import CredenceError, Refused, SetupError, TimedOut, Unreachable, Unsound
from .models import Belief

# How long a read or a command keeps trying a hive that answers but cannot serve it.
PATIENCE_SECONDS = 30
# How long one request asks a node to wait. Short, so that a node that stalls is soon noticed.
POLL_SECONDS = 2
# How far past its due time an answer may be before the next node is asked too.
_HEDGE_SECONDS = 0.5
# The least pause before going round the nodes again, so that a hive in trouble is not flooded.
_RETRY_PAUSE_SECONDS = 0.1
# How long nodes that differ get to catch up with each other.
_SETTLING_SECONDS = 2
# An envelope's limits, less room for its hive, expiry and nonce.
ENVELOPE_BYTES = (1 << 20) - 256
_ENVELOPE_COMMANDS = 4096

log = logging.getLogger("credence")

T = TypeVar("T")
Faults = dict[Node, Exception]


class Receipt(msgspec.Struct):
    result: str
    code: str = ""
    detail: str = ""

    @property
    def refusal(self) -> Refused | None:
        return Refused(self.code, self.detail) if self.result == "refused" else None


class Delivery(msgspec.Struct):
    ordered: bool
    receipts: list[Receipt]
    beliefs: list[Belief | None] = []


class Hive:
    """The nodes, as one actor reaches them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.network = settings.network
        self.connections = Connections()
        self.nodes: list[Node] = []
        for address in settings.nodes:
            node = Node(address, settings, self.connections)
            # A node that was listed twice would count as two witnesses.
            if all(node.place != earlier.place for earlier in self.nodes):
                self.nodes.append(node)
        self._preferred = 0

    @property
    def key(self) -> Key | None:
        return self.settings.credential if isinstance(self.settings.credential, Key) else None

    @property
    def liars(self) -> int:
        """How many of the nodes may lie. The pinned network can be older than the list, as in a hive that has grown."""
        return max(self.network.tolerated, (len(self.nodes) - 1) // 3)

    @property
    def witnesses_needed(self) -> int:
        """How many nodes must say a thing that carries no proof. A client that lists fewer than can lie has chosen to
        trust those that it lists."""
        return min(self.liars + 1, len(self.nodes))

    async def agreed(self, target: str, answer: type[T]) -> T:
        """Reads a route whose answer is the same on every node, and believes more nodes than can be lying."""
        needed, started = self.witnesses_needed, monotonic()
        # No other answer could outnumber this many, so a silent node need not be waited for.
        decisive = max(len(self.nodes) - self.liars, needed)
        while True:
            # For the error, if the hive refuses or is down.
            await self.read(target, answer, lambda it: it)
            answers = await self._ask_all(target, answer, decisive)
            count = max(map(answers.count, answers), default=0)
            waited = monotonic() - started
            if count >= needed and (count >= decisive or count == len(answers) or waited >= _SETTLING_SECONDS):
                return max(answers, key=answers.count)
            if waited >= PATIENCE_SECONDS:
                raise TimedOut(f"{needed} nodes must give the same answer, and {count} did")
            await asyncio.sleep(_RETRY_PAUSE_SECONDS)

    async def _ask_all(self, target: str, answer: type[T], enough: int) -> list[T]:
        """The nodes' answers, until `enough` of them are alike."""
        answers: list[T] = []
        asked = [
            asyncio.create_task(asyncio.wait_for(node.ask(target, answer, 0), POLL_SECONDS)) for node in self.nodes
        ]
        try:
            for task in asyncio.as_completed(asked):
                with contextlib.suppress(TimeoutError, *FAULTS):
                    answers.append(await task)
                    if answers.count(answers[-1]) >= enough:
                        break
        finally:
            abandon(asked)
        return answers

    async def read(self, target: str, answer: type[T], check: Callable[[T], T], due: float = 0) -> T:
        """The first answer that passes `check`, which raises `Unsound` otherwise."""

        async def attempt(node: Node) -> T:
            return check(await node.ask(target, answer, due))

        return await self.on_any_node(attempt, due, monotonic() + due + PATIENCE_SECONDS)

    async def command(self, command: Mapping[str, Any]) -> None:
        """Has one command ordered, and raises its refusal."""
        json, deadline = msgspec.json.encode(command), monotonic() + PATIENCE_SECONDS

        async def through(node: Node) -> Receipt:
            status, receipt = await node.exchange(f"/v1/commands?wait={POLL_SECONDS}", POLL_SECONDS, json)
            if status == 202:
                raise not_ordered()
            return parse(receipt, Receipt)

        if self.key:
            _, [receipt] = await self.deliver([json], deadline)
        else:
            receipt = await self.on_any_node(through, POLL_SECONDS, deadline)
        if receipt.refusal:
            raise receipt.refusal

    async def deliver(self, commands: Sequence[bytes], deadline: float) -> tuple[Node, list[Receipt]]:
        """Signs one envelope. Returns a node whose certified state holds it, and a receipt for each command."""

        async def attempt(node: Node) -> tuple[Node, list[Receipt]]:
            return node, (await self._post_envelope(node, commands, "")).receipts

        return await self.on_any_node(attempt, POLL_SECONDS, deadline)

    async def deliver_for_verdicts(
        self, commands: Sequence[bytes], deadline: float, wait: float
    ) -> tuple[Node, Delivery]:
        """The same for beliefs, with those verdicts that come within `wait` seconds of their being ordered."""

        async def attempt(node: Node) -> tuple[Node, Delivery]:
            try:
                return node, await self._post_envelope(node, commands, f"&verdicts={wait:.3f}")
            except Stalled as stalled:
                # Waiting would not help an envelope that holds more than the agent may send in a minute.
                if stalled.refusal and stalled.refusal.code == "rate-limited":
                    raise stalled.refusal from None
                raise

        return await self.on_any_node(attempt, POLL_SECONDS, deadline)

    async def _post_envelope(self, node: Node, commands: Sequence[bytes], query: str) -> Delivery:
        if (key := self.key) is None:
            raise SetupError("this needs an actor with its own key: a token acts only as an agent")
        envelope = key.sign_commands(self.network.hive, commands)
        delivery = await node.ask(f"/v1/envelopes?wait={POLL_SECONDS}{query}", Delivery, POLL_SECONDS, envelope)
        if not delivery.ordered:
            raise not_ordered()
        if len(delivery.receipts) != len(commands):
            raise Unsound("it does not give one receipt for each command")
        return delivery

    async def on_any_node(self, attempt: Callable[[Node], Awaitable[T]], due: float, deadline: float) -> T:
        """Runs `attempt` on node after node until one succeeds. Attempts may overlap, so they must be repeatable."""
        while True:
            faults: Faults = {}
            if answers := await self._one_pass(attempt, due, deadline, faults):
                return answers[0]
            pauses = [fault.retry_after for fault in faults.values() if isinstance(fault, Stalled)]
            pause = max(min(pauses, default=0), _RETRY_PAUSE_SECONDS)
            if not pauses or monotonic() + pause >= deadline:
                raise self.explain(faults)
            await asyncio.sleep(pause)

    async def _one_pass(
        self, attempt: Callable[[Node], Awaitable[T]], due: float, deadline: float, faults: Faults
    ) -> list[T]:
        """Asks each node at most once. Returns the answer if there is one, and otherwise has filled in `faults`."""
        unasked = self.nodes[self._preferred :] + self.nodes[: self._preferred]
        running: dict[asyncio.Future[T], Node] = {}
        try:
            while unasked or running:
                if unasked:
                    node = unasked.pop(0)
                    running[asyncio.ensure_future(attempt(node))] = node
                done, _ = await asyncio.wait(running, timeout=due + _HEDGE_SECONDS, return_when="FIRST_COMPLETED")
                for task in done:
                    node = running.pop(task)
                    try:
                        answer = task.result()
                    except FAULTS as fault:
                        faults[node] = fault
                        report(node, fault)
                    else:
                        self._preferred = self.nodes.index(node)
                        return [answer]
                    # Spreading a refused load to the other nodes at once would multiply it.
                    if isinstance(latest := faults[node], Stalled) and latest.refusal:
                        self.pass_over(node)
                        return []
                    if self._is_credible(latest, faults):
                        raise latest
                if not done and not unasked and monotonic() >= deadline:
                    faults.update(dict.fromkeys(running.values(), Stalled("it did not answer")))
                    break
            return []
        finally:
            abandon(running)

    def _is_credible(self, fault: Exception, faults: Faults) -> bool:
        """A refusal is believed once enough nodes give it. One that a node may give merely because it is behind needs
        all but those that may lie."""
        if not isinstance(fault, Refused):
            return False
        needed = len(self.nodes) - self.liars if fault.code in ("not-found", "unauthenticated") else 0
        alike = sum(isinstance(other, Refused) and other.code == fault.code for other in faults.values())
        return alike >= max(needed, self.witnesses_needed)

    @property
    def preferred(self) -> Node:
        """The node that is asked first."""
        return self.nodes[self._preferred]

    def pass_over(self, node: Node) -> None:
        """Starts the next request at the node after `node`, unless another request has already moved on."""
        if self.preferred is node:
            self._preferred = (self._preferred + 1) % len(self.nodes)

    def explain(self, faults: Faults) -> CredenceError:
        """A refusal that too few nodes give is only one of the causes, and not the hive's word."""
        for fault in faults.values():
            if isinstance(fault, Stalled) and fault.refusal:
                return fault.refusal
            if isinstance(fault, Refused) and self._is_credible(fault, faults):
                return fault
        causes = "; ".join(f"{node.address}: {fault}" for node, fault in faults.items())
        if any(isinstance(fault, Stalled) for fault in faults.values()):
            return TimedOut(f"the hive did not answer in time: check that enough nodes run, and try again ({causes})")
        return Unreachable(f"no node gave a sound answer: check that the hive runs, and its network.json ({causes})")


def report(node: Node, fault: Exception) -> None:
    if isinstance(fault, Unsound):
        log.warning("passing over %s, which may be lying: %r", node.address, str(fault))
    else:
        log.debug("passing over %s: %r", node.address, str(fault))


def abandon(tasks: Iterable[asyncio.Future[Any]]) -> None:
    for task in tasks:
        task.cancel()
        # Reading the error keeps asyncio from logging it as lost.
        task.add_done_callback(lambda task: task.cancelled() or task.exception())


def until(deadline: float) -> float:
    """How long to ask a node to wait."""
    return round(min(max(deadline - monotonic(), 0), POLL_SECONDS), 3)


def not_ordered() -> Stalled:
    return Stalled("it could not get the request ordered")


def envelopes(commands: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Splits commands, in order, into runs that each fit an envelope."""
    run: list[bytes] = []
    size = 0
    for command in commands:
        if run and (size + len(command) > ENVELOPE_BYTES or len(run) == _ENVELOPE_COMMANDS):
            yield run
            run, size = [], 0
        run.append(command)
        size += len(command) + len(",")
    if run:
        yield run


def target(path: str, **query: str | float | None) -> str:
    """A path with its query, which asks for certificates and leaves out what is None."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given | {'certificate': 'true'}, quote_via=quote)}"
