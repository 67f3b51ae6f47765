"""Reports each test that unittest's runner runs to arena."""

import os
import re
import sys
import unittest

import arena_events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


def install() -> None:
    run = unittest.TextTestRunner.run
    # A script may run several suites in turn. While one runs, a test's own runner finds none.
    idle_reports: list[arena_events.Report] = []

    def run_and_report(runner: "Any", suite: "Any") -> "Any":
        name = "django" if "django.test.runner" in sys.modules else "unittest"
        report = idle_reports.pop().resume() if idle_reports else arena_events.claim(name)
        if report is None:
            return run(runner, suite)
        listener = Listener(report)
        suite = listener.collect(suite)
        arena_events.share_imports_with_children()
        make_result = runner._makeResult
        runner._makeResult = lambda: listener.attach(make_result())
        # One failure must not hide the other tests' results.
        runner.failfast = False
        result = run(runner, suite)
        del runner._makeResult
        report.finish()
        idle_reports.append(report)
        return result

    unittest.TextTestRunner.run = run_and_report  # type: ignore[method-assign, assignment]


def _tests_in(suite: "Any") -> "Iterator[Any]":
    if isinstance(suite, unittest.BaseTestSuite):
        for member in suite:
            yield from _tests_in(member)
    else:
        yield suite


def _file_of(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    return (file and arena_events.relative(file)) or module


def _stands_for_a_module(test: "Any") -> bool:
    """The loader makes up such a test for a module that fails to load or skips itself."""
    return bool(type(test).__module__ == "unittest.loader")


def _unloaded_file(test: "Any") -> str:
    name = test._testMethodName
    # When tests are named on the command line, the loader keeps only the name's last part.
    named = [word for word in sys.argv[1:] if name in re.split(r"[./]", word)]
    dotted = [re.sub(r"\.py$", "", word).replace("/", ".").split(".") for word in named]
    for parts in [parts[: parts.index(name) + 1] for parts in dotted] + [name.split(".")]:
        for root in sys.path:
            stem = os.path.join(root, *parts)
            for path in (stem + ".py", stem):
                inside = os.path.exists(path) and arena_events.relative(path)
                if inside:
                    return inside
    return arena_events.WHOLE_SUITE


def _id(test: "Any") -> str:
    if _stands_for_a_module(test):
        return _unloaded_file(test)
    doctest = getattr(test, "_dt_test", None)
    if doctest is not None:
        return (arena_events.relative(doctest.filename or ".") or "doctest") + f"::{test.id()}"
    module, name = type(test).__module__, type(test).__qualname__
    title = str(test.id())
    prefix = module + "." + name + "."
    if title.startswith(prefix):
        title = name.replace(".", "::") + "::" + title[len(prefix) :]
    return _file_of(module) + "::" + title


def _description(test: "Any") -> "str | None":
    try:
        line = test.shortDescription()
    except Exception:
        return None
    return line if isinstance(line, str) else None


class Listener:
    def __init__(self, report: arena_events.Report) -> None:
        self._report = report
        # By the class's and the module's dotted names, as `setUpClass` failures give them.
        self._members: dict[str, list[str]] = {}
        self._ids: dict[int, str] = {}
        self._subtests: set[str] = set()

    def collect(self, suite: "Any") -> "Any":
        """Reports the suite's tests, and gives the part of it that is selected."""
        tests = list(_tests_in(suite))
        # Worked out now, because a test may change the folder or the modules that ids come from.
        self._ids = {id(test): _id(test) for test in tests}
        selected = [
            test
            for test in tests
            if _stands_for_a_module(test) or self._report.is_selected(self._ids[id(test)])
        ]
        for test in selected:
            if not _stands_for_a_module(test):
                test_id, kind = self._ids[id(test)], type(test)
                inline, description = hasattr(test, "_dt_test"), _description(test)
                self._report.emit("collected", id=test_id, inline=inline, description=description)
                for owner in (kind.__module__, kind.__module__ + "." + kind.__qualname__):
                    self._members.setdefault(owner, []).append(test_id)
        # Held, so that no new object takes the address of a test that has run.
        self._tests = tests
        # Django's workers end the whole run at a failure that they cannot pickle.
        is_parallel = hasattr(suite, "subsuites")
        is_whole = len(selected) == len(tests)
        return suite if is_whole and not is_parallel else unittest.TestSuite(selected)

    def attach(self, result: "Any") -> "Any":
        listeners: dict[str, Callable[..., None]] = {
            "startTest": self._started,
            "stopTest": self._stopped,
            "addSuccess": lambda test: self._ended(test, "passed", None),
            "addFailure": self._failed,
            "addError": self._failed,
            "addSubTest": self._subtest_ended,
            "addSkip": self._skipped,
            "addExpectedFailure": lambda test, _: self._ended(test, "skipped", "expected to fail"),
            "addUnexpectedSuccess": lambda test: self._ended(test, "failed", "unexpected success"),
        }
        for name, listener in listeners.items():
            setattr(result, name, arena_events.calling_both(listener, getattr(result, name)))
        return result

    def _started(self, test: "Any") -> None:
        if not _stands_for_a_module(test):
            self._report.emit("running", id=self._ids.get(id(test)) or _id(test))

    def _subtest_ended(self, test: "Any", _subtest: "Any", error: "Any") -> None:
        if error is None:
            self._subtests.add("passed")
        else:
            self._failed(test, error)

    def _skipped(self, test: "Any", reason: str) -> None:
        if type(test).__name__ == "_SubTest":
            self._subtests.add("skipped")
            return
        marked = (test, getattr(test, getattr(test, "_testMethodName", ""), None))
        if any(map(arena_events.is_marked_skip, marked)) and not _stands_for_a_module(test):
            self._report.emit("declined", id=self._ids.get(id(test)) or _id(test))
        self._ended(test, "skipped", str(reason))

    def _stopped(self, test: "Any") -> None:
        # A test that skips some of its subtests has passed, unless it skips them all or one fails.
        if "skipped" in self._subtests:
            self._ended(test, "passed" if "passed" in self._subtests else "skipped", None)
        self._subtests.clear()

    def _failed(self, test: "Any", error: "Any") -> None:
        reason = arena_events.describe(error)
        if _stands_for_a_module(test):
            # The loader's message is a whole traceback, and its cause is the last line.
            reason = reason.strip().splitlines()[-1]
        self._ended(test, "failed", reason)

    def _ended(self, test: "Any", status: str, reason: "str | None") -> None:
        if not isinstance(test, unittest.TestCase):
            # A fixture of a whole class or module, described as "setUpClass (module.Class)".
            owner = str(test.id()).partition("(")[2].rstrip(")")
            for member in self._members.get(owner, []):
                self._report.emit("result", id=member, status=status, reason=reason)
            return
        test_id = self._ids.get(id(test)) or _id(test)
        if _stands_for_a_module(test):
            event = "load-error" if status == "failed" else "load-skipped"
            self._report.emit(event, id=test_id, reason=reason)
        else:
            self._report.emit("result", id=test_id, status=status, reason=reason)
