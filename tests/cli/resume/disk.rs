//! A full disk, on a small tmpfs in a namespace of the test's own.

use crate::project::{ARENA, FIX, Project, append};

/// Runs with half of `small` taken, then resumes with all of it free.
fn stops_and_resumes(project: &mut Project, cache: &str, out: &str) {
    let script = format!(
        "mount -t tmpfs -o size=12m small small; head -c 6M /dev/zero > small/ballast
         export ARENA_CACHE=$PWD/{cache}
         {ARENA} run --sandbox none --out {out} 2> stopped.log || echo $? > code
         {ARENA} report {out} --format json > stopped.json
         rm small/ballast
         {ARENA} resume {out} > resumed.log"
    );
    project.write("script", script).save_task();
    project.shell("mkdir small; unshare --map-root-user --mount sh -e script");
    let said = project.read("stopped.log");
    assert!(
        said.contains("/small") && said.contains("is full") && said.contains("arena resume"),
        "{said}"
    );
    assert_eq!(project.read("code"), "3\n");
    let stopped: serde_json::Value = serde_json::from_str(&project.read("stopped.json")).unwrap();
    assert_eq!(stopped["trials"], serde_json::json!([]));
    let resumed = project.read("resumed.log");
    assert!(resumed.contains("1 of 1 green"), "{resumed}");
}

#[test]
#[ignore = "needs user namespaces"]
fn an_agent_that_runs_out_of_room_has_not_failed() {
    let mut project = Project::new();
    let build = "trap 'rm $TMPDIR/big' EXIT; head -c 8M /dev/zero > $TMPDIR/big";
    stops_and_resumes(project.contestant("builds", &[build, FIX]), "small/cache", "run");
}

#[test]
#[ignore = "needs user namespaces"]
fn nor_has_a_patch_whose_tests_do() {
    let mut project = Project::new();
    let spill =
        "import tempfile\nwith tempfile.TemporaryFile() as file:\n    file.write(bytes(8 << 20))";
    project.contestant("spills", &[FIX, &append("calc/__init__.py", spill)]);
    stops_and_resumes(&mut project, "small/cache", "run");
    assert!(!project.path("run/trials/bug/spills/1/tries").exists());
}

#[test]
#[ignore = "needs user namespaces"]
fn a_run_whose_own_folder_fills_up_can_be_resumed() {
    let mut project = Project::new();
    let loud =
        format!("test ! -e {} || yes | head -c 8M >&2", project.path("small/ballast").display());
    stops_and_resumes(project.contestant("loud", &[&loud, FIX]), "cache", "small/run");
}
