"""The hashes that docs/formats.md specifies."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import sha256

from .errors import Unsound
from .models import Answer, Ballot, Checkpoint, Statement

Field = int | str | bytes | Sequence["Field"]

# The 16 leaves under a node at this level share the rest of their proofs. A lower level would share less often, and a
# higher one less of each proof.
_SHARED_LEVEL = 4
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def digest(purpose: str, *fields: Field) -> str:
    return sha256(_encode((purpose, *fields))).hexdigest()


def _encode(fields: Sequence[Field]) -> bytes:
    parts: list[bytes] = []
    for field in fields:
        if isinstance(field, str):
            field = field.encode()
        if isinstance(field, bytes):
            parts += (len(field).to_bytes(8), field)
        elif isinstance(field, int):
            parts.append(field.to_bytes(8, signed=True))
        else:
            parts += (len(field).to_bytes(8), _encode(field))
    return b"".join(parts)


def raw(text: str, length: int = 32) -> bytes:
    """The bytes of a hash, key or signature. Each has one spelling, so equal text means equal bytes."""
    try:
        value = bytes.fromhex(text)
    except ValueError:
        value = b""
    if len(value) != length or value.hex() != text:
        raise Unsound(f"{text[:80]!r} is not {length} bytes in lower-case hex")
    return value


def millis(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(milliseconds=1)


def millionths(number: float) -> int:
    return int(number * 1_000_000 + 0.5)


def belief_id(statement: Statement) -> str:
    claim = statement.claim
    words = ("claim", claim.subject, claim.predicate, claim.value) if claim else ("text", statement.content)
    pairs = (text for pair in sorted(statement.context.items()) for text in pair)
    period = (statement.valid_from or "", statement.valid_until or "")
    return digest("credence belief v1", statement.scope, *words, len(statement.context), *pairs, *period)


def checkpoint_digest(it: Checkpoint) -> bytes:
    fields: list[Field] = [raw(it.hive), it.epoch, it.rules, it.height, millis(it.time), it.log_size]
    fields += [raw(it.log_root), raw(it.state), raw(it.chain)]
    if it.next:
        fields += [it.next.epoch, it.next.rules, len(it.next.members)]
        for member in it.next.members:
            fields += [member.name, member.owner, raw(member.key), member.address]
    return raw(digest("credence checkpoint v1", *fields))


def words(ballot: Ballot) -> str:
    return _words_digest(ballot.reasoning, ballot.evidence, ballot.conflicts)


# A verdict's validators often say the very same, one after another, so a few entries are enough.
@lru_cache(maxsize=8)
def _words_digest(reasoning: str, evidence: tuple[str, ...], conflicts: tuple[str, ...]) -> str:
    return digest("credence words v1", *_words(reasoning, evidence, conflicts))


def seal(hive: str, belief: str, round: int, validator: str, salt: str, answer: Answer) -> str:
    seat = (raw(hive), raw(belief), round, validator, raw(salt))
    said = _words(answer.reasoning, answer.evidence, answer.conflicts)
    return digest("credence seal v1", *seat, answer.vote, millionths(answer.confidence), *said)


def _words(reasoning: str, evidence: Sequence[str], conflicts: Sequence[str]) -> tuple[Field, ...]:
    return reasoning, evidence, [raw(id) for id in conflicts]


def root_from_proof(leaf: bytes, index: int, size: int, proof: tuple[str, ...]) -> str | None:
    """The root that an RFC 6962 inclusion proof leads to, if it has the shape of one for `index` among `size`."""
    if index >= size:
        return None
    # Below the level at which the leaf's path parts from the last leaf's, the index's bits give each sibling's side.
    # Above it, siblings lie only to the left.
    parted = (index ^ (size - 1)).bit_length()
    if len(proof) != parted + (index >> parted).bit_count():
        return None
    node = sha256(b"\0" + leaf).digest()
    node = _climb(node, index, parted, proof[:_SHARED_LEVEL])
    return _climb_shared(node, index >> _SHARED_LEVEL, parted - _SHARED_LEVEL, proof[_SHARED_LEVEL:]).hex()


def _climb(node: bytes, index: int, parted: int, siblings: tuple[str, ...]) -> bytes:
    for level, sibling in enumerate(map(raw, siblings)):
        pair = sibling + node if level >= parted or index >> level & 1 else node + sibling
        node = sha256(b"\1" + pair).digest()
    return node


# Only the very same hashes find an entry, so a proof that differs anywhere is worked out in full.
_climb_shared = lru_cache(maxsize=64)(_climb)
