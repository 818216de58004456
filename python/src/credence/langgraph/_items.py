"""How one version of an item is held as a belief.

The text is what judges check. The whole item is the sponsor's evidence, and its hash is in the context, which the
belief's id and so its certificate cover. That pair's key is particular to the item, because beliefs that give one
context key different values are never held to conflict.
"""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote

import msgspec
from langgraph.store.base import Item, SearchItem

from .._formats import FORMAT, check_format
from .._hashing import digest
from ..errors import Invalid, SetupError
from ..models import Belief, Status

Namespace = tuple[str, ...]

_MARK = "langgraph"
_USUAL_FIELDS = ("content", "text", "memory", "data")


class CheckedItem(SearchItem):
    """An item, with what the hive made of it."""

    __slots__ = ("belief",)
    # A checkpoint stores the name of the class.
    __module__ = "credence.langgraph"

    def __init__(self, *, belief: "Belief | Fields", **fields: Any) -> None:
        super().__init__(**fields)
        self.belief = belief if isinstance(belief, Belief) else msgspec.convert(belief, Belief)

    @property
    def status(self) -> Status:
        return self.belief.status

    def dict(self) -> "Fields":
        """What tools show to a model, so it leaves the belief out."""
        return {**super().dict(), "status": self.status}

    def model_dump(self) -> "Fields":
        """What a checkpoint saves, and gives back to the constructor."""
        return {**super().dict(), "belief": msgspec.json.decode(msgspec.json.encode(self.belief))}


Fields = dict[str, Any]


class Record(msgspec.Struct, omit_defaults=True):
    namespace: Namespace
    key: str
    value: Fields
    created_at: datetime
    updated_at: datetime
    # In minutes. A read that refreshes it moves `expires_at`.
    ttl: float | None = None
    expires_at: Annotated[datetime, msgspec.Meta(tz=True)] | None = None

    def context(self) -> dict[str, str]:
        version = digest("credence item v1", json.dumps(self.value, sort_keys=True))
        return key_context(self.namespace, self.key) | {_key_name(self.namespace, self.key) + ".value": version}

    def evidence(self) -> str:
        return msgspec.json.encode(self).decode()


class Version(NamedTuple):
    """One value that an item has had, and the belief that holds it."""

    record: Record
    belief: Belief

    def has_expired(self) -> bool:
        return self.record.expires_at is not None and self.record.expires_at <= datetime.now(UTC)

    def item(self) -> CheckedItem:
        fields = {name: getattr(self.record, name) for name in Item.__slots__}
        return CheckedItem(belief=self.belief, score=self.belief.score, **fields)


def storable(value: Any) -> Fields:
    """The value as it will be read back: tuples become lists, and keys strings."""
    try:
        stored: Fields = msgspec.json.decode(json.dumps(dict(value), allow_nan=False), type=Fields)
    except (TypeError, ValueError, msgspec.DecodeError) as cause:
        raise Invalid(f"an item's value must be JSON: {cause}") from None
    return stored


def usual_text(value: Fields) -> str:
    """The text that judges check, unless the caller says where it is. Empty if the value has none."""
    for name in _USUAL_FIELDS:
        if isinstance(text := value.get(name), str):
            return text
    # langmem's manager stores {"kind": ..., "content": {...}}, with a sentence, a triple or a profile inside.
    for name in _USUAL_FIELDS:
        if isinstance(inner := value.get(name), dict):
            triple = [inner.get(part) for part in ("subject", "predicate", "object")]
            is_triple = all(isinstance(part, str) for part in triple)
            if text := " ".join(map(str, triple)) if is_triple else usual_text(inner):
                return text
    return ""


def namespace_context(prefix: Sequence[str]) -> dict[str, str]:
    """The pairs that every item under `prefix` has."""
    return {_MARK: str(FORMAT)} | {f"{_MARK}.{depth}": quote(label) for depth, label in enumerate(prefix)}


def key_context(namespace: Namespace, key: str) -> dict[str, str]:
    """The pairs that every version of one item has."""
    return namespace_context(namespace) | {_key_name(namespace, key): "key"}


def _key_name(namespace: Namespace, key: str) -> str:
    return f"{_MARK}.{digest('credence item key v1', namespace, key)[:32]}"


def version_in(belief: Belief) -> Version | None:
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
    if not records:
        return None
    return Version(max(records, key=lambda it: (it.updated_at, it.expires_at or it.updated_at)), belief)
