//! Limits on a provider, and the budget of a run.

use serde_json::json;

use crate::retries::provider::{Provider, project};

#[test]
fn the_daily_count_outlasts_a_run_and_a_cleaning_and_leaves_the_rest_for_resume() {
    let provider = Provider::start(&[]);
    let mut project = project();
    project.enter(provider.contestant("slow/a")).enter(provider.contestant("quick/b")).write(
        "arena.yaml",
        "limits:\n  slow/*: {parallel: 1, rpm: , rpd: 3}\n  slwo: {rpm: 1}\n  quick:\n",
    );
    project.try_run(&["--attempts", "2"]).exits(0).complains(&[
        "Limits for slow/: 1 at once, 3 a day (0 used).",
        "No model starts with `slwo`",
        "a@2  waiting: slow/ allows 1 at once",
    ]);
    project.arena(&["clean"]).exits(0);

    let ran = project.try_run(&["--attempts", "2"]).exits(3);
    ran.complains(&["(2 used)", "The daily limit of 3 for slow/ is spent. It renews at 00:00 UTC"]);
    ran.prints(&["This run is partial, with results for 3 of 4 trials."]);
    project.arena(&["resume"]).exits(3).complains(&["That leaves 1 trial: bug/a@2"]);
    assert_eq!([provider.requests("slow/a"), provider.requests("quick/b")], [3, 4]);

    project.write("paid.yaml", "limits: {slow: {rpd: 0}}");
    project.arena(&["resume", "--lineup", "paid.yaml"]).exits(0);
    assert_eq!(project.report().0["state"], "complete");
}

#[test]
fn a_list_of_models_gives_the_lineup_and_each_models_own_limits() {
    let provider = Provider::start(&[]);
    let mut project = project();
    project.write(
        "home/models.txt",
        "\u{feff}# free ones\r\np/one:free | 600 | 1\r\n\r\np/one:free-2||\r\n",
    );
    let flags = ["--agent", "chat", "--models=~/models.txt", "--base-url", &provider.url];
    let ran = project.try_run(&[&flags[..], &["--attempts", "2"]].concat()).exits(3);
    ran.complains(&["The daily limit of 1 for p/one:free is spent"]);
    assert_eq!([provider.requests("p/one:free"), provider.requests("p/one:free-2")], [1, 2]);
    project.report().expect("one-free", "clean", &[]);
}

#[test]
fn no_trial_starts_once_the_budget_is_spent_and_a_resume_counts_what_was() {
    let provider = Provider::start(&[]);
    let mut project = project();
    project.enter(provider.contestant("paid"));
    let ran = project.try_run(&["--attempts", "6", "--budget-usd", "0.6"]).exits(3);
    ran.complains(&["it can be passed by", "The budget of $0.60 is spent", "That leaves 3 trials"]);
    ran.prints(&["The run cost $0.75."]);
    project.arena(&["resume"]).exits(3).complains(&["of which $0.75 is spent"]);
    assert_eq!(provider.asked().len(), 3);

    project.arena(&["resume", "--budget-usd", "$1"]).exits(3);
    project.arena(&["resume"]).exits(3).complains(&["The budget of $1.00 is spent"]);
    assert_eq!(provider.asked().len(), 4);

    project.set("contestants", json!([])).contestant("script", &["true"]);
    let ran = project.try_run(&["--attempts", "2", "--budget-usd", "1"]).exits(0);
    ran.complains(&["The budget cannot count what `script` costs"]);
}
