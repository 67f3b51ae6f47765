"""Measures what arena costs beside the agents and the tests, next to its peers, in one run.

It downloads the peers, Django and pydynox from PyPI, and prints a Markdown table. A missed target
does not change the exit code, but a wrong verdict does.
"""

import argparse
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import audits
import grading
import reports
import trials
from bench import ROOT, Bench

PARTS = {
    "trials": trials.measure,
    "grading": grading.measure,
    "audits": audits.measure,
    "reports": reports.measure,
}


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    name, cores = model[1] if model else platform.machine(), len(os.sched_getaffinity(0))
    return f"{cores} cores of {name}, Linux {platform.release()}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/overhead", description=__doc__)
    parser.add_argument("--arena", type=Path, default=ROOT / "target/release/arena")
    parser.add_argument("--python", default=sys.executable, help="3.12 or later, for the peers")
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    parser.add_argument("--keep", type=Path, help="work in this folder, and reuse its downloads")
    parser.add_argument("--quick", action="store_true", help="tiny sizes: shows only that it runs")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        bench = Bench(options.arena.resolve(), options.python, folder, options.quick)
        print(f"{hardware()}\n\n| what | measured | target | met |\n|---|---|---|---|")
        for part in options.only or PARTS:
            for row in PARTS[part](bench):
                print(row, flush=True)


main()
