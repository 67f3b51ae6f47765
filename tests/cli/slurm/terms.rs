//! Retries, limits, budgets and refused logins hold across jobs, and so do the site's own limits.

use serde_json::json;

use super::cluster::{Cluster, in_namespaces};
use super::{Submitter, quick_project, trials};
use crate::project::FIX;
use crate::retries::provider::Provider;

#[test]
#[ignore = "needs Slurm, bubblewrap and root"]
fn a_runs_terms_and_the_sites_limits_hold() {
    in_namespaces(|| {
        let cluster = Cluster::start("");
        what_a_provider_says_to_one_job_binds_the_others(&cluster);
        a_budget_counts_what_every_job_has_spent(&cluster);
    });
}

fn what_a_provider_says_to_one_job_binds_the_others(cluster: &Cluster) {
    let provider = Provider::start(&[
        ("recovers", &["503 Busy"]),
        ("locked", &["401 Unauthorized"]),
        ("closed", &["429 Slow Down\r\nRetry-After: 7200"]),
    ]);
    let models = ["recovers", "locked", "closed", "rationed"];
    let mut project = quick_project(cluster);
    for model in models {
        project.enter(provider.contestant(model));
    }
    let limits = json!({"limits": {
        "recovers": {"rpm": 120},
        "locked": {"parallel": 1},
        "closed": {"parallel": 1},
        "rationed": {"rpd": 1},
    }});
    project.write("arena.yaml", limits.to_string()).save_task();
    let ran = Submitter::run(&project, "runs/a", "--attempts 2 --backoff 1ms").end().exits(3);
    ran.complains(&[
        "The login was refused",
        "The provider asked for no request until 2",
        "The daily limit of 1 for rationed is spent",
    ]);
    assert_eq!(models.map(|model| provider.requests(model)), [3, 1, 1, 1]);
    // Each of its three starts had half a second to itself.
    assert_eq!(project.shell("ls runs/a/slurm/board/starts | wc -l"), "3");
    let summary = &project.report().0["summary"];
    assert_eq!(json!([summary[0]["graded"], summary[0]["retries"]]), json!([2, 1]));
    assert_eq!(summary[1]["error_causes"], json!({"auth": 2}));

    // The refusal and the pause were said to the earlier jobs, and the day is the same.
    project.arena(&["resume"]).exits(3).complains(&["Submitted 2 trials", "daily limit"]);
    assert_eq!(models.map(|model| provider.requests(model)), [3, 3, 3, 1]);
}

fn a_budget_counts_what_every_job_has_spent(cluster: &Cluster) {
    let provider = Provider::start(&[]);
    let mut project = quick_project(cluster);
    project.enter(provider.contestant("paid")).save_task();
    let ran = Submitter::run(&project, "runs/a", "--attempts 3 --jobs 1 --budget-usd 0.5").end();
    ran.exits(3).complains(&["The budget of $0.50 is spent", "That leaves 1 trial"]);
    assert_eq!(provider.requests("paid"), 2);
}

#[test]
#[ignore = "needs Slurm, bubblewrap and root"]
fn a_site_that_takes_few_jobs_gets_them_as_it_has_room() {
    in_namespaces(|| {
        let cluster = Cluster::start("MaxJobCount=5\n");
        let mut project = quick_project(&cluster);
        project.contestant("quick", &[FIX]).save_task();
        let mut submitter =
            Submitter::run(&project, "runs/a", "--attempts 6 --scratch '$TMPDIR/x'");
        submitter.until_it_says("Slurm takes no more jobs for now", 1);
        // It would forget the finished jobs, and so have room, only after some minutes.
        cluster.drains();
        cluster.ask("echo MinJobAge=1 >> $SLURM_CONF; scontrol reconfigure");
        submitter.end().exits(0).complains(&["Submitted 3 trials"]);
        assert!(trials(&project).iter().all(|trial| trial["retries"] == 0));
        assert_eq!(project.shell("ls disk"), "x");
    });
}
