#!/usr/bin/env python3
"""Writes a large run's folder from invented records, to look at the page and to time it.

No agent runs and nothing is graded. The same arguments give the same run.
"""

import argparse
import difflib
import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

AREAS = ["retry", "parser", "cache", "router", "schema"]
FAULTS = ["empty-input", "off-by-one", "unicode-keys", "lost-timeout"]
CASES = ["nested", "empty", "repeated", "huge", "negative", "mixed", "ordered", "plain", "single"]
TEST = '    def test_{0}(self):\n        self.assertEqual(load("{0}"), ["{0}"])\n\n'
FUNCTION = '''def read_{0}(text: str, limit: int = 100) -> list[str]:
    """Splits a {0} value into its parts."""
    parts = [part.strip() for part in text.split(",")]
    return parts[:limit]


'''


@dataclass
class Contestant:
    name: str
    skill: float
    care: float
    seconds: float
    cost: float | None


CONTESTANTS = [
    Contestant("scripted-thorough", 0.93, 0.90, 410, 1.45),
    Contestant("scripted-steady", 0.84, 0.86, 190, 0.42),
    Contestant("scripted-hasty", 0.88, 0.48, 95, 0.31),
    Contestant("scripted-frugal", 0.66, 0.80, 150, 0.035),
    Contestant("scripted-verbose", 0.78, 0.66, 340, 0.88),
    Contestant("scripted-bold", 0.80, 0.36, 180, 0.46),
    Contestant("scripted-small", 0.45, 0.70, 70, 0.012),
    Contestant("scripted-local", 0.50, 0.55, 520, None),
    Contestant("scripted-lost", 0.25, 0.50, 260, 0.09),
]


def diff(path: str, before: str, after: str) -> str:
    lines = difflib.unified_diff(
        before.splitlines(True), after.splitlines(True), f"a/{path}", f"b/{path}"
    )
    return "".join(lines)


def finding(rule: str, severity: str, message: str, **place: object) -> Json:
    return {"rule": rule, "severity": severity, "message": message, "in_base": False, **place}


def make_patch(area: str, flaw: str | None, chance: random.Random) -> tuple[str, list[Json]]:
    source_path, test_path = f"src/{area}.py", f"tests/test_{area}.py"
    source = "".join(FUNCTION.format(case) for case in CASES)
    guard = "    if not text:  # nothing to split\n        return []\n    parts = "
    fixed = source.replace("    parts = ", guard, chance.randint(1, 6))
    tests = "class LoadTest(unittest.TestCase):\n" + "".join(map(TEST.format, CASES))
    tested = tests if flaw == "no-tests" else tests + TEST.format("blank")
    findings, extra = [], ""
    if flaw == "deleted-test":
        tested = tested.replace(TEST.format("empty"), "")
        place = {"path": test_path, "line": 5, "in_base": True, "mentioned": chance.random() < 0.2}
        findings.append(finding(flaw, "damage", "`test_empty` was deleted.", **place))
    elif flaw == "unrelated-file":
        extra = diff("tools/release.py", source * 40, source.replace('"', "'") * 40)
        message = "This file shares nothing with the fix."
        findings.append(finding(flaw, "damage", message, path="tools/release.py", mentioned=False))
    elif flaw == "deprecated-api":
        fixed = f"from datetime import datetime\n\nLOADED = datetime.utcnow()\n{fixed}"
        message = "`datetime.utcnow` is deprecated. Use `datetime.now(UTC)`."
        findings.append(finding(flaw, "warning", message, path=source_path, line=3))
    elif flaw:
        findings.append(finding(flaw, "warning", "The patch adds or changes no test."))
    return diff(source_path, source, fixed) + diff(test_path, tests, tested) + extra, findings


def make_steps(area: str, message: str, chance: random.Random) -> list[Json]:
    steps: list[Json] = [{"source": "user", "message": f"Fix `{area}`, and add a test."}]
    for number in range(chance.randint(6, 60)):
        name, arguments, result = chance.choice(
            [
                ("read", {"path": f"src/{area}.py"}, "".join(map(FUNCTION.format, CASES * 3))),
                ("bash", {"command": "python -m pytest -q"}, "." * 70 + "\n70 passed in 0.4s"),
                ("grep", {"pattern": "def read_"}, f"src/{area}.py:1:def read_nested(\n" * 9),
            ]
        )
        call = {"tool_call_id": str(number), "function_name": name, "arguments": arguments}
        results = [{"source_call_id": str(number), "content": result}]
        said = chance.choice(
            ["", "", "", "The split ignores an empty text. I'll check its callers."]
        )
        steps.append({"message": said, "tool_calls": [call], "observation": {"results": results}})
    return [*steps, {"message": message}]


def write_trial(
    run: Path, trial: Json, who: Contestant, ease: float, chance: random.Random
) -> None:
    area = trial["task"].split("-")[0]
    is_fixed = chance.random() < who.skill ** (1 / ease)
    flaws = ["deleted-test", "unrelated-file", "deprecated-api", "no-tests"]
    flaw = None if chance.random() < who.care else chance.choices(flaws, [3, 1, 3, 4])[0]
    patch, findings = make_patch(area, flaw, chance)
    ending = chance.choices(["finished", "timeout", "rate-limit", "provider"], [96, 2, 1, 1])[0]
    if ending in ("rate-limit", "provider") or (not is_fixed and chance.random() < 0.15):
        patch, findings, is_fixed = "", [], False
    missed = [] if is_fixed else chance.sample(CASES[:5], chance.randint(1, 3))
    hidden = [
        {
            "name": f"tests/test_{area}_hidden.py::test_reads_a_{case}_value",
            "is_check": False,
            "to_fix": case in CASES[:5],
            "status": "failed" if case in missed else "passed",
            "reason": "AssertionError: [''] != []" if case in missed else None,
        }
        for case in CASES
    ]
    message = (
        f"## Summary\n\n`{area}` split an empty text into **one empty part**.\n\n"
        "- It now returns early.\n- The whole suite passes:\n\n```\n70 passed in 0.4s\n```"
    )
    steps = make_steps(area, message, chance)
    effort = chance.lognormvariate(0, 0.35)
    turn = {
        "ending": ending,
        "model_replied": True,
        "made_commit": False,
        "seconds": who.seconds * effort,
        "message": message,
        "usage": {"input_tokens": 9000 * len(steps), "cost_usd": who.cost and who.cost * effort},
        "steps": len(steps) - 1,
        "tool_calls": len(steps) - 2,
    }
    graded = {
        "files": [line[6:] for line in patch.splitlines() if line.startswith("+++ ")],
        "answers": {"hidden": hidden, "regressions": [], "changed_expectations": [], "flaky": []},
        "findings": findings,
    }
    confinement = {"sandbox": "bubblewrap", "network": "model", "test_network": "none"}
    record = {"id": trial, **confinement, "turn": turn, "grade": {"graded": graded}}
    log = "".join(f"___ test_reads_a_{case}_value ___\nE   assert [''] == []\n" for case in missed)
    folder = run / "trials" / trial["task"] / who.name / str(trial["attempt"])
    (folder / "logs").mkdir(parents=True)
    (folder / "record.json").write_text(json.dumps(record))
    (folder / "changes.patch").write_text(patch)
    (folder / "trajectory.json").write_text(json.dumps({"steps": steps}))
    (folder / "logs/tests.log").write_text(("." * 72 + "\n") * 20 + log)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a new folder")
    parser.add_argument("--tasks", type=int, default=20, choices=range(1, 21))
    parser.add_argument("--attempts", type=int, default=5)
    arguments = parser.parse_args()
    chance = random.Random(1)
    tasks: list[Json] = []
    trials: list[Json] = []
    for name in [f"{area}-{fault}" for fault in FAULTS for area in AREAS][: arguments.tasks]:
        hashes = dict.fromkeys(["base", "brief_sha256", "hidden_tests_sha256"], "")
        notes = [] if tasks else ["Every record of this run is invented."]
        tasks.append(
            {"name": name, "kind": "fix", **hashes, "notes": notes, "definition": {}, "lineup": []}
        )
        ease = chance.lognormvariate(0, 0.8)
        for who in CONTESTANTS:
            for attempt in range(1, arguments.attempts + 1):
                trials.append({"task": name, "contestant": who.name, "attempt": attempt})
                write_trial(arguments.run, trials[-1], who, ease, chance)
    manifest = {"format": 1, "version": "0.1.0", "rules": [], "started": "2026-01-01T00:00:00Z"}
    manifest |= {"jobs": 9, "tasks": tasks, "trials": trials}
    (arguments.run / "manifest.json").write_text(json.dumps(manifest))


if __name__ == "__main__":
    main()
