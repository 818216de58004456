#!/usr/bin/env python3
"""Fills a one-node testnet with beliefs, and times recall by words over HTTP.

Each belief has 8 to 24 words from a vocabulary of 50,000 with Zipf's frequencies, and one in ten is false. Each query
takes 1 to 6 words of one belief, so the commonest words are asked for as often as they are written.
"""

import argparse
import itertools
import json
import random
import statistics
import subprocess
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from rig import Hive

VOCABULARY = [f"w{rank}" for rank in range(50_000)]
CUMULATIVE = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
QUERIES = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--credence", default="credence", help="the binary [default: credence]")
    parser.add_argument("--beliefs", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        scratch = Path(name)
        hive, queries = Hive(arguments.credence, scratch / "hive"), write_beliefs(scratch, arguments.beliefs)
        with hive.up("--nodes=1", f"--facts={scratch / 'facts.jsonl'}"):
            validate = hive.command("validate", f"--file={scratch / 'beliefs.jsonl'}")
            subprocess.run(validate, check=True, stdout=subprocess.DEVNULL)
            report("after loading", hive.folder, queries)
            hive.run("testnet", "kill", "0")
            hive.run("testnet", "start", "0")
            report("after a crash", hive.folder, queries)


def write_beliefs(folder: Path, count: int) -> list[str]:
    """Returns the queries."""
    dice, queries = random.Random(1), []
    with (folder / "facts.jsonl").open("w") as facts, (folder / "beliefs.jsonl").open("w") as beliefs:
        for number in range(count):
            words = dice.choices(VOCABULARY, cum_weights=CUMULATIVE, k=dice.randint(8, 24))
            content, is_true = " ".join(words), number % 10 != 9
            facts.write(json.dumps({"content": content, "true": is_true}) + "\n")
            beliefs.write(json.dumps({"content": content}) + "\n")
            if is_true and dice.random() * count < QUERIES / 0.9:
                queries.append(" ".join(dice.sample(words, dice.randint(1, 6))))
    return queries


def report(when: str, hive: Path, queries: list[str]) -> None:
    testnet = json.loads((hive / "testnet.json").read_text())
    connection = HTTPConnection(urlsplit(testnet["nodes"][0]["api"]).netloc)

    def milliseconds(query: str) -> float:
        start = time.perf_counter()
        target = "/v1/recall?" + urlencode({"q": query, "by": "words"})
        connection.request("GET", target, headers={"Authorization": f"Bearer {testnet['token']}"})
        body = connection.getresponse().read()
        elapsed = time.perf_counter() - start
        if not json.loads(body).get("results"):
            raise SystemExit(f"nothing was found for {query!r}: {body!r}")
        return 1000 * elapsed

    first = milliseconds(queries[0])
    cuts = statistics.quantiles(map(milliseconds, queries), n=100)
    size = sum(file.stat().st_size for file in hive.glob("node0/data/derived/recall/words/*"))
    print(
        f"{when}: first query {first:.0f} ms; then median {cuts[49]:.1f} ms, 95th percentile {cuts[94]:.1f} ms, "
        f"99th {cuts[98]:.1f} ms over {len(queries)} queries; index {size >> 20} MiB",
        flush=True,
    )


if __name__ == "__main__":
    main()
