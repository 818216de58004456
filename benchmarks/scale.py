#!/usr/bin/env python3
"""Fill a 4-node testnet under wrk's load. Print its rate and memory as it grows, then its disk and restart time."""

import argparse
import json
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

from rig import BELIEFS_A_SECOND, CONNECTIONS, operate, testnet, write_facts

SECONDS = 10
SEARCH_EVERY_SECONDS = 0.5


@contextmanager
def searching(hive: Path) -> Iterator[None]:
    """Keeps every node's index current. A busy node indexes only when a search makes it."""
    described = json.loads((hive / "testnet.json").read_text())
    headers = {"Authorization": f"Bearer {described['token']}"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    stop = threading.Event()

    def search(api: str) -> None:
        while not stop.wait(SEARCH_EVERY_SECONDS):
            direct.open(urllib.request.Request(f"{api}/v1/recall?q=zebra", headers=headers), timeout=60).read()

    with ThreadPoolExecutor(len(described["nodes"])) as pool:
        searches = [pool.submit(search, node["api"]) for node in described["nodes"]]
        try:
            yield
        finally:
            stop.set()
        for finished in searches:
            finished.result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the credence binary")
    parser.add_argument("--beliefs", type=int, default=1_000_000)
    parser.add_argument("--indexed", action="store_true", help="keep every node's search index current meanwhile")
    parser.add_argument("--scratch", default="/var/tmp", help="a real disk, or syncing costs nothing")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        hive = Path(scratch, "hive")
        facts = write_facts(arguments.binary, Path(scratch), arguments.beliefs + 2 * SECONDS * BELIEFS_A_SECOND)
        with testnet(arguments.binary, hive, facts) as target:
            start = 0
            while start < arguments.beliefs:
                start = target.sent
                with searching(hive) if arguments.indexed else nullcontext():
                    load = target.load(CONNECTIONS, SECONDS)
                print(
                    f"from {start:9,} beliefs {load['per_second']:6.0f} a second   99% {load['p99_ms']:5.0f} ms   "
                    f"{load['cpu_micros']:3.0f} µs of CPU each   {target.mebibytes():3.0f} MiB",
                    flush=True,
                )
            stored = sum(file.stat().st_size for file in (hive / "node1").rglob("*") if file.is_file())
            print(f"A node stores {stored / target.sent:.0f} bytes a verdict.")
            for label in ("its judge's facts", "no facts to read"):
                operate(arguments.binary, hive, "kill", "1")
                started = time.monotonic()
                operate(arguments.binary, hive, "start", "1")
                print(f"With {label}, it is ready {time.monotonic() - started:.2f} s after kill -9.")
                facts.write_text('{"content": "The sky is blue", "true": true}\n')


if __name__ == "__main__":
    main()
