"""An agent's request to have a belief validated."""

import re
import string
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any, TypedDict, Unpack, get_args

import msgspec

from ._hashing import belief_id, millionths
from .errors import Invalid
from .models import Claim, Mode, Stakes, Statement

STAKES: tuple[Stakes, ...] = get_args(Stakes)

_TEXT_BYTES = 16 << 10
_REQUEST_BYTES = 64 << 10
# Unicode's White_Space. Python's own idea of white space also takes in four control characters.
_WHITE_SPACE = re.compile("[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")
ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

Scalar = str | int | float | bool


class Details(TypedDict, total=False):
    """What a request may say besides its text. docs/http.md explains each."""

    confidence: float
    scope: str
    domain: str
    context: Mapping[str, Scalar]
    valid_from: date | str
    valid_until: date | str
    said_at: date | str
    tags: Sequence[str]
    evidence: Sequence[str]
    shareable: bool
    imported: bool
    stakes: Stakes
    mode: Mode
    deadline: int
    recheck: bool


class _Request(msgspec.Struct, forbid_unknown_fields=True):
    """The details that are no part of the belief's id."""

    confidence: float = 0.5
    said_at: str | None = None
    tags: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    shareable: bool = False
    imported: bool = False
    stakes: Stakes = "low"
    mode: Mode | None = None
    deadline: int | None = None
    recheck: bool = False


class Submission:
    """A sentence, or a claim of subject, predicate and value, with its details. Raises `Invalid` if it is unfit."""

    __slots__ = ("id", "json", "stakes", "statement")

    def __init__(self, belief: str | tuple[str, str, Scalar], /, **details: Unpack[Details]) -> None:
        rest: dict[str, Any] = {key: value for key, value in details.items() if value is not None}
        try:
            self.statement = _take_statement(belief, rest)
            if "said_at" in rest:
                rest["said_at"] = timestamp(rest["said_at"])
            request = msgspec.convert(rest, _Request)
            body = msgspec.to_builtins(self.statement) | rest
            del body["content" if self.statement.claim else "claim"]
            self.json = msgspec.json.encode(body)
        except (msgspec.ValidationError, UnicodeError) as cause:
            raise Invalid(f"the belief cannot be sent: {cause}") from None
        if not 0 <= request.confidence <= 1:
            raise Invalid(f"`confidence` is {request.confidence}: give a number from 0 to 1")
        if len(self.json) > _REQUEST_BYTES:
            raise Invalid(f"the request is {len(self.json)} bytes, over the limit of {_REQUEST_BYTES}: shorten it")
        self.id = belief_id(self.statement)
        self.stakes = _stakes(request, self.statement.context.get("domain"))


def _take_statement(belief: str | tuple[str, str, Scalar], details: dict[str, Any]) -> Statement:
    if isinstance(belief, str):
        claim, content = None, normalise(belief)
    elif isinstance(belief, tuple) and len(belief) == 3:
        claim = Claim(*map(normalise, belief))
        content = claim.text
    else:
        raise Invalid("a belief is a string, or a tuple of subject, predicate and value")
    if not 1 <= (length := len(content.encode())) <= _TEXT_BYTES:
        raise Invalid(f"a belief's text is 1 to {_TEXT_BYTES} bytes, and this one is {length}")
    return Statement(
        content=content,
        claim=claim,
        scope=msgspec.convert(details.pop("scope", "shared"), str),
        context=_context(details.pop("context", {}), details.pop("domain", None)),
        valid_from=timestamp(details.pop("valid_from", None)),
        valid_until=timestamp(details.pop("valid_until", None)),
    )


def normalise(value: Scalar) -> str:
    """Unicode NFC, with each run of white space folded to one space and none at either end."""
    if not isinstance(value, Scalar):
        raise Invalid(f"expected a string, a number or a boolean, and found {type(value).__name__}")
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    # Most text is already in that form, and the pattern takes ten times as long as this test.
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.strip(" ")
    return _WHITE_SPACE.sub(" ", unicodedata.normalize("NFC", text)).strip(" ")


def _context(pairs: Mapping[str, Scalar], domain: str | None) -> dict[str, str]:
    context: dict[str, str] = {}
    for name, value in [*pairs.items(), *([] if domain is None else [("domain", domain)])]:
        key, text = msgspec.convert(name, str).translate(ASCII_LOWER), normalise(value)
        if key in context:
            raise Invalid(f"the context has {key!r} twice: keep one")
        context[key] = text.translate(ASCII_LOWER) if key == "domain" else text
    if context.get("domain") == "general":
        del context["domain"]
    return context


def timestamp(given: date | str | None) -> str | None:
    """The hive's spelling of a time. A date alone is its first moment in UTC."""
    if given is None:
        return None
    try:
        if isinstance(given, str):
            given = (date if len(given) == len("2025-01-31") else datetime).fromisoformat(given)
        time = given if isinstance(given, datetime) else datetime(given.year, given.month, given.day, tzinfo=UTC)
    except (ValueError, AttributeError):
        raise Invalid(f"{given!r} is not a time: write it like 2025-01-31 or 2025-01-31T09:30:00Z") from None
    if time.utcoffset() is None:
        raise Invalid(f"the time {time} could be in any zone: give it an offset")
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _stakes(request: _Request, domain: str | None) -> Stakes:
    tags = {tag.translate(ASCII_LOWER) for tag in request.tags}
    least: Stakes = "low"
    if tags & {"security", "safety", "compliance"}:
        least = "critical"
    elif tags & {"irreversible", "destructive"} or domain in ("security", "safety", "medical", "legal", "financial"):
        least = "high"
    elif millionths(request.confidence) > 800_000 and not request.imported:
        least = "medium"
    return max(least, request.stakes, key=STAKES.index)
