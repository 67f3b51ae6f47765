//! The report for programs. Fields may be added, and none is ever removed or given a new meaning.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use schemars::JsonSchema;
use serde::Serialize;

use super::caveats::caveats;
use super::standings::Standings;
use super::tally::{Facts, HiddenCounts, OwnCounts, State, Summary, cost_of, error_cause};
use crate::record::{
    Ending, Finding, HiddenResult, JSON_FORMAT, Network, Run, SandboxKind, SkippedTask, Trial,
    TrialId, Turn, Usage, Verdict,
};

/// What `arena report --format json` prints. Later versions may add fields and values.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Results")]
pub(super) struct Report<'a> {
    format: u32,
    state: State,
    cost_usd: Option<f64>,
    summary: Vec<ContestantSummary<'a>>,
    statistics: Standings<'a>,
    trials: Vec<TrialReport<'a>>,
    missing: Vec<&'a TrialId>,
    skipped_tasks: &'a [SkippedTask],
    notes: Vec<String>,
    #[serde(flatten)]
    #[schemars(with = "super::topics::Fields")]
    topics: serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize, JsonSchema)]
struct ContestantSummary<'a> {
    contestant: &'a str,
    #[serde(flatten)]
    summary: Summary,
}

#[derive(Serialize, JsonSchema)]
struct TrialReport<'a> {
    #[serde(flatten)]
    id: &'a TrialId,
    ending: Ending,
    ending_reason: Option<&'a str>,
    verdict: Verdict,
    error_cause: Option<String>,
    seconds: Option<f64>,
    message: Option<&'a str>,
    /// The cluster's node that its agent worked on.
    node: Option<&'a str>,
    sandbox: SandboxKind,
    network: Network,
    test_network: Network,
    refused_hosts: &'a [String],
    hidden: Option<HiddenCounts>,
    own: Option<OwnCounts>,
    checks: BTreeMap<&'a str, bool>,
    files: &'a [String],
    usage: Usage,
    steps: Option<usize>,
    tool_calls: Option<usize>,
    retries: usize,
    earlier_tries: Vec<TryReport<'a>>,
    /// With that of the earlier tries.
    total_cost_usd: Option<f64>,
    findings: &'a [Finding],
    /// The hidden tests and checks that it did not pass.
    unmet: Vec<&'a HiddenResult>,
    flaky: &'a [String],
    missing_reports: &'a [String],
    grading_problem: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct TryReport<'a> {
    ending: Ending,
    ending_reason: Option<&'a str>,
    seconds: Option<f64>,
    usage: Usage,
}

pub fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    // A concrete buffer, as the serializer writes a few bytes at a time.
    let mut out = BufWriter::with_capacity(1 << 16, out);
    serde_json::to_writer_pretty(&mut out, &report(run))?;
    writeln!(out).and_then(|()| out.flush())
}

fn report(run: &Run) -> Report<'_> {
    let summaries = Summary::by_contestant(&run.trials).into_iter();
    Report {
        format: JSON_FORMAT,
        state: State::of(run),
        cost_usd: cost_of(run.turns()),
        summary: summaries
            .map(|(contestant, summary)| ContestantSummary { contestant, summary })
            .collect(),
        statistics: Standings::of(run),
        trials: run.trials.iter().map(trial_report).collect(),
        missing: run.missing(),
        skipped_tasks: &run.manifest.skipped,
        notes: caveats(run),
        topics: super::topics::json(run),
    }
}

fn try_report(turn: &Turn) -> TryReport<'_> {
    TryReport {
        ending: turn.ending,
        ending_reason: turn.ending_reason.as_deref(),
        seconds: turn.seconds,
        usage: turn.usage,
    }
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
        error_cause: error_cause(trial),
        seconds: trial.turn.seconds,
        message: trial.known_message(),
        node: trial.turn.placement.as_ref().map(|placement| placement.node.as_str()),
        sandbox: trial.sandbox,
        network: trial.network,
        test_network: trial.test_network,
        refused_hosts: &trial.turn.refused_hosts,
        hidden: answers.map(HiddenCounts::of),
        own: answers.and_then(|answers| answers.own.as_ref()).map(OwnCounts::of),
        checks: checks.collect(),
        files,
        usage: trial.turn.usage,
        steps: trial.turn.steps,
        tool_calls: trial.turn.tool_calls,
        retries: trial.earlier_tries.len(),
        earlier_tries: trial.earlier_tries.iter().map(try_report).collect(),
        total_cost_usd: cost_of(trial.turns()),
        findings,
        unmet: answers.map(|answers| answers.unmet().collect()).unwrap_or_default(),
        flaky: answers.map_or(&[], |answers| &answers.flaky),
        missing_reports: answers.map_or(&[], |answers| &answers.missing_reports),
        grading_problem: problem,
    }
}
