//! What a reader must know before trusting a run's results.

use std::collections::{BTreeMap, BTreeSet};

use crate::record::{Network, Run, SandboxKind, Trial};
use crate::text;

pub fn caveats(run: &Run) -> Vec<String> {
    let mut caveats = Vec::new();
    let missing = run.missing();
    if !missing.is_empty() {
        caveats.push(format!(
            "No result for {}: {}.",
            text::counted(missing.len(), "trial"),
            text::some_of(&missing)
        ));
    }
    let skipped: Vec<_> = run.manifest.skipped.iter().map(|it| &it.task).collect();
    if !skipped.is_empty() {
        caveats.push(format!(
            "Skipped as unsound, and in no rate: {} of {} tasks ({}).",
            skipped.len(),
            skipped.len() + run.manifest.tasks.len(),
            text::some_of(&skipped)
        ));
    }
    for task in &run.manifest.tasks {
        let whose =
            if run.manifest.tasks.len() > 1 { format!("{}: ", task.name) } else { String::new() };
        caveats.extend(task.notes.iter().map(|note| format!("{whose}{note}")));
    }

    let is_judged = |trial: &Trial| run.panels.iter().any(|panel| panel.task == trial.id.task);
    if run.trials.iter().any(|it| it.is_of_question() && it.is_entry() && !is_judged(it)) {
        caveats.push("No panel has scored the answers. `arena judge` asks one.".to_owned());
    }

    // A saved patch ran no agent, so it had no use for any way in.
    let with_tests = || run.trials.iter().filter(|trial| !trial.is_of_question());
    let any_agent = |holds: fn(&Trial) -> bool| {
        with_tests().any(|trial| trial.turn.seconds.is_some() && holds(trial))
    };
    let openings = [
        (
            any_agent(|trial| trial.sandbox == SandboxKind::None),
            "There was no sandbox: agents could read the hidden tests and each other's work.",
        ),
        (
            any_agent(|trial| trial.sandbox == SandboxKind::Landlock),
            "The sandbox was Landlock, which hides what files hold, but not that they exist.",
        ),
        (
            any_agent(|trial| trial.network == Network::Open),
            "The network was open: agents could fetch a fix that is already public.",
        ),
        (
            with_tests().any(|trial| trial.test_network == Network::Open),
            "The sandbox could not close the network, so the tests ran with it open.",
        ),
    ];
    caveats.extend(
        openings.into_iter().filter(|&(is_open, _)| is_open).map(|(_, caveat)| caveat.to_owned()),
    );
    caveats.extend(listed_hosts(run));
    caveats.extend(refused_hosts(run));
    caveats
}

fn listed_hosts(run: &Run) -> Option<String> {
    let had_hosts =
        |trial: &&Trial| trial.network == Network::Hosts && trial.turn.seconds.is_some();
    let used: BTreeSet<_> = run.trials.iter().filter(had_hosts).map(|it| &it.id.task).collect();
    let tasks = run.manifest.tasks.iter().filter(|task| used.contains(&task.name));
    let lists = tasks.filter_map(|task| task.definition["hosts"].as_array());
    let hosts: BTreeSet<&str> = lists.flatten().filter_map(|host| host.as_str()).collect();
    (!hosts.is_empty()).then(|| {
        let hosts = Vec::from_iter(hosts).join(", ");
        format!("Besides their models, agents could reach {hosts}, and any fix that is there.")
    })
}

/// A line for each set of contestants that was refused the same hosts.
fn refused_hosts(run: &Run) -> Vec<String> {
    let mut refused: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for trial in run.trials.iter().filter(|trial| !trial.turn.refused_hosts.is_empty()) {
        let hosts = trial.turn.refused_hosts.iter().map(String::as_str);
        refused.entry(&trial.id.contestant).or_default().extend(hosts);
    }
    let mut alike: BTreeMap<Vec<&str>, Vec<&str>> = BTreeMap::new();
    for (contestant, hosts) in refused {
        alike.entry(Vec::from_iter(hosts)).or_default().push(contestant);
    }
    let line = |(hosts, contestants): (&Vec<&str>, &Vec<&str>)| {
        format!("The network refused {} to {}.", text::some_of(hosts), text::some_of(contestants))
    };
    alike.iter().map(line).collect()
}
