"""An actor's own key, and what it signs."""

import base64
import os
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

import msgspec
from nacl.signing import SigningKey

from ._formats import parse_versioned
from ._hashing import millis
from .errors import SetupError

_COMMANDS = "application/vnd.credence.commands.v1+json"
_READ = "application/vnd.credence.read.v1"
# Long enough for clocks that differ by minutes.
_ENVELOPE_LIFETIME = timedelta(minutes=10)
# Half of what nodes allow, so that the clocks may differ either way.
_READ_LIFETIME = timedelta(seconds=150)


class _KeyFile(msgspec.Struct):
    seed: str


class Key:
    """An Ed25519 key. With one, no node can act for its actor."""

    def __init__(self, seed: bytes) -> None:
        self._key = SigningKey(seed)
        self.public = bytes(self._key.verify_key).hex()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a file that `credence key new` or `credence actor add` wrote."""
        file = parse_versioned(f"the key file {path}", read_private(Path(path)), _KeyFile, SetupError)
        try:
            return cls(bytes.fromhex(file.seed))
        except ValueError:
            raise SetupError(f"the key file {path} is damaged: its seed is not 32 bytes of hex") from None

    def sign_read(self, hive: str, target: str) -> str:
        """The `Authorization` header for one path and query."""
        expires = millis(datetime.now(UTC) + _READ_LIFETIME)
        signature = self._sign(_READ, f"{hive}\n{expires}\n{target}".encode())
        return f"Credence {self.public}.{expires}.{signature.hex()}"

    def sign_commands(self, hive: str, commands: Sequence[bytes]) -> bytes:
        """An envelope of commands, each given as JSON. It takes effect once, so a retry needs a new one."""
        expires = (datetime.now(UTC) + _ENVELOPE_LIFETIME).replace(microsecond=0)
        listed = [msgspec.Raw(command) for command in commands]
        contents = {"hive": hive, "expires": expires, "nonce": secrets.randbits(63), "commands": listed}
        payload = msgspec.json.encode(contents)
        signature = {"keyid": self.public, "sig": base64.b64encode(self._sign(_COMMANDS, payload)).decode()}
        envelope = {"payloadType": _COMMANDS, "payload": base64.b64encode(payload).decode(), "signatures": [signature]}
        return msgspec.json.encode(envelope)

    def _sign(self, type: str, payload: bytes) -> bytes:
        return self._key.sign(f"DSSEv1 {len(type)} {type} {len(payload)} ".encode() + payload).signature

    def __repr__(self) -> str:
        return f"<Key {self.public}>"


def read_private(path: Path) -> bytes:
    """Reads a secret, unless other users can read it too."""
    try:
        if os.name == "posix" and path.stat().st_mode & 0o077:
            raise SetupError(f"{path} holds a secret and is open to other users: run `chmod 600 {path}`")
        return path.read_bytes()
    except OSError as cause:
        raise SetupError(f"cannot read a credential: {cause}") from None
