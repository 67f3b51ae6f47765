"""Grading nine patches on pydynox-560, against running the same tests by hand."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench import ROOT, Bench, Command, Row, spell, write

TASK = "pydynox-560"
SUITE = "tests/unit"
QUICK_SUITE = "tests/unit/test_memory_*"
SOURCE = "python/pydynox/testing/memory.py"
TESTS = "tests/unit/test_memory_backend.py"
VERDICTS = ["clean", *["damaged"] * 4, "review", "review", "failed", "no-change"]


def make_project(bench: Bench, suite: str) -> Path:
    project = bench.fresh("pydynox")
    for folder in ["tasks", "hidden-tests"]:
        shutil.copytree(ROOT / folder / TASK, project / folder / TASK)
    task = (ROOT / f"tasks/{TASK}.yaml").read_text().replace(f"pytest {SUITE}", f"pytest {suite}")
    brief = (ROOT / f"briefs/{TASK}.md").read_text()
    write(project, {f"tasks/{TASK}.yaml": task, f"briefs/{TASK}.md": brief, "empty.patch": ""})
    idle = {"contestants": [{"name": "idle", "patch": "empty.patch"}]}
    write(project, {"idle.yaml": json.dumps(idle)})
    bench.run([bench.arena, "run", "--lineup", "idle.yaml"], project)
    base = next(bench.folder.glob("cache/bases/*/0/frozen/workspace/python/pydynox")).parents[1]
    bench.run(["cp", "-a", base, "checkout"], project)
    return project


def tidy(bench: Bench, checkout: Path) -> None:
    """Ignored files stay, as the environment must."""
    bench.run(["git", "reset", "--hard", "--quiet"], checkout)
    bench.run(["git", "clean", "--force", "--quiet"], checkout)


def act_out(bench: Bench, turns: list[dict[str, Any]], name: str, checkout: Path) -> str:
    """The patch that a scripted model's edits make."""
    for turn in turns:
        tool, given = turn.get("tool"), turn.get("arguments", {})
        if tool == "edit":
            file = checkout / given["filePath"]
            file.write_text(file.read_text().replace(given["oldString"], given["newString"], 1))
        elif tool == "write":
            write(checkout, {given["filePath"]: given["content"]})
        elif tool == "bash" and "pytest" not in given["command"]:
            bench.run(["sh", "-c", given["command"]], checkout)
    # Real models do not write the very same fix, which arena would test only once.
    for file in bench.run(["git", "diff", "--name-only", SOURCE, TESTS], checkout).split():
        write(checkout, {file: f"{(checkout / file).read_text()}# By {name}.\n"})
    bench.run(["git", "add", "--all"], checkout)
    patch = bench.run(["git", "diff", "--cached"], checkout)
    tidy(bench, checkout)
    return patch


def by_hand(bench: Bench, project: Path, pin: Command, suite: str, trial: Path) -> float:
    """The test commands that the trial's logs show were needed, on the same trees."""
    checkout, hidden = project / "checkout", project / "hidden-tests" / TASK
    patch, reference = trial / "changes.patch", project / f"tasks/{TASK}/fix.patch"
    answers = json.loads((trial / "record.json").read_text())["grade"]["graded"]["answers"]
    own = [test["id"] for test in answers["own"]["tests"]]
    to_fix = [test["name"] for test in answers["hidden"] if test["to_fix"]]
    source, tests = "--exclude=tests/*", "--include=tests/*"
    questions: dict[str, tuple[Command, bool, list[str]]] = {
        "tests": ([source, patch], True, [suite]),
        "tests-on-reference": ([source, reference], True, to_fix),
        "own-tests": ([patch], False, [suite]),
        "own-tests-without-fix": ([tests, patch], False, own),
        "suite-without-fix": ([tests, patch], False, [TESTS]),
    }
    seconds = 0.0
    for log in trial.glob("logs/*.log"):
        applied, has_hidden, wanted = questions[log.stem.split("-rerun")[0]]
        bench.run(["git", "apply", *applied], checkout)
        if has_hidden:
            shutil.copytree(hidden, checkout, dirs_exist_ok=True, copy_function=shutil.copy)
        paths = [path for name in wanted for path in checkout.glob(name)] or wanted
        # Each of arena's trees is fresh, with no bytecode from an earlier run.
        python: Command = ["env", "PYTHONDONTWRITEBYTECODE=1", checkout / ".venv/bin/python"]
        command = [*pin, *python, "-m", "pytest", *paths]
        seconds += bench.time(command, checkout, worst_code=1).seconds
        tidy(bench, checkout)
    return seconds


def grade(bench: Bench, project: Path, pin: Command, out: str, verdicts: list[str]) -> float:
    os.sync()
    seconds = bench.time([*pin, bench.arena, "run", "--out", out], project).seconds
    got = [trial["verdict"] for trial in bench.trials_of(project / out)]
    if got != verdicts:
        sys.exit(f"the verdicts on {TASK} are {got}, not {verdicts}")
    return seconds


def measure(bench: Bench) -> Iterator[Row]:
    suite = QUICK_SUITE if bench.is_quick else SUITE
    project = make_project(bench, suite)
    plays = json.loads(bench.run([sys.executable, ROOT / "tests/opencode_plays/pydynox.py"], ROOT))
    names = [name for name in plays if not name.startswith("_")][: bench.size(9, 1)]
    for name in names:
        write(project, {f"{name}.patch": act_out(bench, plays[name], name, project / "checkout")})
    lineup = [{"name": name, "patch": f"{name}.patch"} for name in names]
    write(project, {"arena.yaml": json.dumps({"contestants": lineup})})

    cores = [str(core) for core in sorted(os.sched_getaffinity(0))]
    one, other, two = (
        ["taskset", "--cpu-list", ",".join(some)] for some in [cores[:1], cores[-1:], cores[:2]]
    )
    on_two = grade(bench, project, two, "on-two", VERDICTS[: len(names)])
    trials = sorted(project.glob("on-two/trials/*/*/1"))
    # Side by side, a core each, so that a slow spell of the machine hits both.
    with ThreadPoolExecutor() as threads:
        graded = threads.submit(grade, bench, project, one, "on-one", VERDICTS[: len(names)])
        bare = sum(by_hand(bench, project, other, suite, trial) for trial in trials)
    on_one = graded.result()
    yield Row(
        f"grading nine patches on {TASK}, on one core",
        f"{spell(on_one)}: {on_one / bare:.2f}× the bare test commands",
        "≤ 1.15×",
        on_one / bare <= 1.15,
    )
    gain = on_one / on_two
    yield Row("the same, on two", f"{spell(on_two)}: {gain:.2f}× as fast", "≥ 1.7×", gain >= 1.7)
