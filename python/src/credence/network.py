"""A hive's pinned membership: all that a verifier must trust."""

import os
import threading
from collections import deque
from pathlib import Path
from typing import Any, Self

import msgspec
from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from ._formats import check_format, parse_versioned
from ._hashing import checkpoint_digest, digest, raw, root_from_proof
from .errors import SetupError, Unsound
from .models import Certificate, Certified, Membership


class _File(msgspec.Struct):
    genesis: dict[str, Any]
    changes: list[Certified]


class _Invitation(msgspec.Struct):
    network: str | None = None


class Network:
    """What `network.json` or a hive's invitation holds, with the changes of membership proven since."""

    def __init__(self, json: bytes) -> None:
        if (enclosed := parse_versioned("the network file", json, _Invitation, SetupError).network) is not None:
            json = enclosed.encode()
        file = parse_versioned("the network file", json, _File, SetupError)
        self.hive = digest("credence genesis v1", msgspec.json.encode(file.genesis, order="sorted"))
        self._ends: list[Certified] = []
        # Verdicts come in runs under one checkpoint, whose signatures need checking only once.
        self._checked: deque[Certified] = deque(maxlen=16)
        self._lock = threading.Lock()
        try:
            self._memberships = [msgspec.convert(file.genesis.get("membership"), Membership)]
            for change in file.changes:
                self._follow(change)
        except (msgspec.ValidationError, Unsound) as cause:
            raise SetupError(f"the network file is not sound: {cause}") from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            return cls(Path(path).read_bytes())
        except OSError as cause:
            raise SetupError(f"cannot read the network file: {cause}") from None

    @property
    def membership(self) -> Membership:
        """The latest that is known."""
        return self._memberships[-1]

    @property
    def tolerated(self) -> int:
        """How many of its nodes may lie or fail."""
        return _tolerated(self.membership)

    def check_logged(self, certificate: Certificate) -> None:
        """Raises `Unsound` unless this hive logged the certificate's leaf, whatever kind of event that is."""
        check_format("the certificate", certificate.format, Unsound)
        certified, checkpoint = certificate.certified, certificate.certified.checkpoint
        with self._lock:
            for change in certificate.changes:
                self._follow(change)
            ends = self._ends[checkpoint.epoch :]
            if ends and checkpoint.height > ends[0].checkpoint.height:
                raise Unsound(f"it extends epoch {checkpoint.epoch} past its end: retired keys signed it")
            if certified not in self._checked:
                self._check_quorum(certified)
                self._checked.appendleft(certified)
        root = root_from_proof(certificate.leaf.encode(), certificate.index, checkpoint.log_size, certificate.proof)
        if root != checkpoint.log_root:
            raise Unsound("its entry is not in the log that the nodes signed: the entry or its proof was altered")

    def _follow(self, change: Certified) -> None:
        epoch, following = change.checkpoint.epoch, change.checkpoint.next
        known = self._ends[epoch] if epoch < len(self._ends) else None
        if known and known.checkpoint == change.checkpoint:
            return
        self._check_quorum(change)
        if known:
            raise Unsound(f"it ends epoch {epoch} differently from the network file: one of them is forged")
        if following is None or following.epoch != epoch + 1 or not following.members:
            raise Unsound(f"the checkpoint given as the end of epoch {epoch} does not name the next epoch's members")
        self._ends.append(change)
        self._memberships.append(following)

    def _check_quorum(self, certified: Certified) -> None:
        checkpoint = certified.checkpoint
        if checkpoint.hive != self.hive:
            raise Unsound(f"it comes from another hive: {checkpoint.hive[:12]!r}, and not {self.hive[:12]!r}")
        if checkpoint.epoch >= len(self._memberships):
            raise Unsound(f"it is of epoch {checkpoint.epoch}, and no change of membership leads there")
        membership, message = self._memberships[checkpoint.epoch], checkpoint_digest(checkpoint)
        names, signers = {member.key: member.name for member in membership.members}, set()
        for endorsement in certified.signatures:
            key = endorsement.signer
            if key not in names:
                raise Unsound(f"its signer {key[:12]!r} is not a member of the hive")
            if key in signers:
                raise Unsound(f"it repeats the signer {names[key]}")
            signers.add(key)
            try:
                VerifyKey(raw(key)).verify(message, raw(endorsement.signature, 64))
            except BadSignatureError:
                raise Unsound(f"the signature of {names[key]} does not match the checkpoint") from None
        needed = (len(membership.members) + _tolerated(membership) + 2) // 2
        if len(signers) < needed:
            raise Unsound(f"it has too few signers: {len(signers)}, and {needed} are needed")


def _tolerated(membership: Membership) -> int:
    return (len(membership.members) - 1) // 3
