"""How one version of an item is held as a belief.

The text is what judges check. The whole item is the sponsor's evidence, and its hash is in the context, which the
belief's id and so its certificate cover. That pair's key is particular to the item, because beliefs that give one
context key different values are never held to conflict.
"""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec
from langgraph.store.base import SearchItem

from .._formats import FORMAT, check_format
from .._hashing import digest
from ..errors import Invalid, SetupError
from ..models import Belief, Status

Namespace = tuple[str, ...]

_MARK = "langgraph"


class CheckedItem(SearchItem):
    """An item, with what the hive made of it."""

    __slots__ = ("belief",)

    def __init__(self, record: "Record", belief: Belief) -> None:
        super().__init__(record.namespace, record.key, record.value, record.created_at, record.updated_at)
        self.belief = belief

    @property
    def status(self) -> Status:
        return self.belief.status

    def dict(self) -> "Fields":
        return {**super().dict(), "status": self.status}


Fields = dict[str, Any]


class Record(msgspec.Struct):
    namespace: Namespace
    key: str
    value: Fields
    created_at: datetime
    updated_at: datetime

    def context(self) -> dict[str, str]:
        version = digest("credence item v1", json.dumps(self.value, sort_keys=True))
        return key_context(self.namespace, self.key) | {_key_name(self.namespace, self.key) + ".value": version}

    def evidence(self) -> str:
        return msgspec.json.encode(self).decode()


def storable(value: Any) -> Fields:
    """The value as it will be read back: tuples become lists, and keys strings."""
    try:
        stored: Fields = msgspec.json.decode(json.dumps(dict(value), allow_nan=False), type=Fields)
    except (TypeError, ValueError, msgspec.DecodeError) as cause:
        raise Invalid(f"an item's value must be JSON: {cause}") from None
    return stored


def namespace_context(prefix: Sequence[str]) -> dict[str, str]:
    """The pairs that every item under `prefix` has."""
    return {_MARK: str(FORMAT)} | {f"{_MARK}.{depth}": quote(label) for depth, label in enumerate(prefix)}


def key_context(namespace: Namespace, key: str) -> dict[str, str]:
    """The pairs that every version of one item has."""
    return namespace_context(namespace) | {_key_name(namespace, key): "key"}


def _key_name(namespace: Namespace, key: str) -> str:
    return f"{_MARK}.{digest('credence item key v1', namespace, key)[:32]}"


def item_in(belief: Belief) -> CheckedItem | None:
    """None if no sponsor still gives a record that the belief's context vouches for."""
    check_format("an item", int(mark) if (mark := belief.context.get(_MARK, "")).isdecimal() else FORMAT, SetupError)
    records = []
    for evidence in (text for sponsor in belief.sponsors for text in sponsor.evidence):
        try:
            record = msgspec.json.decode(evidence, type=Record)
        except msgspec.DecodeError:
            continue
        if record.updated_at.tzinfo and record.context() == belief.context:
            records.append(record)
    return CheckedItem(max(records, key=lambda record: record.updated_at), belief) if records else None
