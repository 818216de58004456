#!/usr/bin/env python3
"""Times `credence import` of a mem0 export into a four-node testnet, and checks every memory's result.

Of every ten memories, the `facts` judge knows seven to be true and two to be false, and has not heard of one.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from rig import Hive

RESULTS = ["confirmed"] * 7 + ["contradicted"] * 2 + ["unknown"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--credence", default="credence", help="the binary [default: credence]")
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--kill-halfway", action="store_true", help="kill a first import, and time the second")
    arguments = parser.parse_args()
    count: int = arguments.memories
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        facts, memories = write_files(Path(scratch), count)
        hive = Hive(arguments.credence, Path(scratch, "hive"))

        def verdicts() -> int:
            return max(int(node["verdicts"]) for node in hive.run("testnet", "status"))

        with hive.up(f"--facts={facts}"):
            if arguments.kill_halfway:
                with subprocess.Popen(hive.command("import", str(memories)), stdout=subprocess.DEVNULL) as first:
                    while first.poll() is None and verdicts() < count // 2:
                        time.sleep(0.2)
                    first.kill()
            start = time.perf_counter()
            *rows, last = hive.run("import", str(memories))
            seconds = time.perf_counter() - start
            right = sum(row["result"] == RESULTS[number % 10] for number, row in enumerate(rows))
            held, given = last["summary"]["already_imported"], verdicts()
    print(
        f"{count} memories in {seconds:.1f} s, at a load average of {os.getloadavg()[0]:.1f}: {right} with the "
        f"expected result, {held} already imported, {given} verdicts in the hive"
    )
    raise SystemExit(0 if right == given == count else 1)


def write_files(folder: Path, count: int) -> tuple[Path, Path]:
    texts = [f"Order {number} ships from warehouse {number % 97} and is paid by invoice" for number in range(count)]
    facts, memories = folder / "facts.jsonl", folder / "mem0.json"
    known = ((text, RESULTS[number % 10]) for number, text in enumerate(texts) if RESULTS[number % 10] != "unknown")
    facts.write_text("".join(json.dumps({"content": text, "true": it == "confirmed"}) + "\n" for text, it in known))
    results = [
        {"id": str(uuid.uuid4()), "memory": text, "user_id": f"user{number % 100}", "created_at": "2026-01-31T09:30Z"}
        for number, text in enumerate(texts)
    ]
    memories.write_text(json.dumps({"results": results}, indent=2))
    return facts, memories


if __name__ == "__main__":
    main()
