"""Reading JSON that carries a format version."""

from typing import TypeVar

import msgspec

from .errors import CredenceError

FORMAT = 1

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


def parse_versioned(what: str, json: bytes, type: type[T], error: type[CredenceError]) -> T:
    """The version is read first, so a newer file is refused as such, whatever its shape."""
    try:
        text = json.decode("utf-8-sig")
        check_format(what, msgspec.json.decode(text, type=_Versioned).format, error)
        return msgspec.json.decode(text, type=type)
    except (msgspec.DecodeError, UnicodeError) as cause:
        raise error(f"{what} is malformed: {cause}") from None


def check_format(what: str, format: int, error: type[CredenceError]) -> None:
    if not 1 <= format <= FORMAT:
        raise error(f"{what} has format {format}, and this package reads up to {FORMAT}: upgrade it")
