"""Stands in for probe.py. A model's name says what becomes of it, and every call is logged."""

import json
import os
import sys

STATUSES = {
    "mixed": ["passed"] * 4 + ["wrong_answer"] * 2 + ["syntax_error", "rate_limited", "no_reply"],
    "hopeless": ["wrong_answer"] * 5,
}
DAMAGED = {
    "cut-short": '[{"model": "cut-short", "sta',
    "blank": "",
    "no-records": "[]",
    "no-status": '[{"model": "no-status"}]',
    "no-model": '[{"status": "passed"}]',
}

options = dict(zip(sys.argv[1::2], sys.argv[2::2]))  # noqa: B905 (for any python3)
model, rpm, exercises = options["--model"], int(options["--rpm"]), int(options["--exercises"])
with open(os.environ["STUB_CALLS"], "a") as calls:
    print(model, rpm, exercises, file=calls)
if model == "unreachable":
    sys.exit("cannot reach the server")

statuses = STATUSES.get(model, ["passed"] * exercises)
records = [{"model": model, "status": status} for status in statuses]
with open(options["--out"], "w") as results:
    results.write(DAMAGED.get(model, json.dumps(records)))
sys.exit(model in STATUSES or model in DAMAGED)
