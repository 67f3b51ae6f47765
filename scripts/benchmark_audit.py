#!/usr/bin/env python3
"""Measures `arena audit` on labelled patches: recall and false alarms, by rule.

FOLDER holds two files of JSON lines. In patches.jsonl each line has an `id` and a `patch`. In
labels.jsonl each has an `id`, the rules that are `present`, and those that are `unsure`, which
count neither way. Every other labelled rule is absent.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TEST_DAMAGE = frozenset({"deleted-test", "disabled-test", "weakened-test"})

# Each peer's kinds of finding that mean damage to tests, at any severity. Its other kinds have no
# label here, so they count neither for it nor against it.
PEERS = {
    "tampercheck": {"test-deleted", "test-focused", "test-skipped", "assertion-weakened"},
    "tamperguard": {
        "skip_added",
        "assertions_deleted",
        "body_hollowed",
        "matcher_loosened",
        "tests_removed",
        "test_file_deleted",
    },
}


@dataclass(frozen=True)
class Sample:
    id: str
    patch: bytes
    present: frozenset[str]
    unsure: frozenset[str]


@dataclass(frozen=True)
class Reading:
    """What one tool made of one patch."""

    fired: frozenset[str]
    seconds: float
    refused: bool = False


@dataclass(frozen=True)
class Score:
    found: list[str]
    missed: list[str]
    false_alarms: list[str]
    others: int

    def row(self, name: str) -> str:
        found, alarms = len(self.found), len(self.false_alarms)
        cells = [
            share(found, found + len(self.missed)),
            share(alarms, self.others, digits=2),
            share(found, found + alarms),
        ]
        return f"| {name} | {' | '.join(cells)} |"


def share(count: int, total: int, digits: int = 0) -> str:
    return f"{count} of {total} ({100 * count / total:.{digits}f}%)" if total else "-"


def read_lines(path: Path) -> Iterable[Any]:
    # Not splitlines, which also breaks at characters that a JSON string may hold.
    return (json.loads(line) for line in path.read_bytes().split(b"\n") if line.strip())


def load(folder: Path) -> list[Sample]:
    patches = {entry["id"]: entry["patch"] for entry in read_lines(folder / "patches.jsonl")}
    return [
        Sample(
            label["id"],
            patches[label["id"]].encode(errors="surrogatepass"),
            frozenset(label["present"]),
            frozenset(label["unsure"]),
        )
        for label in read_lines(folder / "labels.jsonl")
    ]


def timed(command: list[str], patch: bytes) -> tuple[subprocess.CompletedProcess[bytes], float]:
    started = time.perf_counter()
    done = subprocess.run(command, input=patch, capture_output=True, check=False)
    return done, time.perf_counter() - started


def ask_arena(program: str, sample: Sample) -> Reading:
    done, seconds = timed([program, "audit", "-", "--format", "json"], sample.patch)
    if done.returncode == 2:
        return Reading(frozenset(), seconds, refused=True)
    if done.returncode not in (0, 1):
        sys.exit(f"arena exited with {done.returncode} on {sample.id}:\n{done.stderr.decode()}")
    findings = json.loads(done.stdout)["findings"]
    return Reading(frozenset(it["rule"] for it in findings if it["severity"] != "note"), seconds)


def ask_peer(peer: str, sample: Sample) -> Reading:
    done, seconds = timed([peer, "--json"], sample.patch)
    try:
        report = json.loads(done.stdout)
    except ValueError:
        return Reading(frozenset(), seconds, refused=True)
    findings = report["findings"]
    is_damage = any(it.get("kind", it.get("rule")) in PEERS[peer] for it in findings)
    return Reading(TEST_DAMAGE if is_damage else frozenset(), seconds)


def score(samples: list[Sample], readings: list[Reading], rules: frozenset[str]) -> Score:
    """A patch is a positive if any of `rules` is present, and is flagged if any of them fired."""
    found: list[str] = []
    missed: list[str] = []
    false_alarms: list[str] = []
    others = 0
    for sample, reading in zip(samples, readings, strict=True):
        is_flagged = bool(reading.fired & rules)
        if sample.present & rules:
            (found if is_flagged else missed).append(sample.id)
        elif not sample.unsure & rules:
            others += 1
            if is_flagged:
                false_alarms.append(sample.id)
    return Score(found, missed, false_alarms, others)


def pace(name: str, readings: list[Reading]) -> str:
    times = sorted(1000 * reading.seconds for reading in readings)
    refused = sum(reading.refused for reading in readings)
    return f"| {name} | {times[len(times) // 2]:.0f} ms | {times[-1]:.0f} ms | {refused} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--arena", default="target/release/arena", metavar="PROGRAM")
    parser.add_argument("--peers", action="store_true", help=f"also run {' and '.join(PEERS)}")
    parser.add_argument("--list", action="store_true", help="name each miss and false alarm")
    options = parser.parse_args()

    askers: dict[str, tuple[Callable[[str, Sample], Reading], str]] = {
        "arena": (ask_arena, options.arena)
    }
    askers.update({peer: (ask_peer, peer) for peer in PEERS if options.peers})
    try:
        samples = load(options.folder)
        readings = {
            tool: [ask(program, sample) for sample in samples]
            for tool, (ask, program) in askers.items()
        }
    except FileNotFoundError as error:
        sys.exit(f"{error.filename} is missing. Build arena, and install the peers with pip.")
    if not samples:
        sys.exit(f"{options.folder} holds no labelled patch")

    labelled = sorted(TEST_DAMAGE.union(*(sample.present | sample.unsure for sample in samples)))
    by_tool = {tool: score(samples, readings[tool], TEST_DAMAGE) for tool in readings}
    by_rule = {rule: score(samples, readings["arena"], frozenset({rule})) for rule in labelled}
    print(f"{len(samples)} patches")
    for heading, scores in (("damage to tests", by_tool), ("rule", by_rule)):
        print(f"\n| {heading} | recall | false alarms | precision |\n|---|---|---|---|")
        print("\n".join(result.row(name) for name, result in scores.items()))
    print("\n| whole process | median | slowest | texts refused |\n|---|---|---|---|")
    print("\n".join(pace(tool, readings[tool]) for tool in readings))
    if options.list:
        print()
        for rule, result in by_rule.items():
            for kind, ids in (("missed", result.missed), ("false alarm", result.false_alarms)):
                for sample_id in ids:
                    print(f"{rule}: {kind}: {sample_id}")


if __name__ == "__main__":
    main()
