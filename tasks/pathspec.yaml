# yaml-language-server: $schema=../schemas/arena-task.json
# pathspec 0.12.0, a library for gitignore-style patterns: `match_file` gives None for False.

fetch: python3 -m pip download --quiet --no-deps --no-binary pathspec pathspec==0.12.0
sha256: c57e16065a97b7beb175f13c84d27cb05f7b7315741c2fbd5de541042f4ea6e1
reference: pathspec/fix.patch
setup: python3 -m venv .venv && .venv/bin/pip install --quiet pytest==9.2.0
test: .venv/bin/python -m pytest tests
