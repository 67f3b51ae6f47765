"""What every measurement needs: a place to work, the downloads, and a stopwatch."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PEERS = ["repobench==0.8.1", "tampercheck==0.1.1"]
DJANGO = "4.1"
QUICK_PART_OF_DJANGO = ["django/utils", "tests/utils_tests/test_text.py", "docs/ref/utils.txt"]

PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    target: str = ""
    is_met: bool | None = None

    def __str__(self) -> str:
        met = {True: "yes", False: "**no**", None: ""}[self.is_met]
        return f"| {self.what} | {self.measured} | {self.target} | {met} |"


@dataclass(frozen=True)
class Timing:
    seconds: float
    output: str


def spell(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1000:.{1 if seconds < 0.02 else 0}f} ms"


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@dataclass(frozen=True)
class Bench:
    arena: Path
    python: str
    folder: Path
    is_quick: bool

    def size(self, full: int, quick: int) -> int:
        return quick if self.is_quick else full

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        (self.folder / name).mkdir(parents=True)
        return self.folder / name

    def time(
        self, command: Command, folder: Path, *, stdin: Path | None = None, worst_code: int = 0
    ) -> Timing:
        """Ends the benchmark if the command fails."""
        env = {**os.environ, "ARENA_CACHE": str(self.folder / "cache")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull}
        with (
            open(stdin or os.devnull) as given,
            tempfile.TemporaryFile("w+") as output,
            tempfile.TemporaryFile("w+") as errors,
        ):
            started = time.perf_counter()
            child = subprocess.Popen(
                command, cwd=folder, env=env, stdin=given, stdout=output, stderr=errors
            )
            child.wait()
            seconds = time.perf_counter() - started
            output.seek(0)
            errors.seek(0)
            if not 0 <= child.returncode <= worst_code:
                printed = (output.read() + errors.read())[-3000:]
                sys.exit(f"{command} exited with {child.returncode}:\n{printed}")
            return Timing(seconds, output.read())

    def run(self, command: Command, folder: Path) -> str:
        return self.time(command, folder).output

    def peak_megabytes(self, command: Command, folder: Path) -> float:
        """A child's peak starts at its parent's, so a fresh Python starts it."""
        return int(self.run([sys.executable, "-c", PRINT_PEAK, *command], folder)) / 1024

    def medians(
        self, commands: list[Command], folder: Path, rounds: int, stdin: Path | None = None
    ) -> list[float]:
        """The commands take turns, so that a slow spell of the machine hits them all."""
        times = [
            [self.time(command, folder, stdin=stdin).seconds for command in commands]
            for _ in range(1 + self.size(rounds, 1))
        ]
        return [statistics.median(column) for column in zip(*times[1:], strict=True)]

    def trials_of(self, run: Path) -> list[dict[str, Any]]:
        report = self.run([self.arena, "report", run, "--format", "json"], self.folder)
        return list(json.loads(report)["trials"])

    def commit(self, tree: Path) -> None:
        author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost"]
        self.run(["git", "init", "--quiet", "--initial-branch=main"], tree)
        self.run(["git", "add", "--all", "--force"], tree)
        self.run(["git", *author, "-c", "gc.auto=0", "commit", "--quiet", "-m", "Base"], tree)
        self.run(["git", "gc", "--quiet"], tree)

    def peers(self) -> Path:
        """The folder of their programs."""
        programs = self.folder / "peers/bin"
        if not (programs / "tampercheck").exists():
            self.run([self.python, "-m", "venv", self.fresh("peers")], self.folder)
            self.run([programs / "pip", "install", *PEERS], self.folder)
        return programs

    def django(self, tree: Path) -> None:
        """Fills the folder with Django's source release."""
        name = f"Django-{DJANGO}"
        if not (self.folder / f"{name}.tar.gz").exists():
            wanted = ["--no-deps", "--no-binary", "django", f"django=={DJANGO}"]
            self.run([self.peers() / "pip", "download", *wanted], self.folder)
        part = [f"{name}/{path}" for path in QUICK_PART_OF_DJANGO if self.is_quick]
        tree.mkdir(exist_ok=True)
        options = ["--strip-components=1", "--no-same-owner"]
        self.run(["tar", "-xf", self.folder / f"{name}.tar.gz", *options, *part], tree)
