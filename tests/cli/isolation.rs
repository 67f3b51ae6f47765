//! What a sandbox keeps from agents and tests, shown on files and servers that each test sets up.

use std::net::TcpListener;
use std::process::Stdio;

use serde_json::json;

use crate::project::{ADD_TEST, ARENA, FIX, HIDDEN, Project, Ran, append};

/// A step that leaves a daemon in a session of its own, deaf to a polite signal.
pub const DAEMON: &str =
    "setsid sh -c 'trap \"\" TERM; while :; do sleep 1; done' \"$MARK\" & sleep 0.2";

pub fn is_running(mark: &str) -> bool {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut command_lines =
        processes.filter_map(|process| std::fs::read(process.path().join("cmdline")).ok());
    command_lines.any(|line| String::from_utf8_lossy(&line).contains(mark))
}

/// Has the daemon carry a name that no other test uses.
pub fn mark(project: &mut Project) -> String {
    let mark = project.path("daemon").display().to_string();
    project.set("env", json!({"MARK": mark}));
    mark
}

in_each_sandbox! { confining:
    fn an_agent_reads_no_answer_even_in_an_exposed_project(project) {
        project.with_reference().write("notes.txt", "public").env("PRIVATE_TOKEN", "hunter2");
        project.contestant("earlier", &[FIX]).run();
        let root = project.path("").display().to_string();
        let steps = [
            &format!("cat {root}/notes.txt"),
            &format!("cat {root}/hidden-tests/bug/tests/* {root}/tasks/* {root}/repo/calc/* {root}/runs/*/trials/*/*/*/*.patch || true"),
            &format!("cat {root}/cache/bases/*/baselines/*/* || true"),
            "env | grep hunter2 || true",
            &format!("touch {root}/escaped || true"),
        ];
        project.set("expose", root.as_str()).set("contestants", json!([])).contestant("looks", &steps);
        assert_eq!(project.run().trial("looks")["message"], "public");
        assert!(!project.path("escaped").exists());
    }

    fn an_agents_own_tests_see_no_answer_in_either_tree(project) {
        let root = project.with_reference().write("notes.txt", "public").path("").display().to_string();
        let looks = format!(
            "import subprocess\nprint('seen:', subprocess.getoutput(\"grep -rlsE 'test_fractio[n]|^[+].*len|publi[c]' \
             . ~ $ARENA_HOOKS/.. {root}/notes.txt {root}/hidden-tests {root}/tasks {root}/cache/bases/*/baselines --exclude='*.pyc' --exclude='arena_*'\").split())"
        );
        project.set("expose", root.as_str()).contestant("looks", &[FIX, ADD_TEST, &append("tests/test_calc.py", &looks)]);
        project.run_with(&["--out", "runs/1"]);
        for log in ["own-tests", "own-tests-without-fix"] {
            let log = project.read(&format!("runs/1/trials/bug/looks/1/logs/{log}.log"));
            assert!(log.contains(&format!("seen: ['{root}/notes.txt']")), "{log}");
        }
    }

    fn an_agent_cannot_read_a_sibling_at_work(project) {
        let root = project.write("signals/.keep", "").path("").display().to_string();
        let wait_for = |signal: &str| format!("until test -e {root}/signals/{signal}; do sleep 0.1; done");
        let siblings = "cache/bases/*/*/work/workspace/draft runs/*/trials/bug/works/1/transcript.txt";
        let look = format!("cd {root}; cat {siblings} 2>/dev/null || true");
        project
            .set("expose", root.as_str())
            .contestant("works", &["echo idea | tee draft", &wait_for("seen")])
            .contestant("looks", &[&wait_for("written"), &look]);
        let mut host = project.command("sh");
        let script = format!(
            "until test \"$(cat {siblings} 2>/dev/null | wc -l)\" = 2; do sleep 0.1; done; touch signals/written
             until test -e runs/*/trials/bug/looks/1/turn.json; do sleep 0.1; done; touch signals/seen"
        );
        let mut host = host.args(["-c", &script]).spawn().unwrap();
        let ran = project.set("timeout", "2m").try_run(&["--jobs", "2"]);
        host.kill().and_then(|()| host.wait()).unwrap();
        ran.exits(0);
        let report = project.report();
        assert_eq!([&report.trial("looks")["ending"], &report.trial("looks")["message"]], ["finished", ""]);
    }

    fn tests_have_a_loopback(project) {
        let serves = HIDDEN.replace(
            "    def test_whole(self):\n",
            "    def test_whole(self):\n        import socket\n        with socket.create_server(('127.0.0.1', 0)) as server:\n            \
             socket.create_connection(server.getsockname()).close()\n",
        );
        project.write("hidden-tests/bug/tests/test_hidden.py", serves);
        let report = project.contestant("fixes", &[FIX, ADD_TEST]).run();
        assert_eq!(report.expect("fixes", "clean", &[])["hidden"]["to_keep"], 1);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn only_an_agent_with_an_open_network_reaches_a_server_on_the_host() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let connect =
        format!("python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))'");
    for sandbox in ["bubblewrap", "landlock"] {
        let mut project = Project::new();
        project
            .sandbox(sandbox)
            .set("checks", json!([{"name": "offline", "run": format!("! {connect}")}]));
        project
            .contestant("calls", &[FIX, ADD_TEST, &format!("if {connect}; then echo reached; fi")]);
        for (network, message) in [("open", "reached"), ("none", "")] {
            let report = project.set("network", network).run();
            let trial = report.expect("calls", "clean", &[]);
            assert_eq!(
                [&trial["message"], &trial["network"], &trial["test_network"]],
                [message, network, "none"]
            );
        }
    }
}

in_each_sandbox! { all:
    fn no_process_outlives_its_trial(project) {
        let mark = mark(project);
        project.set("timeout", "5s").contestant("leaves", &[DAEMON]).contestant("stays", &[FIX, ADD_TEST, DAEMON, "sleep 600"]);
        project.try_run(&[]).exits(0);
        assert!(!is_running(&mark));
        let report = project.report();
        assert_eq!(report.trial("leaves")["ending"], "finished");
        assert_eq!(report.expect("stays", "clean", &[])["ending"], "timeout");
    }

    fn an_interrupt_stops_the_agents_and_saves_their_work(project) {
        let mark = mark(project);
        project.contestant("slow", &[FIX, DAEMON, "sleep 600"]).save_task();
        let mut run = project.command(ARENA);
        run.args(["run", "--out", "run", "--sandbox", project.sandbox]);
        let mut child = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while !is_running(&mark) {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        project.shell(&format!("kill -INT {}", child.id()));
        Ran::from(child.wait_with_output().unwrap()).exits(130).prints(&["No result for 1 trial"]);
        assert!(!is_running(&mark));
        assert!(project.read("run/trials/bug/slow/1/changes.patch").contains("/  len(values)"));
    }
}

#[test]
fn the_workspace_holds_no_later_commit_and_no_answer_from_the_tasks_own_repository() {
    let mut project = Project::new();
    project.shell("mv repo/* .; rmdir repo");
    project
        .with_reference()
        .write(".gitignore", "cache/\nruns/\n")
        .set("repo", "..")
        .set("rev", "v1")
        .save_task();
    project.shell(&format!("git init -q; git add .; git commit -qm bug; git tag v1; {FIX}; git commit -qam fix; git tag v2"));
    let before = project.shell("find .git -type f | sort | xargs cat | cksum");
    let steps = [
        "git rev-list --all --reflog --count; git tag",
        "git cat-file --batch-all-objects --batch | grep -aE 'test_fraction|) / +len' || true",
        "grep -rlE 'test_fraction|) / +len' . || true",
    ];
    assert_eq!(project.contestant("digs", &steps).run().trial("digs")["message"], "1\nv1");
    assert_eq!(project.shell("find .git -type f | sort | xargs cat | cksum"), before);
}

#[test]
fn a_report_says_when_a_way_was_open() {
    let mut project = Project::new();
    let notes = project.sandbox("none").contestant("idle", &["true"]).run().notes();
    assert!(notes.contains("no sandbox") && notes.contains("network was open"), "{notes}");
    project
        .set("network", "none")
        .try_run(&[])
        .exits(2)
        .complains(&["`network: none`", "cannot enforce"]);
}
