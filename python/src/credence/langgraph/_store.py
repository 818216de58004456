"""LangGraph's operations, in terms of the client's."""

import asyncio
import json
import math
import time
from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Sequence
from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import TYPE_CHECKING, Any, get_args

import msgspec
from langgraph.store.base import (
    BaseStore,
    GetOp,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchOp,
    TTLConfig,
    get_text_at_path,
)

from ..blocking import Client, finish, start
from ..errors import Invalid, Refused
from ..models import Belief, Status
from ..submission import normalise
from ._items import (
    CheckedItem,
    Fields,
    Namespace,
    Record,
    Version,
    key_context,
    namespace_context,
    storable,
    usual_text,
    version_in,
)
from ._matching import meets, passes

# Every status that a belief can have while it still has a sponsor.
_HELD: list[Status] = [status for status in get_args(Status) if status != "retracted"]
# Recall's limits on a page, and on how far pages go.
_PAGE = 100
_MOST_ITEMS = 1_000_000
_QUERY_BYTES = 2048
# A query here is often a user's own message, in which these are not meant as recall's operators.
_NO_OPERATORS = str.maketrans('"“”*', "    ")
_AT_ONCE = 64
# A refresh is a write to the hive, so a read makes one only when this share of the item's time has passed.
_REFRESH_AFTER = 0.05
# A century, which keeps an expiry within the dates that Python can hold.
_MOST_TTL_MINUTES = 100 * 365 * 24 * 60


class CredenceStore(BaseStore):
    """Each item is a belief. `get` returns it whatever the hive made of it, and every result has a `status`.

    `scope` maps a namespace to the scope that holds it. `fields` are the paths of the text that judges check.
    `search` returns only the statuses in `searchable`. `put` waits up to `wait` seconds for the verdict.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Client | None = None,
        *,
        scope: Callable[[Namespace], str] | None = None,
        fields: Sequence[str] | None = None,
        searchable: Collection[Status] = ("confirmed", "inconclusive", "pending"),
        wait: float = 30,
        ttl: TTLConfig | None = None,
    ) -> None:
        # Kept whole, since a client that is collected closes its connections.
        self._client = client or Client()
        self._scope, self._fields, self._searchable, self._wait = scope, fields, searchable, wait
        self.ttl_config, self._swept_at = ttl, time.monotonic()
        self._homes: dict[tuple[str, ...], str] = {}
        if unknown := set(searchable) - set(_HELD):
            raise Invalid(f"{min(unknown)!r} is not a status that an item can have: use {', '.join(_HELD)}")

    def sweep_ttl(self) -> int:
        """Retracts this agent's expired items, and returns how many. Until then plain recall still finds them."""
        return finish(self._sweep())

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return finish(self._batch(list(ops)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.wrap_future(start(self._batch(list(ops))))

    if TYPE_CHECKING:
        # The base's methods, with the type of item that they return here.
        def get(self, namespace: Namespace, key: str, **options: Any) -> CheckedItem | None: ...
        async def aget(self, namespace: Namespace, key: str, **options: Any) -> CheckedItem | None: ...
        def search(self, prefix: Namespace, /, **options: Any) -> list[CheckedItem]: ...  # type: ignore[override]
        async def asearch(self, prefix: Namespace, /, **options: Any) -> list[CheckedItem]: ...  # type: ignore[override]

    async def _batch(self, ops: Sequence[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads see what came before the batch, and a key's last put wins."""
        turns = asyncio.Semaphore(_AT_ONCE)

        async def read(op: Op) -> Any:
            async with turns:
                if isinstance(op, GetOp):
                    return await self._get(op)
                if isinstance(op, SearchOp):
                    return await self._search(op)
                return await self._namespaces(op) if isinstance(op, ListNamespacesOp) else None

        async def write(op: PutOp) -> None:
            async with turns:
                await (self._delete(op) if op.value is None else self._put(op))

        interval = (self.ttl_config or {}).get("sweep_interval_minutes") or math.inf
        if time.monotonic() - self._swept_at >= 60 * interval:
            await self._sweep()
        results: list[Result] = await asyncio.gather(*map(read, ops))
        puts = {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        # One bad item must not leave the others half done.
        for error in await asyncio.gather(*map(write, puts.values()), return_exceptions=True):
            if error:
                raise error
        return results

    async def _get(self, op: GetOp) -> CheckedItem | None:
        if (current := await self._current(op.namespace, op.key)) is None:
            # It raises if the item is missing only because this agent may not see it.
            await self._home(op.namespace)
            return None
        if op.refresh_ttl:
            await self._refresh(current)
        return current.item()

    async def _put(self, op: PutOp) -> None:
        value, now = storable(op.value), datetime.now(UTC)
        record = Record(op.namespace, op.key, value, now, now)
        if op.ttl is not None:
            if not 0 < op.ttl <= _MOST_TTL_MINUTES:
                raise Invalid(f"`ttl` is {op.ttl}: give a number of minutes above 0, or None to keep the item")
            record.ttl, record.expires_at = op.ttl, now + timedelta(minutes=op.ttl)
        if earlier := await self._versions(op.namespace, op.key):
            # The newest version wins, whatever the writers' clocks say.
            record.updated_at = max(now, earlier[0].record.updated_at + timedelta(microseconds=1))
            record.created_at = now if earlier[0].has_expired() else earlier[0].record.created_at
        belief = await self._client.aio.validate(
            self._text(op, value),
            scope=await self._home(op.namespace),
            context=record.context(),
            evidence=[record.evidence()],
            wait=self._wait,
        )
        await self._retract(version for version in earlier if version.belief.id != belief.id)

    async def _delete(self, op: PutOp) -> None:
        await self._home(op.namespace)
        await self._retract(await self._versions(op.namespace, op.key))
        if left := await self._current(op.namespace, op.key):
            agents = ", ".join(sponsor.agent for sponsor in left.belief.sponsors)
            raise Refused("forbidden", f"the item {op.key!r} was also put by {agents}, who must delete it too")

    async def _retract(self, versions: Iterable[Version]) -> None:
        # Oldest first, so that a failure half way cannot bring an older version back.
        for version in reversed(list(versions)):
            await self._client.aio.retract(version.belief.id)

    async def _refresh(self, version: Version) -> None:
        record, belief = version
        if record.ttl is None or record.expires_at is None or not 0 < record.ttl <= _MOST_TTL_MINUTES:
            return
        life, now = timedelta(minutes=record.ttl), datetime.now(UTC)
        if now + life - record.expires_at < life * _REFRESH_AFTER or not self._may_be_own(belief):
            return
        await self._client.aio.validate(
            belief.content or "",
            scope=belief.scope,
            context=belief.context,
            evidence=[msgspec.structs.replace(record, expires_at=now + life).evidence()],
            # Reading it does not make it newer than what it conflicts with.
            said_at=record.updated_at,
            wait=self._wait,
        )

    async def _sweep(self) -> int:
        self._swept_at = time.monotonic()
        expired = [
            it for it in await self._all(namespace_context(())) if it.has_expired() and self._may_be_own(it.belief)
        ]
        await self._retract(expired)
        return len(expired)

    def _may_be_own(self, belief: Belief) -> bool:
        """A client that was given only a token does not know its agent's name."""
        actor = self._client.aio.actor
        return actor is None or any(sponsor.agent == actor for sponsor in belief.sponsors)

    async def _search(self, op: SearchOp) -> list[CheckedItem]:
        wanted, found = op.offset + op.limit, list[Version]()
        async with aclosing(self._candidates(op)) as pages:
            async for page in pages:
                matching = [it for it in page if self._is_searchable(it) and passes(it.record.value, op.filter or {})]
                while matching and len(found) < wanted:
                    count = min(wanted - len(found), _AT_ONCE)
                    run, matching = matching[:count], matching[count:]
                    # A version that another agent has replaced is still a belief.
                    current = await asyncio.gather(*(self._current(it.record.namespace, it.record.key) for it in run))
                    found += [it for it, now in zip(run, current, strict=True) if now and now.belief.id == it.belief.id]
                if len(found) >= wanted:
                    break
        if op.refresh_ttl:
            await asyncio.gather(*map(self._refresh, found[op.offset :]))
        return [version.item() for version in found[op.offset :]]

    async def _candidates(self, op: SearchOp) -> AsyncGenerator[list[Version], None]:
        """Pages of the best matches first, or without a query one page of the latest first."""
        context, statuses = namespace_context(op.namespace_prefix), list(self._searchable)
        if query := (op.query or "").encode()[:_QUERY_BYTES].decode(errors="ignore").strip():
            if query := query.translate(_NO_OPERATORS).strip():
                async for page in self._pages(query, context, statuses):
                    yield page
        else:
            yield await self._all(context, statuses)

    def _is_searchable(self, version: Version) -> bool:
        """The node leaves these out too, but a model is not to depend on one node for it."""
        screening = version.belief.screening
        holds_orders = screening is not None and "embedded-instructions" in screening.factors
        return version.belief.status in self._searchable and (not holds_orders or "rejected" in self._searchable)

    async def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        versions = await self._all(namespace_context(list(takewhile(lambda label: label != "*", prefix))))
        used = {version.record.namespace for version in versions if not version.has_expired()}
        matching = (namespace for namespace in used if all(meets(namespace, each) for each in conditions))
        return sorted({namespace[: op.max_depth] for namespace in matching})[op.offset : op.offset + op.limit]

    async def _current(self, namespace: Namespace, key: str) -> Version | None:
        versions = await self._versions(namespace, key)
        return versions[0] if versions and not versions[0].has_expired() else None

    async def _versions(self, namespace: Namespace, key: str) -> list[Version]:
        versions = await self._all(key_context(namespace, key))
        return [it for it in versions if (it.record.namespace, it.record.key) == (namespace, key)]

    async def _all(self, context: dict[str, str], statuses: Sequence[Status] = _HELD) -> list[Version]:
        """The latest first."""
        versions = [version async for page in self._pages("", context, statuses) for version in page]
        return sorted(versions, key=lambda it: (it.record.updated_at, it.belief.id), reverse=True)

    async def _pages(
        self, query: str, context: dict[str, str], statuses: Sequence[Status]
    ) -> AsyncGenerator[list[Version], None]:
        seen, offset, total = set[str](), 0, 1
        while offset < min(total, _MOST_ITEMS):
            beliefs = await self._client.aio.recall(
                query, context=context, include=statuses, limit=_PAGE, offset=offset
            )
            # A write between two pages moves the rest along.
            fresh = [it for it in beliefs if it.id not in seen and context.items() <= it.context.items()]
            seen.update(belief.id for belief in fresh)
            offset, total = offset + _PAGE, beliefs.total if beliefs else 0
            # An agent that holds one scope must not be able to plant an item in another's namespace.
            yield [it for it in map(version_in, fresh) if it and it.belief.scope in self._scopes(it.record.namespace)]

    def _scopes(self, namespace: Namespace) -> list[str]:
        """Those that may hold a namespace: its labels joined, and then the one label that says whose it is."""
        if self._scope:
            return [self._scope(namespace)]
        owner = [label for label in namespace if label != "memories"][:1]
        return [".".join(namespace), *owner]

    async def _home(self, namespace: Namespace) -> str:
        """The first of a namespace's scopes that this agent holds."""
        scopes = tuple(self._scopes(namespace))
        if scopes not in self._homes:
            for scope in scopes:
                try:
                    await self._client.aio.recall(scope=scope, context=key_context(namespace, ""), limit=1)
                except Refused as refusal:
                    if refusal.code != "forbidden" or scope == scopes[-1]:
                        raise
                else:
                    self._homes[scopes] = scope
                    break
        return self._homes[scopes]

    def _text(self, op: PutOp, value: Fields) -> str:
        if op.index is False:
            return "(not indexed)"
        paths = op.index or self._fields
        texts = [text for path in paths for text in get_text_at_path(value, path)] if paths else [usual_text(value)]
        return normalise(" ".join(texts)) or json.dumps(value, ensure_ascii=False, sort_keys=True)
