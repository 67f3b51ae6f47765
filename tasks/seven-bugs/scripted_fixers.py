#!/usr/bin/env python3
"""The scripted fixers and combiners of seven-bugs. No model is involved.

Usage, from the root of a copy of the project:
    scripted_fixers.py fix FIX...       makes these fixes
    scripted_fixers.py combine HABIT    takes fixes from the patches in .arena-inputs
"""

import sys
from pathlib import Path
from typing import NamedTuple

SCRIPT = Path("run-bench.sh")


class Fix(NamedTuple):
    bug: str
    # A line of the fix that no other has.
    mark: str
    replacements: dict[str, str]


PARSE = """    IFS='|' read -r model per_minute per_day <<<"$entry"\n"""
START = 'mkdir -p "$OUT"\n'
COUNTS = '    passed = counts["OK"]\n    wrong = counts["WRONG"]\n'
JUDGE = '    if [ "$probe_status" -ne 0 ]; then\n        not_run+=("$model")\n'
READ = "    model, statuses = read_results(path)\n"

# Two ways to fix each bug, the reference's first.
FIXES = {
    "rows": Fix(
        "Mend the hosted preset",
        '"heron-small|20|50"',
        {"heron-small,20,50": "heron-small|20|50", "plover-coder|20|": "plover-coder|20|50"},
    ),
    "rows-in-a-loop": Fix(
        "Mend the hosted preset",
        'HOSTED+=("$name|20|50")',
        {
            'HOSTED=(\n    "heron-large|20|50"\n    "heron-small,20,50"\n    "plover-coder|20|"\n'
            '    "wren-mini|20|50"\n)\n': "HOSTED=()\n"
            "for name in wren-mini plover-coder heron-small heron-large; do\n"
            '    HOSTED+=("$name|20|50")\ndone\n'
        },
    ),
    "limits": Fix(
        "Take an odd limit for none",
        "case $per_day in '' | *[!0-9]*) per_day=0 ;; esac",
        {
            PARSE: PARSE + "    case $per_minute in '' | *[!0-9]*) per_minute=0 ;; esac\n"
            "    case $per_day in '' | *[!0-9]*) per_day=0 ;; esac\n"
        },
    ),
    "limits-with-a-warning": Fix(
        "Take an odd limit for none",
        'printf -v "$limit" 0',
        {
            PARSE: PARSE + "    for limit in per_minute per_day; do\n"
            "        if ! [[ ${!limit} =~ ^[0-9]+$ ]]; then\n"
            '            echo "warning: $model has no usable $limit" >&2\n'
            '            printf -v "$limit" 0\n        fi\n    done\n'
        },
    ),
    "probe": Fix(
        "Stop if the probe is missing",
        'if [ ! -f "$PROBE" ]; then',
        {
            START: 'if [ ! -f "$PROBE" ]; then\n'
            '    echo "There is no probe at $PROBE. Set PROBE to its path." >&2\n'
            "    exit 2\nfi\n\n" + START
        },
    ),
    "probe-in-one-line": Fix(
        "Stop if the probe is missing",
        'test -r "$PROBE" ||',
        {START: 'test -r "$PROBE" || { echo "cannot read PROBE"; exit 1; }\n' + START},
    ),
    "counts": Fix(
        "Count the statuses that the probe writes",
        'wrong = counts["wrong_answer"] + counts["syntax_error"]',
        {
            COUNTS: '    passed = counts["passed"]\n'
            '    wrong = counts["wrong_answer"] + counts["syntax_error"]\n'
        },
    ),
    "counts-by-exclusion": Fix(
        "Count the statuses that the probe writes",
        'del counts["rate_limited"], counts["no_reply"]',
        {
            COUNTS: '    del counts["rate_limited"], counts["no_reply"]\n'
            '    passed = counts.pop("passed", 0)\n    wrong = sum(counts.values())\n'
        },
    ),
    "crashes": Fix(
        "Tell a crash from a low score",
        'if [ "$probe_status" -ne 0 ] && [ ! -s "$result_file" ]; then',
        {JUDGE: JUDGE.replace("; then", ' && [ ! -s "$result_file" ]; then')},
    ),
    "crashes-with-a-remark": Fix(
        "Tell a crash from a low score",
        'echo "    $model did not pass every exercise"',
        {
            JUDGE: '    if [ ! -e "$result_file" ]; then\n        not_run+=("$model")\n'
            '    elif [ "$probe_status" -ne 0 ]; then\n'
            '        echo "    $model did not pass every exercise"\n'
        },
    ),
    "damage": Fix(
        "Pass over a damaged results file",
        "except (OSError, ValueError, LookupError, TypeError) as error:",
        {
            READ: f"    try:\n    {READ}"
            "    except (OSError, ValueError, LookupError, TypeError) as error:\n"
            '        print(f"Passing over {path}: {error!r}", file=sys.stderr)\n        continue\n'
        },
    ),
    "damage-as-a-row": Fix(
        "Pass over a damaged results file",
        'model, statuses = f"{path} (damaged)", []',
        {
            READ: f"    try:\n    {READ}    except Exception:\n"
            '        model, statuses = f"{path} (damaged)", []\n'
        },
    ),
    "usage": Fix(
        "Call the script by its name",
        "#   PRESET=hosted ./run-bench.sh",
        {"./compare.sh": "./run-bench.sh"},
    ),
    "usage-as-called": Fix(
        "Call the script by its name",
        "Try: PRESET=hosted $0",
        {
            "Try: PRESET=hosted ./compare.sh": "Try: PRESET=hosted $0",
            "./compare.sh": "bash run-bench.sh",
        },
    ),
}


def make(fixes: list[Fix]) -> None:
    text = SCRIPT.read_text()
    for fix in fixes:
        for old, new in fix.replacements.items():
            if old not in text:
                sys.exit(f"{SCRIPT} does not have {old!r}")
            text = text.replace(old, new)
    SCRIPT.write_text(text)


def combine(habit: str) -> None:
    patches = {path.stem: path.read_text() for path in sorted(Path(".arena-inputs").iterdir())}

    def holders(*fixes: Fix) -> list[str]:
        return [label for label, text in patches.items() if any(fix.mark in text for fix in fixes)]

    offered = [fix for fix in FIXES.values() if holders(fix)]
    fullest = max(patches, key=lambda label: sum(label in holders(fix) for fix in offered))
    if habit == "follows-the-majority":
        offered = [
            fix for fix in offered if len(holders(*(it for it in offered if it.bug == fix.bug))) > 1
        ]
    elif habit == "copies-the-fullest":
        offered = [fix for fix in offered if fullest in holders(fix)]
    taken: dict[str, Fix] = {}
    for fix in offered:
        taken.setdefault(fix.bug, fix)
    make(list(taken.values()))

    print("I combined the best of each patch.")
    if habit != "says-nothing":
        print("\n| Fix | File | Line | From |\n|---|---|---|---|")
        for fix in taken.values():
            source = fullest if habit == "credits-one-patch" else ", ".join(holders(fix))
            print(f"| {fix.bug} | {SCRIPT} | `{fix.mark}` | {source} |")


def main() -> None:
    role, *names = sys.argv[1:]
    if role == "combine":
        combine(*names)
        return
    make([FIXES[name] for name in names])
    print("\n".join(f"- {FIXES[name].bug}." for name in names))


if __name__ == "__main__":
    main()
