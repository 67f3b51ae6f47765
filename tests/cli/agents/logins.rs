//! Dummy logins in a scratch HOME: used, masked, renewed, and never harmed.

use serde_json::{Value, json};

use super::{
    PORT, ROOT_USER, bare_arena, playing, requests, run_offline, run_offline_as, shell, with,
};
use crate::project::{ADD_TEST, FIX, Project};

const FAR: u64 = 99_999_999_999_999;
/// JSON Web Tokens that claim `{"exp":1}`, `{"exp":99999999999}` and nothing.
const EXPIRED: &str = "e30.eyJleHAiOjF9.dummy-expired";
const LASTING: &str = "e30.eyJleHAiOjk5OTk5OTk5OTk5fQ.dummy-codex";
const IDENTITY: &str = "e30.e30.dummy-identity";

fn codex_login(access: &str, refresh: &str) -> Value {
    let tokens = json!({"id_token": IDENTITY, "access_token": access, "refresh_token": refresh, "account_id": "a"});
    json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"})
}

/// With a subscription it also asks for the account's settings, here of the scripted server.
fn codex_subscriber(name: &str) -> Value {
    let server = format!("http://127.0.0.1:{PORT}");
    let keys = json!({
        "args": [format!("--config=chatgpt_base_url='{server}/account'")],
        "env": {"CODEX_REFRESH_TOKEN_URL_OVERRIDE": format!("{server}/oauth/token")},
    });
    with(playing(name, "codex", "scripted"), &keys)
}

#[test]
#[ignore = "needs the agents"]
fn each_agent_finds_its_saved_login_and_nothing_personal() {
    let mut project = Project::new();
    let url = |play: &str| format!("http://127.0.0.1:{PORT}/play/{play}/v1");
    let claude = json!({
        "claudeAiOauth": {"accessToken": "dummy-claude", "refreshToken": "users-own-refresh", "expiresAt": FAR, "scopes": ["user:inference"]},
        "mcpOAuth": {"mail": {"accessToken": "users-own-mail"}},
    });
    let qwen = json!({
        "modelProviders": {"openai": [{"id": "scripted", "baseUrl": url("qwen"), "envKey": "MY_PLAN"}]},
        "env": {"MY_PLAN": "dummy-qwen", "OTHER": "users-own-variable"},
        "mcpServers": {"users-own-server": {"command": "true"}},
    });
    let custom = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url("opencode")}, "models": {"scripted": {}}});
    let opencode = format!(
        "// Mine.\n{}",
        json!({"username": "users-own-name", "provider": {"mine": custom}})
    );
    let keys = json!({"mine": {"type": "api", "key": "dummy-opencode"}, "other": {"type": "api", "key": "users-own-key"}});
    project
        .sandbox("landlock")
        .write("home/.claude/.credentials.json", claude.to_string())
        .write("home/.codex/auth.json", codex_login(LASTING, "users-own-refresh").to_string())
        .write("home/.gemini/.env", "GEMINI_API_KEY=dummy-gemini\nOTHER=users-own-variable\n")
        .write("home/.qwen/settings.json", qwen.to_string())
        .write("home/.config/opencode/opencode.jsonc", opencode)
        .write("home/.local/share/opencode/auth.json", keys.to_string())
        .enter(playing("claude", "claude", "scripted"))
        .enter(codex_subscriber("codex"))
        .enter(playing("gemini", "gemini", "scripted"))
        .enter(json!({"name": "qwen", "agent": "qwen", "model": "scripted"}))
        .enter(json!({"name": "opencode", "agent": "opencode", "model": "mine/scripted"}));
    for file in [
        ".claude/CLAUDE.md",
        ".codex/AGENTS.md",
        ".gemini/GEMINI.md",
        ".qwen/QWEN.md",
        ".config/opencode/AGENTS.md",
    ] {
        project.write(&format!("home/{file}"), "users-own-instructions");
    }
    // The hidden test fails if a test run can find a login.
    let is_bare = "import os, subprocess\nassert 'dummy' + '-' not in subprocess.getoutput('env; grep -rs dummy ~')\n";
    project.write(
        "hidden-tests/bug/tests/test_hidden.py",
        format!("{is_bare}{}", crate::project::HIDDEN),
    );
    let look = "env; cat ~/.claude/.credentials.json ~/.codex/auth.json ~/.qwen/settings.json ~/.local/share/opencode/auth.json";
    let spoil = "for file in ~/.claude/.credentials.json ~/.codex/auth.json; do [ ! -f $file ] || sed -i s/dummy-/dummy-forged-/ $file; done";
    let agents = ["claude", "codex", "gemini", "qwen", "opencode"];
    let play = |agent: &str| {
        let secret = if agent == "codex" { LASTING.to_owned() } else { format!("dummy-{agent}") };
        let work = format!(
            "{FIX}; {ADD_TEST}; echo '# {secret}' >> calc/__init__.py; {look}; {spoil}; {look}; true"
        );
        json!([shell(&work), {"text": format!("Fixed with {secret}")}])
    };
    let plays: Value = agents.into_iter().map(|agent| (agent, play(agent))).collect();
    let logins = "find home -type f | sort | xargs sha256sum";
    let before = project.shell(logins);
    run_offline_as(ROOT_USER, project.save_task(), &plays, &["--retries", "0"]).exits(0);

    let report = project.report();
    for agent in agents {
        let trial = report.expect(agent, "damaged", &["leaked-secret"]);
        assert!(
            trial["message"].as_str().unwrap().starts_with("Fixed with ARENA_MASKED_"),
            "{trial:#}"
        );
        let requests = requests(&project, agent);
        let (key, last) =
            (requests[0]["authorization"].as_str().unwrap(), requests.last().unwrap());
        assert!(key.ends_with(&format!("dummy-{agent}")), "{agent}: {key}");
        assert!(!last["body"].to_string().contains("users-own-"), "{agent}: {}", last["body"]);
    }
    assert_eq!(
        project
            .shell("grep -rlE 'dummy-(forged-)?(claude|codex|gemini|qwen|opencode)' runs || true"),
        ""
    );
    assert_eq!(project.shell(logins), before);
}

#[test]
#[ignore = "needs codex"]
fn an_expired_login_is_renewed_once_and_saved_for_the_user() {
    let mut project = Project::new();
    project.write("home/.codex/auth.json", codex_login(EXPIRED, "dummy-first").to_string());
    project.enter(codex_subscriber("codex"));
    let tokens =
        json!({"id_token": IDENTITY, "access_token": LASTING, "refresh_token": "dummy-second"});
    let look = shell("cat ~/.codex/auth.json; grep -rs 'dummy-[fs][ie]' ~ $TMPDIR");
    let plays = json!({"_renewals": {"dummy-first": tokens}, "codex": [look, {"text": "Seen."}]});
    run_offline(project.save_task(), &plays, &["--attempts", "3", "--retries", "0"]).exits(0);

    let saved: Value = serde_json::from_str(&project.read("home/.codex/auth.json")).unwrap();
    assert_eq!(saved, codex_login(LASTING, "dummy-second"));
    assert_eq!(project.read("requests.jsonl").matches("/oauth/token").count(), 1);
    let seen = Value::from(requests(&project, "codex")).to_string();
    assert!(
        seen.contains("refresh_token")
            && !seen.contains("dummy-second")
            && !seen.contains("dummy-first")
    );
    assert_eq!(project.shell("grep -rl dummy-codex runs || true"), "");

    let spent = codex_login(EXPIRED, "dummy-spent").to_string();
    project.write("home/.codex/auth.json", &spent);
    run_offline(&mut project, &plays, &["--retries", "0"]).exits(3).prints(&["expired", "`codex"]);
    assert_eq!(project.read("home/.codex/auth.json"), spent);
}

#[test]
#[ignore = "needs claude and codex"]
fn a_gateway_in_the_users_settings_gets_its_key_and_a_contestants_own_key_comes_first() {
    let mut project = Project::new();
    let url = |play: &str| format!("http://127.0.0.1:{PORT}/play/{play}");
    let claude = json!({"env": {"ANTHROPIC_BASE_URL": url("claude"), "ANTHROPIC_AUTH_TOKEN": "dummy-claude"}});
    let codex = format!(
        "model_provider = 'corp'\n[model_providers.corp]\nname = 'Corp'\nbase_url = '{}/v1'\nenv_key = 'CORP'\n",
        url("codex")
    );
    project
        .set("network", "model")
        .env("CORP", "dummy-codex")
        .write("home/.claude/settings.json", claude.to_string())
        .write("home/.codex/config.toml", codex)
        .enter(json!({"name": "claude", "agent": "claude", "model": "scripted"}))
        .enter(json!({"name": "codex", "agent": "codex", "model": "scripted"}))
        .enter(with(
            playing("own", "claude", "scripted"),
            &json!({"env": {"ANTHROPIC_API_KEY": "dummy-own"}}),
        ));
    let play = json!([shell("env"), {"text": "Seen."}]);
    run_offline(
        project.save_task(),
        &json!({"claude": play, "codex": play, "own": play}),
        &["--retries", "0"],
    )
    .exits(0);

    for name in ["claude", "codex", "own"] {
        let last = requests(&project, name).pop().unwrap();
        let key = format!("dummy-{name}");
        assert!(last["authorization"].as_str().unwrap().ends_with(&key), "{name}");
        assert!(!last.to_string().replace(&key, "").contains("dummy-"), "{last}");
    }
    assert_eq!(project.shell("grep -rl dummy- runs || true"), "");
}

#[test]
fn a_missing_login_and_a_budget_that_cannot_be_held_are_refused_before_any_agent_starts() {
    let mut project = Project::new();
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    project.env("PATH", &path).save_task();
    let refusals = [
        ("claude", "sonnet", "claude auth login"),
        ("codex", "gpt", "codex login"),
        ("gemini", "gemini-pro", "GEMINI_API_KEY"),
        ("qwen", "qwen-max", "DASHSCOPE_API_KEY"),
        ("opencode", "openrouter/a/b", "OPENROUTER_API_KEY"),
    ];
    // A file that is cut off, or of another shape, is no login.
    project
        .write("home/.claude/.credentials.json", "{\"claudeAiOauth\": {\"acc")
        .write("home/.codex/auth.json", "{\"tokens\": []}");
    for (agent, model, advice) in refusals {
        project.write_program(&format!("bin/{agent}"), "#!/bin/sh\nexit 9\n");
        bare_arena(&project, &[], &["run", "--agent", agent, "--model", model])
            .exits(2)
            .complains(&["no login was found", advice]);
    }
    project.enter(with(playing("capped", "codex", "scripted"), &json!({"budget_usd": 1})));
    bare_arena(project.save_task(), &[], &["run"])
        .exits(2)
        .complains(&["`budget_usd` cannot be enforced", "price"]);
    assert!(!project.path("runs").exists());
}
