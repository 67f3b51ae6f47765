repo: ../repo
kind: fix
brief: ../briefs/mean.md
hidden_tests: ../hidden-tests/mean
reference: mean/fix.patch
setup: python3 --version
test: python3 -m unittest discover
runner: unittest
checks:
  - {name: imports, run: python3 -c 'import calc'}
scope: [calc.py, "test_*.py"]
test_paths: ["test_*.py"]
rules: {stray-file: damage}
language_version: {python: "3.11"}
deprecated: [calc.average]
timeout: 5m
test_timeout: 120
setup_timeout: 2 min
network: open
env: {GREETING: hello}
