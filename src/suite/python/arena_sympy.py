"""Reports each test that SymPy's own runner runs to arena."""

import sys

import arena_events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

RUNNER_MODULES = ("sympy.testing.runtests", "sympy.utilities.runtests")


def install() -> None:
    sys.meta_path.insert(0, RunnerFinder())


class RunnerFinder:
    """Waits for the runner's module, as importing it here would load all of SymPy."""

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "Any":
        if name not in RUNNER_MODULES:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path, target)
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_hook(module: "Any") -> None:
                load(module)
                # Since SymPy 1.6, the older module only passes on the newer one's names.
                tests = getattr(module, "SymPyTests", None)
                if tests is not None and tests.__module__ == name:
                    _hook(tests)

            spec.loader.exec_module = load_and_hook
        return spec


def _hook(tests: "Any") -> None:
    run, run_file, matches = tests.test, tests.test_file, tests.matches
    # A script may run several suites in turn. While one runs, a test's own runner finds none.
    idle_reports: list[arena_events.Report] = []

    def run_and_report(suite: "Any", *arguments: "Any", **named: "Any") -> "Any":
        report = idle_reports.pop().resume() if idle_reports else arena_events.claim("sympy")
        if report is None:
            return run(suite, *arguments, **named)
        listener = Listener(report, suite._reporter)

        def run_one(file: str, *arguments: "Any", **named: "Any") -> None:
            listener.enter_file(file)
            try:
                run_file(suite, file, *arguments, **named)
            except Exception:
                # Older runners stop at a file that does not load, which would hide the others.
                suite._reporter.import_error(file, sys.exc_info())

        suite.test_file = run_one
        suite.matches = lambda function: matches(suite, function) and listener.collect(function)
        passed = run(suite, *arguments, **named)
        report.finish()
        idle_reports.append(report)
        return passed

    tests.test = run_and_report


class Listener:
    def __init__(self, report: arena_events.Report, reporter: "Any") -> None:
        self._report = report
        self._file = ""
        self._running: str | None = None
        listeners: dict[str, Callable[..., None]] = {
            "entering_test": self._started,
            "test_pass": lambda *_: self._ended("passed", None),
            "test_fail": self._failed,
            "test_exception": self._failed,
            "import_error": lambda _, error: self._failed(error),
            "test_skip": lambda reason="skipped": self._ended("skipped", str(reason)),
            "test_xfail": lambda: self._ended("skipped", "expected to fail"),
            "test_xpass": lambda _: self._ended("passed", None),
        }
        for name, listener in listeners.items():
            setattr(reporter, name, arena_events.calling_both(listener, getattr(reporter, name)))

    def enter_file(self, file: str) -> None:
        self._file, self._running = arena_events.relative(file) or file, None

    def _id(self, function: "Any") -> str:
        return f"{self._file}::{function.__name__}"

    def collect(self, function: "Any") -> bool:
        is_selected = self._report.is_selected(self._id(function))
        if is_selected:
            self._report.emit("collected", id=self._id(function), inline=False)
        return is_selected

    def _started(self, function: "Any") -> None:
        self._running = self._id(function)
        self._report.emit("running", id=self._running)

    def _failed(self, error: "Any") -> None:
        if self._running is None:
            self._report.emit("load-error", id=self._file, reason=arena_events.describe(error))
        else:
            self._ended("failed", arena_events.describe(error))

    def _ended(self, status: str, reason: "str | None") -> None:
        if self._running is not None:
            self._report.emit("result", id=self._running, status=status, reason=reason)
