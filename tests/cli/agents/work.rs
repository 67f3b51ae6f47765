//! Each real agent fixes the task, and what it said, did and used is read rightly.

use serde_json::{Value, json};

use super::{
    BRIEF, ORDINARY_USER, expect_valid_trajectories, playing, requests, run_offline,
    run_offline_as, shell, stored, with,
};
use crate::project::{ADD_TEST, FIX, Project};

/// Each agent with a model, the variable of its key, and the call that starts its subagent.
fn agents() -> [(&'static str, &'static str, &'static str, Value); 5] {
    let call = |tool, arguments| json!({"tool": tool, "arguments": arguments});
    let task = |kind| json!({"description": "Look", "prompt": "[play helper] Look.", "subagent_type": kind, "run_in_background": false});
    let spawn = json!({"tool": "spawn_agent", "namespace": "multi_agent_v1", "arguments": {"message": "[play codex-helper] Look."}});
    let invoke = json!({"agent_name": "generalist", "prompt": "[play gemini-helper] Look."});
    [
        (
            "claude",
            "claude-sonnet-4-5",
            "ANTHROPIC_API_KEY",
            call("Agent", task("general-purpose")),
        ),
        ("codex", "scripted", "CODEX_API_KEY", spawn),
        ("gemini", "scripted", "GEMINI_API_KEY", call("invoke_agent", invoke)),
        ("qwen", "scripted", "DASHSCOPE_API_KEY", call("agent", task("general-purpose"))),
        ("opencode", "acme/scripted", "ACME_API_KEY", call("task", task("general"))),
    ]
}

#[test]
#[ignore = "needs the agents, harbor and bubblewrap"]
fn each_agent_fixes_the_task_with_a_subagent_and_only_its_own_key() {
    let mut project = Project::new();
    project.sandbox("bubblewrap").set("network", "model").write("briefs/bug.md", BRIEF);
    // The agents rewrite these as they read them.
    project
        .write("repo/opencode.json", "{\"username\": \"tester\"}\n")
        .write("repo/.qwen/settings.json", "{\"ui\": {}}\n");
    project
        .env("PERSONAL_TOKEN", "dummy-personal")
        .contestant("command", &[FIX, ADD_TEST, "echo Fixed."]);
    let look = shell("echo seen-by-the-subagent");
    let complete = json!({"tool": "complete_task", "arguments": {"result": {"response": "Seen."}}});
    let mut plays = json!({"helper": [look, {"text": "Seen."}], "codex-helper": [look, {"text": "Seen."}], "gemini-helper": [look, complete]});
    // Codex goes on without waiting for its subagent.
    let wait = "while [ -d ~/.codex ] && ! grep -rqs '\"task_complete\"' ~/.codex/sessions; do sleep 0.1; done";
    let work = format!("{FIX}; {ADD_TEST}; env; command -v harbor; {wait}");
    for (agent, model, variable, delegate) in agents() {
        plays[agent] = json!([delegate, {"shell": work, "text": "Fixing."}, {"text": "Fixed it."}]);
        let price = json!({"price": {"input": 2, "cached": 1, "output": 10}});
        project
            .env(variable, &format!("dummy-for-{agent}"))
            .enter(with(playing(agent, agent, model), &price));
    }
    run_offline_as(ORDINARY_USER, project.save_task(), &plays, &["--retries", "0"]).exits(0);

    let report = project.report();
    for (agent, ..) in agents() {
        let trial = report.expect(agent, "clean", &[]);
        assert_eq!([&trial["ending"], &trial["message"]], ["finished", "Fixed it."], "{agent}");
        assert_eq!(trial["files"], json!(["calc/__init__.py", "tests/test_calc.py"]), "{agent}");
        // Claude Code knows its model's price, and the others go by the lineup's.
        let cost = if agent == "claude" { 0.013_725 } else { 0.0105 };
        let usage = json!({"input_tokens": 5000, "cached_tokens": 2000, "output_tokens": 250, "cost_usd": cost});
        assert_eq!(trial["usage"], usage, "{agent}");

        let last = requests(&project, agent).pop().unwrap();
        assert!(last["authorization"].as_str().unwrap().ends_with(&format!("dummy-for-{agent}")));
        let sent = last["body"].to_string();
        assert!(sent.contains(&json!(BRIEF).to_string()), "{agent} changed the brief: {sent}");
        assert!(sent.contains("/harbor"), "{agent} lost the PATH: {sent}");
        assert!(
            !sent.replace(&format!("dummy-for-{agent}"), "").contains("dummy-"),
            "{agent}: {sent}"
        );
        let tools = last["body"]["tools"].to_string().to_lowercase().replace('_', "");
        assert!(!tools.contains("websearch\""), "{agent} could search the web");

        let trajectory = stored(&project, agent, "trajectory.json");
        let steps = trajectory["steps"].as_array().unwrap();
        assert_eq!([&steps[0]["message"], &steps.last().unwrap()["message"]], [BRIEF, "Fixed it."]);
        let fixing = steps.iter().find(|step| step["message"] == "Fixing.").unwrap();
        assert!(fixing["tool_calls"].to_string().contains("calc/__init__.py"), "{fixing}");
        assert!(fixing["observation"].to_string().contains("/harbor"), "{fixing}");
        assert!(
            trajectory["subagent_trajectories"].to_string().contains("echo seen-by-the-subagent"),
            "{trajectory:#}"
        );
    }
    assert_eq!(stored(&project, "command", "trajectory.json")["steps"][1]["message"], "Fixed.");
    assert_eq!(stored(&project, "opencode", "turn.json")["steps"], 5);
    assert_eq!(stored(&project, "opencode", "turn.json")["tool_calls"], 3);
    assert_eq!(project.shell("grep -rl dummy- runs || true"), "");
    expect_valid_trajectories(&project);
}

#[test]
#[ignore = "needs claude and codex"]
fn a_budget_stops_an_agent_and_its_patch_is_graded_as_it_stands() {
    let mut project = Project::new();
    let price = json!({"input": 1000, "output": 0});
    project
        .enter(with(
            playing("own-flag", "claude", "claude-sonnet-4-5"),
            &json!({"budget_usd": 0.004}),
        ))
        .enter(with(
            playing("unknown-model", "claude", "scripted"),
            &json!({"budget_usd": 1.5, "price": price}),
        ))
        .enter(with(
            playing("watched", "codex", "scripted"),
            &json!({"budget_usd": 1.5, "price": price}),
        ))
        .enter(with(
            playing("within", "codex", "scripted"),
            &json!({"budget_usd": 1.5, "price": price}),
        ))
        .enter(playing("unpriced", "claude", "scripted"));
    let (fix, done) = (shell(&format!("{FIX}; {ADD_TEST}")), json!({"text": "Done."}));
    let spend = json!([fix, shell("true"), {"hang": true}]);
    let plays = json!({"own-flag": spend, "unknown-model": spend, "watched": spend, "within": [done], "unpriced": [done]});
    run_offline(project.save_task(), &plays, &["--retries", "0"]).exits(0);

    let report = project.report();
    for (name, cost) in [("own-flag", 0.00549), ("unknown-model", 2.0), ("watched", 2.0)] {
        let trial = report.expect(name, "clean", &[]);
        assert_eq!(
            [&trial["ending"], &trial["usage"]["cost_usd"]],
            [&json!("budget"), &json!(cost)],
            "{name}"
        );
    }
    assert_eq!(report.trial("within")["ending"], "finished");
    assert_eq!(report.trial("unpriced")["usage"]["cost_usd"], Value::Null);
}
