#!/usr/bin/env python3
"""Has a live testnet repeat recorded votes, and reports its error against the truth.

VOTES is a folder with votes.csv (item,validator,vote) and truth.csv (item,truth). Each node's validator repeats one
of the recorded judges with the most votes, ties by name; where that judge has no vote, it is `unable`. The beliefs go
to standard output as JSON Lines, for recompute_verdicts.py, and the report to standard error.
"""

import argparse
import csv
import json
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rig import Hive

Belief = dict[str, Any]
# For each judge, whether it said that an item is true.
Votes = dict[str, dict[str, bool]]

DECISIVE = {"confirm": True, "contradict": False}
VERDICTS = {"confirmed": True, "contradicted": False}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("votes", type=Path, metavar="VOTES")
    parser.add_argument("--credence", default="credence", help="the binary [default: credence]")
    parser.add_argument("--nodes", type=int, default=7)
    parser.add_argument("--mode", choices=["majority", "quorum", "pbft"])
    parser.add_argument("--stakes", choices=["low", "medium", "high", "critical"])
    parser.add_argument(
        "--outcomes", type=int, metavar="N", help="send the items N at a time, and report the truth of the first"
    )
    parser.add_argument("--seed", type=int, help="shuffle the items")
    arguments = parser.parse_args()
    options = [f"--{name}={value}" for name in ("mode", "stakes") if (value := getattr(arguments, name))]

    votes = busiest(read_rows(arguments.votes / "votes.csv"), arguments.nodes)
    truth = {row["item"]: json.loads(row["truth"].lower()) for row in read_rows(arguments.votes / "truth.csv")}
    if arguments.seed is not None:
        truth = dict(random.Random(arguments.seed).sample(sorted(truth.items()), len(truth)))
    with tempfile.TemporaryDirectory() as scratch:
        hive, facts = Hive(arguments.credence, Path(scratch, "hive")), []
        for index, said in enumerate(votes.values()):
            rows = ({"content": sentence(item), "true": vote} for item, vote in said.items())
            facts.append(f"--facts={write(Path(scratch, f'facts{index}.jsonl'), rows)}")
        with hive.up(f"--nodes={len(votes)}", *facts):
            every = arguments.outcomes
            beliefs = learn(hive, truth, every, options) if every else validate(hive, truth, options)
    sys.stdout.writelines(json.dumps(belief) + "\n" for belief in beliefs)
    check_ballots(beliefs, truth, votes)
    report(beliefs, truth, votes)


def validate(hive: Hive, items: Iterable[str], options: list[str]) -> list[Belief]:
    file = write(hive.folder.with_name("beliefs.jsonl"), ({"content": sentence(item)} for item in items))
    return hive.run("validate", f"--file={file}", *options)


def learn(hive: Hive, truth: dict[str, bool], every: int, options: list[str]) -> list[Belief]:
    """Each belief is as it stood before its outcome."""
    items, beliefs = list(truth), []
    for first in range(0, len(items), every):
        beliefs += validate(hive, items[first : first + every], options)
        hive.run("resolve", beliefs[first]["id"], json.dumps(truth[items[first]]))
    return beliefs


def write(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def sentence(item: str) -> str:
    return f"The claim of item {item} holds"


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def busiest(rows: list[dict[str, str]], count: int) -> Votes:
    votes: Votes = defaultdict(dict)
    for row in rows:
        if row["vote"] in DECISIVE:
            votes[row["validator"]].setdefault(row["item"], DECISIVE[row["vote"]])
    if len(votes) < count:
        sys.exit(f"only {len(votes)} judges voted: lower --nodes")
    return {name: votes[name] for name in sorted(votes, key=lambda name: (-len(votes[name]), name))[:count]}


def check_ballots(beliefs: list[Belief], items: Iterable[str], votes: Votes) -> None:
    recorded = {f"validator{index}": said for index, said in enumerate(votes.values())}
    for item, belief in zip(items, beliefs, strict=True):
        for ballot in belief["verdict"]["ballots"] + belief["verdict"]["first_ballots"]:
            if DECISIVE.get(ballot["vote"]) != recorded[ballot["validator"]].get(item):
                sys.exit(f"on {item}, {ballot['validator']} did not repeat its recorded vote")


def report(beliefs: list[Belief], truth: dict[str, bool], votes: Votes) -> None:
    def score(name: str, answers: list[bool | None]) -> None:
        pairs = zip(answers, truth.values(), strict=True)
        tally = Counter(None if answer is None else answer == true for answer, true in pairs)
        right, wrong, undecided = tally[True], tally[False], tally[None]
        of_decided = f"{wrong / (right + wrong):.1%}" if right + wrong else "none"
        errors = (
            f"error {of_decided} of those decided, {(wrong + undecided / 2) / len(truth):.1%} with undecided as half"
        )
        print(f"{name}: {right} right, {wrong} wrong, {undecided} undecided; {errors}", file=sys.stderr)

    def head_count(item: str) -> bool | None:
        lead = sum(1 if said[item] else -1 for said in votes.values() if item in said)
        return None if lead == 0 else lead > 0

    score("the hive", [VERDICTS.get(belief["status"]) for belief in beliefs])
    score("a head count of the same judges", [head_count(item) for item in truth])
    for name, said in votes.items():
        score(f"  {name!r}", [said.get(item) for item in truth])


if __name__ == "__main__":
    main()
