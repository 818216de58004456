#!/usr/bin/env python3
"""Fills a testnet with beliefs, outcomes and cases, and times each page of the console in Chromium.

A time runs from the start of a navigation to the frame after the page is drawn with its data. Each page is opened with
the browser's cache cleared, with it kept, and by a link within the console. It exits 1 if a median is over 500 ms.

Run it as `CREDENCE_BINARY=... scripts/python.sh python benchmarks/console_speed.py`.
"""

import argparse
import json
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import sync_playwright

TESTS = Path(__file__).resolve().parent.parent / "tests" / "python"
sys.path += [str(TESTS), str(TESTS / "console")]

from browsing import Tab, launch, post  # noqa: E402

from testnet import Testnet  # noqa: E402

TARGET_MILLIS = 500
OUTCOMES = 1000
CASES = 1000
WAYS = ("first visit", "cached", "by a link")
STOPWATCH = """window.whenDrawn = (start) => new Promise((resolve) => {
    const look = () => document.querySelector('main[aria-busy=false]')
        && requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
    new MutationObserver(look).observe(document, { subtree: true, attributeFilter: ['aria-busy'] });
});
window.loaded = whenDrawn(0);"""
FOLLOW = "(hash) => { const drawn = whenDrawn(performance.now()); location.hash = hash; return drawn; }"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--beliefs", type=int, default=100_000)
    parser.add_argument("--nodes", type=int, default=4)
    parser.add_argument("--loads", type=int, default=5, help="of each page, in each way [default: 5]")
    parser.add_argument("--base-port", type=int)
    arguments = parser.parse_args()
    texts = [f"Service {n % 997} in rack {n % 89} answers on port {n}" for n in range(arguments.beliefs)]
    facts = ({"content": text, "true": n % 10 != 9} for n, text in enumerate(texts))
    options = [f"--nodes={arguments.nodes}", "--hives=2"]
    options += [f"--base-port={arguments.base_port}"] if arguments.base_port else []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        testnet = Testnet(Path(scratch), options, facts)
        try:
            slowest = measure(testnet, fill(testnet, texts), arguments.loads)
        finally:
            testnet.run("testnet", "down")
    sys.exit(slowest > TARGET_MILLIS)


def fill(testnet: Testnet, texts: list[str]) -> dict[str, str]:
    """Returns each page's address."""
    file, ids = testnet.dir / "rows.jsonl", []
    for start in range(0, len(texts), 10_000):
        file.write_text("".join(json.dumps({"content": text}) + "\n" for text in texts[start : start + 10_000]))
        ids += [json.loads(line)["id"] for line in testnet.run("--json", "validate", "--file", file).splitlines()]
        print(f"{len(ids)} beliefs", file=sys.stderr)
    testnet.run("trust", "bootstrap", "agent", 0.3)
    outcomes = testnet.dir / "outcomes.csv"
    outcomes.write_text("item,truth\n" + "".join(f"{id},{int(n % 10 != 9)}\n" for n, id in enumerate(ids[:OUTCOMES])))
    testnet.run("resolve", "--file", outcomes)

    def ask(number: int) -> str:
        request = {"key": str(number), "kind": "move", "change": f"Move service {number}", "beliefs": ids[-9:-1]}
        return str(post(testnet, "/v1/cases?wait=0", request)["id"])

    with ThreadPoolExecutor(8) as pool:
        cases = list(pool.map(ask, range(CASES)))
    for case in cases[:20]:
        testnet.run("case", "approve", case)
    testnet.run("validate", texts[0], "--shareable", "--hive", "hive2")
    return {
        "attention": "",
        "hive": "hive",
        "beliefs, newest": "beliefs",
        "beliefs, last page": f"beliefs?page={len(ids) // 50}",
        "beliefs, in conflict": "beliefs?conflict=true",
        "beliefs, search": "beliefs?q=service+12+rack",
        "beliefs, no match": "beliefs?status=stale",
        "belief": f"beliefs/{ids[len(ids) // 2]}",
        "actors": "actors",
        "actor": "actors/agent",
        "federation": "federation",
        "peer": "federation/hive2",
        "queue": "review",
        "all cases": "review?list=all&page=10",
        "card": f"review/{cases[-1]}",
        "telemetry": "telemetry",
        "audit": "audit",
    }


def measure(testnet: Testnet, pages: dict[str, str], loads: int) -> float:
    """Returns the slowest median."""
    with sync_playwright() as playwright:
        tab = Tab(launch(playwright).new_context(), testnet)
        tab.sign_in("admin")
        # A page of its own, since a tab's watch on every request would be timed too.
        page = tab.page.context.new_page()
        tab.page.close()
        page.add_init_script(STOPWATCH)
        devtools = page.context.new_cdp_session(page)

        def load(address: str, way: str) -> float:
            if way == "by a link":
                page.evaluate(FOLLOW, "#/nowhere")
                millis = page.evaluate(FOLLOW, f"#/{address}")
            else:
                page.goto(f"{tab.origin}/livez")
                if way == "first visit":
                    devtools.send("Network.clearBrowserCache")
                page.goto(f"{tab.origin}/#/{address}", wait_until="commit")
                millis = page.evaluate("window.loaded")
            if page.inner_text("h1") in ("Not found", "This page did not load"):
                raise SystemExit(f"{address} failed: {page.inner_text('main')}")
            return float(millis)

        print(f"{f'ms, median of {loads}':20}" + "".join(f"{way:>13}" for way in WAYS))
        slowest = 0.0
        for name, address in pages.items():
            medians = [statistics.median(load(address, way) for _ in range(loads)) for way in WAYS]
            print(f"{name:20}" + "".join(f"{median:13.0f}" for median in medians), flush=True)
            slowest = max(slowest, *medians)
        return slowest


if __name__ == "__main__":
    main()
