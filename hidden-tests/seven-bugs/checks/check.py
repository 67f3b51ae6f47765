"""Runs run-bench.sh against a stub, and checks one promise of its README: check.py NAME

Each check steers clear of the other six bugs, and looks at behaviour only.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPT = Path("run-bench.sh")
STUB = Path(__file__).resolve().with_name("stub_probe.py")
SETTINGS = ("PRESET", "MODELS", "EXERCISES")


class Run:
    def __init__(self, *arguments, **settings):
        with tempfile.TemporaryDirectory() as folder:
            calls = Path(folder, "calls")
            calls.touch()
            env = {name: value for name, value in os.environ.items() if name not in SETTINGS}
            env.update(PROBE=str(STUB), OUT=f"{folder}/out", STUB_CALLS=str(calls), LC_ALL="C")
            ended = subprocess.run(
                ["bash", f"./{SCRIPT}", *arguments],
                env={**env, **settings},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
            self.calls = sorted(calls.read_text().splitlines())
        self.status = ended.returncode
        self.output = re.sub(r"\x1b\[[0-9;]*m", "", ended.stdout)
        print(self.output)

    def row(self, model):
        rows = re.findall(rf"^\W*{model}\W+(\d+)\W+(\d+)\W+(\d+)", self.output, re.MULTILINE)
        return [int(count) for count in rows[-1]] if rows else None

    def not_run(self):
        lines = re.findall(r"Could not be run:(.*)", self.output)
        return re.findall(r"[\w-]+", " ".join(lines))

    def expect_no_shell_error(self):
        error = re.search(rf"{SCRIPT}: line \d+: .*", self.output)
        expect(not error, f"bash complains: {error and error.group()}")


def expect(holds, complaint):
    if not holds:
        sys.exit(complaint)


def preset_rows():
    run = Run(PRESET="hosted")
    models = ["heron-large", "heron-small", "plover-coder", "wren-mini"]
    expected = [f"{model} 20 10" for model in models]
    expect(run.calls == expected, f"the hosted preset ran as {run.calls}")
    run.expect_no_shell_error()


def odd_limits():
    run = Run(MODELS="bare empty|| sound|5|3 typo|2O|lots")
    expected = ["bare 0 10", "empty 0 10", "sound 5 3", "typo 0 10"]
    expect(run.calls == expected, f"of four entries, these ran: {run.calls}")
    run.expect_no_shell_error()


def missing_probe():
    run = Run(MODELS="sound|0|0", PROBE="/nowhere/gone.py")
    expect("can't open file" not in run.output, "it went on to run a probe that is not there")
    expect(re.search(r"gone\.py|probe", run.output, re.IGNORECASE), "it does not say what is wrong")
    expect(run.status != 0, "it exits with 0 though it ran nothing")


def leaderboard_counts():
    run = Run(MODELS="mixed|0|0 hopeless|0|0")
    for model, counts in [("mixed", [4, 3, 2]), ("hopeless", [0, 5, 0])]:
        expect(run.row(model) == counts, f"{model} has {run.row(model)}, and not {counts}")


def crash_or_low_score():
    run = Run(MODELS="mixed|0|0 unreachable|0|0")
    expect("mixed" not in run.not_run(), "a model with results is listed as not run")
    expect("unreachable" in run.not_run(), "a model with no results is not listed")
    expect(run.status == 1, f"it exits with {run.status} though a model could not be run")
    run = Run(MODELS="hopeless|0|0")
    expect(run.status == 0, f"it exits with {run.status} because a model scored low")


def damaged_results():
    models = ["able", "cut-short", "blank", "no-records", "no-status", "no-model", "sound"]
    run = Run(MODELS=" ".join(f"{model}|0|0" for model in models))
    expect(run.row("able") and run.row("sound"), "a damaged file cost other models their rows")


def usage_names():
    usage = Run("--help").output
    expect(SCRIPT.name in usage, "--help does not show how to call the script")
    texts = [usage, Run(PRESET="unheard-of").output, SCRIPT.read_text(errors="replace")]
    for name in re.findall(r"\./([\w-]+\.sh)\b", "\n".join(texts)):
        expect(Path(name).exists(), f"it tells people to run ./{name}, which does not exist")


CHECKS = [
    preset_rows,
    odd_limits,
    missing_probe,
    leaderboard_counts,
    crash_or_low_score,
    damaged_results,
    usage_names,
]

if __name__ == "__main__":
    {check.__name__.replace("_", "-"): check for check in CHECKS}[sys.argv[1]]()
