"""Beliefs that are sent at the same moment share one signature, and one exchange with a node."""

import asyncio
from typing import NamedTuple

from ._hive import ENVELOPE_BYTES, Hive, Receipt, abandon
from ._node import Node
from .errors import Refused
from .models import Belief

# Enough that a signature costs each belief almost nothing, and few enough that a node works on one envelope while
# the answer to another is checked here.
_BELIEFS = 128
# How long a node waits for an ordered envelope's verdicts. Cheap judges need far less, and a slow one should not hold
# up the other beliefs for longer: its own is then followed alone.
_VERDICT_SECONDS = 0.5


class Delivered(NamedTuple):
    """`node` has had the command ordered. `belief` is its unchecked word on the verdict, if that came in time."""

    node: Node
    receipt: Receipt
    belief: Belief | None


class _Envelope:
    def __init__(self) -> None:
        self.commands: list[bytes] = []
        self.size = 0
        self.waiters = 0
        self.sending: asyncio.Task[list[Delivered] | None]

    def has_room_for(self, command: bytes) -> bool:
        return len(self.commands) < _BELIEFS and self.size + len(command) <= ENVELOPE_BYTES


# Calls share an envelope if they run on one loop, wait as long for a verdict, and give up in the same second.
_Terms = tuple[asyncio.AbstractEventLoop, float, int]


class Batcher:
    """Nothing waits on a timer: an envelope takes in whatever is sent before its loop gets round to it."""

    def __init__(self, hive: Hive) -> None:
        self.hive = hive
        self._filling: dict[_Terms, _Envelope] = {}

    async def deliver(self, command: bytes, wait: float, deadline: float) -> Delivered:
        terms = (asyncio.get_running_loop(), min(max(wait, 0), _VERDICT_SECONDS), round(min(deadline, 1e12)))
        envelope = self._filling.get(terms)
        if envelope is None or not envelope.has_room_for(command):
            envelope = self._filling[terms] = _Envelope()
            envelope.sending = asyncio.create_task(self._send(envelope, terms, deadline))
        place = len(envelope.commands)
        envelope.commands.append(command)
        envelope.size += len(command) + len(",")
        envelope.waiters += 1
        try:
            delivered = await asyncio.shield(envelope.sending)
        except asyncio.CancelledError:
            envelope.waiters -= 1
            if not envelope.waiters:
                self._close(envelope, terms)
                abandon([envelope.sending])
            raise
        if delivered is not None:
            return delivered[place]
        node, [receipt] = await self.hive.deliver([command], deadline)
        return Delivered(node, receipt, None)

    def _close(self, envelope: _Envelope, terms: _Terms) -> None:
        if self._filling.get(terms) is envelope:
            del self._filling[terms]

    async def _send(self, envelope: _Envelope, terms: _Terms, deadline: float) -> list[Delivered] | None:
        """None if the envelope was refused whole, which may be for the sake of one belief: each then goes alone."""
        self._close(envelope, terms)
        try:
            node, delivery = await self.hive.deliver_for_verdicts(envelope.commands, deadline, terms[1])
        except Refused as refusal:
            if refusal.code in ("busy", "unauthenticated"):
                raise
            return None
        beliefs = delivery.beliefs + [None] * (len(delivery.receipts) - len(delivery.beliefs))
        return [Delivered(node, *answer) for answer in zip(delivery.receipts, beliefs, strict=False)]
