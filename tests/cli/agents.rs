//! Real agents against a scripted model server, in a network with nothing but loopback.

mod endings;
mod logins;
mod work;

use serde_json::{Value, json};

use crate::project::{ARENA, Project, ROOT, Ran, Report};

/// Any port is free in a network of its own.
const PORT: &str = "8099";

pub const ROOT_USER: &[&str] = &["--map-root-user"];
pub const ORDINARY_USER: &[&str] = &["--map-user=1000", "--map-group=1000"];

/// Quotes, a backslash and more that an agent could mangle.
pub const BRIEF: &str = "Fix \"mean\" – it drops the fraction.\n\n  Keep `a\\b`, $HOME and 'é'.\n\
    Ask bob@example.com about \"@scope/calc\".\n\n@cache\n@checked\n";

/// The model's name, less any provider, is that of its play and its contestant.
pub fn contestant(agent: &str, model: &str) -> Value {
    json!({"agent": agent, "model": model, "base_url": format!("http://127.0.0.1:{PORT}/v1")})
}

/// A contestant with a play of its own name, whatever its model.
fn playing(play: &str, agent: &str, model: &str) -> Value {
    let base_url = format!("http://127.0.0.1:{PORT}/play/{play}/v1");
    json!({"name": play, "agent": agent, "model": model, "base_url": base_url})
}

/// The same contestant, with further keys.
fn with(mut contestant: Value, keys: &Value) -> Value {
    contestant.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    contestant
}

/// A file of the contestant's first trial.
fn stored(project: &Project, contestant: &str, file: &str) -> Value {
    serde_json::from_str(&project.shell(&format!("cat runs/*/trials/bug/{contestant}/1/{file}")))
        .unwrap()
}

/// A turn that calls whichever shell tool the agent offers.
pub fn shell(command: &str) -> Value {
    json!({"shell": command})
}

/// Plays that fail at once, by the ending that each must give.
pub fn failing_plays() -> Value {
    json!({
        "auth": [{"status": 401}],
        "rate-limit": [{"status": 429, "retry_after": 1}],
        "provider": [{"status": 500}],
        "context-length": [{"status": 400, "overflow": true}],
    })
}

/// Asserts that the contestant named after each of those plays is an error with that ending.
#[track_caller]
pub fn expect_failures(report: &Report) {
    for ending in failing_plays().as_object().unwrap().keys() {
        let trial = report.expect(ending, "error", &[]);
        assert_eq!(trial["ending"], **ending, "{trial:#}");
    }
}

/// Sets only what arena needs, so that no key or login of the user's is in reach. That is done
/// inside the wrapper, whose own changes to the PATH would make the cache miss.
pub fn bare_arena(project: &Project, wrapper: &[&str], arguments: &[&str]) -> Ran {
    let mut command = project.command("env");
    let own =
        command.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
    let passed = ["PATH", "PYENV_ROOT"]
        .into_iter()
        .filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
    let home = ("HOME".into(), project.path("home").into_os_string());
    let variables: Vec<_> = passed
        .chain([home])
        .chain(own)
        .map(|(name, value)| format!("{}={}", name.display(), value.display()))
        .collect();
    command.args(wrapper).args(["env", "-i"]).args(variables);
    command.arg(ARENA).args(arguments).args(["--sandbox", project.sandbox]).output().unwrap().into()
}

/// `arena run`, with `home/` as the user's HOME and only the variables of `Project::env`.
pub fn run_offline(project: &mut Project, plays: &Value, arguments: &[&str]) -> Ran {
    run_offline_as(&["--map-current-user"], project, plays, arguments)
}

/// `user` is `ROOT_USER`, `ORDINARY_USER`, or other options for `unshare`.
pub fn run_offline_as(
    user: &[&str],
    project: &mut Project,
    plays: &Value,
    arguments: &[&str],
) -> Ran {
    arena_offline(user, project, plays, &[&["run"], arguments].concat())
}

/// Any command of arena's, beside the server in a network of their own.
pub fn arena_offline(
    user: &[&str],
    project: &mut Project,
    plays: &Value,
    arguments: &[&str],
) -> Ran {
    project.write("plays.json", plays.to_string());
    let server = format!("{ROOT}/tests/model_server/server.py");
    let offline = [&["unshare"], user, &["--keep-caps", "--net", "sh", "-c"]].concat();
    let with_loopback = ["ip link set lo up && exec setpriv --ambient-caps -all \"$@\"", "sh"];
    let serve =
        ["python3", "-B", &server, "plays.json", "--port", PORT, "--log", "requests.jsonl", "--"];
    bare_arena(project, &[&offline[..], &with_loopback, &serve].concat(), arguments)
}

/// What the server got for this play, each with its `authorization` and its `body`.
pub fn requests(project: &Project, model: &str) -> Vec<Value> {
    let all = project.read("requests.jsonl");
    all.lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|request| request["model"] == model)
        .collect()
}

/// Asserts that Harbor's validator accepts every trajectory in the project's runs.
pub fn expect_valid_trajectories(project: &Project) {
    project.shell(&format!(
        "python=$(dirname \"$(realpath \"$(command -v harbor)\")\")/python
         \"$python\" -B {ROOT}/tests/model_server/validate.py $(find runs -name trajectory.json)"
    ));
}
