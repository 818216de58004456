"""LangGraph's operations, in terms of the client's."""

import asyncio
import json
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import TYPE_CHECKING, Any, get_args

from langgraph.store.base import (
    BaseStore,
    GetOp,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchOp,
    get_text_at_path,
)

from ..blocking import Client, finish, start
from ..errors import Invalid, Refused
from ..models import Belief, Status
from ..submission import normalise
from ._items import CheckedItem, Fields, Namespace, Record, item_in, key_context, namespace_context, storable
from ._matching import meets, passes

# Every status that a belief can have while it still has a sponsor.
_HELD: list[Status] = [status for status in get_args(Status) if status != "retracted"]
_RECALL_LIMIT = 100
_QUERY_BYTES = 2048
_AT_ONCE = 64
_USUAL_FIELDS = ("content", "text", "memory", "data")


class CredenceStore(BaseStore):
    """Each item is a belief. `get` returns it whatever the hive made of it, and every result has a `status`.

    `scope` maps a namespace to the scope that holds it. `fields` are the paths of the text that judges check.
    `search` returns only the statuses in `searchable`. `put` waits up to `wait` seconds for the verdict.
    """

    def __init__(
        self,
        client: Client | None = None,
        *,
        scope: Callable[[Namespace], str] = ".".join,
        fields: Sequence[str] | None = None,
        searchable: Collection[Status] = ("confirmed", "inconclusive", "pending"),
        wait: float = 30,
    ) -> None:
        # Kept whole, since a client that is collected closes its connections.
        self._client = client or Client()
        self._scope, self._fields, self._searchable, self._wait = scope, fields, searchable, wait
        if unknown := set(searchable) - set(_HELD):
            raise Invalid(f"{min(unknown)!r} is not a status that an item can have: use {', '.join(_HELD)}")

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
                    return await self._get(op.namespace, op.key)
                if isinstance(op, SearchOp):
                    return await self._search(op)
                return await self._namespaces(op) if isinstance(op, ListNamespacesOp) else None

        async def write(op: PutOp) -> None:
            async with turns:
                await (self._delete(op) if op.value is None else self._put(op))

        results: list[Result] = await asyncio.gather(*map(read, ops))
        puts = {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        # One bad item must not leave the others half done.
        for error in await asyncio.gather(*map(write, puts.values()), return_exceptions=True):
            if error:
                raise error
        return results

    async def _get(self, namespace: Namespace, key: str) -> CheckedItem | None:
        return next(iter(await self._versions(namespace, key)), None)

    async def _put(self, op: PutOp) -> None:
        value, now = storable(op.value), datetime.now(UTC)
        record = Record(op.namespace, op.key, value, now, now)
        if earlier := await self._versions(op.namespace, op.key):
            # The newest version wins, whatever the writers' clocks say.
            record.created_at = earlier[0].created_at
            record.updated_at = max(now, earlier[0].updated_at + timedelta(microseconds=1))
        belief = await self._client.aio.validate(
            self._text(op, value),
            scope=self._scope(op.namespace),
            context=record.context(),
            evidence=[record.evidence()],
            wait=self._wait,
        )
        await self._retract(item for item in earlier if item.belief.id != belief.id)

    async def _delete(self, op: PutOp) -> None:
        await self._retract(await self._versions(op.namespace, op.key))
        if left := await self._get(op.namespace, op.key):
            agents = ", ".join(sponsor.agent for sponsor in left.belief.sponsors)
            raise Refused("forbidden", f"the item {op.key!r} was also put by {agents}, who must delete it too")

    async def _retract(self, items: Iterable[CheckedItem]) -> None:
        # Oldest first, so that a failure half way cannot bring an older version back.
        for item in reversed(list(items)):
            await self._client.aio.retract(item.belief.id)

    async def _search(self, op: SearchOp) -> list[CheckedItem]:
        context, wanted = namespace_context(op.namespace_prefix), op.offset + op.limit
        if query := (op.query or "").encode()[:_QUERY_BYTES].decode(errors="ignore").strip():
            beliefs = await self._client.aio.recall(
                query, context=context, include=list(self._searchable), limit=_RECALL_LIMIT
            )
            items = self._items(beliefs, context)
        else:
            items = await self._all(context)
        matching = [it for it in items if it.status in self._searchable and passes(it.value, op.filter or {})]
        found: list[CheckedItem] = []
        while matching and len(found) < wanted:
            count = min(wanted - len(found), _AT_ONCE)
            run, matching = matching[:count], matching[count:]
            # A version that another agent has replaced is still a belief.
            current = await asyncio.gather(*(self._get(item.namespace, item.key) for item in run))
            found += [item for item, now in zip(run, current, strict=True) if now and now.belief.id == item.belief.id]
        return found[op.offset :]

    async def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        items = await self._all(namespace_context(list(takewhile(lambda label: label != "*", prefix))))
        matching = (it for it in {item.namespace for item in items} if all(meets(it, each) for each in conditions))
        return sorted({namespace[: op.max_depth] for namespace in matching})[op.offset : op.offset + op.limit]

    async def _versions(self, namespace: Namespace, key: str) -> list[CheckedItem]:
        items = await self._all(key_context(namespace, key), self._scope(namespace))
        return [item for item in items if (item.namespace, item.key) == (namespace, key)]

    async def _all(self, context: dict[str, str], scope: str | None = None) -> list[CheckedItem]:
        """The latest first. Recall has an index, and the listing has no limit."""
        beliefs = await self._client.aio.recall(scope=scope, context=context, include=_HELD, limit=_RECALL_LIMIT)
        if len(beliefs) == _RECALL_LIMIT:
            beliefs = await self._client.aio.beliefs(scope=scope, context=context)
        items = self._items(beliefs, context)
        return sorted(items, key=lambda item: (item.updated_at, item.belief.id), reverse=True)

    def _items(self, beliefs: Iterable[Belief], context: dict[str, str]) -> list[CheckedItem]:
        """An agent that holds one scope must not be able to plant an item in another's namespace."""
        asked = (it for it in beliefs if it.status in _HELD and context.items() <= it.context.items())
        return [it for it in map(item_in, asked) if it and it.belief.scope == self._scope(it.namespace)]

    def _text(self, op: PutOp, value: Fields) -> str:
        if op.index is False:
            return "(not indexed)"
        if paths := op.index or self._fields:
            texts = [text for path in paths for text in get_text_at_path(value, path)]
        else:
            texts = [text for name in _USUAL_FIELDS if isinstance(text := value.get(name), str)][:1]
        return normalise(" ".join(texts)) or json.dumps(value, ensure_ascii=False, sort_keys=True)
