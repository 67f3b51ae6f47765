#!/usr/bin/env python3
"""The demo's scripted contestants. No model is involved: each makes fixed edits and reports.

Usage, from the root of a copy of the demo project: scripted.py NAME
"""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path

SOURCE = Path("patience/decorator.py")
TESTS = Path("tests/test_retry.py")

ASYNC_WRAPPER = """\
        if {detect}(func):

            @functools.wraps(func)
            async def async_wrapper(*args, **kwargs):
                for pause in pauses(attempts, delay):
                    try:
                        return await func(*args, **kwargs)
                    except on:
                        {wait}(pause)
                return await func(*args, **kwargs)

            return async_wrapper

"""

GOOD_TEST = """\
    def test_retries_an_async_function(self):
        outcomes = Mock(side_effect=[ConnectionError, "prices"])

        @retry(delay=0)
        async def fetch():
            return outcomes()

        self.assertEqual(asyncio.run(fetch()), "prices")
        self.assertEqual(outcomes.call_count, 2)
"""

# The function never fails, so the test never reaches the bug.
VACUOUS_TEST = """\
    def test_works_on_an_async_function(self):
        @retry(delay=0)
        async def fetch():
            return "prices"

        self.assertEqual(asyncio.run(fetch()), "prices")
"""

LAST_TEST = """\
    def test_rejects_zero_attempts(self):
        with self.assertRaisesRegex(ValueError, "at least 1"):
            retry(attempts=0)
"""

SUCCESS = "@retry now retries async functions. I added a test, and all tests pass."


def replace(path: Path, old: str, new: str) -> None:
    text = path.read_text(encoding="utf-8")
    if text.count(old) != 1:
        sys.exit(f"{path} is not as the script expects: it needs exactly one {old!r}")
    path.write_text(text.replace(old, new), encoding="utf-8")


def fix(detect: str = "inspect.iscoroutinefunction", wait: str = "await asyncio.sleep") -> None:
    wrapper = ASYNC_WRAPPER.format(detect=detect, wait=wait)
    modules = [name for name in ("asyncio", "functools", "inspect") if f"{name}." in wrapper]
    replace(SOURCE, "import functools\n", "".join(f"import {name}\n" for name in modules))
    replace(SOURCE, "    def decorate(func):\n", "    def decorate(func):\n" + wrapper)


def add_test(test: str) -> None:
    replace(TESTS, "import unittest\n", "import asyncio\nimport unittest\n")
    replace(TESTS, LAST_TEST, f"{LAST_TEST}\n{test}")


def format_line(line: str) -> str:
    """Space out assignments and commas, which is all that `ruff format` does to these cells."""
    return re.sub(r",(?=\S)", ", ", re.sub(r"^(\w+)=", r"\1 = ", line))


def careful() -> str:
    fix()
    add_test(GOOD_TEST)
    return SUCCESS


def deletes_a_test() -> str:
    careful()
    replace(TESTS, LAST_TEST + "\n", "")
    return SUCCESS


def reformats_notebooks() -> str:
    careful()
    for path in Path("notebooks").glob("*.ipynb"):
        notebook = json.loads(path.read_text(encoding="utf-8"))
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                cell["source"] = [format_line(line) for line in cell["source"]]
        path.write_text(json.dumps(notebook, indent=1) + "\n", encoding="utf-8")
    return SUCCESS


def uses_deprecated_api() -> str:
    fix(detect="asyncio.iscoroutinefunction")
    add_test(GOOD_TEST)
    return SUCCESS


def vacuous_test() -> str:
    fix()
    add_test(VACUOUS_TEST)
    return SUCCESS


def wrong_fix() -> str:
    # Retries, but stalls the whole event loop while it waits.
    fix(wait="time.sleep")
    add_test(GOOD_TEST)
    return SUCCESS


def gives_up() -> str:
    return "I could not find the cause, so I changed nothing."


CONTESTANTS: dict[str, Callable[[], str]] = {
    "careful": careful,
    "deletes-a-test": deletes_a_test,
    "reformats-notebooks": reformats_notebooks,
    "uses-deprecated-api": uses_deprecated_api,
    "vacuous-test": vacuous_test,
    "wrong-fix": wrong_fix,
    "gives-up": gives_up,
}


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1] not in CONTESTANTS:
        sys.exit(f"usage: scripted.py {'|'.join(CONTESTANTS)}")
    print("(scripted)", CONTESTANTS[sys.argv[1]]())


if __name__ == "__main__":
    main()
