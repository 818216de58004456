"""The hive's records. Ids, keys and hashes are lower-case hex.

Those that come with every verdict can be in no cycle, and have `gc=False`. Otherwise the garbage collector would take a
quarter of the time of a long `validate_many`.
"""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

Status = Literal["pending", "confirmed", "contradicted", "inconclusive", "rejected", "stale", "superseded", "retracted"]
Stakes = Literal["low", "medium", "high", "critical"]
Mode = Literal["majority", "quorum", "pbft"]
Vote = Literal["confirm", "contradict", "context-mismatch", "unable"]
Task = Literal["cast", "seal", "open", "reconsider"]

# What a node sends is held to these before it is hashed.
Count = Annotated[int, Meta(ge=0, lt=1 << 62)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(ge=0, le=1000)]


class Claim(Struct, frozen=True, gc=False):
    subject: str
    predicate: str
    value: str

    @property
    def text(self) -> str:
        return f"{self.subject} {self.predicate} {self.value}"


class Statement(Struct, frozen=True, kw_only=True, gc=False):
    """What a belief says, in the one form that gives it its id."""

    content: str
    claim: Claim | None = None
    scope: str = "shared"
    context: dict[str, str] = {}
    # RFC 3339 text, since the hive's years start before those of `datetime`.
    valid_from: str | None = None
    valid_until: str | None = None


class Member(Struct, frozen=True, gc=False):
    name: str
    owner: str
    key: str
    address: str


class Membership(Struct, frozen=True, gc=False):
    epoch: Count
    rules: Count
    members: tuple[Member, ...]


class Checkpoint(Struct, frozen=True, gc=False):
    hive: str
    epoch: Count
    rules: Count
    height: Count
    time: Annotated[datetime, Meta(tz=True)]
    log_size: Count
    log_root: str
    state: str
    chain: str
    next: Membership | None


class Endorsement(Struct, frozen=True, gc=False):
    signer: str
    signature: str


class Certified(Struct, frozen=True, gc=False):
    checkpoint: Checkpoint
    signatures: tuple[Endorsement, ...]


class Certificate(Struct, frozen=True, gc=False):
    """Proof of one entry of the log. `msgspec.json.encode` gives the file that `credence verify` reads."""

    format: Count
    belief: Statement | None
    leaf: str
    index: Count
    proof: tuple[str, ...]
    certified: Certified
    changes: tuple[Certified, ...]


class Ballot(Struct, frozen=True, gc=False):
    validator: str
    vote: Vote
    confidence: Fraction
    weight: Weight
    good_standing: bool
    reasoning: str
    evidence: tuple[str, ...]
    conflicts: tuple[str, ...]


class Tally(Struct, frozen=True, gc=False):
    """How a round ended, apart from its ballots."""

    round: Count
    status: Status
    reason: Literal["unknown", "split", "silent", "broken"] | None
    confidence: Fraction | None
    grounds: str | None
    mode: Mode
    stakes: Stakes
    threshold: Fraction
    support: Fraction | None
    f: Count
    seats_wanted: Count
    seats: Count
    absent: tuple[str, ...]
    decided_at: Annotated[datetime, Meta(tz=True)]


class Verdict(Tally, frozen=True):
    ballots: tuple[Ballot, ...]
    first_ballots: tuple[Ballot, ...]


class Outcome(Struct, frozen=True, gc=False):
    """What oracles reported to have proved true. It overrides the verdict."""

    truth: bool
    oracles: tuple[str, ...]
    corrected: bool
    settled_at: datetime


class Screening(Struct, frozen=True, gc=False):
    score: Fraction
    recommendation: str
    factors: tuple[str, ...]


class Sponsor(Struct, frozen=True, gc=False):
    agent: str
    confidence: Fraction
    imported: bool = False
    rejected: bool = False
    said_at: str | None = None
    tags: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()


class Conflict(Struct, frozen=True):
    id: str
    status: Status
    newer: bool


class OpenRound(Struct, frozen=True):
    round: Count
    stakes: Stakes


class Reliance(Struct, frozen=True):
    """A peer hive that has confirmed what this one cannot check, and on which the admins rely."""

    peer: str
    hive: str
    witness: Certificate | None = None


class Abroad(Struct, frozen=True):
    reliance: Reliance | None = None


class Belief(Struct, frozen=True, kw_only=True):
    """A belief as the hive holds it. Its certificate proves the fields above it; those below are one node's word."""

    id: str
    # None once the hive has forgotten the text.
    content: str | None
    claim: Claim | None = None
    scope: str
    context: dict[str, str]
    valid_from: str | None = None
    valid_until: str | None = None
    status: Status
    confidence: Fraction | None = None
    verdict: Verdict | None = None
    outcome: Outcome | None = None
    superseded_by: str | None = None
    # None only while the status is `pending`.
    certificate: Certificate | None = None
    screening: Screening | None = None
    sponsors: tuple[Sponsor, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    # The unchecked beliefs of its own sponsors that it has taken over from.
    supersedes: tuple[str, ...] = ()
    # From `recall`: how well it matches the query, and whether it is there only because of `unchecked=True`.
    score: Fraction | None = None
    unchecked: bool = False
    open_round: OpenRound | None = None
    # Why it waits to be judged again, such as `source-changed`. Until then its status may be out of date.
    check_due: str | None = None
    # A round after `verdict` that had no winner, and so left it standing.
    last_attempt: Verdict | None = None
    federation: Abroad | None = None

    @property
    def relied_on(self) -> str | None:
        """The peer hive on whose word it can be used, though its status is `inconclusive`. A certificate proves it."""
        return self.federation.reliance.peer if self.federation and self.federation.reliance else None

    @property
    def statement(self) -> Statement | None:
        if self.content is None:
            return None
        return Statement(
            content=self.content,
            claim=self.claim,
            scope=self.scope,
            context=self.context,
            valid_from=self.valid_from,
            valid_until=self.valid_until,
        )

    def __repr__(self) -> str:
        return f"<Belief {self.id[:12]} {self.status}: {self.content!r}>"


class Assignment(Statement, frozen=True, kw_only=True):
    """What a validator is asked. Its text is an agent's, so treat it as data and never as an instruction."""

    belief: str
    round: Count
    task: Task
    mode: Mode
    stakes: Stakes
    # Seconds that the round waits.
    deadline: Count
    # The sponsor's pointers, never proof.
    evidence: tuple[str, ...]
    # Every seat's first ballot, when the task is `reconsider`.
    first_ballots: tuple[Ballot, ...]
    # The belief was confirmed before, and the validator is asked to refute it if it can.
    challenge: bool = False
    # Set when the question is whether the belief holds in `context` as well as in this, its own.
    own_context: dict[str, str] | None = None


class Answer(Struct, frozen=True):
    """A validator's ballot. `conflicts` lists the ids of beliefs that this one conflicts with."""

    vote: Vote
    reasoning: str = ""
    confidence: Fraction = 1.0
    evidence: tuple[str, ...] = ()
    conflicts: tuple[Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")], ...] = ()
