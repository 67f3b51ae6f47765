"""Copies this machine's Python and some programs into a root file system, with their libraries.

Usage: furnish.py ROOT PYTHON_PREFIX PROGRAM...
"""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

UNNEEDED = (
    "site-packages",
    "test",
    "idlelib",
    "ensurepip",
    "config-*",
    "*.opt-?.pyc",
    "sitecustomize*",
)


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy2(source, target)


def copy_libraries(root, binaries):
    listed = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    for name, path in set(re.findall(r"^\s+(?:(\S+) => )?(/\S+) \(", listed, re.MULTILINE)):
        copy(path, root / "lib" / name if name else root / path.lstrip("/"))


def main():
    root = Path(sys.argv[1])
    prefix = root / sys.argv[2].lstrip("/")
    library = Path(sysconfig.get_path("stdlib"))
    shutil.copytree(
        library, prefix / "lib" / library.name, ignore=shutil.ignore_patterns(*UNNEEDED)
    )
    copy(sys.executable, prefix / "bin/python3")
    programs = [shutil.which(name) for name in sys.argv[3:]]
    for program in programs:
        copy(program, root / "bin" / Path(program).name)
    copy_libraries(root, [sys.executable, *programs, *library.glob("lib-dynload/*.so")])
    for packages in ("site-packages", "dist-packages"):
        editable = prefix / "lib" / library.name / packages / "editable.pth"
        editable.parent.mkdir(exist_ok=True)
        editable.write_text("/testbed/src\n")


main()
