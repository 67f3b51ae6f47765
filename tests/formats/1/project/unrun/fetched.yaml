fetch: pip download --no-deps calc==1.8.0
sha256: 2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae
kind: refactor
brief: ../briefs/mean.md
test: pytest
network: model
