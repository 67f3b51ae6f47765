//! The guards hold for an ordinary user. Where the tests run as root, arena is run as `nobody`.

use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::project::{ARENA, Project, Ran};

const NOBODY: u32 = 65534;

in_each_sandbox! { confining:
    fn an_ordinary_users_agent_is_held_to_its_folders_and_its_hosts(project) {
        let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [listed, unlisted] = servers.each_ref().map(|server| server.local_addr().unwrap().port());
        let root = project.path("").display().to_string();
        let attempt = |name: &str, command: &str| format!("if ({command}) >/dev/null 2>&1; then echo {name}; fi");
        let connect = |port| format!("bash -c ': <>/dev/tcp/127.0.0.1/{port}'");
        let steps = [
            attempt("exposed", &format!("cat {root}/briefs/bug.md")),
            attempt("answer", &format!("cat {root}/tasks/bug.yaml")),
            attempt("escaped", &format!("touch {root}/escaped")),
            attempt("listed", &connect(listed)),
            attempt("unlisted", &connect(unlisted)),
            "touch done; mkdir -p ~/locked/in; chmod 0 ~/locked".to_owned(),
        ];
        // The system's Python may be missing, so a check stands in for the tests.
        project
            .set("test", json!(null))
            .set("checks", json!([{"name": "done", "run": "test -e done"}]))
            .set("expose", root.as_str())
            .set("network", format!("localhost:{listed}"))
            .contestant("tries", &steps.each_ref().map(String::as_str))
            .save_task()
            .shell(&format!("rm -r hidden-tests; mkdir home; cp {ARENA} arena"));

        let mut run = project.command(project.path("arena"));
        if project.path("").metadata().unwrap().uid() == 0 {
            project.shell(&format!("chown -R {NOBODY}:{NOBODY} ."));
            run.uid(NOBODY).gid(NOBODY);
        }
        run.env("HOME", project.path("home")).args(["run", "--sandbox", project.sandbox]);
        Ran::from(run.output().unwrap()).exits(0);
        let report = project.report();
        let trial = report.trial("tries");
        assert_eq!([&trial["message"], &trial["checks"]["done"]], [&json!("exposed\nlisted"), &json!(true)]);
    }
}
