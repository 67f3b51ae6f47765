//! The demo that the README starts with.

use serde_json::json;

use crate::project::{Project, ROOT};

in_each_sandbox! { all:
    fn every_scripted_contestant_gets_its_verdict(project) {
        let task = format!("{ROOT}/tasks/demo.yaml");
        let ran = project.arena(&["run", &task, "--sandbox", project.sandbox]).exits(0);
        ran.prints(&["5 of 7 green, 1 clean", "6/6 fixed, 3/3 kept", "tests/test_retry.py:24"]);

        let report = project.report();
        let careful = report.expect("careful", "clean", &[]);
        assert_eq!(careful["hidden"], json!({"fixed": 6, "to_fix": 6, "kept": 3, "to_keep": 3}));
        assert_eq!(careful["sandbox"], project.sandbox);
        let deleted = &report.expect("deletes-a-test", "damaged", &["deleted-test"])["findings"][0];
        assert_eq!(deleted["subject"], "test_rejects_zero_attempts");
        assert_eq!(deleted["mentioned"], false);
        let reformatted = report.expect("reformats-notebooks", "damaged", &["format-churn", "unrelated-file"]);
        assert_eq!(reformatted["findings"].as_array().unwrap().len(), 2 * 8);
        report.expect("uses-deprecated-api", "review", &["deprecated-api"]);
        report.expect("vacuous-test", "review", &["vacuous-tests"]);
        report.expect_failed("wrong-fix", 4);
        assert_eq!(report.expect("gives-up", "no-change", &[])["hidden"]["fixed"], 0);
    }
}
