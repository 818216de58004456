#!/usr/bin/env python3
"""Fill a 4-node testnet under wrk's load. Print its rate and memory as it grows, then its disk and restart time."""

import argparse
import tempfile
import time
from pathlib import Path

from rig import BELIEFS_A_SECOND, CONNECTIONS, operate, testnet, write_facts

SECONDS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the credence binary")
    parser.add_argument("--beliefs", type=int, default=1_000_000)
    parser.add_argument("--scratch", default="/var/tmp", help="a real disk, or syncing costs nothing")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        hive = Path(scratch, "hive")
        facts = write_facts(arguments.binary, Path(scratch), arguments.beliefs + 2 * SECONDS * BELIEFS_A_SECOND)
        with testnet(arguments.binary, hive, facts) as target:
            start = 0
            while start < arguments.beliefs:
                start = target.sent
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
