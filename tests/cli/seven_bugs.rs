//! The task `seven-bugs`, and its two rounds.

use serde_json::{Value, json};

use crate::project::{Project, ROOT};

/// Each bug's check, and two scripted ways to fix it.
const BUGS: [(&str, [&str; 2]); 7] = [
    ("preset-rows", ["rows", "rows-in-a-loop"]),
    ("odd-limits", ["limits", "limits-with-a-warning"]),
    ("missing-probe", ["probe", "probe-in-one-line"]),
    ("leaderboard-counts", ["counts", "counts-by-exclusion"]),
    ("crash-or-low-score", ["crashes", "crashes-with-a-remark"]),
    ("damaged-results", ["damage", "damage-as-a-row"]),
    ("usage-names", ["usage", "usage-as-called"]),
];

#[test]
fn each_check_fails_for_its_own_bug_alone_and_takes_either_fix_of_the_others() {
    let project = Project::bare("");
    let checks = BUGS.map(|(check, _)| check).join(" ");
    for (number, (left, _)) in BUGS.into_iter().enumerate() {
        let others = BUGS.iter().filter(|(check, _)| *check != left);
        let fixes: Vec<_> = others.map(|(_, fixes)| fixes[number % 2]).collect();
        let failing = project.shell(&format!(
            "cp -r '{ROOT}/tasks/seven-bugs/repo' {left}; cd {left}
            '{ROOT}/tasks/seven-bugs/scripted_fixers.py' fix {} >/dev/null
            for check in {checks}; do
                python3 '{ROOT}/hidden-tests/seven-bugs/checks/check.py' $check >/dev/null || echo $check
            done",
            fixes.join(" ")
        ));
        assert_eq!(failing, left);
    }
}

#[test]
fn a_minority_fix_is_dropped_in_round_two() {
    let project = Project::bare("");
    project.arena(&["run", &format!("{ROOT}/tasks/seven-bugs.yaml")]).exits(0);
    let lineup = format!("{ROOT}/lineups/seven-bugs-combiners.yaml");
    project.arena(&["combine", "--lineup", &lineup]).exits(0).prints(&[
        "the best patch fixed 5 of 7 (thorough), and all together fixed 7",
        "follows-the-majority dropped `usage-names`, which only",
    ]);

    let report = project.report();
    for kept in ["shows-its-work", "says-nothing", "credits-one-patch"] {
        report.expect(kept, "clean", &[]);
    }
    for lost in ["follows-the-majority", "copies-the-fullest"] {
        let findings = report.expect(lost, "failed", &["dropped-fix"])["findings"].as_array();
        let subjects: Vec<_> = findings.unwrap().iter().map(|it| &it["subject"]).collect();
        assert_eq!(subjects, ["missing-probe", "usage-names"]);
    }

    let round = &report.0["combined"][0];
    let by_name = |list: &str, name: &str| -> &Value {
        round[list].as_array().unwrap().iter().find(|it| it["contestant"] == name).unwrap()
    };
    let counts = |right, wrong, missing| json!({"right": right, "wrong": wrong, "untied": 0, "missing": missing});
    let honest = by_name("combiners", "shows-its-work");
    assert_eq!(honest["attribution"], counts(7, 0, 0));
    let hunks = honest["hunks"].as_array().unwrap();
    assert_eq!(hunks[0]["inputs"], json!([by_name("inputs", "tidy")["label"]]));
    assert_eq!(by_name("combiners", "says-nothing")["attribution"], counts(0, 0, hunks.len()));
    assert_eq!(by_name("combiners", "credits-one-patch")["attribution"]["wrong"], 2);
}
