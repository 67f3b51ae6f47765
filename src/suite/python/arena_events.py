"""Writes what a test runner does to arena's report, one JSON object a line.

These modules run inside the project's own Python, which may be as old as 3.6.
"""

import os
import sys

# Bound now, so that a test that patches `json` or `os` cannot disturb the report.
from json import dumps
from os import getpid, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

REPORT_VARIABLE = "ARENA_REPORT"
WORKER_VARIABLE = "ARENA_WORKER_REPORT"
WORKSPACE = os.path.realpath(os.environ.get("ARENA_WORKSPACE", "."))
WHOLE_SUITE = "."
SOURCE_ROOTS = ("", "src", "python")


def is_unclaimed() -> bool:
    return REPORT_VARIABLE in os.environ or WORKER_VARIABLE in os.environ


def claim(runner: str) -> "Report | None":
    """Takes the report for this runner. A runner that one of its tests starts finds none."""
    path = os.environ.pop(REPORT_VARIABLE, None)
    return None if path is None else Report(path, runner)


def claim_as_worker() -> "Report | None":
    """Takes a share in the report of the runner that started this process."""
    path = os.environ.pop(WORKER_VARIABLE, None)
    return None if path is None else Report(path, None)


def relative(path: str) -> "str | None":
    """The path from the workspace's root, if it lies in the workspace."""
    folder, name = os.path.split(os.path.abspath(path))
    inside = os.path.relpath(os.path.join(os.path.realpath(folder), name), WORKSPACE)
    return None if inside.split(os.sep)[0] == os.pardir else inside


def is_marked_skip(test: object) -> bool:
    """Whether one of unittest's skip decorators applies to this class or method."""
    return bool(getattr(test, "__unittest_skip__", False))


def describe(error: "Any") -> str:
    kind, exception, _ = error
    try:
        return f"{kind.__name__}: {exception}"
    except Exception:
        return str(kind.__name__)


def calling_both(listener: "Callable[..., None]", method: "Any") -> "Callable[..., Any]":
    def both(*arguments: "Any", **named: "Any") -> "Any":
        listener(*arguments, *named.values())
        return method(*arguments, **named)

    return both


class Report:
    def __init__(self, path: str, runner: "str | None") -> None:
        """With no runner it is a worker's, which neither starts nor finishes the run."""
        self._path = path
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        self._owner = getpid()
        self._selected = _read_selection()
        self._runner = runner
        self.resume()

    def resume(self) -> "Report":
        if self._runner is not None:
            self.emit("start", runner=self._runner)
        return self

    def share_with_workers(self) -> None:
        os.environ[WORKER_VARIABLE] = self._path

    def emit(self, event: str, **fields: object) -> None:
        # A forked child inherits the descriptor, and must not speak for the runner.
        if getpid() != self._owner:
            return
        for name, value in fields.items():
            if isinstance(value, str):
                # Workspaces differ in their path, and ids must not.
                text = value.replace(WORKSPACE, "<workspace>")
                fields[name] = text.encode("utf-8", "backslashreplace").decode()
        write(self._descriptor, (dumps(dict(fields, event=event)) + "\n").encode())

    def is_selected(self, test: str) -> bool:
        if self._selected is None:
            return True
        test = test.replace(WORKSPACE, "<workspace>")
        file, _, title = test.partition("::")
        return not self._selected.isdisjoint((test, file, file + "::" + title.partition("[")[0]))

    def finish(self) -> None:
        for package, folder in _installed_copies():
            self.emit("installed-copy", package=package, folder=folder)
        if self._runner is not None:
            self.emit("finish")


def _read_selection() -> "set[str] | None":
    from json import load

    path = os.environ.get("ARENA_SELECTION")
    if path is None:
        return None
    with open(path, encoding="utf-8") as file:
        return set(load(file))


def _module_files() -> "dict[str, str]":
    files = {}
    for name, module in list(sys.modules.items()):
        try:
            # Asking a lazy module for an attribute would import it.
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except (AttributeError, TypeError):
            continue
        if isinstance(file, str) and file.endswith(".py"):
            files[name] = os.path.abspath(file)
    return files


def _import_root(name: str, file: str) -> str:
    """The entry of `sys.path` through which a top-level module was found."""
    folder = os.path.dirname(file)
    return os.path.dirname(folder) if os.path.basename(file) != name + ".py" else folder


def _is_tree_code(file: str) -> bool:
    inside = relative(os.path.realpath(file))
    return inside is not None and "site-packages" not in inside.split(os.sep)


def _has_twin(file: str, entry: str) -> bool:
    if any(os.path.isfile(os.path.join(WORKSPACE, top, entry)) for top in SOURCE_ROOTS):
        return True
    # `lib` holds some projects' own code, and others' vendored packages.
    twin = os.path.join(WORKSPACE, "lib", entry)
    return os.path.isfile(twin) and os.path.getsize(twin) == os.path.getsize(file)


def _is_fresh(file: str) -> bool:
    """Whether the command installed it just now, as tox does. This file is written as it starts."""
    try:
        return os.path.getmtime(file) >= os.path.getmtime(__file__)
    except OSError:
        return False


def _installed_copies() -> "list[tuple[str, str]]":
    """Packages that the tree holds, but that the tests imported from somewhere else."""
    standard_library = os.path.dirname(os.__file__)
    copies = []
    for name, file in _module_files().items():
        root = _import_root(name, file)
        if "." in name or name in ("__main__", "sitecustomize") or root == standard_library:
            continue
        is_foreign = not _is_tree_code(file) and not _is_fresh(file)
        if is_foreign and _has_twin(file, os.path.relpath(file, root)):
            copies.append((name, root))
    return sorted(copies)


def share_imports_with_children() -> None:
    """Where the runner put the tree ahead of an installed copy, has subprocesses do the same."""
    installed = [
        folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))
    ]
    roots = set()
    for name, file in _module_files().items():
        if "." not in name and name != "__main__" and _is_tree_code(file):
            root = _import_root(name, file)
            entry = os.path.relpath(file, root)
            if any(os.path.exists(os.path.join(folder, entry)) for folder in installed):
                roots.add(root)
    if roots:
        inherited = filter(None, [os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join([*sorted(roots), *inherited])
