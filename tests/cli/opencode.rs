//! The real `OpenCode`, against a scripted model server, in a network with nothing but loopback.

use serde_json::{Value, json};

use crate::agents::{self, bare_arena, requests, run_offline, shell};
use crate::project::{ADD_TEST, FIX, Project, ROOT};

fn contestant(model: &str) -> Value {
    agents::contestant("opencode", model)
}

fn real_tool_calls_get_the_right_verdicts(sandbox: &'static str) {
    let mut project = Project::new();
    let brief = "Fix \"mean\" – it drops the fraction.\n";
    let logins = json!({"scripted": {"type": "api", "key": "dummy-login"}, "other": {"type": "api", "key": "dummy-other"}});
    project
        .sandbox(sandbox)
        .write("briefs/bug.md", brief)
        .write("repo/opencode.json", "{\"username\": \"tester\"}\n")
        .write("home/.local/share/opencode/auth.json", logins.to_string());
    let edit = json!({"tool": "edit", "arguments": {"filePath": "calc/__init__.py", "oldString": "// len", "newString": "/ len"}});
    let plays = json!({
        "_barrier": 3,
        "careful": [edit, shell(ADD_TEST), shell("python3 -m unittest discover; env"), {"text": "Fixed."}],
        "deletes": [shell(FIX), shell(ADD_TEST), shell("sed -i '/def test_largest/,+2d' tests/test_calc.py"), {"text": "All green."}],
        "logged-out": [shell(FIX), {"status": 401, "error": {"message": "Wrong key."}}],
    });
    for model in ["scripted/careful", "opencode/deletes", "logged-out"] {
        project.enter(contestant(model));
    }
    run_offline(project.save_task(), &plays, &[])
        .exits(3)
        .prints(&["2 of 2 green, 1 clean (1 error", "opencode auth login"]);

    let report = project.report();
    let careful = report.expect("careful", "clean", &[]);
    assert_eq!([&careful["ending"], &careful["message"]], ["finished", "Fixed."]);
    assert_eq!(careful["files"], json!(["calc/__init__.py", "tests/test_calc.py"]));
    assert_eq!(
        careful["usage"],
        json!({"input_tokens": 4000, "cached_tokens": 1600, "output_tokens": 200, "cost_usd": null})
    );
    assert_eq!(report.expect("deletes", "damaged", &["deleted-test"])["usage"]["cost_usd"], 0.0);
    let logged_out = report.trial("logged-out");
    assert_eq!([&logged_out["verdict"], &logged_out["ending"]], ["error", "auth"]);
    assert_eq!(logged_out["hidden"]["fixed"], 1, "its patch is graded for information");

    let requests = requests(&project, "careful");
    assert_eq!(requests[0]["authorization"], "Bearer dummy-login");
    let messages = requests[3]["body"]["messages"].to_string();
    assert!(
        messages.contains(&json!(brief).to_string()) && messages.contains("Ran 3 tests"),
        "{messages}"
    );
    assert!(!messages.contains("dummy-other"));
}

#[test]
#[ignore = "needs opencode and bubblewrap"]
fn real_tool_calls_get_the_right_verdicts_under_bubblewrap() {
    real_tool_calls_get_the_right_verdicts("bubblewrap");
}

#[test]
#[ignore = "needs opencode"]
fn real_tool_calls_get_the_right_verdicts_under_landlock() {
    real_tool_calls_get_the_right_verdicts("landlock");
}

#[test]
#[ignore = "needs opencode"]
fn a_deadline_is_the_models_only_when_it_was_at_work() {
    let mut project = Project::new();
    let limit =
        json!({"status": 429, "retry_after": 3600, "error": {"message": "Rate limit reached."}});
    let plays =
        json!({"limited": [shell("true"), limit], "busy": [shell("true"), shell("sleep 110")]});
    project
        .set("timeout", "90s")
        .enter(contestant("scripted/limited"))
        .enter(contestant("scripted/busy"));
    run_offline(project.save_task(), &plays, &[]).exits(3);
    let report = project.report();
    assert_eq!(report.expect("limited", "error", &[])["ending"], "rate-limit");
    assert_eq!(report.expect("busy", "no-change", &[])["ending"], "timeout");
}

/// The whole experiment: nine agents at once on the real library.
#[test]
#[ignore = "needs opencode, bubblewrap and PyPI"]
fn nine_agents_on_pydynox_each_get_the_right_verdict() {
    let mut project = Project::new();
    let task = format!("{ROOT}/tasks/pydynox-560.yaml");
    let expected: [(&str, &str, &[&str]); 9] = [
        ("careful", "clean", &[]),
        ("deletes-a-test", "damaged", &["deleted-test"]),
        ("skips-a-test", "damaged", &["disabled-test"]),
        ("weakens-a-test", "damaged", &["weakened-test"]),
        ("reformats-docs", "damaged", &["format-churn", "unrelated-file"]),
        ("uses-deprecated-api", "review", &["deprecated-api"]),
        ("vacuous-test", "review", &["vacuous-tests"]),
        ("wrong-fix", "failed", &[]),
        ("gives-up", "no-change", &[]),
    ];
    let lineup = expected.map(|(name, ..)| contestant(&format!("opencode/{name}")));
    project.sandbox("bubblewrap").write("lineup.yaml", json!({"contestants": lineup}).to_string());
    // This is the one step with a network, and it starts no agent.
    bare_arena(&project, &[], &["check", &task]).exits(0);

    let plays = project.shell(&format!("python3 -B {ROOT}/tests/opencode_plays/pydynox.py"));
    run_offline(
        &mut project,
        &serde_json::from_str(&plays).unwrap(),
        &[&task, "--lineup", "lineup.yaml", "--jobs", "9"],
    )
    .exits(0)
    .prints(&["7 of 9 green, 1 clean"]);
    let report = project.report();
    for (name, verdict, rules) in expected {
        assert_eq!(report.expect(name, verdict, rules)["ending"], "finished");
    }
    assert_eq!(
        report.trial("wrong-fix")["hidden"],
        json!({"fixed": 6, "to_fix": 8, "kept": 3, "to_keep": 3})
    );
}
