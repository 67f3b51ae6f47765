//! Judging that is stopped, limited, or overtaken by a change.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use super::{Server, arena, columns, command_judge, marks, panel_of, says, set_panel};
use crate::agents::requests;
use crate::project::{ARENA, Project, Ran};
use crate::questions::question;

fn three_answers() -> Project {
    let mut project = question();
    for name in ["one", "two", "three"] {
        project.contestant(name, &[&format!("echo Answer {name}.")]);
    }
    project.run_with(&["--out", "runs/a"]);
    project
}

#[test]
fn a_changed_entry_judge_or_criterion_makes_a_judgment_stale() {
    let mut project = three_answers();
    let counts = |project: &Project| {
        let panel = panel_of(project);
        ["count", "stale", "pending"].map(|field| panel[field].as_u64().unwrap())
    };
    let judges = [command_judge("left", 4), command_judge("right", 8)];
    set_panel(&mut project, &json!({"judges": judges}));
    project.arena(&["judge"]).exits(0).complains(&["6 calls"]);
    project.arena(&["judge"]).exits(0).complains(&["0 calls"]);

    project.shell("sed -i 's/Answer two/Edited/' runs/a/trials/bug/two/1/record.json");
    assert_eq!(counts(&project), [4, 2, 2]);
    project.arena(&["judge"]).exits(0).complains(&["2 calls"]);
    project.shell(
        "for file in runs/a/panels/bug/judgments/left/*/judgment.json; do echo { > $file; done",
    );
    project.arena(&["judge"]).exits(0).complains(&["judgment.json", "3 calls"]);

    set_panel(&mut project, &json!({"judges": [judges[0], command_judge("right", 6)]}));
    project.arena(&["judge"]).exits(0).complains(&["3 calls"]);
    assert_eq!(panel_of(&project)["mean"], 5.0);

    // A later `judge` goes on with the file that was named, and with its panel once it is gone.
    project.write("other.yaml", "panel: {criteria: {depth: 3, clarity: 1}}");
    project.arena(&["judge", "--lineup", "other.yaml"]).exits(0).complains(&["6 calls"]);
    project.arena(&["judge"]).exits(0).complains(&["0 calls"]);
    project.shell("rm other.yaml");
    project.arena(&["judge"]).exits(0).complains(&["0 calls"]);
    let weights = columns(&panel_of(&project)["criteria"], &["name", "weight"]);
    assert_eq!(weights, json!([["depth", 0.75], ["clarity", 0.25]]));
    project.arena(&["judge", "--lineup", "arena.yaml"]).exits(0).complains(&["0 calls"]);
}

#[test]
fn judging_stops_at_a_daily_limit_and_at_the_budget() {
    let mut project = three_answers();
    let server = Server::start(&mut project, &json!({"dear": says(&marks(7))}));
    let mut judge = server.chat("dear", "acme/dear");
    // The server's 1,000 input tokens make each call a dollar.
    judge["price"] = json!({"input": 1000, "output": 0});
    let lineup = |rpd| json!({"panel": {"judges": [judge]}, "limits": {"acme": {"rpd": rpd}}});

    arena(project.write("arena.yaml", lineup(1).to_string()), &["judge"])
        .exits(3)
        .complains(&["daily limit of 1"]);
    assert_eq!(requests(&project, "dear").len(), 1);
    project.write("arena.yaml", lineup(0).to_string());
    arena(&project, &["judge", "--budget-usd", "2"])
        .exits(3)
        .complains(&["budget of $2.00 is spent"]);
    assert_eq!(requests(&project, "dear").len(), 2);
    arena(&project, &["judge"]).exits(0).prints(&["The run cost at least $3.00"]);
}

#[test]
fn an_interruption_keeps_what_was_judged_and_the_run_is_locked_meanwhile() {
    let mut project = three_answers();
    let script = format!("grep -q 'Answer one' || sleep \"$PAUSE\"; echo '{}'", marks(5));
    set_panel(
        &mut project,
        &json!({"judges": [{"name": "slow", "command": script, "pass_env": ["PAUSE"]}]}),
    );
    let mut command = project.command(ARENA);
    command
        .args(["judge", "--jobs", "1"])
        .env("PAUSE", "600")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut judging = command.spawn().unwrap();
    while project.shell("ls runs/a/panels/bug/judgments/slow | wc -l") != "2" {
        assert!(judging.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    project.arena(&["judge"]).exits(2).complains(&["already running"]);
    project.shell(&format!("kill -INT {}", judging.id()));
    Ran::from(judging.wait_with_output().unwrap())
        .exits(130)
        .complains(&["To go on with 2 judgments"]);

    project.env("PAUSE", "0").arena(&["judge"]).exits(0).complains(&["2 calls"]);
    assert_eq!(panel_of(&project)["count"], 3);
}
