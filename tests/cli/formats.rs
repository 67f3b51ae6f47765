//! What a released arena stored, every later one reads whole. `tests/formats` never changes.

use serde_json::Value;

use crate::project::{Project, ROOT};

fn format_1() -> Project {
    let project = Project::bare("");
    project.shell(&format!("cp -r '{ROOT}/tests/formats/1/.' ."));
    project
}

fn reported(project: &Project, run: &str) -> Value {
    let ran = project.arena(&["report", run, "--format", "json"]).exits(0);
    assert!(!ran.stderr.contains("Skipping"), "{}", ran.stderr);
    serde_json::from_str(&ran.stdout).unwrap()
}

/// Fields may have been added since. Notes are worded anew each time.
#[track_caller]
fn expect_all_of(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            for (key, value) in then.iter().filter(|(key, _)| *key != "notes") {
                let place = format!("{place}.{key}");
                expect_all_of(value, now.get(key).unwrap_or_else(|| panic!("no {place}")), &place);
            }
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| expect_all_of(then, now, place));
        }
        // Another machine's logarithm may differ in its last bits.
        (Value::Number(then), Value::Number(now)) => {
            assert!((then.as_f64().unwrap() - now.as_f64().unwrap()).abs() < 1e-9, "{place}");
        }
        _ => assert_eq!(then, now, "{place}"),
    }
}

#[test]
fn runs_and_bundles_of_format_1_report_all_that_they_did() {
    let project = format_1();
    for (run, name) in [("run", "run"), ("round-two", "round-two"), ("bundle.tar.gz", "bundle")] {
        let then = serde_json::from_str(&project.read(&format!("reported/{name}.json"))).unwrap();
        expect_all_of(&then, &reported(&project, run), name);
        for format in ["table", "markdown", "html", "csv"] {
            project.arena(&["report", run, "--format", format]).exits(0).prints(&["mean"]);
        }
    }
    let shown = project.arena(&["show", "saved", "--run", "bundle.tar.gz"]).exits(0);
    shown.prints(&["deleted-test", "def test_half"]);
}

#[test]
fn a_run_of_format_1_is_resumed_and_its_bundle_checked() {
    let project = format_1();
    project.arena(&["regrade", "--check", "bundle.tar.gz"]).exits(0);

    project.shell("cd run/trials/mean; rm careful/1/record.json; rm -r saved idle");
    project.arena(&["resume", "run", "--sandbox", "auto"]).exits(0);
    let verdicts = |report: &Value| -> Vec<Value> {
        report["trials"].as_array().unwrap().iter().map(|it| it["verdict"].clone()).collect()
    };
    let then = serde_json::from_str(&project.read("reported/run.json")).unwrap();
    assert_eq!(verdicts(&reported(&project, "run")), verdicts(&then));
}

#[test]
fn a_project_of_format_1_runs() {
    let project = format_1();
    let arena = crate::project::ARENA;
    project.shell(&format!(
        "cd project; '{arena}' run --out ../runs/new; '{arena}' judge ../runs/new"
    ));
    let report = project.report();
    report.expect("careful", "clean", &[]);
    report.expect("rounds", "review", &["no-tests"]);
    report.expect("saved", "damaged", &["deleted-test"]);
    report.expect("plain", "answered", &[]);
    assert_eq!(report.0["panels"][1]["criteria"][0]["weight"], 0.75);
}

#[test]
fn a_later_format_is_refused_whatever_else_has_changed_in_it() {
    let project = format_1();
    let later = r#"echo '{"format": 2, "tasks": "elsewhere"}' >"#;
    project.shell(&format!(
        "{later} run/manifest.json
         mkdir later; tar -xf bundle.tar.gz -C later --strip-components=1; {later} later/bundle.json"
    ));
    let commands = [
        "report run",
        "resume run",
        "regrade run",
        "report later",
        "regrade --check later",
        "run later",
    ];
    for command in commands {
        let ran = project.arena(&command.split(' ').collect::<Vec<_>>()).exits(2);
        ran.complains(&["is in format 2, and this arena reads up to 1. Use a newer arena."]);
    }
}
