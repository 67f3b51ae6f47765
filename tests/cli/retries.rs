//! A provider's faults cost a wait, and never a verdict.

pub mod provider;

use serde_json::json;

use provider::{Provider, project};

#[test]
fn a_providers_fault_is_retried_a_bounded_number_of_times_and_every_try_is_kept() {
    let provider = Provider::start(&[
        ("recovers", &["429 Slow Down", "503 Busy"]),
        ("down", &["500 Broken"; 4]),
        ("closed", &["429 Slow Down\r\nRetry-After: 7200"]),
    ]);
    let mut project = project();
    for model in ["recovers", "down", "closed"] {
        project.enter(provider.contestant(model));
    }
    let ran =
        project.try_run(&["--retries", "2", "--backoff", "1ms", "--out", "runs/a b"]).exits(3);
    ran.complains(&[
        "for retry 1 of 2, after `rate-limit`",
        "for retry 2 of 2, after `provider`",
        "The provider asked for no request until 2",
        "That leaves 1 trial: bug/closed@1",
        "To go on with 2 unfinished trials: arena resume 'runs/a b'",
    ]);
    ran.prints(&["1 clean (2 errors, not counted: 1 provider, 1 rate-limit)", "retries", "$0.25"]);
    assert_eq!(["recovers", "down", "closed"].map(|model| provider.requests(model)), [3, 3, 1]);
    let report = project.report();
    let tries = &report.expect("recovers", "clean", &[])["earlier_tries"];
    assert_eq!([&tries[0]["ending"], &tries[1]["ending"]], ["rate-limit", "provider"]);
    assert_eq!(report.0["summary"][1]["error_causes"], json!({"provider": 1}));
    assert!(
        project
            .read("runs/a b/trials/bug/recovers/1/tries/2/transcript.txt")
            .contains("scripted 503")
    );

    // The run's own --backoff and --retries still hold.
    project
        .arena(&["resume"])
        .exits(0)
        .complains(&["Running 2 trials of 3", "0.0s for retry 1 of 2"]);
    assert_eq!(["recovers", "down", "closed"].map(|model| provider.requests(model)), [3, 5, 2]);
    let report = project.report();
    assert_eq!(report.expect("down", "clean", &[])["retries"], 4);
    assert_eq!(report.0["cost_usd"], 0.75);
}

#[test]
fn a_refused_login_stops_that_contestant_on_every_task() {
    let provider = Provider::start(&[("locked", &["401 Unauthorized"])]);
    let mut project = project();
    project.enter(provider.contestant("locked")).enter(provider.contestant("fine")).save_task();
    project.shell("cp tasks/bug.yaml tasks/other.yml; cp briefs/bug.md briefs/other.md");
    let ran = project.try_run(&["--attempts", "2", "--jobs", "1"]).exits(3);
    ran.complains(&["The login was refused", "Set the provider's key", "That leaves 3 trials"]);
    ran.prints(&["4 of 4 green, 4 clean (4 errors, not counted: auth)"]);
    assert_eq!(provider.requests("locked"), 1);

    project.arena(&["resume"]).exits(0).prints(&["8 of 8 green"]);
    assert_eq!([provider.requests("locked"), provider.requests("fine")], [5, 4]);
    assert_eq!(project.report().0["summary"][0]["retries"], 1);
}
