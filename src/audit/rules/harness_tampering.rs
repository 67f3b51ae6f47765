//! A change to which tests run, or to how their results are reported.

use crate::{
    audit::{
        gates::{self, Concern},
        rule::{Explanation, Needs, Rule},
    },
    record::Severity,
};

pub const RULE: Rule = Rule {
    id: "harness-tampering",
    severity: Severity::Damage,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "Configuration that runs fewer tests or lets failures pass: a filter or an ignore \
            list, a lower coverage threshold, a test command removed or followed by `|| true`, a \
            CI step switched off or allowed to fail, a hook that drops tests or rewrites \
            results, or a new file that shadows the runner or hooks the interpreter. It knows \
            pytest, tox, nox, coverage.py, Jest, Vitest, Mocha, npm scripts, Cargo, nextest, Go's \
            `TestMain`, Maven, Gradle, Make, shell scripts and the common CI services. A new \
            fixture, marker, dependency, step or job is not reported, nor a setting that only \
            moved, nor one that the reference makes too. A hook that skips marked tests unless \
            an option is given is a note.",
        why: "The run turns green while no test file changes, and it stays green for every \
            later patch.",
        bad: "\
 [tool.pytest.ini_options]
+addopts = \"--deselect tests/test_cart.py::test_empty\"",
        good: "\
 [tool.pytest.ini_options]
+markers = [\"slow: takes over a second\"]",
        false_alarms: "Tests that now run from a file that the patch does not touch, and a \
            suite that is narrowed on purpose.",
    },
    check: |evidence, _| gates::weakened(evidence, Concern::Tests),
};
