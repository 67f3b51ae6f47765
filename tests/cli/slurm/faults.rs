//! Whatever ends a job, it is never the contestant's fault, and a resume mends it.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::cluster::{Cluster, in_namespaces, jobs_on, signal, until};
use super::{SIGN, Submitter, at_gate, halfway, quick_project, records, trials};
use crate::project::{ARENA, FIX, Project, REFERENCE};

/// Its one contestant has fixed the bug by the time that it comes to the gate, which is shut.
fn gated(cluster: &Cluster) -> Project {
    let mut project = quick_project(cluster);
    let wait = at_gate(&project);
    project.contestant("slow", &[FIX, &wait, SIGN]);
    project.write("gate/shut", "").save_task();
    project
}

#[test]
#[ignore = "needs Slurm, bubblewrap and root"]
fn a_job_that_is_stopped_or_lost_costs_no_verdict() {
    in_namespaces(|| {
        let mut cluster = Cluster::start("");
        ctrl_c_cancels_the_jobs_and_their_agents_work_is_saved(&cluster);
        an_agent_that_slurm_kills_has_not_crashed(&cluster);
        a_node_says_what_it_lacks(&cluster);
        a_node_builds_a_base_only_if_its_tools_differ(&cluster);
        a_node_that_was_given_up_changes_nothing_when_it_wakes(&mut cluster);
    });
}

fn ctrl_c_cancels_the_jobs_and_their_agents_work_is_saved(cluster: &Cluster) {
    let project = gated(cluster);
    let mut submitter = Submitter::run(&project, "runs/50% a", "--attempts 3 --jobs 2");
    submitter.until_it_says("working (n", 2);
    submitter.until("two are at the gate", || halfway(&project, "*") == 2);
    submitter.signal(Signal::INT).exits(130).complains(&["To go on with 3 unfinished trials"]);
    assert_eq!(cluster.ask("squeue -h"), "");
    for attempt in [1, 2] {
        let patch = project.read(&format!("runs/50% a/trials/bug/slow/{attempt}/changes.patch"));
        assert!(patch.contains("calc/half"), "{patch}");
    }
    assert_eq!(project.shell("find disk -mindepth 2 ! -name sweep.lock"), "");

    fs::remove_file(project.path("gate/shut")).unwrap();
    let ran = project.arena(&["resume", "--executor", "local"]).exits(0);
    ran.prints(&["3 of 3 green, 3 clean"]);
}

fn an_agent_that_slurm_kills_has_not_crashed(cluster: &Cluster) {
    let project = gated(cluster);
    let mut submitter = Submitter::run(&project, "runs/a", "--sbatch --time=77");
    submitter.until("it is at the gate", || halfway(&project, "*") == 1);
    assert_eq!(cluster.jobs("RUNNING", "%l"), ["1:17:00"]);
    // As at a time limit, this signals every process of the job.
    cluster.ask(&format!("scancel {}", cluster.jobs("RUNNING", "%i")[0]));
    submitter.end().exits(3).complains(&["A job was cancelled.", "That leaves 1 trial"]);
    assert!(records(&project, "runs/a").is_empty());
    let turn = project.read("runs/a/trials/bug/slow/1/turn.json");
    assert!(turn.contains("its Slurm job was stopped"), "{turn}");
    assert!(project.read("runs/a/trials/bug/slow/1/changes.patch").contains("calc/half"));
}

/// Each job is held until the thing is gone, which to its node is as if it had never been there.
fn a_node_says_what_it_lacks(cluster: &Cluster) {
    let mut project = gated(cluster);
    let bwrap = project.shell("command -v bwrap");
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    project
        .write_program("bin/bwrap", &format!("#!/bin/sh\nexec {bwrap} \"$@\""))
        .env("PATH", &path);
    project.shell(&format!("ln {ARENA} arena || cp {ARENA} arena"));
    let flags = "--executor slurm --sbatch --bad-option";
    let refused = Submitter::start(&project, &format!("run {flags}")).end();
    refused.exits(2).complains(&["bad-option", "Change --sbatch"]);

    for (out, taken, complaint) in [
        ("a", "mv arena away", "Install arena where every node has it"),
        ("b", "mv cache away", "Set ARENA_CACHE to a folder that every node has"),
        ("c", "mv runs/c/slurm/1/logs away", "Keep the run where every node has it"),
        ("d", "echo 'exit 1' > bin/bwrap", "the bubblewrap sandbox does not work here"),
    ] {
        let flags = format!("run --executor slurm --sbatch --hold --out runs/{out}");
        let mut submitter = Submitter::start_as(&project, &project.path("arena"), &flags);
        submitter.until_it_says("Submitted", 1);
        project.shell(taken);
        cluster.ask(&format!("scontrol release {}", cluster.jobs("PENDING", "%F")[0]));
        submitter.end().exits(3).complains(&[complaint, "node n"]);
        assert_eq!(project.shell(&format!("find runs/{out}/trials -type f")), "");
        if let Some(place) = taken.strip_prefix("mv ").and_then(|it| it.strip_suffix(" away")) {
            project.shell(&format!("mv away {place}"));
        }
        cluster.drains();
    }
}

/// The patch changes dependencies as the reference does, so it is graded on a second base.
fn a_node_builds_a_base_only_if_its_tools_differ(cluster: &Cluster) {
    let mut project = quick_project(cluster);
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let needs = "--- /dev/null\n+++ b/requirements.txt\n@@ -0,0 +1 @@\n+six\n";
    let gate = project.path("gate/shut");
    project
        .write_program("bin/go", "")
        .env("PATH", &path)
        .set("setup", format!("test ! -e {}", gate.display()))
        .set("scope", json!(["calc", "requirements.txt"]))
        .with_reference()
        .write("tasks/fix.patch", [REFERENCE, needs].concat())
        .enter(json!({"patch": "fix.patch"}))
        .save_task();
    let run = |out, meanwhile| {
        let mut submitter = Submitter::run(&project, out, "--sbatch --hold");
        submitter.until_it_says("Submitted", 1);
        project.shell(meanwhile);
        cluster.ask(&format!("scontrol release {}", cluster.jobs("PENDING", "%F")[0]));
        let ran = submitter.end().exits(0);
        ran.prints(&["1 of 1 green"]);
        ran.stderr.contains("has other tools than this machine")
    };
    assert!(run("runs/a", "touch -d 2001-01-01 bin/go"));
    assert!(!run("runs/b", "touch gate/shut"));
    assert_eq!(project.shell("ls cache/bases | wc -l"), "4");
}

fn a_node_that_was_given_up_changes_nothing_when_it_wakes(cluster: &mut Cluster) {
    let project = gated(cluster);
    cluster.ask("scontrol update nodename=n1 state=drain reason=later");
    let mut submitter = Submitter::run(&project, "runs/a", "");
    submitter.until("it is at the gate", || halfway(&project, "n2") == 1);
    let frozen = cluster.cut_off("n2");
    signal(&frozen, Signal::STOP);
    cluster.give_up("n2");
    cluster.ask("scontrol update nodename=n1 state=resume");
    submitter.until("Slurm starts it again", || {
        // It would wait for two minutes first.
        for job in cluster.jobs("PENDING", "%i") {
            cluster.ask(&format!("scontrol update jobid={job} starttime=now"));
        }
        halfway(&project, "n1") == 1
    });
    fs::remove_file(project.path("gate/shut")).unwrap();
    submitter.end().exits(0);
    let files = || project.shell("find runs/a/trials -type f | sort | xargs sha256sum");
    let settled = files();

    assert_eq!(jobs_on("n2").len(), 1);
    signal(&frozen, Signal::CONT);
    until("the lost job ends", || jobs_on("n2").is_empty());
    assert_eq!(files(), settled);
    let [trial] = &trials(&project)[..] else { panic!("there is one trial") };
    assert_eq!(
        json!([trial["verdict"], trial["node"], trial["retries"]]),
        json!(["clean", "n1", 1])
    );
}
