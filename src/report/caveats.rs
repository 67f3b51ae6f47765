//! What a reader must know before trusting a run's results.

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
    for task in &run.manifest.tasks {
        let whose =
            if run.manifest.tasks.len() > 1 { format!("{}: ", task.name) } else { String::new() };
        caveats.extend(task.notes.iter().map(|note| format!("{whose}{note}")));
    }

    // A saved patch ran no agent, so it had no use for any way in.
    let any_agent = |holds: fn(&Trial) -> bool| {
        run.trials.iter().any(|trial| trial.turn.seconds.is_some() && holds(trial))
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
            run.trials.iter().any(|trial| trial.test_network == Network::Open),
            "The sandbox could not close the network, so the tests ran with it open.",
        ),
    ];
    caveats.extend(
        openings.into_iter().filter(|&(is_open, _)| is_open).map(|(_, caveat)| caveat.to_owned()),
    );
    caveats
}
