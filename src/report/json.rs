//! The report for programs. Fields may be added, and none is ever removed or given a new meaning.

use std::collections::BTreeMap;

use serde::Serialize;

use super::caveats::caveats;
use super::tally::{Facts, HiddenCounts, OwnCounts, Summary};
use crate::record::{
    Ending, FORMAT, Finding, HiddenResult, Network, Run, SandboxKind, Trial, TrialId, Usage,
    Verdict,
};

#[derive(Serialize)]
struct Report<'a> {
    format: u32,
    summary: Vec<ContestantSummary<'a>>,
    trials: Vec<TrialReport<'a>>,
    missing: Vec<&'a TrialId>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ContestantSummary<'a> {
    contestant: &'a str,
    #[serde(flatten)]
    summary: Summary,
}

#[derive(Serialize)]
struct TrialReport<'a> {
    #[serde(flatten)]
    id: &'a TrialId,
    ending: Ending,
    ending_reason: Option<&'a str>,
    verdict: Verdict,
    seconds: Option<f64>,
    message: Option<&'a str>,
    sandbox: SandboxKind,
    network: Network,
    test_network: Network,
    hidden: Option<HiddenCounts>,
    own: Option<OwnCounts>,
    checks: BTreeMap<&'a str, bool>,
    files: &'a [String],
    usage: Usage,
    findings: &'a [Finding],
    /// The hidden tests and checks that it did not pass.
    unmet: Vec<&'a HiddenResult>,
    flaky: &'a [String],
    grading_problem: Option<String>,
}

pub fn render(run: &Run) -> String {
    let summaries = Summary::by_contestant(&run.trials).into_iter();
    let report = Report {
        format: FORMAT,
        summary: summaries
            .map(|(contestant, summary)| ContestantSummary { contestant, summary })
            .collect(),
        trials: run.trials.iter().map(trial_report).collect(),
        missing: run.missing(),
        notes: caveats(run),
    };
    super::to_json(&report)
}

fn trial_report(trial: &Trial) -> TrialReport<'_> {
    let Facts { files, answers, findings, problem } = Facts::of(trial);
    let checks = answers.into_iter().flat_map(|answers| {
        answers
            .hidden
            .iter()
            .filter(|hidden| hidden.is_check)
            .map(|check| (check.name.as_str(), answers.is_met(check)))
    });
    TrialReport {
        id: &trial.id,
        ending: trial.turn.ending,
        ending_reason: trial.turn.ending_reason.as_deref(),
        verdict: Verdict::of(trial),
        seconds: trial.turn.seconds,
        message: trial.turn.message.as_deref(),
        sandbox: trial.sandbox,
        network: trial.network,
        test_network: trial.test_network,
        hidden: answers.map(HiddenCounts::of),
        own: answers.and_then(|answers| answers.own.as_ref()).map(OwnCounts::of),
        checks: checks.collect(),
        files,
        usage: trial.turn.usage,
        findings,
        unmet: answers.map(|answers| answers.unmet().collect()).unwrap_or_default(),
        flaky: answers.map_or(&[], |answers| &answers.flaky),
        grading_problem: problem,
    }
}
