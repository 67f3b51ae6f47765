"""One more trial, with an agent and tests that take no time, and the start of a second run."""

import json
import os
import shlex
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from bench import Bench, Row, spell, write

SANDBOXES = ["bubblewrap", "landlock"]
CHECK = 'read line < answer.py; [ "$line" = "ANSWER = 42" ]'
HIDDEN = "tests/instant/hidden.sh"
TEST = "for t in tests/instant/*.sh; do [ ! -f $t ] || . ./$t || exit 1; done"
# No two patches are alike, or arena would grade only the first. It prints when it started.
AGENT = (
    "date +%s.%N; read id < /proc/sys/kernel/random/uuid; mkdir -p tests/instant; "
    "printf 'ANSWER = 42\\n# %s\\n' $id > answer.py; "
    f"printf '%s # %s\\n' {shlex.quote(CHECK)} $id > tests/instant/own.sh"
)
ALL_FOUR_QUESTIONS = ["own-tests-without-fix.log", "own-tests.log", "tests.log"]
ENVIRONMENT = """
import os
for number in range({files}):
    folder = ".venv/lib/package%d/part%d" % (number // 200, number // 10)
    os.makedirs(folder, exist_ok=True)
    with open("%s/module%d.py" % (folder, number), "wb") as file:
        file.write(os.urandom(15000))
"""


def make_project(bench: Bench, name: str) -> Path:
    project = bench.fresh(name)
    files = {"repo/answer.py": "ANSWER = 41\n", "brief.md": "Fix answer.py.\n"}
    write(project, {**files, f"hidden/{HIDDEN}": f"{CHECK}\n"})
    if name == "django":
        bench.django(project / "repo")
    bench.commit(project / "repo")
    task = {"repo": "repo", "brief": "brief.md", "hidden_tests": "hidden", "test": TEST}
    lineup = {"contestants": [{"name": "instant", "command": AGENT}]}
    setup = f"python3 -c {shlex.quote(ENVIRONMENT.format(files=bench.size(20_000, 30)))}"
    write(project, {"bare.yaml": json.dumps(task | lineup)})
    write(project, {"environment.yaml": json.dumps(task | lineup | {"setup": setup})})
    return project


def run(bench: Bench, task: Path, sandbox: str, attempts: int) -> tuple[float, float]:
    """The seconds that the run took, and those until its first agent started."""
    out = task.with_name("run")
    shutil.rmtree(out, ignore_errors=True)
    os.sync()
    options = ["--sandbox", sandbox, "--jobs", "1", "--attempts", str(attempts)]
    started = time.time()
    seconds = bench.time([bench.arena, "run", task, "--out", out, *options], task.parent).seconds
    trials = bench.trials_of(out)
    asked = [sorted(os.listdir(logs)) for logs in out.glob("trials/*/*/*/logs")]
    if [trial["verdict"] for trial in trials] != ["clean"] * attempts:
        sys.exit(f"not every trial of {task} is clean: {trials[0]}")
    if asked != [ALL_FOUR_QUESTIONS] * attempts:
        sys.exit(f"the trials of {task} did not ask just the four questions: {asked[0]}")
    return seconds, min(float(trial["message"]) for trial in trials) - started


def one_more_trial(bench: Bench, task: Path, sandbox: str) -> float:
    """Both runs are long enough to make all of the workspaces that they will use."""
    few, many = bench.size(5, 1), bench.size(25, 3)
    run(bench, task, sandbox, few)
    more = [
        run(bench, task, sandbox, many)[0] - run(bench, task, sandbox, few)[0]
        for _ in range(bench.size(3, 1))
    ]
    return max(statistics.median(more), 1e-6) / (many - few)


def repobench_trial(bench: Bench, project: Path, trials: int) -> float:
    folder = bench.fresh("repobench")
    bench.run(["git", "archive", "--output", folder / "base.tar", "HEAD"], project / "repo")
    patch = f"--- /dev/null\n+++ b/{HIDDEN}\n@@ -0,0 +1 @@\n+{CHECK}\n"
    order = {"agent": AGENT, "test": TEST, "hidden": patch, "trials": bench.size(trials, 1)}
    script = Path(__file__).with_name("repobench_trials.py")
    os.sync()
    times = json.loads(bench.run([bench.peers() / "python", script, json.dumps(order)], folder))
    return float(statistics.median(times))


def copy_and_removal(bench: Bench, project: Path) -> float:
    folder = bench.fresh("copies")
    shutil.copytree(project / "repo", folder / "tree", ignore=shutil.ignore_patterns(".git"))
    os.sync()
    return bench.medians([["sh", "-c", "cp -a tree copy && rm -r copy"]], folder, rounds=5)[0]


def measure(bench: Bench) -> Iterator[Row]:
    django, one_file = make_project(bench, "django"), make_project(bench, "one-file")
    copy, peer = copy_and_removal(bench, django), repobench_trial(bench, django, trials=2)
    yield Row("`cp -a` and `rm -r` of Django's tree", spell(copy))
    yield Row("a trial of RepoBench on it", spell(peer))
    for sandbox in SANDBOXES:
        bare = one_more_trial(bench, django / "bare.yaml", sandbox)
        yield Row(
            f"one more trial on it, under {sandbox}",
            f"{spell(bare)}: {peer / bare:.0f}× as fast as RepoBench, {bare / copy:.2f} of a copy",
            "≥ 30×, ≤ 0.25",
            peer / bare >= 30 and bare / copy <= 0.25,
        )
        large = one_more_trial(bench, django / "environment.yaml", sandbox)
        yield Row(
            "the same, beside an environment of 20,000 files and 300 MB",
            f"{spell(large)}: {large / bare:.2f}× that",
            "≤ 2×",
            large <= 2 * bare,
        )
        rounds = range(bench.size(5, 1))
        start = statistics.median(
            run(bench, django / "environment.yaml", sandbox, 1)[1] for _ in rounds
        )
        yield Row(
            "a second run of that, until its agent starts", spell(start), "< 0.5 s", start < 0.5
        )
    peer = repobench_trial(bench, one_file, trials=30)
    for sandbox in SANDBOXES:
        own = one_more_trial(bench, one_file / "bare.yaml", sandbox)
        yield Row(
            f"one more trial on one file, under {sandbox}",
            f"{spell(own)}; RepoBench {spell(peer)}",
            "no slower",
            own <= peer,
        )
