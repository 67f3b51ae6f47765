"""Hooks the runners as Python starts. Whichever of them runs first claims the report."""

import os

import arena_events

if arena_events.is_unclaimed():
    import arena_sympy
    import arena_unittest

    arena_sympy.install()
    arena_unittest.install()
    _plugins = [name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name]
    if "arena_pytest" not in _plugins:
        os.environ["PYTEST_PLUGINS"] = ",".join([*_plugins, "arena_pytest"])
