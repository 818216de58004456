"""The asynchronous client. The blocking one runs the same methods."""

import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from time import monotonic
from typing import Self, Unpack
from urllib.parse import quote

import msgspec

from . import _validation
from ._batching import Batcher
from ._hashing import digest
from ._hive import Hive, target, until
from ._settings import Options, resolve
from .authority import Action, Case, Grounds, Intent, read_case
from .certificates import checked
from .errors import CredenceError, Invalid, SetupError, Unsound
from .judges import Judges
from .models import Belief, Count, Stakes, Status
from .network import Network
from .recalled import Recalled, statuses_asked
from .submission import ASCII_LOWER, Details, Scalar, Submission, normalise, timestamp
from .validator import Judge, Validator

# It outlasts every phase of a round under the default policy.
WAIT_SECONDS = 150.0


class _Page(msgspec.Struct):
    results: list[Belief]
    next: Count | None = None
    total: Count = 0
    unchecked: Count = 0


class AsyncClient:
    """Acts as one actor of one hive. It trusts the pinned network file and no single node.

    With no options it opens the folder that the command line would: `CREDENCE_DIR`, or `./.credence`.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._hive = Hive(resolve(options))
        self._batcher = Batcher(self._hive)

    @property
    def network(self) -> Network:
        return self._hive.network

    @property
    def actor(self) -> str | None:
        """Its actor's name. A client that was given only a token does not know it."""
        return self._hive.settings.actor

    async def validate(
        self, belief: str | tuple[str, str, Scalar], /, *, wait: float = WAIT_SECONDS, **details: Unpack[Details]
    ) -> Belief:
        """Sends a sentence or a claim, and returns its checked verdict. It is safe to repeat.

        If `wait` seconds pass first, the status is `pending`: the hive holds the request and goes on judging.
        """
        return await _validation.validate(self._batcher, Submission(belief, **details), wait)

    async def validate_many(
        self, beliefs: Iterable[str | Submission], /, *, wait: float = WAIT_SECONDS
    ) -> list[Belief | CredenceError]:
        """Validates beliefs 512 at a time. Results are in the same order, and one that failed has its error there."""
        places: list[Invalid | None] = []

        def submissions() -> Iterable[Submission]:
            for belief in beliefs:
                try:
                    submission = belief if isinstance(belief, Submission) else Submission(belief)
                except Invalid as error:
                    places.append(error)
                else:
                    places.append(None)
                    yield submission

        if isinstance(beliefs, str):
            raise Invalid("give a list of beliefs, or call `validate` for one")
        results = iter(await _validation.validate_many(self._batcher, submissions(), wait))
        return [error or next(results) for error in places]

    async def show(self, id: str, /, *, wait: float = 0) -> Belief:
        """Reads a belief. An open round is first given `wait` seconds to end."""
        path, deadline = f"/v1/beliefs/{checked_id(id)}", monotonic() + wait
        while True:
            due = until(deadline)
            belief = await self._hive.read(
                target(path, wait=due), Belief, lambda it: checked(it, id, self.network), due
            )
            if belief.open_round is None or monotonic() >= deadline:
                return belief

    async def judges(self, *, scope: str | None = None) -> Judges:
        """What can be checked in `scope`, and how to word it, by one node's account."""
        query = "" if scope is None else f"?scope={quote(scope, safe='')}"
        return await self._hive.read(f"/v1/judges{query}", Judges, lambda listed: listed)

    async def recall(
        self,
        query: str = "",
        /,
        *,
        scope: str | None = None,
        domain: str | None = None,
        context: Mapping[str, Scalar] | None = None,
        at: date | str | None = None,
        include: Sequence[Status] = (),
        unchecked: bool = False,
        limit: int = 10,
        offset: int = 0,
    ) -> Recalled:
        """The confirmed beliefs that best match `query`, with those of the statuses in `include`.

        `unchecked` adds this agent's own current memories that are undecided, after the others.
        """
        statuses = statuses_asked(include, unchecked=unchecked, is_dated=at is not None)

        def check(page: _Page) -> _Page:
            if any(belief.status not in statuses and not belief.relied_on for belief in page.results):
                raise Unsound("it gives a belief of a status that was not asked for")
            return self._checked(page, scope)

        narrowed = {"scope": scope, "domain": domain, "context": _pairs(context), "at": timestamp(at)}
        widened = {"include": ",".join(include) or None, "unchecked": "true" if unchecked else None}
        asked = target("/v1/recall", q=query, limit=limit, offset=offset or None, **narrowed, **widened)
        page = await self._hive.read(asked, _Page, check)
        return Recalled(page.results, page.total, page.unchecked)

    async def beliefs(self, *, scope: str | None = None, context: Mapping[str, Scalar] | None = None) -> list[Belief]:
        """Every belief that this actor may see, whatever its status, oldest first."""
        found: list[Belief] = []
        start: int | None = 0

        def check(page: _Page) -> _Page:
            if page.next is not None and page.next <= (start or 0):
                raise Unsound("its next page does not come after this one")
            return self._checked(page, scope)

        while start is not None:
            asked = target("/v1/beliefs", scope=scope, context=_pairs(context), start=start)
            page = await self._hive.read(asked, _Page, check)
            found += page.results
            start = page.next
        return found

    async def retract(self, id: str, /) -> None:
        """Withdraws this agent's sponsorship of a belief."""
        await self._hive.command({"retract": {"belief": checked_id(id)}})

    async def report_use(self, id: str, /, *, stakes: Stakes | None = None, held: bool | None = None) -> None:
        """Reports that this agent relies on a belief, and whether it `held` in use if the agent found out.

        It is judged again at high or critical stakes, or if `held` goes against its status.
        """
        use = {"belief": checked_id(id), "key": secrets.token_hex(16), "stakes": stakes, "held": held}
        await self._hive.command({"use": use})

    async def ask_authority(
        self,
        kind: str,
        change: str,
        /,
        *,
        intent: tuple[str, str] | None = None,
        key: str | None = None,
        wait: float = WAIT_SECONDS,
        **grounds: Unpack[Grounds],
    ) -> Case:
        """Asks to make `change`, and waits for the decision. `intent` is an operation and its target.

        Asking again with the same `key` returns the same case, as after a restart.
        """
        if (agent := self._hive.settings.actor) is None:
            raise SetupError("an approval is bound to its agent's name: give the client `actor` too")
        action = Action(kind.translate(ASCII_LOWER), Intent(*intent) if intent else None, change)
        key = key or secrets.token_hex(16)
        await self._hive.command({"oversee": {"act": {**msgspec.structs.asdict(action), "key": key, **grounds}}})
        return await read_case(self._hive, digest("credence case v1", agent, key), wait, action)

    async def case(self, id: str, /, *, wait: float = 0) -> Case:
        """Reads a case. One that still waits is first given `wait` seconds."""
        return await read_case(self._hive, checked_id(id), wait)

    async def report_result(
        self, case: Case, /, *, applied: bool, did: tuple[str, str] | None = None, note: str | None = None
    ) -> Case:
        """Reports whether the action was done, and as what operation on what target. False withdraws an open case."""
        report = {
            "case": case.id,
            "stage": "applied" if applied else "not-applied",
            "did": Intent(*did) if did else None,
            "digest": case.action.digest(case.id) if applied and case.action else None,
            "note": note,
        }
        await self._hive.command({"oversee": {"report": report}})
        return await self.case(case.id)

    def validator(self, judge: Judge, /) -> Validator:
        """A decorator that turns a function into this actor's validator."""
        return Validator(self._hive, judge)

    async def close(self) -> None:
        await self._hive.connections.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _checked(self, page: _Page, scope: str | None) -> _Page:
        if any(belief.content is None or scope not in (None, belief.scope) for belief in page.results):
            raise Unsound("it gives a belief with no text, or from a scope that was not asked for")
        return msgspec.structs.replace(page, results=[checked(it, it.id, self.network) for it in page.results])


def checked_id(id: str) -> str:
    if not (isinstance(id, str) and re.fullmatch("[0-9a-f]{64}", id)):
        raise Invalid(f"{id!r:.80} is not an id, which is 64 lower-case hex digits")
    return id


def _pairs(context: Mapping[str, Scalar] | None) -> str | None:
    return ",".join(f"{key}={normalise(value)}".replace(",", ",,") for key, value in (context or {}).items()) or None
