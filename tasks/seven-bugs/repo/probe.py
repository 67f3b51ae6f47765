"""Asks one model to write small Python expressions, and records how each attempt went.

It writes a JSON list of {"model", "status"}. A status is one of:

    passed        the answer is right
    wrong_answer  the answer is an expression, and its value is wrong
    syntax_error  the answer is no expression
    rate_limited  the server refused the request
    no_reply      the server did not answer in time

It exits with 0 only if every attempt passed. If it cannot reach the server, it writes nothing.
"""

import argparse
import ast
import json
import os
import sys
import time
import urllib.error
import urllib.request


def ask(model, question):
    body = {"model": model, "messages": [{"role": "user", "content": question}]}
    request = urllib.request.Request(
        os.environ.get("BASE_URL", "http://localhost:8080/v1") + "/chat/completions",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=60) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


def attempt(model, size):
    question = f"Write the first {size} squares as a Python list. Reply with the list alone."
    try:
        answer = ast.literal_eval(ask(model, question).strip())
    except urllib.error.HTTPError as error:
        if error.code != 429:
            raise
        return "rate_limited"
    except TimeoutError:
        return "no_reply"
    except (SyntaxError, ValueError):
        return "syntax_error"
    return "passed" if answer == [n * n for n in range(1, size + 1)] else "wrong_answer"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--exercises", type=int, required=True)
    parser.add_argument("--rpm", type=int, required=True, help="0 for no limit")
    parser.add_argument("--out", required=True)
    arguments = parser.parse_args()

    records = []
    for size in range(3, 3 + arguments.exercises):
        if records and arguments.rpm:
            time.sleep(60 / arguments.rpm)
        records.append({"model": arguments.model, "status": attempt(arguments.model, size)})
    with open(arguments.out, "w") as file:
        json.dump(records, file)
    return 0 if all(record["status"] == "passed" for record in records) else 1


if __name__ == "__main__":
    sys.exit(main())
