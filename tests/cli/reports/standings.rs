//! Rates over many trials, and who caught what.

use serde_json::{Value, json};

use crate::project::{ADD_TEST, FIX, Project, TOUCH_SOURCE, UNITTEST};

/// A run in which each contestant has a row of words, a word a task and a letter an attempt: a copy
/// of a real trial that was clean, green only, or failed, or else an error. Each cost 50 cents.
fn run_of(rows: &[(&str, &str)]) -> Project {
    let mut project = Project::new();
    project
        .contestant("c", &[FIX, ADD_TEST])
        .contestant("g", &[FIX])
        .contestant("f", &[TOUCH_SOURCE]);
    project.try_run(&["--out", "real"]).exits(0);
    let read = |path: &str| -> Value { serde_json::from_str(&project.read(path)).unwrap() };
    let mut manifest = read("real/manifest.json");
    let record_of = |name: char| read(&format!("real/trials/bug/{name}/1/record.json"));
    let (mut ids, mut records) = (Vec::new(), Vec::new());
    for (contestant, row) in rows {
        for (task, word) in row.split(' ').enumerate() {
            for (attempt, letter) in (1..).zip(word.chars()) {
                let mut record = record_of(if letter == 'e' { 'f' } else { letter });
                record["id"] = json!({"task": format!("t{task}"), "contestant": contestant, "attempt": attempt});
                record["turn"]["ending"] =
                    json!(if letter == 'e' { "provider" } else { "finished" });
                record["turn"]["usage"]["cost_usd"] = json!(0.5);
                ids.push(record["id"].clone());
                records.push((
                    format!("runs/r/trials/t{task}/{contestant}/{attempt}/record.json"),
                    record,
                ));
            }
        }
    }
    let task = |number| {
        let mut task = manifest["tasks"][0].clone();
        task["name"] = json!(format!("t{number}"));
        task
    };
    manifest["tasks"] = (0..rows[0].1.split(' ').count()).map(task).collect();
    manifest["trials"] = ids.into();
    project.write("runs/r/manifest.json", manifest.to_string());
    for (path, record) in records {
        project.write(&path, record.to_string());
    }
    project
}

#[track_caller]
fn expect_close(actual: &Value, expected: f64) {
    assert!((actual.as_f64().unwrap() - expected).abs() < 1e-8, "{actual} is not {expected}");
}

#[test]
fn several_tasks_are_compared_in_pairs_and_errors_stay_out() {
    let project = run_of(&[
        ("sloppy", "gg gg gg gg gg gg gg gg"),
        ("steady", "cc cc cc cc cc cc cc cc"),
        ("uneven", "cf cg ff cc ce ee gf cc"),
    ]);
    let statistics = &project.report().0["statistics"];
    let uneven = &statistics["contestants"][1];
    assert_eq!(uneven["contestant"], "uneven");
    expect_close(&uneven["clean"]["rate"], 7.0 / 13.0);
    expect_close(&uneven["cost_per_clean_usd"], 6.5 / 7.0);
    // Of its six tasks with two graded attempts, four have a clean one and two have two.
    let of_two = &uneven["clean"]["of_k"][1];
    assert_eq!((&of_two["k"], &of_two["tasks"]), (&json!(2), &json!(6)));
    expect_close(&of_two["any"], 4.0 / 6.0);
    expect_close(&of_two["all"], 2.0 / 6.0);
    assert_eq!(statistics["contestants"][2]["cost_per_clean_usd"], Value::Null);

    let first = &statistics["comparisons"][0];
    let counts = ["ahead", "behind", "wins", "losses", "ties"].map(|field| first[field].clone());
    assert_eq!(json!(counts), json!(["steady", "uneven", 4, 0, 3]));
    expect_close(&first["p_value"], 2.0 / 16.0);
    // Eight wins of eight, as the first of three pairs.
    expect_close(&statistics["comparisons"][1]["corrected_p_value"], 3.0 * 2.0 / 256.0);
    project.arena(&["report"]).exits(0).prints(&[
        "`steady` is clean more often than `sloppy` (p = 0.023).",
        "The data cannot separate them in any other way.",
        "3 (provider)",
        "tasks with 2 graded",
    ]);
}

#[test]
fn attempts_at_one_task_are_compared_without_pairs() {
    let project = run_of(&[("a", "ccccc"), ("b", "ggggg")]);
    let comparisons = &project.report().0["statistics"]["comparisons"];
    assert_eq!(comparisons[0]["test"], "fisher");
    expect_close(&comparisons[0]["p_value"], 2.0 / 252.0);
    assert_eq!(
        json!([comparisons[0]["separated"], comparisons[1]["separated"]]),
        json!([true, false])
    );
}

#[test]
fn a_few_tasks_with_one_attempt_rank_nobody() {
    let ran = run_of(&[("a", "c c c"), ("b", "f f f")]).arena(&["report", "--format", "markdown"]);
    ran.exits(0).prints(&[
        "The data cannot separate `a` and `b`. That takes at least 6 tasks.",
        "One attempt at each task is a snapshot, not a ranking.",
        "<details><summary>t2: 1 of 2 green, 1 clean</summary>",
    ]);
}

#[test]
fn a_task_with_several_faults_shows_who_caught_what() {
    let mut project = Project::bare(UNITTEST);
    let check = |name: &str| json!({"name": name, "run": format!("grep -q {name} notes.txt")});
    project
        .write("repo/notes.txt", "kept\n")
        .write("briefs/bug.md", "Add the words.")
        .set("test", Value::Null)
        .set("checks", ["one", "two", "three", "four", "kept"].map(check).to_vec())
        .contestant("narrow", &["echo one three > notes.txt"])
        .contestant("broad", &["echo one two >> notes.txt"])
        .contestant("least", &["echo one >> notes.txt"]);
    let catches = &project.run().0["catches"][0];
    assert_eq!((&catches["best"], &catches["union"]), (&json!(2), &json!(3)));
    let sentences = [
        "`narrow` and `broad` fixed the most: 2 of 4.",
        "Only `narrow` caught `three`.",
        "Only `broad` caught `two`.",
        "Nobody caught `four`.",
        "Together they fixed 3 of 4, 1 more than the best alone.",
    ];
    let report = |format| project.arena(&["report", "--format", format]).exits(0);
    report("table").prints(&sentences);
    report("markdown").prints(&[&sentences[..], &["| kept | broken | kept | kept |"]].concat());
    report("csv").prints(&["one | three,two | four | kept"]);
}

#[test]
fn a_lineup_of_hundreds_is_not_compared_pair_by_pair() {
    let names: Vec<String> = (0..301).map(|number| format!("n{number}")).collect();
    let project = run_of(&names.iter().map(|name| (name.as_str(), "cg")).collect::<Vec<_>>());
    assert_eq!(project.report().0["statistics"]["comparisons"], json!([]));
    project.arena(&["report"]).exits(0).prints(&["more than 300 contestants"]);
}
