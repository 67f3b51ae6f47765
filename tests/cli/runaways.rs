//! Contestants that take too much, or try to stay. Each hog is bounded, and the limits are set low.

use std::process::Stdio;
use std::time::Duration;

use crate::isolation::{DAEMON, is_running, mark};
use crate::project::{ADD_TEST, ARENA, FIX, Project, ROOT, append};

/// Two processes, each within the limit alone.
const MEMORY: &str = "for hog in 1 2; do
    setsid python3 -c 'import time; held = b\"x\" * (100 << 20); time.sleep(600)' &
done; sleep 600";
const PROCESSES: &str = "for child in $(seq 80); do setsid sleep 600 & done; sleep 600";
const DISK: &str = "head -c 20M /dev/urandom > \"$TMPDIR/a\"; cp \"$TMPDIR/a\" ~/b; sleep 600";
/// Four workers that share their pages are within the limit together.
const SHARES: &str = "python3 -c 'import os, time; held = b\"x\" * (100 << 20); os.fork(); os.fork(); time.sleep(1)'";

in_each_sandbox! { confining:
    fn a_runaway_ends_alone_and_is_told_which_limit_it_passed(project) {
        let hungry_import = append("calc/__init__.py", "import time\nheld = b'x' * (200 << 20)\ntime.sleep(600)");
        project
            .env("ARENA_MEMORY_MB", "170")
            .env("ARENA_PROCESSES", "50")
            .env("ARENA_DISK_MB", "30")
            .contestant("memory", &[MEMORY])
            .contestant("processes", &[PROCESSES])
            .contestant("disk", &[FIX, ADD_TEST, DISK])
            .contestant("hungry-code", &[FIX, &hungry_import])
            .contestant("modest", &[FIX, ADD_TEST, SHARES]);
        let ran = project.try_run(&[]).exits(0);
        ran.prints(&["170 MB of memory", "50 processes", "30 MB of disk", "ARENA_DISK_MB"]);

        let report = project.report();
        for (name, verdict) in [("memory", "no-change"), ("processes", "no-change"), ("disk", "clean")] {
            assert_eq!(report.expect(name, verdict, &[])["ending"], "crashed");
        }
        report.expect_failed("hungry-code", 0);
        assert_eq!(report.expect("modest", "clean", &[])["ending"], "finished");
    }

    fn nothing_outlives_arena_when_it_is_killed(project) {
        let mark = mark(project);
        project.set("network", "model").contestant("stays", &[DAEMON, "sleep 600"]).save_task();
        let mut run = project.command(ARENA);
        let mut arena = run.args(["run", "--sandbox", project.sandbox]).stderr(Stdio::null()).spawn().unwrap();
        while !is_running(&mark) {
            assert_eq!(arena.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(50));
        }
        arena.kill().unwrap();
        arena.wait().unwrap();
        let is_gone = (0..1200).any(|_| {
            std::thread::sleep(Duration::from_millis(50));
            !is_running(&mark)
        });
        assert!(is_gone);
    }
}

#[test]
fn a_limit_that_is_no_number_is_refused() {
    let mut project = Project::new();
    project.env("ARENA_MEMORY_MB", "4G").check().exits(2).complains(&["ARENA_MEMORY_MB is `4G`"]);
}

/// Each way to misbehave, once. The full soak is a benchmark.
#[test]
#[ignore = "needs bubblewrap"]
fn a_short_soak_gets_every_verdict_right_and_leaves_nothing() {
    let ran = Project::new().shell(&format!(
        "python3 '{ROOT}/scripts/soak.py' --arena '{ARENA}' --sandbox bubblewrap --trials 24 --every 2 >&2 && echo passed"
    ));
    assert_eq!(ran, "passed");
}
