"""A validator's sealed ballots, kept on disk from before their seals are sent until after they are opened."""

import secrets
import sqlite3
import threading
import time
from pathlib import Path

import msgspec

from ._formats import FORMAT, check_format
from .errors import SetupError
from .models import Answer, Assignment

# Deadlines stand still while a hive is down, so an unopened ballot outlasts its own by a day.
_KEPT_UNOPENED_SECONDS = 86_400
# The opening may have been lost on its way.
_KEPT_OPENED_SECONDS = 300


class Opening(msgspec.Struct):
    answer: Answer
    salt: str


class Openings:
    """Every method blocks, and returns once its change is synced."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            self._database = sqlite3.connect(path, check_same_thread=False)
            [format] = self._database.execute("PRAGMA user_version").fetchone()
            check_format(str(path), format or FORMAT, SetupError)
            self._database.executescript(
                f"""PRAGMA user_version = {FORMAT}; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;
                CREATE TABLE IF NOT EXISTS openings (belief, round, json, kept_until, PRIMARY KEY (belief, round))"""
            )
        except (OSError, sqlite3.Error) as cause:
            raise SetupError(f"cannot keep sealed ballots in {path}: {cause}") from None

    def find(self, assignment: Assignment) -> Opening | None:
        """Also keeps it for as long as this assignment needs."""
        with self._lock, self._database:
            return self._renew(assignment)

    def keep(self, assignment: Assignment, answer: Answer) -> Opening | None:
        """Returns what is kept for the round, which is an earlier opening if another process got there first."""
        json = msgspec.json.encode(Opening(answer, secrets.token_hex(32)))
        with self._lock, self._database:
            row = (assignment.belief, assignment.round, json)
            self._database.execute("INSERT OR IGNORE INTO openings VALUES (?, ?, ?, 0)", row)
            return self._renew(assignment)

    def sweep(self) -> None:
        with self._lock, self._database:
            self._database.execute("DELETE FROM openings WHERE kept_until < ?", (time.time(),))

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _renew(self, it: Assignment) -> Opening | None:
        kept = _KEPT_OPENED_SECONDS if it.task == "open" else 2 * it.deadline + _KEPT_UNOPENED_SECONDS
        seat = (it.belief, it.round)
        row = self._database.execute("SELECT json FROM openings WHERE belief = ? AND round = ?", seat).fetchone()
        if row is None:
            return None
        renewal = "UPDATE openings SET kept_until = ? WHERE belief = ? AND round = ?"
        self._database.execute(renewal, (time.time() + kept, *seat))
        return msgspec.json.decode(row[0], type=Opening)
