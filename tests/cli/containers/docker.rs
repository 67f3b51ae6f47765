//! What needs no engine: the task's keys, and Docker's command lines as a stand-in records them.

use serde_json::json;

use crate::project::Project;

/// It has the image once it has pulled it, and cannot start a container.
const DOCKER: &str = r#"#!/bin/sh
printf '%s\n' "$*" >>"$0.log"
case $1 in
--version) echo 'Docker version 27.1.1, build 6312585' ;;
info) echo '["name=seccomp,profile=builtin"]' ;;
pull) echo '0a1b2c: Pull complete'; : >"$0.pulled" ;;
image) [ -e "$0.pulled" ] || { echo "Error response from daemon: No such image: $4" >&2; exit 1; }
    echo '[{"Id": "sha256:0123", "Config": {"Env": null, "User": ""}}]' ;;
run) printf '%s\n' 'docker: Error response from daemon: no space left.' "See 'docker run --help'." >&2; exit 125 ;;
esac
"#;

fn with_stand_in() -> Project {
    let mut project = Project::new();
    let docker = project.path("bin/docker").display().to_string();
    project.write_program("bin/docker", DOCKER).env("ARENA_CONTAINER_ENGINE", &docker);
    project
}

#[test]
fn docker_pulls_once_and_is_asked_for_a_closed_container() {
    let mut project = with_stand_in();
    project.set("image", "lab/calc:1").env("ARENA_PULL", "never");
    project.contestant("idle", &["true"]).try_run(&[]).exits(2).complains(&[
        "does not have it, and ARENA_PULL is `never`",
        "docker pull docker.io/lab/calc:1",
    ]);

    project.env("ARENA_PULL", "missing");
    let failure = "lab/calc:1 cannot be used: docker: Error response from daemon: no space left.";
    project.try_run(&[]).exits(2).complains(&["pulling: 0a1b2c: Pull complete", failure]);
    project.try_run(&[]).exits(2).complains(&[failure]);

    let log = project.read("bin/docker.log");
    let calls = |verb: &str| log.lines().filter(|line| line.starts_with(verb)).collect::<Vec<_>>();
    assert_eq!(calls("pull"), ["pull -- docker.io/lab/calc:1"]);
    let run: Vec<_> = calls("run")[0].split(' ').collect();
    for flag in ["--rm", "--pull=never", "--read-only", "--cap-drop=ALL", "--network=none"] {
        assert!(run.contains(&flag), "no {flag} in {run:?}");
    }
    assert!(run.contains(&"sha256:0123") && !log.contains("--http-proxy"), "{log}");
    let name = run.iter().find_map(|word| word.strip_prefix("--name=")).unwrap();
    assert_eq!(calls("rm")[0], format!("rm --force --volumes {name}"));
}

#[test]
fn no_engine_is_started_without_an_image() {
    let mut project = with_stand_in();
    project.check().exits(0);
    let home = project.path("home").display().to_string();
    project.env("PATH", "").env("HOME", &home);
    project.arena(&["doctor"]).exits(0).prints(&["bin/docker is there", "arena doctor --image"]);
    assert!(!project.path("bin/docker.log").exists());
}

#[test]
fn a_flag_or_a_key_that_contradicts_the_image_is_refused() {
    let mut project = with_stand_in();
    project.sandbox("container").check().exits(2).complains(&["task `bug` has no `image`"]);
    project.set("workdir", "/app").check().exits(2).complains(&["`workdir` is for a task with an"]);
    project.set("image", "calc").sandbox("landlock");
    project.check().exits(2).complains(&["has an `image`", "not under `--sandbox landlock`"]);

    let cases = [
        (json!({"image": "--privileged"}), "must be the name of an image"),
        (json!({"image": "calc"}), "or `workdir:` with the place"),
        (json!({"image": "calc", "workdir": "testbed"}), "must be a full path"),
        (json!({"image": "calc", "workdir": "/usr/"}), "the container needs that folder"),
        (json!({"image": "calc", "workdir": "/testbed", "rev": "v1"}), "the image's own"),
    ];
    for (task, complaint) in cases {
        project.task = task;
        project.sandbox("auto").set("test", "true").check().exits(2).complains(&[complaint]);
    }
    assert!(!project.path("bin/docker.log").exists());

    project.task.as_object_mut().unwrap().remove("rev");
    project
        .env("ARENA_CONTAINER_ENGINE", "no-such-engine")
        .check()
        .exits(2)
        .complains(&["ARENA_CONTAINER_ENGINE is `no-such-engine`, and there is no such program"]);
}
