"""Ids and certificates that release 0.1 made must verify for ever."""

import json
from pathlib import Path

import credence

GOLDEN = Path(__file__).parents[2] / "golden" / "v1"
OBSERVED = json.loads((GOLDEN / "observed.json").read_bytes())


def test_released_certificates_verify():
    network = credence.Network.load(GOLDEN / "network.json")
    files = sorted((GOLDEN / "certificates").iterdir())
    assert len(files) > 10
    for file in files:
        proven = credence.verify(file.read_bytes(), network)
        assert proven.status == OBSERVED[f"show {file.stem}"][0]["status"]


def test_released_ids_come_out_the_same():
    beliefs = [rows[0] for line, rows in OBSERVED.items() if line.startswith("show ")]
    assert len(beliefs) > 10
    for belief in beliefs:
        claim = belief.get("claim")
        words = (claim["subject"], claim["predicate"], claim["value"]) if claim else belief["content"]
        details = {name: belief.get(name) for name in ("scope", "context", "valid_from", "valid_until")}
        assert credence.Submission(words, **details).id == belief["id"]
