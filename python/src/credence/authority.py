"""Asking for authority to act. An approval counts only once its certificate proves it."""

from collections.abc import Sequence
from datetime import datetime
from time import monotonic
from typing import Literal, TypedDict

import msgspec
from msgspec import Struct

from ._formats import check_format
from ._hashing import digest, raw
from ._hive import PATIENCE_SECONDS, POLL_SECONDS, Hive, until
from ._node import Node
from .errors import Refused, TimedOut, Unsound
from .models import Certificate, Count, Stakes

State = Literal[
    "pending", "escalated-on-age", "approved", "amended", "rejected", "expired", "withdrawn", "settled", "used"
]


class Intent(Struct, frozen=True):
    operation: str
    target: str


class Action(Struct, frozen=True):
    kind: str
    intent: Intent | None
    change: str

    def digest(self, case: str) -> str:
        intent = [self.intent.operation, self.intent.target] if self.intent else []
        return digest("credence action v1", raw(case), self.kind, intent, self.change)


class Approval(Struct, frozen=True):
    """`msgspec.json.encode` gives the file that `credence case continue` reads."""

    format: Count
    case: str
    action: Action
    certificate: Certificate


class Decision(Struct, frozen=True):
    choice: str
    # None for the machine's decision.
    by: str | None
    rationale: str | None


class Case(Struct, frozen=True):
    """A request for authority. Go ahead only if `state` is `approved`, or do `action` instead if it is `amended`.

    An approval is good once. After the report the state is `used`, and after `usable_until` it is `expired`.
    """

    id: str
    state: State
    decisions: tuple[Decision, ...]
    stage: str | None
    intent_match: bool | None
    agent: str | None = None
    usable_until: datetime | None = None
    # The action was carried out, and a reviewer has rejected or amended the approval behind that.
    overruled: bool = False
    # Present exactly when the state is `approved` or `amended`.
    approval: Approval | None = None

    @property
    def action(self) -> Action | None:
        """What may be done now."""
        return self.approval.action if self.approval else None


class Grounds(TypedDict, total=False):
    """What a request may say besides its action. docs/oversight.md explains each."""

    beliefs: Sequence[str]
    scope: str
    domain: str
    capacity: str
    tier: Stakes
    confidence: float
    verifiability: Literal["inspectable", "partial", "opaque"]
    reversibility: Literal["reversible", "compensable", "irreversible"]
    impact: Literal["bounded", "significant", "critical"]
    context_url: str
    provenance: dict[Literal["model", "excerpt"], str]


class _Decided(Struct):
    type: Literal["case"]
    step: Literal["decided"]
    case: str
    choice: Literal["approve", "amend"]
    approves: str


class _Usable(Struct):
    approved_digest: str | None


async def read_case(hive: Hive, id: str, wait: float, asked: Action | None = None) -> Case:
    """The case once it is decided or `wait` is over. It carries an approval only if that can still be used."""
    case = await _read_decided(hive, id, wait, asked)
    is_news = case.stage == "projection-committed" and case.state != "expired"
    # Before going ahead it is sent again, since a node that has ordered it cannot be behind the result or the end.
    if case.agent == hive.settings.actor and case.agent is not None and (is_news or case.approval):
        try:
            await hive.command({"oversee": {"report": {"case": id, "stage": "consumer-received"}}})
        except Refused as refusal:
            # The case has moved on, as the next read will show.
            if refusal.code != "conflict":
                raise
        case = await _read_decided(hive, id, 0, asked)

    # A certificate stays sound after its approval is used or superseded, so one node could offer it again.
    for _ in range(len(hive.nodes) + 1):
        if not case.action or (await hive.agreed(f"/v1/cases/{id}", _Usable)).approved_digest == case.action.digest(id):
            return case
        hive.pass_over(hive.preferred)
        case = await _read_decided(hive, id, 0, asked)
    raise TimedOut("the nodes differ on whether the approval can be used")


async def _read_decided(hive: Hive, id: str, wait: float, asked: Action | None) -> Case:
    deadline = monotonic() + wait

    async def attempt(node: Node) -> Case:
        case = await node.ask(f"/v1/cases/{id}?wait={due}", Case, due)
        if case.id != id:
            raise Unsound("it is about another case")
        approval = None
        if case.state in ("approved", "amended"):
            approval = await node.ask(f"/v1/cases/{id}/certificate", Approval, 0)
            _check(hive, approval, case, asked)
        return msgspec.structs.replace(case, approval=approval)

    while True:
        due = until(deadline)
        case = await hive.on_any_node(attempt, due, monotonic() + POLL_SECONDS + PATIENCE_SECONDS)
        if case.state not in ("pending", "escalated-on-age") or monotonic() >= deadline:
            return case


def _check(hive: Hive, approval: Approval, case: Case, asked: Action | None) -> None:
    check_format("the approval", approval.format, Unsound)
    hive.network.check_logged(approval.certificate)
    try:
        decided = msgspec.json.decode(approval.certificate.leaf, type=_Decided)
    except msgspec.DecodeError:
        raise Unsound("its log entry approves nothing") from None
    if (decided.case, approval.case, decided.approves) != (case.id, case.id, approval.action.digest(case.id)):
        raise Unsound("its action is not the one that was approved")
    if (decided.choice == "amend") != (case.state == "amended"):
        raise Unsound("its state is not the one that was decided")
    if decided.choice == "approve" and asked not in (None, approval.action):
        raise Unsound("it approves another action than was asked for")
