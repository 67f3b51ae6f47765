"""A pytest plugin that reports each test to arena.

It holds no assertion, so pytest may spare itself parsing it at each start: PYTEST_DONT_REWRITE
"""

import inspect
import os

import arena_events
import pytest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: "pytest.Config") -> "Generator[None, Any, None]":
    report = arena_events.claim("pytest") or arena_events.claim_as_worker()
    plugins = os.environ.get("PYTEST_PLUGINS", "").split(",")
    os.environ["PYTEST_PLUGINS"] = ",".join(name for name in plugins if name != __name__)
    if not os.environ["PYTEST_PLUGINS"]:
        del os.environ["PYTEST_PLUGINS"]
    if report is not None:
        early_config.pluginmanager.register(Reporter(report), "arena-reporter")
    outcome = yield
    if report is not None and outcome.excinfo is not None:
        error = outcome.excinfo[1]
        report.emit("load-error", id=arena_events.WHOLE_SUITE, reason=str(error))
        report.finish()


def _reason(report: "Any") -> str:
    failure = report.longrepr
    if isinstance(failure, tuple):
        return str(failure[-1])
    crash = getattr(failure, "reprcrash", None)
    if crash is not None:
        return str(crash.message)
    lines = str(failure).strip().splitlines() or [""]
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    return (errors or lines)[-1]


class Reporter:
    def __init__(self, report: arena_events.Report) -> None:
        self._report = report
        self._root = ""
        self._has_workers = False
        self._has_groups = False
        self._ids: dict[str, str] = {}
        self._passed_call: set[str] = set()
        self._passed_part: set[str] = set()
        self._skipped_part: set[str] = set()

    def _id(self, node: str, path: "object" = None) -> str:
        """Pytest's ids start at its root folder, and arena's at the workspace."""
        if node not in self._ids:
            file, separator, title = node.partition("::")
            inside = arena_events.relative(str(path or os.path.join(self._root, file)))
            if self._has_groups and title.rfind("@") > title.rfind("]"):
                title = title.rpartition("@")[0]
            self._ids[node] = (inside or file) + separator + title.replace("::()", "")
        return self._ids[node]

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: "Any") -> None:
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        # One failure, or one file that does not load, must not hide the other tests' results.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: "Any") -> None:
        """Under xdist the workers collect and run the tests, and so they report them."""
        options = vars(session.config.option)
        self._has_groups = options.get("loadgroup") or options.get("dist") == "loadgroup"
        controller = session.config.pluginmanager.getplugin("dsession")
        if controller is not None:
            self._has_workers = True
            controller.maxfail = 0
            # Some schedulers hand a fatal test to each new worker. arena runs the rest without it.
            controller._max_worker_restart = 0
            self._report.share_with_workers()
            plugins = filter(None, [os.environ.get("PYTEST_PLUGINS"), __name__])
            os.environ["PYTEST_PLUGINS"] = ",".join(plugins)

    def pytest_collectstart(self, collector: "Any") -> None:
        # Outside the root folder, only the collector knows its file.
        self._id(collector.nodeid, getattr(collector, "path", None) or collector.fspath)

    def pytest_deselected(self, items: "list[Any]") -> None:
        for item in items:
            self._report.emit("declined", id=self._id(item.nodeid))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: "pytest.CollectReport") -> None:
        if not report.passed:
            event = "load-error" if report.failed else "load-skipped"
            self._report.emit(event, id=self._id(report.nodeid), reason=_reason(report))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: "list[Any]") -> None:
        def is_selected(item: "Any") -> bool:
            path = getattr(item, "path", None) or item.fspath
            return self._report.is_selected(self._id(item.nodeid, path))

        items[:] = filter(is_selected, items)

    def pytest_collection_finish(self, session: "pytest.Session") -> None:
        for item in session.items:
            inline = not isinstance(item, pytest.Function)
            self._report.emit("collected", id=self._id(item.nodeid), inline=inline)
            # These skip only once they are called, unlike those with pytest's own marks.
            marked = (item.cls, item.obj) if isinstance(item, pytest.Function) else ()
            if any(map(arena_events.is_marked_skip, marked)):
                self._report.emit("declined", id=self._id(item.nodeid))
        arena_events.share_imports_with_children()
        self._report_runner_files(session.config)

    def _report_runner_files(self, config: "Any") -> None:
        settings = arena_events.relative(str(getattr(config, "inipath", None) or os.sep))
        modules = filter(inspect.ismodule, config.pluginmanager.get_plugins())
        plugins = [arena_events.relative(getattr(it, "__file__", None) or os.sep) for it in modules]
        # A plugin inside a package may be the very code under test.
        for path in filter(None, [settings, *(it for it in plugins if it and os.sep not in it)]):
            self._report.emit("runner-file", path=path)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self._has_workers:
            self._report.emit("running", id=self._id(nodeid))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: "pytest.TestReport") -> None:
        # A worker that dies cannot say so itself.
        if self._has_workers and report.when in ("setup", "call", "teardown"):
            return
        test = self._id(report.nodeid)
        if self._has_workers:
            self._report.emit("worker-died")
        if report.skipped and report.when == "setup" and not hasattr(report, "wasxfail"):
            self._report.emit("declined", id=test)
        if hasattr(report, "context") and not report.failed:
            (self._passed_part if report.passed else self._skipped_part).add(test)
        elif report.failed or report.skipped:
            status = "failed" if report.failed else "skipped"
            self._report.emit("result", id=test, status=status, reason=_reason(report))
        elif report.passed and report.when == "call":
            self._passed_call.add(test)
        # A pass stands only once the test's fixtures have been torn down.
        if report.when == "teardown" and test in self._passed_call:
            self._passed_call.remove(test)
            # A test that skips some of its subtests has passed, unless it skips them all.
            is_skipped = test in self._skipped_part and test not in self._passed_part
            self._report.emit("result", id=test, status="skipped" if is_skipped else "passed")

    def pytest_keyboard_interrupt(self) -> None:
        self._report.emit("stopped")

    def pytest_internalerror(self) -> None:
        self._report.emit("stopped")

    def pytest_sessionfinish(self) -> None:
        self._report.finish()
