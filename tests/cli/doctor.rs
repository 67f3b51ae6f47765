//! `arena doctor`, on a PATH of scripted programs.

use std::net::TcpListener;

use crate::project::{ARENA, Project, Ran};

/// Nothing of the user's is in reach: only the project's `bin` and `home`, and the system.
fn doctor(project: &Project, env: &[(&str, &str)]) -> Ran {
    let mut command = project.command(ARENA);
    command.env_clear().env("HOME", project.path("home")).env("PATH", project.path("bin"));
    Ran::from(command.envs(env.iter().copied()).arg("doctor").output().unwrap()).exits(0)
}

fn line_of<'a>(ran: &'a Ran, name: &str) -> Vec<&'a str> {
    let mut lines = ran.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    lines.find(|words| words.get(1) == Some(&name)).unwrap_or_else(|| panic!("{}", ran.stdout))
}

#[test]
fn it_says_what_is_missing_and_how_to_get_it() {
    let mut project = Project::new();
    project.write_program(
        "bin/bwrap",
        "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
    );
    let ran = doctor(&project, &[]);
    assert_eq!(line_of(&ran, "bubblewrap")[0], "no");
    assert_eq!(line_of(&ran, "git").join(" "), "no git not installed");
    assert_eq!(line_of(&ran, "chat").join(" "), "! chat built in no login found");
    ran.prints(&[
        "setting up uid map",
        "namespaces",
        "install mini-swe-agent",
        "Runs will use landlock",
    ]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn it_finds_versions_with_no_network_and_logins_without_showing_them() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let mut project = Project::new();
    let aider = format!(
        "#!/bin/bash\n: <>/dev/tcp/127.0.0.1/{port} && echo 6.6.6\necho \"aider 1.2.3$OPENAI_API_KEY\""
    );
    project
        .write_program("bin/aider", &aider)
        .write_program("bin/mini", "#!/bin/sh\necho 'ImportError: no litellm' >&2; exit 1")
        .write("home/.aider.conf.yml", "openai-api-key: dummy-saved\n")
        .shell("ln -s \"$(command -v bwrap)\" \"$(command -v git)\" bin");

    let saved = doctor(&project, &[]);
    let file = project.path("home/.aider.conf.yml").display().to_string();
    assert_eq!(line_of(&saved, "aider"), ["ok", "aider", "1.2.3", "login", "found:", &file]);
    assert_eq!(line_of(&saved, "git")[0], "ok");
    saved.prints(&[
        "can restrict the network",
        "ImportError: no litellm",
        "Runs will use bubblewrap. Ready: aider.",
    ]);

    let set = doctor(&project, &[("OPENAI_API_KEY", "dummy-set")]);
    assert_eq!(line_of(&set, "aider").join(" "), "ok aider 1.2.3 login found: OPENAI_API_KEY");
    assert!(!(saved.stdout + &set.stdout).contains("dummy"));
}
