image: example.com/calc:1.8
workdir: /testbed
activate: . /opt/env/bin/activate
brief: ../briefs/mean.md
hidden_tests: ../hidden-tests/mean
test: pytest
network: none
