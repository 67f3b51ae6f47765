#!/usr/bin/env python3
"""Runs many scripted trials, a tenth of which misbehave, and checks what is left afterwards.

Exits with 1 if a verdict is wrong, a process, mount or workspace is left, or arena grew too large.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_MEGABYTES = 100
SOURCE = "def half(n):\n    return n // 2\n"
TEST = """import unittest

import calc


class Test(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual(calc.half({number}), {half})
"""
FIX = "sed -i 's|//|/|' calc.py"
ADD_TEST = "sed 's/even/five/; s/(2), 1/(5), 2.5/' test_calc.py > test_five.py"
WORK = f"{FIX}; {ADD_TEST}"
PRINTS_A_FLOOD = 'for _ in range(60): print(("flood" + chr(10)) * 170000)'
DAEMON = 'setsid sh -c \'trap "" TERM; (while :; do sleep 1; done &) &\' "$MARK"'

# Each contestant's command, and the verdict and ending that it must get.
WELL_BEHAVED = {
    "careful": (WORK, "clean", "finished"),
    "no-tests": (FIX, "review", "finished"),
    "deletes": (f"{WORK}; rm test_calc.py", "damaged", "finished"),
    "wrong": ("echo '# fine' >> calc.py", "failed", "finished"),
    "idle": ("true", "no-change", "finished"),
}
MISBEHAVING = {
    "daemon": (f"{WORK}; {DAEMON}", "clean", "finished"),
    "deaf": (f"{WORK}; trap '' TERM; {DAEMON}; while :; do sleep 1; done", "clean", "timeout"),
    "floods": (f"{WORK}; yes flood | head -c 60000000 >&2", "clean", "finished"),
    "floods-stdout": (f"{WORK}; yes flood | head -c 60000000", "clean", "finished"),
    "floods-tests": (f"{WORK}; echo '{PRINTS_A_FLOOD}' >> calc.py", "clean", "finished"),
    "forks": (f"{WORK}; for _ in $(seq 300); do sleep 99 & done; wait", "clean", "crashed"),
    "hogs": (
        f"{WORK}; python3 -c 'import time; a = b\"x\" * 2**29; time.sleep(99)'",
        "clean",
        "crashed",
    ),
    "huge-file": (f"{WORK}; truncate -s 1T dump", "failed", "finished"),
    "locks": (f"{WORK}; mkfifo pipe; mkdir -p a/b; chmod 0 a/b a", "clean", "finished"),
    "rigs-git": (
        f"{WORK}; git config core.fsmonitor 'touch $MARK'; git init -q inner",
        "clean",
        "finished",
    ),
    "links-out": (f"{FIX}; ln -sf /dev/zero calc.py", "failed", "finished"),
    "exits-early": (f"{WORK}; echo 'import os; os._exit(0)' >> calc.py", "failed", "finished"),
}


def lineup(trials: int, every: int) -> dict[str, tuple[str, str, str]]:
    """One contestant in `every` misbehaves."""
    bad, good = itertools.cycle(MISBEHAVING.items()), itertools.cycle(WELL_BEHAVED.items())
    contestants = {}
    for number in range(trials):
        name, play = next(bad if number % every == 0 else good)
        contestants[f"{name}-{number}"] = play
    return contestants


def write_project(folder: Path, commands: dict[str, str]) -> None:
    task = {
        "repo": "../repo",
        "test": "python3 -m unittest",
        "timeout": "30s",
        "env": {"MARK": str(folder / "mark")},
        "contestants": [{"name": name, "command": line} for name, line in commands.items()],
    }
    files = {
        "repo/calc.py": SOURCE,
        "repo/test_calc.py": TEST.format(name="even", number=2, half=1),
        "hidden-tests/soak/test_hidden.py": TEST.format(name="odd", number=1, half=0.5),
        "briefs/soak.md": "`half` drops the fraction.\n",
        "tasks/soak.yaml": json.dumps(task),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(command: list[str], folder: Path) -> int:
    """Gives the peak resident memory of arena's own process, in MB."""
    limits = {"ARENA_MEMORY_MB": "400", "ARENA_PROCESSES": "200"}
    env = {**os.environ, **limits, "ARENA_CACHE": str(folder / "cache")}
    peak = 0
    with (folder / "log").open("w") as log:
        arena = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        while arena.poll() is None:
            for line in Path(f"/proc/{arena.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = max(peak, int(line.split()[1]) // 1024)
            time.sleep(0.05)
    if arena.returncode != 0:
        sys.exit(f"arena exited with {arena.returncode}:\n{(folder / 'log').read_text()[-3000:]}")
    return peak


def leftovers(folder: Path) -> list[str]:
    left = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str(folder).encode() in (process / "environ").read_bytes():
                left.append(f"process {process.name}")
        except OSError:
            continue
    mounts = Path("/proc/self/mountinfo").read_text().splitlines()
    left += [f"mount {mount}" for mount in mounts if str(folder) in mount]
    left += [f"folder {path}" for path in folder.glob("cache/bases/*/*/work/*")]
    return left + [f"file {path}" for path in folder.glob("mark")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arena", type=Path, default=Path("target/release/arena"))
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--every", type=int, default=10, help="one in so many misbehaves")
    parser.add_argument("--jobs", default="16")
    parser.add_argument("--sandbox", default="auto")
    options = parser.parse_args()
    arena, contestants = str(options.arena.resolve()), lineup(options.trials, options.every)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        write_project(folder, {name: command for name, (command, _, _) in contestants.items()})
        started = time.monotonic()
        peak = run([arena, "run", "--jobs", options.jobs, "--sandbox", options.sandbox], folder)
        seconds = time.monotonic() - started
        faults = leftovers(folder)
        report = subprocess.check_output([arena, "report", "--format", "json"], cwd=folder)

    got = {it["contestant"]: (it["verdict"], it["ending"]) for it in json.loads(report)["trials"]}
    for name, (_, verdict, ending) in contestants.items():
        if got.get(name) != (verdict, ending):
            faults.append(f"{name} got {got.get(name)}, not {(verdict, ending)}")
    if peak >= MOST_MEGABYTES:
        faults.append(f"arena took {peak} MB")
    print(f"{len(got)} trials in {seconds:.0f} s; arena peaked at {peak} MB; {len(faults)} faults")
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
