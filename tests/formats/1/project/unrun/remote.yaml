repo: https://example.com/owner/calc
rev: v1.8.0
issue: https://github.com/owner/calc/issues/12
brief: ../briefs/mean.md
hidden_tests: ../hidden-tests/mean
test: pytest
hidden_test_command: pytest test_hidden.py
tests_to_fix: [test_hidden.py::HiddenTest::test_fraction]
tests_to_keep: [test_calc.py::CalcTest::test_largest]
network: [pypi.org, "*.pythonhosted.org"]
expose: [../patches]
