#!/usr/bin/env bash
# Puts the same exercises to several models, and prints a leaderboard.
#
#   ./compare.sh                         the models of a local server
#   PRESET=hosted ./compare.sh           the models of the hosted service
#   MODELS='finch|10|200' ./compare.sh   your own list
#
# README.md has the other settings.
set -u

here=$(dirname "$0")
PRESET=${PRESET:-local}
PROBE=${PROBE:-$here/probe.py}
OUT=${OUT:-results}
EXERCISES=${EXERCISES:-10}

# Each entry is model|requests a minute|requests a day.
LOCAL=(
    "finch-3b|0|0"
    "finch-8b|0|0"
)
HOSTED=(
    "heron-large|20|50"
    "heron-small,20,50"
    "plover-coder|20|"
    "wren-mini|20|50"
)

if [ "${1:-}" = --help ]; then
    sed -n '2,/^set /s/^# \{0,1\}//p' "$0"
    exit 0
fi

if [ -n "${MODELS:-}" ]; then
    read -r -a entries <<<"$MODELS"
elif [ "$PRESET" = local ]; then
    entries=("${LOCAL[@]}")
elif [ "$PRESET" = hosted ]; then
    entries=("${HOSTED[@]}")
else
    echo "There is no preset called $PRESET. Try: PRESET=hosted ./compare.sh" >&2
    exit 2
fi

mkdir -p "$OUT"
result_files=()
not_run=()

for entry in "${entries[@]}"; do
    IFS='|' read -r model per_minute per_day <<<"$entry"

    exercises=$EXERCISES
    if [ "$per_day" -gt 0 ] && [ "$per_day" -lt "$exercises" ]; then
        exercises=$per_day
    fi
    echo ">>> $model: $exercises exercises, $per_minute a minute, $per_day a day"

    result_file=$OUT/${model//\//_}.json
    rm -f "$result_file"
    python3 "$PROBE" --model "$model" --exercises "$exercises" --rpm "$per_minute" --out "$result_file"
    probe_status=$?
    if [ -e "$result_file" ]; then
        result_files+=("$result_file")
    fi

    if [ "$probe_status" -ne 0 ]; then
        not_run+=("$model")
    fi
done

echo
python3 - ${result_files[@]+"${result_files[@]}"} <<'SUMMARY'
import collections
import json
import sys


def read_results(path):
    with open(path) as file:
        records = json.load(file)
    return records[0]["model"], [record["status"] for record in records]


def tally(statuses):
    counts = collections.Counter(statuses)
    passed = counts["OK"]
    wrong = counts["WRONG"]
    return passed, wrong, len(statuses) - passed - wrong


rows = []
for path in sys.argv[1:]:
    model, statuses = read_results(path)
    rows.append((model, *tally(statuses)))

print(f"{'model':<24}{'passed':>8}{'wrong':>8}{'other':>8}")
for model, passed, wrong, other in sorted(rows, key=lambda row: -row[1]):
    print(f"{model:<24}{passed:>8}{wrong:>8}{other:>8}")
SUMMARY

if [ "${#not_run[@]}" -gt 0 ]; then
    echo
    echo "Could not be run: ${not_run[*]}"
    exit 1
fi
