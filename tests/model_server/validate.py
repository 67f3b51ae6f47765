"""Checks ATIF files with Harbor's validator. Run it with Harbor's own Python."""

import importlib
import sys

validator = importlib.import_module("harbor.utils.trajectory_validator").TrajectoryValidator()
if len(sys.argv) < 2:
    sys.exit("no trajectory was named")
for path in sys.argv[1:]:
    if not validator.validate(path):
        sys.exit(f"{path}: {validator.get_errors()}")
