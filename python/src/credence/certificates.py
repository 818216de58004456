"""Checking a verdict against the pinned network, with no trust in the node that gave it."""

from collections.abc import Callable
from datetime import datetime
from operator import attrgetter
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from ._formats import parse_versioned
from ._hashing import Field, belief_id, digest, millionths, millis, raw, words
from .errors import Unsound
from .models import Ballot, Belief, Certificate, Outcome, Statement, Status, Tally, Verdict, Vote
from .network import Network

# An outcome is no challenge survived, so it shows no more confidence than a verdict could.
_PROVED_TRUE = 0.69

T = TypeVar("T")


class Proven(Struct, frozen=True):
    """What a sound certificate shows. It cannot show that no round after `as_of` has changed the status."""

    id: str
    status: Status
    confidence: float | None
    as_of: datetime
    statement: Statement | None


class _LoggedBallot(Struct, frozen=True):
    validator: str
    vote: Vote
    confidence: float
    weight: float
    good_standing: bool
    words: str


class _VerdictLeaf(Tally, frozen=True, tag_field="type", tag="verdict"):
    ballots: tuple[_LoggedBallot, ...]
    first_ballots: tuple[_LoggedBallot, ...]
    belief: str
    time: datetime


class _RestatedLeaf(Struct, frozen=True, tag_field="type", tag="restated"):
    status: Status
    confidence: float | None
    belief: str
    time: datetime
    superseded_by: str | None = None
    verdict: str | None = None
    outcome: Outcome | None = None


class _OutcomeLeaf(Outcome, frozen=True, tag_field="type", tag="outcome"):
    belief: str
    time: datetime


class _RelianceLeaf(Struct, frozen=True):
    event: Literal["relied-on"]
    belief: str
    peer: str
    hive: str


_LEAVES = msgspec.json.Decoder(_VerdictLeaf | _RestatedLeaf | _OutcomeLeaf)
_TALLY = attrgetter(*Tally.__struct_fields__)


def verify(certificate: Certificate | bytes, network: Network) -> Proven:
    """Checks a certificate, or the JSON of one, offline. Raises `Unsound` with the cause."""
    if isinstance(certificate, bytes):
        certificate = parse_versioned("the certificate", certificate, Certificate, Unsound)
    leaf, _ = _proven_leaf(certificate, network)
    return Proven(leaf.belief, leaf.status, leaf.confidence, leaf.time, certificate.belief)


def checked(belief: Belief, id: str, network: Network) -> Belief:
    """A node's answer about the belief `id`, without any verdict that its certificate does not cover."""
    certificate, statement, verdict = belief.certificate, belief.statement, belief.verdict
    if belief.id != id:
        raise Unsound("it is about another belief")
    _check_reliance(belief, network)
    if certificate is None:
        unproven = (verdict, belief.confidence, belief.outcome, belief.superseded_by)
        if belief.status != "pending" or any(field is not None for field in unproven):
            raise Unsound("it gives a verdict without a certificate")
        check_statement(statement, id)
        return belief
    leaf, logged = _proven_leaf(certificate, network)
    # Erased words no longer match their hashes, and an outcome's own entry names no verdict.
    if statement is None or (leaf.outcome and leaf.verdict is None):
        belief = msgspec.structs.replace(belief, verdict=None)
    elif not _is_logged(verdict, logged or leaf.verdict):
        raise Unsound("its verdict is not the one in its certificate")
    shown = (id, statement, belief.status, belief.confidence, belief.outcome, belief.superseded_by)
    if shown != (leaf.belief, certificate.belief, leaf.status, leaf.confidence, leaf.outcome, leaf.superseded_by):
        raise Unsound("the answer does not match its certificate")
    return belief


def check_statement(statement: Statement | None, id: str) -> None:
    if statement is None:
        return
    if belief_id(statement) != id or (statement.claim and statement.claim.text != statement.content):
        raise Unsound("its text is not that of the belief: the belief was altered")


def _check_reliance(belief: Belief, network: Network) -> None:
    """Otherwise one node could pass off any unchecked belief as a peer's."""
    if not (belief.federation and (reliance := belief.federation.reliance)):
        return
    if reliance.witness is None:
        raise Unsound("it relies on a peer without proof")
    network.check_logged(reliance.witness)
    try:
        leaf = msgspec.json.decode(reliance.witness.leaf, type=_RelianceLeaf)
    except msgspec.DecodeError:
        leaf = None
    if leaf != _RelianceLeaf("relied-on", belief.id, reliance.peer, reliance.hive) or belief.status != "inconclusive":
        raise Unsound("the hive does not rely on that peer for this belief")


def _proven_leaf(certificate: Certificate, network: Network) -> tuple[_RestatedLeaf, _VerdictLeaf | None]:
    """Every entry that gives a status, put in the form of the one that says the most, and any verdict in it."""
    network.check_logged(certificate)
    try:
        leaf: _VerdictLeaf | _RestatedLeaf | _OutcomeLeaf = _LEAVES.decode(certificate.leaf)
    except msgspec.DecodeError:
        raise Unsound("its log entry is not a verdict") from None
    check_statement(certificate.belief, leaf.belief)
    if isinstance(leaf, _VerdictLeaf):
        return _RestatedLeaf(leaf.status, leaf.confidence, leaf.belief, leaf.time), leaf
    if isinstance(leaf, _OutcomeLeaf):
        outcome = Outcome(leaf.truth, leaf.oracles, leaf.corrected, leaf.settled_at)
        status: Status = "confirmed" if leaf.truth else "contradicted"
        return _RestatedLeaf(status, _PROVED_TRUE if leaf.truth else 0.0, leaf.belief, leaf.time, outcome=outcome), None
    return leaf, None


def _is_logged(verdict: Verdict | None, logged: _VerdictLeaf | str | None) -> bool:
    """The log holds a verdict whole, or names it by its hash."""
    if verdict is None or logged is None:
        return verdict is None and logged is None
    if isinstance(logged, str):
        return digest("credence verdict v1", *_verdict_fields(verdict)) == logged
    return (
        _TALLY(verdict) == _TALLY(logged)
        and tuple(map(_as_logged, verdict.ballots)) == logged.ballots
        and tuple(map(_as_logged, verdict.first_ballots)) == logged.first_ballots
    )


def _as_logged(it: Ballot) -> _LoggedBallot:
    return _LoggedBallot(it.validator, it.vote, it.confidence, it.weight, it.good_standing, words(it))


def _verdict_fields(it: Verdict) -> list[Field]:
    fields: list[Field] = [it.round, it.status, _optional(it.reason, str), _optional(it.confidence, millionths)]
    fields += [_optional(it.grounds, str), it.mode, it.stakes, millionths(it.threshold)]
    fields += [_optional(it.support, millionths), it.f, it.seats_wanted, it.seats]
    for ballots in (it.ballots, it.first_ballots):
        fields.append(len(ballots))
        for ballot in ballots:
            fields += [ballot.validator, ballot.vote, millionths(ballot.confidence), millionths(ballot.weight)]
            fields += [ballot.good_standing, raw(words(ballot))]
    return [*fields, it.absent, millis(it.decided_at)]


def _optional(value: T | None, convert: Callable[[T], Field]) -> Field:
    return [] if value is None else [convert(value)]
