//! Contestants with a patch for each task, how loosely those apply, and their published results.

use serde_json::{Value, json};

use crate::project::{Project, REFERENCE};

const HEADER: &str = "--- a/calc/__init__.py\n+++ b/calc/__init__.py\n";
const CHANGE: &str =
    "-    return total(values) // len(values)\n+    return total(values) / len(values)\n";

fn enter(project: &mut Project, name: &str, patch: &str, published: &Value) {
    project
        .write(&format!("tasks/{name}/bug.patch"), patch)
        .write(&format!("tasks/{name}.json"), json!({"bug": published}).to_string())
        .enter(json!({"patches": name, "published": format!("{name}.json")}));
}

fn entry<'a>(list: &'a Value, contestant: &str) -> Option<&'a Value> {
    list.as_array().unwrap().iter().find(|entry| entry["contestant"] == contestant)
}

#[test]
fn patches_apply_as_loosely_as_elsewhere_and_each_difference_has_a_cause() {
    let in_git = |text: &str| format!("diff --git a/calc/__init__.py b/calc/__init__.py\n{text}");
    let with_fix = |text: &str| format!("{text}{}", in_git(REFERENCE));
    let fuzzy = format!("{HEADER}@@ -3,7 +3,7 @@\n a\n b\n c\n{CHANGE} d\n e\n f\n");
    let miscounted = format!("{HEADER}@@ -5,1 +5,1 @@\n def mean(values):\n{CHANGE}");
    let again = with_fix(
        "--- a/tests/test_calc.py\n+++ b/tests/test_calc.py\n\
         @@ -2,3 +2,3 @@\n \n-import old\n+import calc\n \n",
    );
    let binary = with_fix(
        "diff --git a/x.db b/x.db\nnew file mode 100644\nindex 0000000..1234567\n\
         Binary files /dev/null and b/x.db differ\n",
    );
    let breaking = format!(
        "{REFERENCE}@@ -9,2 +9,2 @@\n def largest(values):\n-    return max(values)\n+    return 0\n"
    );
    let wrong = REFERENCE.replace("/ len(values)\n \n", "* len(values)\n \n");
    let creating = |path: &str| format!("{fuzzy}--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n");
    let (resolved, unresolved) = (json!("resolved"), json!(false));
    let untested = json!({"resolved": false, "tested": false});
    // The patch, its published result, whether it is green, the liberty taken, and the cause.
    let cases = [
        ("exact", REFERENCE, &resolved, true, None, None),
        ("untested", REFERENCE, &untested, true, None, Some("not-tested")),
        ("fuzzy", &fuzzy, &resolved, true, Some("context-ignored"), None),
        ("miscounted", &miscounted, &unresolved, true, Some("recounted"), Some("loosely-applied")),
        ("again", &again, &resolved, true, Some("already-applied"), None),
        ("binary", &binary, &resolved, true, Some("binary-left-out"), None),
        ("breaking", &breaking, &resolved, false, None, Some("unlisted-test")),
        ("wrong", &wrong, &resolved, false, None, Some("environment")),
        ("empty", "", &unresolved, false, None, None),
        ("prose", "I could not fix it.\n", &resolved, false, None, Some("rejected")),
        ("outside", &creating("../out"), &unresolved, false, None, None),
        ("into-git", &creating(".git/hooks/x"), &unresolved, false, None, None),
    ];
    let mut project = Project::new();
    for (name, patch, published, ..) in cases {
        enter(&mut project, name, patch, published);
    }
    project.write("tasks/absent/other.patch", REFERENCE).enter(json!({"patches": "absent"}));
    let ran = project.try_run(&[]).exits(0);
    ran.complains(&["absent has no patch, and so no trial, for bug."]);
    ran.prints(&["agrees with 7 of 12 published results", "that calc/__init__.py does not have"]);

    let report = project.report();
    assert_eq!(report.0["trials"].as_array().unwrap().len(), cases.len());
    for (name, _, _, is_green, liberty, cause) in cases {
        let verdict = report.trial(name)["verdict"].as_str().unwrap();
        let loose = entry(&report.0["loosely_applied"], name);
        let pair = entry(&report.0["published"]["trials"], name).unwrap();
        let found = (
            !["failed", "no-change", "error"].contains(&verdict),
            loose.and_then(|trial| trial["liberties"][0]["kind"].as_str()),
            pair["difference"]["cause"].as_str(),
        );
        assert_eq!(found, (is_green, liberty, cause), "{name}: {:#}", report.trial(name));
    }
    for name in ["outside", "into-git"] {
        assert!(report.trial(name)["grading_problem"].to_string().contains("not a path inside"));
    }
}

#[test]
fn a_folder_or_a_result_that_is_amiss_is_refused() {
    for (contestant, complaint) in [
        (json!({"patches": "set/other.patch"}), "`patches` names a file"),
        (json!({"patch": "set"}), "write `patches`"),
        (json!({"patches": "set"}), "no contestant has a patch for bug"),
        (json!({"name": "a", "command": "true", "published": "set.yml"}), "goes with `patches`"),
        (json!({"patch": "set/other.patch", "published": "set"}), "cannot read"),
        (json!({"patch": "set/other.patch", "published": "set.txt"}), "not a published result"),
    ] {
        let mut project = Project::new();
        project.write("tasks/set/other.patch", REFERENCE).write("tasks/set.txt", "bug: maybe\n");
        project.enter(contestant).try_run(&[]).exits(2).complains(&[complaint]);
    }
}
