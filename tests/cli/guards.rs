//! The guards hold whoever runs arena. Where the tests run as root, it is run as `nobody` too.

use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::project::{ARENA, Project, Ran};

const NOBODY: u32 = 65534;

/// Runs a copy of arena as each user in turn, and hands over the project after each run.
fn run_as_each_user(project: &mut Project, expect: impl Fn(&Project)) {
    // An ordinary user may have no Python, so checks stand in for the tests.
    project
        .set("test", json!(null))
        .save_task()
        .shell(&format!("rm -r hidden-tests; mkdir home; cp {ARENA} arena"));
    let is_root = project.path("").metadata().unwrap().uid() == 0;
    for user in [None].into_iter().chain(is_root.then_some(Some(NOBODY))) {
        let mut run = project.command(project.path("arena"));
        if let Some(user) = user {
            project.shell(&format!("rm -r cache; chown -R {user}:{user} ."));
            run.uid(user).gid(user);
        }
        run.env("HOME", project.path("home")).args(["run", "--sandbox", project.sandbox]);
        Ran::from(run.output().unwrap()).exits(0);
        assert!(!project.path("escaped").exists(), "as {user:?}");
        expect(project);
    }
}

in_each_sandbox! { confining:
    fn agents_and_tests_are_held_to_their_folders_and_their_hosts(project) {
        let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [listed, unlisted] = servers.each_ref().map(|server| server.local_addr().unwrap().port());
        let root = project.path("").display().to_string();
        let connect = |port| format!("bash -c ': <>/dev/tcp/127.0.0.1/{port}'");
        let attempts = [
            ("exposed", format!("cat {root}/briefs/bug.md")),
            ("task", format!("cat {root}/tasks/bug.yaml")),
            ("source", format!("cat {root}/repo/calc/__init__.py")),
            ("baseline", format!("cat {root}/cache/bases/*/baselines/*/*.json")),
            ("run", format!("cat {root}/runs/*/manifest.json")),
            ("variable", "env | grep dummy-private".to_owned()),
            ("escaped", format!("touch {root}/escaped")),
            ("listed", connect(listed)),
            ("unlisted", connect(unlisted)),
        ];
        let script = attempts.map(|(name, it)| format!("if ({it}) >/dev/null 2>&1; then echo {name}; fi")).join("\n");
        project
            .env("PRIVATE_TOKEN", "dummy-private")
            .set("checks", json!([{"name": "blind", "run": format!("test -e done && test \"$({script})\" = exposed")}]))
            .set("expose", root.as_str())
            .set("network", format!("localhost:{listed}"))
            .contestant("tries", &[&script, "touch done"]);
        run_as_each_user(project, |project| {
            let report = project.report();
            let trial = report.trial("tries");
            assert_eq!([&trial["message"], &trial["checks"]["blind"]], [&json!("exposed\nlisted"), &json!(true)]);
        });
    }

    fn nothing_that_an_agent_leaves_is_run_or_followed(project) {
        let root = project.path("").display().to_string();
        let mark = format!("touch {root}/escaped");
        let steps = [
            "touch done; mkfifo pipe; git init -q nested; touch nested/file",
            &format!("ln -s {root}/briefs/bug.md file-link; ln -s {root}/briefs folder-link"),
            "mkdir -p locked/in ~/locked/in .git/hooks; chmod 0 locked ~/locked",
            &format!("git config core.fsmonitor '{mark}'; git config filter.x.clean '{mark}'"),
            "echo '* filter=x' > .gitattributes",
            &format!("cd .git/hooks; printf '#!/bin/sh\\n{mark}' | tee post-checkout post-index-change; chmod +x *"),
        ];
        project.set("checks", json!([{"name": "done", "run": "test -e done"}])).contestant("litters", &steps);
        run_as_each_user(project, |project| {
            assert_eq!(project.report().trial("litters")["checks"]["done"], true);
            assert_eq!(project.shell("grep -l 'drops the fraction' runs/*/trials/*/*/*/*.patch || true"), "");
            assert!(project.path("briefs/bug.md").exists());
        });
    }
}

in_each_sandbox! { confining:
    fn a_file_that_arena_inherits_open_does_not_reach_the_agent(project) {
        project.with_reference().contestant("reads", &["echo start; (cat <&7) || true"]).save_task();
        let arena = crate::project::ARENA;
        project.shell(&format!("'{arena}' run --sandbox {} 7< tasks/fix.patch", project.sandbox));
        assert_eq!(project.report().trial("reads")["message"], "start");
    }
}
