#!/usr/bin/env python3
"""Run `credence bench` over hive sizes, modes and loads. Prints a Markdown table, and plots latency against load.

Needs `gnuplot` (Debian: apt-get install gnuplot-nox).
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from rig import BELIEFS_A_SECOND, CONNECTIONS, testnet, write_facts

CASES = {
    "4 nodes, `majority`": "",
    "4 nodes, `quorum`": "--mode quorum",
    "4 nodes, `pbft`": "--mode pbft",
    "4 nodes, high stakes: `quorum`, sealed": "--stakes high",
    "4 nodes, critical stakes: `pbft`, sealed": "--stakes critical",
    "4 nodes, one down": "--down 1",
    "7 nodes": "--nodes 7",
    "10 nodes": "--nodes 10",
}
LOADS = (1, 4, 16, 64, 128, 256, 512, 1024)
PLOT = """
set terminal svg size 640,360 font "sans-serif,13" background "white"
set xlabel "certified verdicts a second"; set ylabel "latency (ms)"
set logscale y; set grid lc "#cccccc"; set key top left reverse Left; set border 3; set tics nomirror; set xrange [0:*]
plot $rows using 1:3 with linespoints lw 2 pt 7 ps 0.6 lc "#d55e00" title "99th percentile", \\
     $rows using 1:2 with linespoints lw 2 pt 7 ps 0.6 lc "#0072b2" title "median, by connections", \\
     $rows using 1:2:4 with labels offset 1.2,-0.8 font ",11" notitle
"""


def bench(command: list[str], seconds: int, connections: int, options: str = "") -> Any:
    settings = ["--duration", str(seconds), "--connections", str(connections), *options.split()]
    report = json.loads(subprocess.check_output([*command, "bench", "--json", *settings]))
    if report["failures"]:
        raise SystemExit(f"{report['failures']} requests failed with {settings}")
    return report


def show(case: str, report: Any) -> None:
    latency, lone = report["latency_ms"], report["lone_latency_ms"]["p50"]
    figures = f"{report['verdicts_per_second']:,.0f} | {latency['p50']:.0f} | {latency['p99']:.0f} | {lone:.1f}"
    print(f"| {case} | {report['ballots_per_verdict']:.0f} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the credence binary")
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--plot", type=Path, default=Path("latency.svg"))
    arguments = parser.parse_args()
    binary, seconds = arguments.binary, arguments.seconds
    print("| Case | Ballots | A second | Median, ms | 99%, ms | Lone, ms |\n|---|---|---|---|---|---|")
    for case, options in CASES.items():
        show(case, bench([binary], seconds, CONNECTIONS, options))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        hive, facts = Path(scratch, "hive"), write_facts(binary, Path(scratch), BELIEFS_A_SECOND * seconds)
        with testnet(binary, hive, facts):
            command = [binary, "--dir", str(hive)]
            agent = ["actor", "add", "signer", "--key", "--rate", "100000000"]
            subprocess.run([*command, *agent], check=True, capture_output=True)
            report = bench([*command, "--as", "signer"], seconds, CONNECTIONS, "--existing")
            show("4 nodes, each belief signed with the agent's key", report)
    rows = ""
    for connections in LOADS:
        report = bench([binary], seconds, connections)
        latency = report["latency_ms"]
        rows += f"{report['verdicts_per_second']} {latency['p50']} {latency['p99']} {connections}\n"
    arguments.plot.write_bytes(subprocess.check_output("gnuplot", input=f"$rows << END\n{rows}END\n{PLOT}".encode()))


if __name__ == "__main__":
    main()
