"""`report` and `resume` on large runs, made by dealing the demo's trials out to many tasks."""

import json
import os
import random
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench import ROOT, Bench, Row, spell, write

COMMANDS = [
    ["report"],
    ["report", "--format", "json"],
    ["report", "--format", "html"],
    ["resume"],
]


def enlarge(demo: Path, run: Path, trials: int) -> None:
    manifest = json.loads((demo / "manifest.json").read_text())
    task, names = manifest["tasks"][0], [trial["contestant"] for trial in manifest["trials"]]
    manifest["tasks"], manifest["trials"] = [], []
    chance = random.Random(1)
    for number in range(trials):
        name, place = f"task-{number // len(names)}", number % len(names)
        if place == 0:
            definition = {**task["definition"], "name": name}
            manifest["tasks"].append({**task, "name": name, "definition": definition})
        trial = {"task": name, "contestant": names[place], "attempt": 1}
        manifest["trials"].append(trial)
        folder = run / "trials" / name / names[place] / "1"
        original = demo / "trials" / task["name"] / chance.choice(names[: place + 2]) / "1"
        shutil.copytree(original, folder, copy_function=os.link)
        record = json.loads((folder / "record.json").read_text())
        (folder / "record.json").unlink()
        write(folder, {"record.json": json.dumps({**record, "id": trial}, indent=2)})
    write(run, {"manifest.json": json.dumps(manifest, indent=2)})


def measure(bench: Bench) -> Iterator[Row]:
    folder = bench.fresh("reports")
    bench.run([bench.arena, "run", ROOT / "tasks/demo.yaml", "--out", "demo"], folder)
    enlarge(folder / "demo", folder / "small", bench.size(1_000, 7))
    enlarge(folder / "demo", folder / "large", bench.size(10_000, 70))
    for run in ["small", "large"]:
        # This writes the page, as the end of a real run has.
        bench.run([bench.arena, "resume", run], folder)
    os.sync()
    for command in COMMANDS:
        small, large = (
            [bench.time([bench.arena, *command, run], folder) for _ in range(bench.size(5, 1))]
            for run in ["small", "large"]
        )
        seconds = statistics.median(timing.seconds for timing in large)
        growth = seconds / statistics.median(timing.seconds for timing in small)
        megabytes = bench.peak_megabytes([bench.arena, *command, "large"], folder)
        yield Row(
            f"`{' '.join(command)}` on 10,000 trials",
            f"{spell(seconds)}, {megabytes:.0f} MB; {growth:.1f}× the time for 1,000",
            "< 1 s, < 150 MB, ≤ 12×",
            seconds < 1 and megabytes < 150 and growth <= 12,
        )
