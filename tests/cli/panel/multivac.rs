//! `arena import multivac` and `arena export multivac`, on evaluations that are made up here.

use serde_json::{Value, json};

use super::{columns, command_judge, panel_of, set_panel};
use crate::project::Project;
use crate::questions::question;

const FIGURES: &[&str] = &["contestant", "mean", "count", "min", "max", "rank"];

fn slot(
    judge: &str,
    respondent: &str,
    scores: [u32; 5],
    weighted: f64,
    error: Option<&str>,
) -> Value {
    let [correctness, completeness, clarity, depth, usefulness] = scores;
    json!({
        "judge_key": judge, "judge_name": judge.to_uppercase(), "respondent_key": respondent,
        "correctness": correctness, "completeness": completeness, "clarity": clarity, "depth": depth,
        "usefulness": usefulness, "weighted_score": weighted, "brief_justification": "So-so.", "error": error,
    })
}

fn row(mean: f64, count: u32, rank: Option<u32>) -> Value {
    json!({"average_score": mean, "score_count": count, "rank": rank})
}

/// `ash` and `birch` tie. `dogwood` answered nothing and `elm` failed to, and both still judge.
fn raw() -> Value {
    let response = |key: &str, text: Value, error: Value| json!({"model_key": key, "response": text, "generation_time_ms": 1500, "error": error});
    json!({
        "evaluation_id": "EVAL-1", "timestamp": "2026-03-04T05:06:07.123", "question_text": "Why?",
        "models_used": ["ash", "birch", "cedar", "dogwood", "elm"],
        "responses": [
            response("ash", json!("Since."), json!(null)),
            response("birch", json!("Because."), json!("")),
            response("cedar", json!("Why not?"), json!(null)),
            response("dogwood", json!(null), json!(null)),
            response("elm", json!(""), json!("400 Bad Request")),
        ],
        "judgments": [
            slot("ash", "ash", [0; 5], 0.0, Some("self_judgment_excluded")),
            slot("ash", "birch", [10, 9, 10, 9, 10], 9.6, None),
            slot("ash", "cedar", [0; 5], 0.0, None),
            slot("ash", "dogwood", [0; 5], 0.0, None),
            slot("birch", "ash", [9; 5], 9.0, None),
            slot("birch", "birch", [10; 5], 10.0, None),
            slot("birch", "cedar", [100; 5], 100.0, None),
            slot("dogwood", "ash", [8; 5], 8.0, None),
            slot("dogwood", "birch", [7, 8, 7, 8, 7], 7.4, None),
            slot("dogwood", "cedar", [10; 5], 10.0, None),
            slot("elm", "cedar", [0; 5], 0.0, Some("Expecting value")),
        ],
        "rankings": {
            "ash": row(8.5, 2, Some(1)), "birch": row(8.5, 2, Some(2)), "cedar": row(10.0, 1, None),
            "dogwood": row(0.0, 0, None), "elm": row(0.0, 0, None),
        },
    })
}

fn import(project: &mut Project, evaluation: &Value, out: &str) -> String {
    project.write("in.json", evaluation.to_string());
    project.arena(&["import", "multivac", "in.json", "--out", out]).exits(0).stderr
}

#[test]
fn a_raw_evaluation_is_recomputed_and_survives_an_export() {
    let mut project = question();
    assert!(import(&mut project, &raw(), "runs/raw").contains("follows from its judgments"));
    let ranking = json!([
        ["ash", 8.5, 2, 8.0, 9.0, 1],
        ["birch", 8.5, 2, 7.4, 9.6, 1],
        ["cedar", 10.0, 1, 10.0, 10.0, null]
    ]);
    let panel = panel_of(&project);
    assert_eq!(columns(&panel["ranking"], FIGURES), ranking);
    assert_eq!((&panel["failed"], &panel["pending"]), (&json!(3), &json!(0)));
    let report = project.report();
    assert_eq!(report.expect("birch", "answered", &[])["message"], "Because.");
    report.expect("dogwood", "no-change", &[]);
    report.expect("elm", "error", &[]);
    project.arena(&["resume"]).exits(2).complains(&["imported"]);

    project.arena(&["export", "multivac", "--output", "out.json"]).exits(0);
    let export: Value = serde_json::from_str(&project.read("out.json")).unwrap();
    assert_eq!(
        columns(
            &json!([export]),
            &["evaluation_id", "display_date", "matrix_size", "avg_score", "winner"]
        ),
        json!([["EVAL-1", "Mar 04, 2026", 5, 8.8, {"name": "ASH", "provider": "unknown", "score": 8.5}]])
    );
    assert!(import(&mut project, &export, "runs/export").contains("follows from its judgments"));
    assert_eq!(columns(&panel_of(&project)["ranking"], FIGURES), ranking);
    assert_eq!(project.report().expect("birch", "answered", &[])["message"], Value::Null);
    assert!(!project.arena(&["report"]).stdout.contains("words"));

    // Only the raw format has answers for further judges to read.
    set_panel(&mut project, &json!({"judges": [command_judge("fir", 2)]}));
    project.arena(&["judge", "runs/export"]).exits(0).complains(&["nothing to judge"]);
    project.arena(&["judge", "runs/raw"]).exits(0).prints(&["8 judgments by 4 judges"]);
}

#[test]
fn a_ranking_that_does_not_follow_from_its_judgments_is_said_to_differ() {
    let mut project = question();
    let mut stale = raw();
    stale["evaluation_id"] = "../EVAL 2".into();
    stale["rankings"]["birch"] = row(39.0, 3, Some(1));
    let said = import(&mut project, &stale, "runs/stale");
    assert!(
        said.contains(
            "differs from its own judgments, by which birch has mean 8.5, not 39; count 2, not 3."
        ),
        "{said}"
    );
    assert!(project.report().notes().contains("differs from its own judgments"));

    project.write("raw.json", raw().to_string());
    project.arena(&["import", "multivac", "raw.json", "raw.json", "--out", "runs/both"]).exits(0);
    project.arena(&["export", "multivac", "--output", "out.json"]).exits(2).complains(&["--task"]);
    project.arena(&["export", "multivac", "--output", "out"]).exits(0);
    assert_eq!(project.shell("ls out | sort | xargs"), "EVAL-1-2.json EVAL-1.json");

    project.write("bad.json", r#"{"evaluation_id": "x", "question_text": "?"}"#);
    let ran = project.arena(&["import", "multivac", "raw.json", "bad.json", "--out", "runs/bad"]);
    ran.exits(2).complains(&["bad.json is not a Multivac evaluation", "`judgments`"]);
    assert!(!project.path("runs/bad").exists());
}

#[test]
fn a_live_panel_keeps_its_attempts_zeros_and_weights_through_an_export() {
    let mut project = question();
    project.contestant("author", &["echo Scattering."]).run_with(&["--attempts", "2"]);
    project
        .arena(&["export", "multivac", "--output", "out.json"])
        .exits(2)
        .complains(&["arena judge"]);
    let judges = [command_judge("harsh", 0), command_judge("kind", 9)];
    set_panel(&mut project, &json!({"judges": judges, "criteria": ["depth", "clarity"]}));
    project.arena(&["judge"]).exits(0);
    let live = panel_of(&project);
    assert_eq!(columns(&live["ranking"], FIGURES), json!([["author", 4.5, 4, 0.0, 9.0, 1]]));

    project.arena(&["export", "multivac", "--output", "out.json"]).exits(0);
    project
        .arena(&["import", "multivac", "out.json", "--out", "runs/back"])
        .exits(0)
        .complains(&["follows from"]);
    let back = panel_of(&project);
    assert_eq!(columns(&back["ranking"], FIGURES), columns(&live["ranking"], FIGURES));
    assert_eq!(back["criteria"], live["criteria"]);
}

#[test]
fn a_file_that_another_tool_saved_is_read_or_its_fault_is_quoted() {
    let mut project = question();
    let text = raw().to_string();
    project.write("in.json", text.replace(r#""score_count":2"#, r#""score_count":2.0"#));
    let import =
        |project: &Project, out| project.arena(&["import", "multivac", "in.json", "--out", out]);
    import(&project, "read").exits(0).complains(&["follows from its judgments"]);

    for (broken, complaint) in [
        (text.replace("9.6", "NaN"), "where it has `NaN"),
        (text.replace(r#""score_count":2"#, r#""score_count":2.5"#), "expected a whole number"),
        (text[..100].to_owned(), "is not valid JSON: it is cut off"),
        (String::new(), "it is empty"),
    ] {
        import(project.write("in.json", broken), "refused").exits(2).complains(&[complaint]);
    }
}
