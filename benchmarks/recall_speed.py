#!/usr/bin/env python3
"""Fills a one-node testnet with beliefs, and times recall by words over HTTP.

Each belief has 8 to 24 words from a vocabulary of 50,000 with Zipf's frequencies, and one in ten is false. Each query
takes 1 to 6 words of one belief, so the commonest words are asked for as often as they are written.

With --sentences it times recall by words and meaning together instead. The beliefs are that file's first distinct
lines, and each query is 3 to 8 words in a row from one of them.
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

from meanings import embed_everything
from rig import Hive

VOCABULARY = [f"w{rank}" for rank in range(50_000)]
CUMULATIVE = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))
QUERIES = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--credence", default="credence", help="the binary [default: credence]")
    parser.add_argument("--beliefs", type=int, default=1_000_000)
    parser.add_argument("--sentences", type=Path, help="a file with an English sentence on each line")
    parser.add_argument("--base-port", type=int)
    arguments = parser.parse_args()
    ports = [f"--base-port={arguments.base_port}"] if arguments.base_port else []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        scratch = Path(name)
        hive, by = Hive(arguments.credence, scratch / "hive"), {} if arguments.sentences else {"by": "words"}
        if arguments.sentences:
            queries = write_sentences(scratch, arguments.sentences, arguments.beliefs)
        else:
            queries = write_beliefs(scratch, arguments.beliefs)
        with hive.up("--nodes=1", f"--facts={scratch / 'facts.jsonl'}", *ports):
            validate = hive.command("validate", f"--file={scratch / 'beliefs.jsonl'}")
            subprocess.run(validate, check=True, stdout=subprocess.DEVNULL)
            if arguments.sentences:
                embed_everything(hive, arguments.beliefs)
            report("after loading", hive.folder, queries, by)
            hive.run("testnet", "kill", "0")
            hive.run("testnet", "start", "0")
            report("after a crash", hive.folder, queries, by)


def write_sentences(folder: Path, source: Path, count: int) -> list[str]:
    """Returns the queries."""
    lines = (" ".join(line.split()) for line in source.read_text().splitlines())
    sentences = list(dict.fromkeys(line for line in lines if line))[:count]
    if len(sentences) < count:
        raise SystemExit(f"{source} has only {len(sentences)} distinct lines: lower --beliefs")
    (folder / "facts.jsonl").write_text("".join(json.dumps({"content": it, "true": True}) + "\n" for it in sentences))
    (folder / "beliefs.jsonl").write_text("".join(json.dumps({"content": it}) + "\n" for it in sentences))
    dice, queries = random.Random(1), []
    for sentence in dice.sample(sentences, min(count, QUERIES)):
        words, length = sentence.replace('"', "").replace("*", "").split(), dice.randint(3, 8)
        start = dice.randint(0, max(0, len(words) - length))
        queries.append(" ".join(words[start : start + length]))
    return queries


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


def report(when: str, hive: Path, queries: list[str], by: dict[str, str]) -> None:
    testnet = json.loads((hive / "testnet.json").read_text())
    connection = HTTPConnection(urlsplit(testnet["nodes"][0]["api"]).netloc)

    def milliseconds(query: str) -> float:
        start = time.perf_counter()
        target = "/v1/recall?" + urlencode({"q": query, **by})
        connection.request("GET", target, headers={"Authorization": f"Bearer {testnet['token']}"})
        body = connection.getresponse().read()
        elapsed = time.perf_counter() - start
        if "results" not in (answer := json.loads(body)) or (by and not answer["results"]):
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
