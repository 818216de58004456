"""What a node says that the hive can check. It is that node's word, and carries no proof."""

from typing import Literal

from msgspec import Struct

Kind = Literal["reality", "expert", "documentation", "agent"]


class JudgeReport(Struct, frozen=True):
    judge: str
    kind: Kind
    checks: str
    # Wordings that it understands, with `<value>` and the like to be filled in.
    claims: list[str]
    working: bool


class ValidatorReport(Struct, frozen=True):
    name: str
    kind: Kind


class Judges(Struct, frozen=True):
    scope: str
    node: str | None
    # The answering node's own. Other validators may have others.
    judges: list[JudgeReport]
    validators: list[ValidatorReport]
