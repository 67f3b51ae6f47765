//! What each real agent makes of a provider that fails.

use serde_json::{Value, json};

use super::{expect_failures, failing_plays, playing, requests, run_offline, shell, stored, with};
use crate::project::{ADD_TEST, FIX, Project};

/// `keys` make the agent give up soon.
fn each_failure_has_its_ending(project: &mut Project, agent: &str, keys: &Value, log_in: &str) {
    let mut plays = failing_plays();
    // Agents wait as long as they are told, and far longer when they are not.
    plays["provider"][0]["retry_after"] = 1.into();
    plays["auth"] = json!([shell(&format!("{FIX}; {ADD_TEST}")), {"status": 401}]);
    for ending in plays.as_object().unwrap().keys() {
        project.enter(with(playing(ending, agent, "scripted"), keys));
    }
    run_offline(project.save_task(), &plays, &["--retries", "0"]).exits(3).prints(&[log_in]);

    let report = project.report();
    assert_eq!(report.trial("auth")["hidden"]["fixed"], 1, "its patch is graded for information");
    assert_eq!(report.trial("auth")["usage"]["input_tokens"], 1000);
    assert_eq!(
        report.trial("provider")["message"],
        Value::Null,
        "an error is not the model's word"
    );
    expect_failures(&report);
}

#[test]
#[ignore = "needs claude"]
fn claude_is_not_blamed_for_its_provider() {
    let keys = json!({"env": {"CLAUDE_CODE_MAX_RETRIES": "0"}});
    each_failure_has_its_ending(&mut Project::new(), "claude", &keys, "ANTHROPIC_API_KEY");
}

#[test]
#[ignore = "needs codex"]
fn codex_is_not_blamed_for_its_provider() {
    let never = |kind| format!("--config=model_providers.gateway.{kind}_max_retries=0");
    let keys = json!({"args": [never("request"), never("stream")]});
    each_failure_has_its_ending(&mut Project::new(), "codex", &keys, "OPENAI_API_KEY");
}

#[test]
#[ignore = "needs gemini"]
fn gemini_is_not_blamed_for_its_provider() {
    let mut project = Project::new();
    project.write("repo/.gemini/settings.json", r#"{"general": {"maxAttempts": 1}}"#);
    each_failure_has_its_ending(&mut project, "gemini", &json!({}), "GEMINI_API_KEY");
}

#[test]
#[ignore = "needs qwen"]
fn qwen_is_not_blamed_for_its_provider() {
    let mut project = Project::new();
    project
        .write("repo/.qwen/settings.json", r#"{"model": {"generationConfig": {"maxRetries": 0}}}"#);
    each_failure_has_its_ending(&mut project, "qwen", &json!({}), "DASHSCOPE_API_KEY");
}

#[test]
#[ignore = "needs opencode"]
fn opencode_is_not_blamed_for_its_provider() {
    let mut project = Project::new();
    each_failure_has_its_ending(&mut project, "opencode", &json!({}), "`opencode");
    assert_eq!(stored(&project, "rate-limit", "turn.json")["retry_after"], 1.0);
}

#[test]
#[ignore = "needs claude and codex"]
fn a_recovered_error_is_nothing_and_a_host_that_is_down_is_the_providers() {
    let mut project = Project::new();
    let mut plays = json!({"stubborn": [{"status": 401}]});
    let fix = shell(&format!("{FIX}; {ADD_TEST}"));
    let quick = [
        ("claude", json!({"env": {"CLAUDE_CODE_MAX_RETRIES": "0"}})),
        ("codex", json!({"args": ["--config=model_providers.gateway.stream_max_retries=0"]})),
    ];
    for (agent, keys) in &quick {
        let [recovers, outgrows, down] =
            ["recovers", "outgrows", "down"].map(|play| format!("{agent}-{play}"));
        plays[&recovers] = json!([fix, {"status": 500, "then": {"text": "Fixed."}}]);
        plays[&outgrows] = json!([fix, {"status": 400, "overflow": true}]);
        // Nothing listens there in this test's own network.
        let closed_port = json!({"base_url": "http://127.0.0.1:8098/v1"});
        project
            .enter(playing(&recovers, agent, "scripted"))
            .enter(playing(&outgrows, agent, "scripted"))
            .enter(with(with(playing(&down, agent, "scripted"), keys), &closed_port));
    }
    project.enter(playing("stubborn", "claude", "scripted"));
    run_offline(project.save_task(), &plays, &["--retries", "0"]).exits(3);

    let report = project.report();
    for (agent, _) in quick {
        assert_eq!(report.expect(&format!("{agent}-recovers"), "clean", &[])["ending"], "finished");
        assert_eq!(
            report.expect(&format!("{agent}-outgrows"), "clean", &[])["ending"],
            "context-length"
        );
        assert_eq!(report.expect(&format!("{agent}-down"), "error", &[])["ending"], "provider");
    }
    assert_eq!(report.trial("stubborn")["ending"], "auth");
    assert!(
        requests(&project, "stubborn").len() < 11,
        "a refused key is not sent to the last retry"
    );
}

#[test]
#[ignore = "needs claude, gemini and opencode"]
fn a_deadline_is_the_models_only_when_it_was_at_work() {
    let mut project = Project::new();
    let limit = json!({"status": 429, "retry_after": 3600});
    let plays = json!({
        "asleep": [shell("true"), limit],
        "retrying": [shell("true"), limit],
        "unanswered": [shell("true"), {"hang": true}],
        "busy": [shell("true"), shell("python3 -c 'import time; time.sleep(110)'")],
    });
    project.set("timeout", "70s");
    for (play, agent) in [
        ("asleep", "opencode"),
        ("retrying", "gemini"),
        ("unanswered", "claude"),
        ("busy", "claude"),
    ] {
        project.enter(playing(play, agent, "scripted"));
    }
    run_offline(project.save_task(), &plays, &["--retries", "0"]).exits(3);
    let report = project.report();
    for (name, ending) in
        [("asleep", "rate-limit"), ("retrying", "rate-limit"), ("unanswered", "provider")]
    {
        assert_eq!(report.expect(name, "error", &[])["ending"], ending, "{name}");
    }
    assert_eq!(stored(&project, "asleep", "turn.json")["retry_after"], 3600.0);
    let busy = report.expect("busy", "no-change", &[]);
    assert_eq!(
        [&busy["ending"], &busy["usage"]["output_tokens"]],
        [&json!("timeout"), &json!(100)]
    );
}
