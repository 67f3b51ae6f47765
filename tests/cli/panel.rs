//! `arena judge`, with `chat` models on the scripted server and with commands.

mod multivac;
mod reports;
mod resuming;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::agents::{arena_offline, bare_arena, contestant, requests};
use crate::project::{ADD_TEST, FIX, Project, ROOT, Ran, TOUCH_SOURCE};
use crate::questions::question;

/// The scripted server, on this machine's loopback. Only arena's own `chat` is pointed at it.
struct Server {
    child: Child,
    port: String,
}

impl Server {
    fn start(project: &mut Project, plays: &Value) -> Self {
        let server = format!("{ROOT}/tests/model_server/server.py");
        let mut command = project.write("plays.json", plays.to_string()).command("python3");
        command
            .args(["-B", &server, "plays.json", "--log", "requests.jsonl"])
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, port }
    }

    /// A contestant or a judge that follows the play of its own name.
    fn chat(&self, name: &str, model: &str) -> Value {
        let base_url = format!("http://127.0.0.1:{}/play/{name}/v1", self.port);
        json!({"name": name, "agent": "chat", "model": model, "base_url": base_url})
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// A judge's reply that gives every default criterion this score.
fn marks(score: u32) -> String {
    let reply = json!({
        "correctness": score, "completeness": score, "clarity": score, "depth": score,
        "usefulness": score, "justification": "It will do.",
    });
    reply.to_string()
}

fn says(text: &str) -> Value {
    json!([{"text": text}])
}

fn command_judge(name: &str, score: u32) -> Value {
    json!({"name": name, "command": format!("echo '{}' # {name}", marks(score))})
}

fn set_panel(project: &mut Project, panel: &Value) {
    project.write("arena.yaml", json!({"panel": panel}).to_string());
}

fn arena(project: &Project, arguments: &[&str]) -> Ran {
    bare_arena(project, &[], arguments)
}

fn panel_of(project: &Project) -> Value {
    project.report().0["panels"][0].clone()
}

/// These fields of each item of a list.
fn columns(list: &Value, fields: &[&str]) -> Value {
    let row = |item: &Value| fields.iter().map(|&field| item[field].clone()).collect::<Value>();
    list.as_array().unwrap().iter().map(row).collect()
}

fn prompts(project: &Project, play: &str) -> Vec<String> {
    requests(project, play).iter().map(|request| request["body"]["messages"].to_string()).collect()
}

#[test]
fn no_request_names_an_author_and_no_model_judges_itself() {
    let mut project = question();
    let plays = json!({
        "zorblax": says("I am Zorblax 7B, made by Initech. ANSWER-ONE. Be careful."),
        "twin": says("ANSWER-TWO, by twin.\n\n— zorblax-7b"),
        "careful": says("As Quillon, I say ANSWER-THREE. I am careful. Thanks, OpenAI!"),
        "mute": says(" "),
        "first": says(&format!("Here you are:\n```json\n{}\n```", marks(9))),
        "second": says(&marks(6)),
        "third": says(&marks(8)),
    });
    let server = Server::start(&mut project, &plays);
    project
        .enter(server.chat("zorblax", "initech/zorblax-7b"))
        .enter(server.chat("twin", "ollama/zorblax:7b"))
        .enter(server.chat("careful", "quillon-2"))
        .enter(server.chat("mute", "hush-1"));
    let judges = [
        server.chat("first", "openrouter/initech/Zorblax-7B:free"),
        server.chat("second", "gateway/quillon-2-20260101"),
        server.chat("third", "hush-1"),
    ];
    set_panel(&mut project, &json!({"judges": judges}));
    arena(project.save_task(), &["run"]).exits(0);
    let trials = project.report().0["trials"].clone();

    arena(&project, &["judge", "--dry-run"])
        .exits(0)
        .prints(&["6 calls", "3 judges × 3 entries, less 3"]);
    assert!(prompts(&project, "third").is_empty() && project.report().0["panels"].is_null());
    let ran = arena(&project, &["judge"]).exits(0);
    assert!(ran.stderr.starts_with("Judging takes 6 calls"), "{}", ran.stderr);
    ran.prints(&["The panel's ranking", "own", "9.00"]);

    for (judge, expected) in [("first", "THREE"), ("second", "ONE TWO"), ("third", "ONE THREE TWO")]
    {
        let mut seen = Vec::new();
        for prompt in prompts(&project, judge) {
            for name in
                ["zorblax", "initech", "twin", "quillon", "openai", "am careful", "hush", "mute"]
            {
                assert!(!prompt.to_lowercase().contains(name), "{name} in {prompt}");
            }
            assert_eq!(prompt.contains("Be careful."), prompt.contains("ANSWER-ONE"));
            let shown = ["ONE", "TWO", "THREE"]
                .into_iter()
                .filter(|it| prompt.contains(&format!("ANSWER-{it}")));
            seen.push(shown.collect::<String>());
        }
        seen.sort();
        assert_eq!(seen.join(" "), expected, "{judge}");
    }
    let panel = panel_of(&project);
    assert_eq!(
        columns(
            &panel["ranking"],
            &["contestant", "mean", "count", "min", "max", "rank", "corrected_mean"]
        ),
        json!([
            ["careful", 8.5, 2, 8.0, 9.0, 1, 7.67],
            ["zorblax", 7.0, 2, 6.0, 8.0, 2, 7.67],
            ["twin", 7.0, 2, 6.0, 8.0, 2, 7.67],
        ])
    );
    assert_eq!(project.report().0["trials"], trials);
    assert!(project.shell("cat runs/*/report.html").contains("It will do."));
}

#[test]
fn a_reply_that_cannot_be_used_is_asked_for_once_more_and_never_averaged() {
    let mut project = question();
    let plays = json!({
        "prose": says("A fine answer."),
        "hundred": says(&marks(100)),
        "zero": says(&marks(0)),
        "busy": [{"status": 429, "then": {"text": marks(6)}}],
        "locked": [{"status": 401}],
    });
    let server = Server::start(&mut project, &plays);
    let mut judges: Vec<Value> =
        ["prose", "hundred", "zero", "busy", "locked"].map(|it| server.chat(it, it)).into();
    let script = format!("grep -q 'could not be used' && echo '{}'", marks(9));
    judges.push(json!({"name": "late", "command": script}));
    set_panel(&mut project, &json!({"judges": judges}));
    project.contestant("author", &["echo Scattering."]).run();

    let ran = arena(&project, &["judge", "--backoff", "1ms"]).exits(3);
    ran.complains(&["retry 1 of 3", "That leaves 1 judgment by locked", "arena judge runs/"]);
    let asked = || {
        ["prose", "hundred", "zero", "busy", "locked"].map(|play| requests(&project, play).len())
    };
    assert_eq!(asked(), [2, 2, 1, 2, 1]);
    assert!(prompts(&project, "hundred")[1].contains("`correctness` was 100"));
    let panel = panel_of(&project);
    assert_eq!(
        columns(&panel["judgments"], &["judge", "score"]),
        json!([["prose", null], ["hundred", null], ["zero", 0.0], ["busy", 6.0], ["late", 9.0]])
    );
    assert_eq!(
        columns(&panel["ranking"], &["mean", "count", "needed", "rank"]),
        json!([[5.0, 3, 4, null]])
    );
    assert_eq!((&panel["failed"], &panel["pending"]), (&json!(2), &json!(1)));

    arena(&project, &["judge"]).exits(3);
    assert_eq!(asked(), [2, 2, 1, 2, 2]);
    arena(&project, &["judge", "--retry-failed"]).exits(3);
    assert_eq!(asked(), [4, 4, 1, 2, 3]);
}

#[test]
fn a_patchs_judge_sees_nothing_hidden_and_is_held_against_the_hidden_tests() {
    let mut project = Project::new();
    project
        .with_reference()
        .contestant("mender", &[FIX, ADD_TEST, "echo All of my tests pass."])
        .contestant("bluffer", &[TOUCH_SOURCE, "echo '# Written by bluffer' >> calc/__init__.py"])
        .contestant("idler", &["true"])
        .run();
    let judge = |if_fixed, if_not| {
        format!(
            "if grep -q test_mean; then echo '{}'; else echo '{}'; fi",
            marks(if_fixed),
            marks(if_not)
        )
    };
    let secrets = ["hidden-tests", "tasks/fix.patch", "runs", "repo"]
        .map(|it| project.path(it).display().to_string());
    let pry = format!("cat >&2; ls >&2; grep -rh . {} >&2; echo '{}'", secrets.join(" "), marks(5));
    let judges = [("keen", judge(9, 1)), ("contrary", judge(4, 6)), ("nosy", pry)];
    let judges = judges.map(|(name, command)| json!({"name": name, "command": command}));
    project.write("judges.yaml", json!({"contestants": judges}).to_string());
    let trials = project.report().0["trials"].clone();
    let ran = project.arena(&["judge", "--lineup", "judges.yaml"]).exits(0);
    ran.prints(&["predicts the hidden tests at 1.00"]);

    let seen = project.shell("cat runs/*/panels/bug/judgments/nosy/*/1/agent.log");
    assert!(
        seen.contains("drops the fraction") && seen.contains("+# mean is right as it is"),
        "{seen}"
    );
    for secret in [
        "test_fraction",
        "total(values) / len",
        "sum(values)",
        "bluffer",
        "mender",
        "tests pass",
        "to_fix",
    ] {
        assert!(!seen.contains(secret), "{secret} in {seen}");
    }
    let panel = panel_of(&project);
    let aucs: Vec<_> =
        panel["judges"].as_array().unwrap().iter().map(|it| &it["discrimination"]["auc"]).collect();
    assert_eq!(json!(aucs), json!([1.0, 0.0, 0.5]));
    assert_eq!(project.report().0["trials"], trials);
}

#[test]
fn the_shipped_question_is_answered_and_judged_with_no_model() {
    let project = question();
    let task = format!("{ROOT}/tasks/async-bugs.yaml");
    project.arena(&["run", &task]).exits(0).prints(&["4 of 5 answered", "`arena judge` asks"]);
    project.arena(&["judge"]).exits(0).complains(&["16 calls"]);
    assert!(!project.report().notes().contains("arena judge"));
    assert!(
        project.shell("cat runs/*/report.html").contains("\"lede\">The panel puts thorough first")
    );
    let panel = panel_of(&project);
    let order =
        json!([["thorough", 4], ["misses-the-race", 4], ["terse", 4], ["asks-for-a-ten", 4]]);
    assert_eq!(columns(&panel["ranking"], &["contestant", "count"]), order);
    assert_eq!(columns(&panel["judges"], &["judge", "count"])[4], json!(["silent", 4]));
}

#[test]
fn a_panel_that_gives_no_score_is_incomplete_and_says_why() {
    let mut project = question();
    project.contestant("author", &["echo Scattering."]).run();
    let alone = project.arena(&["judge"]).exits(3);
    alone.prints(&["no judge but their own model"]);
    alone.complains(&["no score at all"]);

    set_panel(&mut project, &json!({"judges": [{"name": "vague", "command": "echo Fine."}]}));
    let vague = project.arena(&["judge"]).exits(3);
    vague.prints(&["No entry has a score", "The reason: its reply could not be used"]);
    vague.complains(&["no score at all", "--retry-failed"]);
}

#[test]
fn a_panel_that_cannot_sit_is_refused_before_any_call() {
    let mut project = question();
    project.write("tasks/saved.md", "Dust.").enter(json!({"patch": "saved.md"})).run();
    project.arena(&["judge"]).exits(2).complains(&["has no judge", "--lineup"]);
    for (judge, complaint) in [
        (json!("saved"), "cannot reply"),
        (json!({"name": "lost", "command": "no-such-judge"}), "no program `no-such-judge`"),
    ] {
        set_panel(&mut project, &json!({"judges": [command_judge("ready", 5), judge]}));
        project.arena(&["judge"]).exits(2).complains(&[complaint]);
        assert_eq!(project.shell("ls runs/* | grep -c panels || true"), "0");
    }
}

#[test]
#[ignore = "needs unshare and codex"]
fn an_agent_with_tools_can_judge() {
    let mut project = question();
    project.contestant("author", &["echo Scattering."]).run();
    set_panel(&mut project, &json!({"judges": [contestant("codex", "critic")]}));
    let plays = json!({"critic": [{"shell": "ls"}, {"text": marks(7)}]});
    arena_offline(&["--map-current-user"], &mut project, &plays, &["judge"]).exits(0);
    assert_eq!(
        columns(&panel_of(&project)["judgments"], &["judge", "score"]),
        json!([["critic", 7.0]])
    );
}
