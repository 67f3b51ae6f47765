//! The JSON Schemas, held against real files by a validator that is not ours.

use serde_json::{Value, json};

use crate::project::{ADD_TEST, ARENA, FIX, Project, REFERENCE, ROOT, Ran, TOUCH_SOURCE};

/// `files` may hold the shell's wildcards.
fn validate(project: &Project, subject: &str, files: &str) -> Ran {
    let script = format!(
        "'{ARENA}' schema {subject} > schema && check-jsonschema --schemafile schema {files}"
    );
    project.command("sh").args(["-c", &script]).output().unwrap().into()
}

#[test]
#[ignore = "needs check-jsonschema"]
fn real_tasks_and_lineups_are_valid_and_a_wrong_key_or_name_is_not() {
    let mut project = Project::bare("");
    project.arena(&["init", "new"]).exits(0);
    // The example's contestants and limits, with the `#` taken off.
    project.shell(r"sed -E 's/# (- |limits|  )(\{|:|open)/\1\2/' new/arena.yaml > new/used.yaml");
    assert!(project.read("new/used.yaml").contains("\n  - {agent: claude"));
    validate(&project, "task", &format!("'{ROOT}'/tasks/*.yaml")).exits(0);
    validate(&project, "lineup", &format!("'{ROOT}'/lineups/*.yaml new/*.yaml")).exits(0);

    project
        .write("bad/task-key.yaml", "repo: .\nsetpu: make\n")
        .write("bad/task-rule.yaml", "rules: {deleted-tests: note}\n")
        .write("bad/lineup-key.yaml", "contestants: [{agent: claude, modle: a}]\n")
        .write("bad/lineup-agent.yaml", "contestants: [{agent: cloud, model: a}]\n");
    validate(&project, "task", "bad/task-*").exits(1).prints(&["'setpu'", "'deleted-tests'"]);
    validate(&project, "lineup", "bad/lineup-*").exits(1).prints(&["'modle'", "'cloud'"]);
}

#[test]
#[ignore = "needs check-jsonschema"]
fn real_reports_are_valid_and_one_with_a_field_misnamed_is_not() {
    let delete_test = "sed -i '/def test_largest/,+2d' tests/test_calc.py";
    let mut project = Project::new();
    project
        .write("tasks/saved/bug.patch", REFERENCE)
        .write("tasks/saved.json", json!({"bug": false}).to_string())
        .enter(json!({"patches": "saved", "published": "saved.json"}))
        .contestant("deletes", &[FIX, ADD_TEST, delete_test])
        .contestant("wrong", &[TOUCH_SOURCE])
        .run_with(&["--out", "runs/a"]);
    project.set("rules", json!({"no-tests": "off"})).save_task().arena(&["regrade"]).exits(0);
    project.arena(&["export", "swebench", "--output", "predictions"]).exits(0);
    project.shell(&format!("python3 '{ROOT}/scripts/invent_run.py' many --tasks 2 --attempts 2"));

    let patch = "runs/a/trials/bug/deletes/1/changes.patch";
    let cases: [(&str, &[&str], &str); 4] = [
        ("results", &["report", "runs/a"], "verdict"),
        ("results", &["report", "many"], "green_rate"),
        ("audit", &["audit", patch], "severity"),
        ("predictions", &["audit", "--predictions", "predictions"], "format"),
    ];
    for (subject, command, field) in cases {
        let printed = project.arena(&[command, &["--format", "json"]].concat()).stdout;
        let report = serde_json::from_str::<Value>(&printed).unwrap().to_string();
        let misnamed = report.replace(&format!("\"{field}\":"), "\"other\":");
        project.write("good.json", report).write("bad.json", misnamed);
        let ran = validate(&project, subject, "good.json bad.json").exits(1);
        ran.prints(&[&format!("'{field}' is a required property")]);
        assert!(!ran.stdout.contains("good.json"), "{}", ran.stdout);
    }
}
