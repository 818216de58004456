"""A function as a validator: it answers the actor's inbox, sealing and opening ballots where the round asks."""

import asyncio
import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from time import monotonic
from typing import NoReturn

import msgspec

from . import _inbox
from ._hashing import digest, millionths, seal
from ._hive import PATIENCE_SECONDS, Hive, abandon, envelopes, log
from ._openings import Openings
from .errors import CredenceError, Refused, SetupError, Unreachable
from .models import Answer, Assignment, Task

Judgement = Answer | bool | None
Judge = Callable[[Assignment], Judgement | Awaitable[Judgement]]

_LONG_POLL_SECONDS = 10
# An inbox that holds anything answers at once, so polls are spaced out, the more so while nothing changes.
_SHORTEST_GAP_SECONDS = 0.02
_LONGEST_GAP_SECONDS = 0.5
_RESEND_SECONDS = 1.5
# Nodes' inboxes lag one another, so an assignment can come back after it was gone.
_REMEMBERED_SECONDS = 30
_SWEEP_SECONDS = 60
_BALLOT_BYTES = 8 << 10
_LIST_ITEMS = 32


class Validator:
    """Calling it calls the function, so that can still be tested alone."""

    def __init__(self, hive: Hive, judge: Judge) -> None:
        if hive.key is None:
            raise SetupError("a validator needs its own key: add one with `credence actor add NAME --role validator`")
        self._hive = hive
        self._judge = judge
        identity = digest("credence openings v1", hive.network.hive, hive.key.public)
        self._path = hive.settings.state / f"sealed-{identity[:16]}.sqlite"

    def __call__(self, assignment: Assignment) -> Judgement | Awaitable[Judgement]:
        return self._judge(assignment)

    def run(self, *, at_once: int = 8) -> None:
        """Serves until Ctrl-C."""

        async def serve() -> None:
            try:
                await self.serve(at_once=at_once)
            finally:
                await self._hive.connections.close()

        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(serve())

    async def serve(self, *, at_once: int = 8) -> NoReturn:
        """Serves until cancelled, with up to `at_once` calls of the function in progress.

        It waits out outages, and raises only if the hive refuses the actor or the disk fails.
        """
        with contextlib.closing(await asyncio.to_thread(Openings, self._path)) as openings:
            await _Shift(self._hive, self._judge, openings, at_once).run()


@dataclass
class _Duty:
    command: asyncio.Task[bytes | None]
    listed: float
    sent: float = float("-inf")


class _Shift:
    def __init__(self, hive: Hive, judge: Judge, openings: Openings, at_once: int) -> None:
        self._hive, self._judge, self._openings = hive, judge, openings
        self._turns = asyncio.Semaphore(at_once)
        self._threads = ThreadPoolExecutor(at_once, "credence-judge")
        self._duties: dict[tuple[str, int, Task], _Duty] = {}
        self._news = asyncio.Event()
        self._answered = float("-inf")

    async def run(self) -> NoReturn:
        loops = [asyncio.create_task(loop()) for loop in (self._fetch, self._hand_in, self._sweep)]
        try:
            await asyncio.gather(*loops)
            raise AssertionError("the loops end only by raising")
        finally:
            abandon([*loops, *(duty.command for duty in self._duties.values())])
            self._threads.shutdown(wait=False, cancel_futures=True)

    async def _fetch(self) -> None:
        gap, is_reachable = _SHORTEST_GAP_SECONDS, True
        while True:
            try:
                inbox = await _inbox.read(self._hive, _LONG_POLL_SECONDS)
            except CredenceError as error:
                _raise_unless_passing(error)
                if is_reachable:
                    log.warning("cannot read the inbox, and will try until it works: %r", str(error))
                gap, is_reachable = _LONGEST_GAP_SECONDS, False
            else:
                is_unchanged = not self._take(inbox) and inbox.assignments
                gap, is_reachable = min(2 * gap, _LONGEST_GAP_SECONDS) if is_unchanged else _SHORTEST_GAP_SECONDS, True
            await asyncio.sleep(gap)

    def _take(self, inbox: _inbox.Inbox) -> bool:
        """Returns whether anything is new."""
        now, before = monotonic(), len(self._duties)
        for assignment in inbox.assignments:
            key = (assignment.belief, assignment.round, assignment.task)
            if key not in self._duties:
                command = asyncio.create_task(self._command(inbox.validator, assignment))
                command.add_done_callback(lambda _: self._news.set())
                self._duties[key] = _Duty(command, now)
            self._duties[key].listed = now
        is_new = len(self._duties) > before
        for key in [key for key, duty in self._duties.items() if now - duty.listed > _REMEMBERED_SECONDS]:
            abandon([self._duties.pop(key).command])
        self._news.set()
        return is_new

    async def _hand_in(self) -> None:
        """A command that is lost stays in the inbox, and so is sent again."""
        while await self._news.wait():
            self._news.clear()
            due = [it for it in self._duties.values() if it.command.done() and it.listed > it.sent + _RESEND_SECONDS]
            for commands in envelopes(filter(None, (duty.command.result() for duty in due))):
                try:
                    _, receipts = await self._hive.deliver(commands, monotonic() + PATIENCE_SECONDS)
                except CredenceError as error:
                    _raise_unless_passing(error)
                    continue
                for refusal in filter(None, (receipt.refusal for receipt in receipts)):
                    log.warning("the hive refused a ballot: %r", refusal.detail)
            for duty in due:
                duty.sent = monotonic()

    async def _sweep(self) -> None:
        # Not at the start: after a long stop, the hive first gets to say what it still wants.
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await asyncio.to_thread(self._openings.sweep)

    async def _command(self, name: str, it: Assignment) -> bytes | None:
        seat = {"belief": it.belief, "round": it.round}
        if it.task in ("cast", "reconsider"):
            kind = "cast" if it.task == "cast" else "recast"
            return msgspec.json.encode({kind: {**seat, "answer": await self._answer(it)}})
        opening = await asyncio.to_thread(self._openings.find, it)
        if opening is None and it.task == "seal":
            opening = await asyncio.to_thread(self._openings.keep, it, await self._answer(it))
        if opening is None:
            log.warning("asked to open a sealed ballot that is not kept here: was the folder moved or wiped?")
            return None
        if it.task == "open":
            return msgspec.json.encode({"cast": {**seat, "answer": opening.answer, "salt": opening.salt}})
        sealed = seal(self._hive.network.hive, it.belief, it.round, name, opening.salt, opening.answer)
        return msgspec.json.encode({"seal": {**seat, "seal": sealed}})

    async def _answer(self, assignment: Assignment) -> Answer:
        # Saying in time why there is no answer ends the round sooner than silence does.
        limit = assignment.deadline * 0.9
        try:
            async with self._turn(limit), asyncio.timeout(limit):
                judgement = await asyncio.get_running_loop().run_in_executor(self._threads, self._judge, assignment)
                answer = _fitted(await judgement if inspect.isawaitable(judgement) else judgement)
        except TimeoutError:
            return Answer("unable", "broken: the judge ran out of time")
        except Exception:
            # The error's text stays out of the ballot, which agents read.
            log.exception("the judge failed on the belief %s", assignment.belief)
            return Answer("unable", "broken: the judge failed")
        self._answered = monotonic()
        return answer

    @contextlib.asynccontextmanager
    async def _turn(self, limit: float) -> AsyncIterator[None]:
        """Waits in line for as long as the judge keeps answering, since the hive holds the round open meanwhile."""
        asked = monotonic()
        await self._turns.acquire()
        try:
            if monotonic() - max(asked, self._answered) >= limit:
                raise TimeoutError
            yield
        finally:
            self._turns.release()


def _fitted(judgement: Judgement) -> Answer:
    """Cuts an answer down to what the ledger accepts, since a refusal would lose the vote."""
    if judgement is None or isinstance(judgement, bool):
        return Answer("unable" if judgement is None else "confirm" if judgement else "contradict")
    if not isinstance(judgement, Answer):
        raise TypeError(f"a judge returns True, False, None or an Answer, and not {type(judgement).__name__}")
    answer = msgspec.convert(msgspec.structs.asdict(judgement), Answer)
    # Half a pointer is useless, so evidence is kept whole or dropped. Reasoning is sure of half the room.
    reasoning, evidence = answer.reasoning.encode(), []
    reserved = min(len(reasoning), _BALLOT_BYTES // 2)
    room = _BALLOT_BYTES - reserved
    for item in answer.evidence[:_LIST_ITEMS]:
        if (size := len(item.encode())) <= room:
            evidence.append(item)
            room -= size
    return Answer(
        answer.vote,
        reasoning[: reserved + room].decode(errors="ignore"),
        millionths(answer.confidence) / 1_000_000,
        tuple(evidence),
        answer.conflicts[:_LIST_ITEMS],
    )


def _raise_unless_passing(error: CredenceError) -> None:
    if not (isinstance(error, Unreachable) or (isinstance(error, Refused) and error.is_overload)):
        raise error
