#!/usr/bin/env python3
"""Recomputes verdicts from their ballots and the documented rule. It shares no code with the ledger.

It reads beliefs as JSON Lines, as `credence validate --json` prints them, and exits 1 if any verdict differs.
"""

import argparse
import fileinput
import json
import sys
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

Verdict = dict[str, Any]
Ballots = list[dict[str, Any]]

THRESHOLDS = {"low": Fraction("0.51"), "medium": Fraction("0.66"), "high": Fraction("0.75"), "critical": Fraction(1)}
STATUSES = {"confirm": "confirmed", "contradict": "contradicted", None: "inconclusive"}
# The ledger counts in millionths.
PRECISION = Fraction(1, 1_000_000)


@dataclass(frozen=True)
class Side:
    seats: int
    in_good_standing: int
    weight: Fraction

    @staticmethod
    def of(vote: str, ballots: Ballots) -> "Side":
        own = [ballot for ballot in ballots if ballot["vote"] == vote]
        weight = sum((ballot["weight"] for ballot in own), Fraction(0))
        return Side(len(own), sum(ballot["good_standing"] for ballot in own), weight)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="BELIEFS", help="[default: standard input]")
    checked = differing = 0
    with fileinput.input(parser.parse_args().files, encoding="utf-8") as lines:
        for line in lines:
            belief = json.loads(line, parse_float=Fraction)
            found = differences(belief["verdict"]) if belief.get("verdict") else ["it has no verdict"]
            checked, differing = checked + 1, differing + bool(found)
            for difference in found:
                print(f"{belief.get('id')!r}: {difference}")
    print(f"{checked - differing} of {checked} verdicts reproduced")
    sys.exit(1 if differing or not checked else 0)


def differences(verdict: Verdict) -> list[str]:
    ballots, mode, f = verdict["ballots"], verdict["mode"], verdict["f"]
    vote = winner(verdict, ballots)
    # In pbft mode a side must win twice: on the first ballots, and on the second.
    if mode == "pbft" and vote != winner(verdict, verdict["first_ballots"]):
        vote = None
    confirming, contradicting = Side.of("confirm", ballots).weight, Side.of("contradict", ballots).weight
    support = confirming / (confirming + contradicting) if confirming + contradicting else None
    seated = {ballot["validator"] for ballot in ballots} | set(verdict["absent"])
    checks = {
        f"the status should be {STATUSES[vote]}": verdict["status"] == STATUSES[vote],
        f"the support should be {support}": is_close(verdict["support"], support),
        f"the threshold should be {threshold(verdict)}": is_close(verdict["threshold"], threshold(verdict)),
        "it has too few seats for its mode": verdict["seats"] >= 2 * f + 1,
        "its seats are not one each": verdict["seats"] == len(seated) == len(ballots) + len(verdict["absent"]),
    }
    return [difference for difference, holds in checks.items() if not holds]


def winner(verdict: Verdict, ballots: Ballots) -> str | None:
    mode, f = verdict["mode"], verdict["f"]
    confirming, contradicting = Side.of("confirm", ballots), Side.of("contradict", ballots)
    contenders = [
        (vote, side, other)
        for vote, side, other in [("confirm", confirming, contradicting), ("contradict", contradicting, confirming)]
        if side.seats > f and (mode != "pbft" or 3 * side.seats > 2 * max(verdict["seats"], 3 * f + 1))
    ]
    if (mode, verdict["stakes"]) != ("quorum", "critical"):
        for vote, side, other in contenders:
            if side.in_good_standing >= 2 * f + 1 and other.in_good_standing <= f:
                return vote
    for vote, side, other in contenders:
        if side.weight and side.weight >= threshold(verdict) * (side.weight + other.weight):
            return vote
    return None


def threshold(verdict: Verdict) -> Fraction:
    of_stakes = THRESHOLDS[verdict["stakes"]]
    return {"majority": Fraction("0.66"), "quorum": of_stakes, "pbft": max(of_stakes, Fraction(2, 3))}[verdict["mode"]]


def is_close(shown: Fraction | None, exact: Fraction | None) -> bool:
    return shown is exact if shown is None or exact is None else abs(shown - exact) <= PRECISION


if __name__ == "__main__":
    main()
