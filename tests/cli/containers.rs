//! Tasks with an `image`, under rootless podman.

mod docker;
mod podman;

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::agents::{contestant, shell};
use crate::isolation::is_running;
use crate::network::echo_server;
use crate::project::{ADD_TEST, ARENA, HIDDEN, Project, ROOT, Ran, SOURCE, TESTS, UNITTEST};
use podman::{BARE, Podman};

const ANSWER: &str = "echo 42 > answer";

/// As SWE-bench's: the repository at /testbed with a later commit in its history, installed as
/// editable in an environment that only the shell's profile puts on the PATH.
fn testbed() -> Podman {
    let mut project = Project::bare(UNITTEST);
    project.task.as_object_mut().unwrap().remove("repo");
    project
        .set("image", "localhost/testbed:1")
        .set("workdir", "/testbed")
        .write("hidden-tests/bug/tests/test_hidden.py", HIDDEN);
    let mut podman = Podman::new(project);
    podman
        .write("root/testbed/src/calc/__init__.py", format!("from . import built\n{SOURCE}"))
        .write("root/testbed/src/calc/built.py", "")
        .write("root/testbed/tests/__init__.py", "")
        .write("root/testbed/tests/test_calc.py", TESTS)
        .write("root/testbed/kept.log", "tracked, though ignored\n")
        .write("root/testbed/.gitignore", "built.py\n*.log\n")
        .write("root/etc/profile", "PATH=/usr/bin:/bin\n")
        .write("root/root/.m2/jar", "downloaded\n")
        .write(
            "root/root/.bashrc",
            "[ -z \"$PS1\" ] && return\nexport PATH=/opt/env/bin:$PATH ACTIVE=yes\n",
        )
        .shell(&format!(
            "python3 {ROOT}/tests/cli/containers/furnish.py root /opt/env bash git
             cd root/testbed; git init -q; git add .; git add -f kept.log; git commit -qm Start
             git tag v1; echo later > LATER; git add .; git commit -qm Later; git checkout -q v1"
        ));
    let lines = ["ENV PATH=/opt/tools:/bin", "ENV OWN=image", "ENTRYPOINT [\"/bin/false\"]"];
    podman.import("localhost/testbed:1", &lines);
    podman
}

fn message<'a>(report: &'a crate::project::Report, contestant: &str) -> Vec<&'a str> {
    report.trial(contestant)["message"].as_str().unwrap_or_default().lines().collect()
}

#[test]
#[ignore = "needs podman"]
fn the_tree_and_its_environment_come_from_the_image_and_its_history_does_not() {
    let mut podman = testbed();
    let fix = "sed -i 's|// len|/  len|' src/calc/__init__.py";
    let look = "pwd; echo $OWN $ACTIVE $PATH; git log --all --format=%s; git describe --tags
        git status --short; cat ~/.m2/jar ~/made made; touch /opt/new 2>/dev/null || echo read-only
        echo more >> kept.log";
    podman
        .set("setup", "echo in-home > ~/made; echo in-tree > made")
        .contestant("careful", &[fix, ADD_TEST])
        .contestant("looks", &[look]);
    let report = podman.run();

    let careful = report.expect("careful", "clean", &[]);
    assert_eq!(careful["files"], json!(["src/calc/__init__.py", "tests/test_calc.py"]));
    assert_eq!(
        [&careful["sandbox"], &careful["hidden"]["fixed"]],
        [&json!("container"), &json!(1)]
    );
    let variables = "image yes /opt/env/bin:/opt/tools:/bin:/usr/bin:/run/arena/home/.local/bin";
    assert_eq!(
        message(&report, "looks"),
        ["/testbed", variables, "Base", "v1", "downloaded", "in-home", "in-tree", "read-only"]
    );
    assert_eq!(report.expect_failed("looks", 0)["files"], json!(["kept.log"]));

    assert!(report.0["environments"][0]["image_id"].is_string());
    podman.arena(&["regrade"]).exits(0).prints(&["none changed"]);
    podman.arena(&["export", "bundle", "--output", "b.tgz"]).exits(0);
    podman.arena(&["regrade", "--check", "b.tgz"]).exits(0).prints(&["Confirmed: 2 grades"]);

    podman.set("activate", "echo no such environment; false");
    podman
        .arena(&["check"])
        .exits(2)
        .complains(&["`activate` exited with 1", "no such environment"]);
    podman.set("activate", "true").set("workdir", "/app");
    podman.arena(&["check"]).exits(2).complains(&["it has no files at /app"]);
    podman.expect_no_container();
}

#[test]
#[ignore = "needs podman"]
fn a_container_keeps_the_promises_of_any_sandbox() {
    let mut podman = Podman::bare();
    let [listed, unlisted] = [(); 2].map(|()| echo_server());
    let get =
        |port| format!("wget -qO- http://127.0.0.1:{port}/ 2>/dev/null || printf refused; echo");
    let project = podman.path("").display().to_string();
    let look = format!(
        "cd {project}; cat a,b/tool; find cache/ runs/ repo/ -type f 2>/dev/null
         cat tasks/bug.yaml node/etc/npmrc; env | grep dummy-personal; [ -n \"$GIVEN\" ] && echo given"
    );
    let network = [
        &get(listed),
        &get(unlisted),
        "http_proxy=$HTTP_PROXY wget -qO- http://other.test/ || true",
    ];
    let closed = format!("grep 42 answer && ! wget -qO- http://127.0.0.1:{listed}/");
    podman.env = [
        "PERSONAL=dummy-personal",
        "GIVEN=dummy-given",
        "ARENA_PROCESSES=30",
        "ARENA_MEMORY_MB=30",
    ]
    .map(str::to_owned)
    .into();
    podman.env.push(format!("PATH={project}node/bin:{}", std::env::var("PATH").unwrap()));
    podman
        .write("node/bin/node", "")
        .write("node/lib/libnode.so", "")
        .write("node/etc/npmrc", "_authToken=dummy-npm\n")
        .write("a,b/tool", "exposed\n")
        .write_program("agent.sh", "#!/bin/sh\necho 42 > answer; cat; exit 125\n")
        .set("expose", json!([".."]))
        .set("network", json!([format!("127.0.0.1:{listed}")]))
        .set("checks", json!([{"name": "closed", "run": closed}]))
        .enter(json!({"name": "looks", "command": look, "pass_env": ["GIVEN"]}))
        .enter(json!({"name": "beside", "command": "../agent.sh"}))
        .contestant("network", &[&network[..], &[ANSWER]].concat())
        .contestant("forks", &["for child in $(seq 50); do setsid sleep 600 & done; sleep 600"])
        .contestant("eats", &["head -c 60m /dev/zero | tr '\\0' x | { held=$(cat); sleep 600; }"])
        .contestant("owns", &["touch mine; chown 7:7 mine || true; stat -c %u mine; rm mine"]);
    let ran = podman.arena(&["run"]).exits(0);
    ran.prints(&["30 processes", "30 MB of memory", "other.test:80"]);
    let report = podman.report();

    assert_eq!(message(&report, "looks"), ["exposed", "given"]);
    assert!(!podman.read("engine/engine.log").contains("dummy-"));
    // The command's own 125 is not the engine's.
    assert_eq!(report.expect("beside", "clean", &[])["ending"], "crashed");
    assert!(message(&report, "beside")[0].contains("drops the fraction"));
    report.expect("network", "clean", &[]);
    assert_eq!(message(&report, "network"), ["GET /", "refused"]);
    assert_eq!(message(&report, "owns"), ["0"]);
    assert_eq!(podman.shell("find cache runs ! -user \"$(stat -c %u .)\""), "");
    podman.expect_no_container();
}

/// Under Docker's daemon, root inside is not the user outside. podman can map users that way too.
#[test]
#[ignore = "needs podman"]
fn where_root_is_not_the_user_commands_run_as_the_user_and_roots_profile_is_read() {
    const DOCKER: &str = r#"#!/bin/bash
case $1 in --version) exec echo 'Docker version 27.1.1' ;; info) exec echo '[]' ;; esac
set -- "${@/--userns=host/--userns=keep-id}"
exec "${0%/*}/podman" "${@/type=tmpfs/type=tmpfs,notmpcopyup}"
"#;
    let mut podman = Podman::bare();
    podman
        .write("root/root/.profile", "umask 077; export FROM=profile\n")
        .write("root/app/.git/later", "")
        .write("root/app/lib/answer", "41\n")
        .write_program("engine/docker", DOCKER)
        .write_program("agent.sh", "#!/bin/sh\nid -u; echo $FROM; ls ../.git; echo 42 > answer\n")
        .set("repo", Value::Null)
        .set("workdir", "/app/lib")
        .enter(json!({"name": "beside", "command": "../agent.sh"}))
        .shell("chmod 700 root/root");
    podman.import(BARE, &[]);
    let engine = format!("ARENA_CONTAINER_ENGINE={}", podman.path("engine/docker").display());
    podman.env.push(engine);

    let report = podman.run();
    report.expect("beside", "clean", &[]);
    let user = podman.shell("stat -c %u .");
    assert_eq!(message(&report, "beside"), [&user, "profile"]);
    assert_eq!(podman.shell(&format!("find cache runs ! -user {user}")), "");
}

fn eventually(holds: impl Fn() -> bool) -> bool {
    (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(200));
        holds()
    })
}

#[test]
#[ignore = "needs podman"]
fn nothing_outlives_a_deadline_an_interrupt_or_arena_itself() {
    let mut podman = Podman::bare();
    let seconds = format!("9{}", std::process::id());
    let mark = format!("sleep\0{seconds}\0");
    let stay = format!("{ANSWER}; trap '' TERM; setsid sleep {seconds} & wait");
    podman.set("network", "model").contestant("stays", &[&stay]).save_task();
    for signal in ["INT", "KILL"] {
        let mut run = podman.as_user(&[]);
        let mut arena =
            run.args([ARENA, "run"]).stderr(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
        assert!(eventually(|| is_running(&mark)));
        podman.shell(&format!("kill -{signal} {}", arena.id()));
        assert_eq!(arena.wait().unwrap().code(), (signal == "INT").then_some(130));
        let is_gone =
            || !is_running(&mark) && podman.engine(&["ps", "--all", "--quiet"]).is_empty();
        assert!(if signal == "INT" { is_gone() } else { eventually(is_gone) }, "{signal}");
    }

    let mut run = podman.as_user(&[]);
    let arena = run
        .args([ARENA, "run", "--retries", "0"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    assert!(eventually(|| is_running(&mark)));
    podman.engine(&["kill", "--all"]);
    let ran = Ran::from(arena.unwrap().wait_with_output().unwrap());
    ran.exits(3).prints(&["harness", "its container was stopped from outside"]);

    podman.set("timeout", "8s");
    assert_eq!(podman.run().expect("stays", "clean", &[])["ending"], "timeout");
    assert!(!is_running(&mark));
    podman.expect_no_container();
}

#[test]
#[ignore = "needs podman"]
fn the_engines_failure_is_ours_and_a_mixed_run_resumes_only_in_the_same_images() {
    let mut podman = Podman::bare();
    podman.write("root/etc/which", "second\n");
    podman.import("localhost/second:1", &[]);
    podman.contestant("says", &["cat /etc/which 2>/dev/null || true", ANSWER]);
    let task = podman.task.clone();
    for (name, image) in [("second", json!("localhost/second:1")), ("plain", Value::Null)] {
        let mut other = task.clone();
        (other["image"], other["brief"]) = (image, json!("../briefs/bug.md"));
        podman.write(&format!("tasks/{name}.yaml"), other.to_string());
    }
    // The engine breaks once the run's folder is made, which is after preparing.
    let engine =
        podman.read("engine/podman").replace("$here/broken", "$here/../runs/a/manifest.json");
    podman.write("engine/podman", &engine);
    podman.arena(&["run", "--out", "runs/a"]).exits(3).prints(&["the store is corrupt"]);
    let outcomes = |podman: &Podman| -> Vec<String> {
        let fields = ["task", "sandbox", "ending", "verdict", "message"];
        let describe =
            |trial: &Value| fields.map(|it| trial[it].as_str().unwrap_or_default()).join(" ");
        let trials = podman.report().0["trials"].as_array().unwrap().clone();
        trials
            .iter()
            .map(|trial| describe(trial).trim().replace("landlock", "bubblewrap"))
            .collect()
    };
    let plain = "plain bubblewrap finished clean";
    assert_eq!(
        outcomes(&podman),
        ["bug container harness error", plain, "second container harness error"]
    );

    podman.write("engine/podman", engine.replace("manifest.json", "nothing"));
    let id = podman.engine(&["image", "inspect", "--format", "sha256:{{.Id}}", BARE]);
    assert!(podman.read("runs/a/manifest.json").contains(&format!("\"image_id\": \"{id}\"")));
    podman.engine(&["tag", "localhost/second:1", BARE]);
    podman.arena(&["resume"]).exits(2).complains(&[&format!("podman tag {id} {BARE}")]);
    // A new run takes the new image, and no base that the old one has made.
    let bases = podman.shell("ls cache/bases | wc -l");
    podman.write("root/etc/which", "third\n");
    podman.import(BARE, &[]);
    podman.arena(&["check", "bug"]).exits(0);
    assert_ne!(podman.shell("ls cache/bases | wc -l"), bases);

    podman.engine(&["tag", &id, BARE]);
    podman.arena(&["resume"]).exits(0);
    assert_eq!(
        outcomes(&podman),
        ["bug container finished clean", plain, "second container finished clean second"]
    );
}

#[test]
#[ignore = "needs podman, the agents and root"]
fn the_hosts_agents_work_in_an_image_with_no_libc_or_are_refused_at_once() {
    let mut podman = Podman::bare();
    let work = shell(&format!("[ ! -e /usr/lib ] && {ANSWER}"));
    let done = json!({"text": "Done."});
    let plays = json!({
        "opencode": [work, done],
        "codex": [work, done],
        "mini": [work, shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")],
        "chat": [{"text": "```diff\n--- a/answer\n+++ b/answer\n@@ -1 +1 @@\n-41\n+42\n```"}],
    });
    let agents = ["opencode", "codex", "mini", "chat"];
    podman.write("plays.json", plays.to_string()).set("network", "model");
    for agent in agents {
        let model = if agent == "opencode" { "acme/opencode" } else { agent };
        podman.enter(contestant(agent, model));
    }
    let run = |podman: &mut Podman| -> Ran {
        podman.save_task();
        let serve = format!(
            "ip link set lo up && exec python3 -B {ROOT}/tests/model_server/server.py plays.json --port 8099 -- \"$@\""
        );
        let mut offline = podman.as_user(&["unshare", "--net", "sh", "-c", &serve, "sh"]);
        offline.args([ARENA, "run", "--retries", "0"]).output().unwrap().into()
    };
    run(&mut podman).exits(0);
    let report = podman.report();
    for agent in agents {
        assert_eq!(report.expect(agent, "clean", &[])["ending"], "finished");
    }

    podman.write_program("agent.py", "#!/usr/bin/env python3\n");
    let refused = [
        (contestant("claude", "scripted"), "`claude` needs `bash`"),
        (json!({"name": "own", "command": "../agent.py"}), "it needs `python3`"),
        (json!({"name": "own", "command": "git status"}), "it needs `git`"),
    ];
    for (contestant, complaint) in refused {
        podman.set("contestants", json!([contestant]));
        run(&mut podman).exits(2).complains(&[complaint]);
    }
    assert_eq!(podman.shell("ls runs | wc -l"), "1");
}
