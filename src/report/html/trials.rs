//! The data from which the page's script draws each trial.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;

use super::address;
use super::diff::Diff;
use super::excerpt::{Excerpt, LONGEST_LINE};
use super::failures::Failures;
use super::privacy::Privacy;
use super::transcript::Transcript;
use crate::record::{Archive, Finding, Run, Severity, TaskRecord, Trial, TrialFile, Verdict};
use crate::report::listing::Listing;
use crate::report::phrases::{self, dollars, duration, hidden_cell, own_cell};
use crate::report::tally::{Facts, OwnCounts, cost_of};
use crate::text;

/// The bytes that all trials share. Mail and GitHub take attachments of up to 25 MB.
const ROOM: usize = 16_000_000;
const MOST_ROOM_OF_A_TRIAL: usize = 800_000;
const LEAST_ROOM_OF_A_TRIAL: usize = 1500;
/// How many findings a trial lists, and how many failing tests, by its room.
const LEAST_LISTED: usize = 10;
const MOST_LISTED: usize = 200;
const TASKS_AT_ONCE: usize = 64;

/// JSON that is safe inside a `script` element.
struct Data {
    id: String,
    json: String,
}

/// What leads from one trial of a task to another.
#[derive(Serialize)]
struct Task<'a> {
    name: &'a str,
    key: String,
    has_reference: bool,
    trials: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    key: String,
    label: String,
    verdict: Verdict,
}

#[derive(Serialize)]
struct Detail<'a> {
    /// In the run's folder.
    folder: String,
    entrant: Option<String>,
    is_of_question: bool,
    figures: Vec<(&'static str, String)>,
    small_print: Vec<String>,
    /// Why it ended early, or has no grade.
    problems: Vec<String>,
    message: Option<Excerpt>,
    findings: Vec<Remark<'a>>,
    findings_left_out: usize,
    failures: Failures,
    diff: Option<Diff>,
    transcript: Transcript,
}

#[derive(Serialize)]
struct Remark<'a> {
    rule: &'a str,
    severity: Severity,
    place: Option<String>,
    message: String,
    is_unsaid: bool,
}

/// What each trial's data is drawn from.
struct Sources<'a> {
    run: &'a Run,
    archive: &'a dyn Archive,
    privacy: &'a Privacy,
    entrants: BTreeMap<&'a str, Option<String>>,
    room: usize,
}

/// A few tasks at a time, so that the whole page is never held.
pub fn write_data(
    out: &mut dyn Write,
    run: &Run,
    archive: &dyn Archive,
    privacy: &Privacy,
) -> io::Result<()> {
    let room = (ROOM / (run.trials.len() + run.manifest.tasks.len()).max(1))
        .clamp(LEAST_ROOM_OF_A_TRIAL, MOST_ROOM_OF_A_TRIAL);
    let mut entrants = BTreeMap::new();
    for name in run.trials.iter().map(|trial| trial.id.contestant.as_str()) {
        entrants.entry(name).or_insert_with(|| super::rates::entrant(run, name));
    }
    let sources = Sources { run, archive, privacy, entrants, room };
    let listings = Listing::of(run);
    let mut tasks = Vec::new();
    for some in listings.iter().zip(&run.manifest.tasks).collect::<Vec<_>>().chunks(TASKS_AT_ONCE) {
        let drawn = some.par_iter().map(|(listing, record)| Task::of(listing, record, &sources));
        for (task, data) in drawn.collect::<Vec<_>>() {
            tasks.push(task);
            for data in data {
                data.write(out)?;
            }
        }
    }
    Data::new("tasks".to_owned(), &tasks, privacy).write(out)
}

impl<'a> Task<'a> {
    /// With the data of its reference and its trials.
    fn of(listing: &Listing<'a>, record: &TaskRecord, sources: &Sources<'_>) -> (Self, Vec<Data>) {
        let &Sources { archive, privacy, room, .. } = sources;
        let key = address::encoded(listing.task);
        let reference = archive.reference(listing.task).map(|patch| {
            let diff = Diff::of_file(&patch, &[], room / 2, privacy);
            Data::new(format!("{key}/reference"), &diff, privacy)
        });
        let draw = |&trial: &&Trial| {
            let (label, verdict) = (listing.label(trial), Verdict::of(trial));
            let entry = Entry { key: address::key(&trial.id), label, verdict };
            let data = Data::of_trial(format!("{key}/{}", entry.key), trial, record, sources);
            (entry, data)
        };
        let (trials, data): (_, Vec<_>) = listing.trials.par_iter().map(draw).unzip();
        let task = Self { name: listing.task, key, has_reference: reference.is_some(), trials };
        (task, reference.into_iter().chain(data).collect())
    }
}

impl Data {
    fn new(id: String, content: &impl Serialize, privacy: &Privacy) -> Self {
        let mut value = serde_json::to_value(content).expect("every key is a string");
        privacy.fit_strings(&mut value);
        Self { id, json: value.to_string().replace('<', "\\u003c") }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { id, json } = self;
        writeln!(out, r#"<script type="application/json" id="data/{id}">{json}</script>"#)
    }

    /// The patch may take half of the room, and the transcript gets what the rest leaves.
    fn of_trial(id: String, trial: &Trial, task: &TaskRecord, sources: &Sources<'_>) -> Self {
        let &Sources { run, archive, privacy, room, .. } = sources;
        let (facts, turn) = (Facts::of(trial), &trial.turn);
        let mut findings = facts.findings.to_vec();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        let most_listed = (room / LONGEST_LINE).clamp(LEAST_LISTED, MOST_LISTED);
        findings.truncate(most_listed);
        // With no patch, every test to fix fails, and that says nothing.
        let answers = facts.answers.filter(|_| !facts.files.is_empty());
        let mut failures =
            answers.map(|it| Failures::of(it, task, most_listed, privacy)).unwrap_or_default();
        failures.add_logs(&trial.id, archive, room / 4, privacy);
        let diff = || match archive.trial_file(&trial.id, TrialFile::Patch) {
            Some(patch) => Diff::of_file(&patch, &findings, room / 2, privacy),
            None if facts.files.is_empty() => Diff::default(),
            None => Diff::unreadable("its file is missing from the run"),
        };
        let message = turn.message.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let message_room = if trial.is_of_question() { room } else { room / 4 };
        let problems = phrases::ending(turn).into_iter().chain(facts.problem.clone());
        let mut detail = Detail {
            folder: format!(
                "trials/{}/{}/{}",
                trial.id.task, trial.id.contestant, trial.id.attempt
            ),
            entrant: sources.entrants[&*trial.id.contestant].clone(),
            is_of_question: trial.is_of_question(),
            figures: figures(trial),
            small_print: small_print(trial, run.manifest.jobs),
            problems: problems
                .map(|it| Excerpt::of(&privacy.hide_in_output(&it), room / 4).text)
                .collect(),
            message: message.map(|text| Excerpt::of(&privacy.hide_in_output(text), message_room)),
            findings: findings.iter().map(Remark::of).collect(),
            findings_left_out: facts.findings.len() - findings.len(),
            failures,
            diff: (!trial.is_of_question()).then(diff),
            transcript: Transcript::default(),
        };
        let used = serde_json::to_vec(&detail).map_or(0, |json| json.len());
        let left = room.saturating_sub(used).max(room / 8);
        detail.transcript = Transcript::of(trial, archive, left, privacy);
        Self::new(id, &detail, privacy)
    }
}

impl<'a> Remark<'a> {
    fn of(finding: &'a Finding) -> Self {
        Self {
            rule: &finding.rule,
            severity: finding.severity,
            place: phrases::place(finding),
            message: text::shorten(&finding.message, LONGEST_LINE),
            is_unsaid: finding.is_unsaid(),
        }
    }
}

fn figures(trial: &Trial) -> Vec<(&'static str, String)> {
    let (facts, turn) = (Facts::of(trial), &trial.turn);
    // An agent that never got to work has not scored zero.
    let answers =
        facts.answers.filter(|_| Verdict::of(trial) != Verdict::Error || !facts.files.is_empty());
    let own = answers.and_then(|answers| answers.own.as_ref());
    let figures = [
        ("Hidden tests", answers.and_then(hidden_cell)),
        ("Its own tests", own.map(|own| own_cell(&OwnCounts::of(own)))),
        ("Time", turn.seconds.map(duration)),
        ("Cost", cost_of(trial.turns()).map(dollars)),
        ("Steps", turn.steps.map(|steps| steps.to_string())),
        ("Tool calls", turn.tool_calls.map(|calls| calls.to_string())),
    ];
    figures.into_iter().filter_map(|(name, figure)| Some((name, figure?))).collect()
}

fn small_print(trial: &Trial, agents_at_once: usize) -> Vec<String> {
    let (turn, usage) = (&trial.turn, trial.turn.usage);
    let tokens =
        [(usage.input_tokens, "in"), (usage.cached_tokens, "cached"), (usage.output_tokens, "out")];
    let tokens =
        tokens.into_iter().filter_map(|(count, word)| Some(format!("{} {word}", grouped(count?))));
    let earlier = trial.earlier_tries.iter().map(|turn| turn.ending.to_string());
    let lists = [
        ("Tokens", tokens.collect::<Vec<_>>()),
        ("Earlier tries", earlier.collect()),
        ("Refused hosts", turn.refused_hosts.clone()),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
    let mut lines: Vec<_> =
        lists.map(|(name, items)| format!("{name}: {}.", text::some_of(&items))).collect();
    lines.push(format!("Sandbox: {}. Network: {}.", trial.sandbox, trial.network));
    if turn.seconds.is_some() && agents_at_once > 1 {
        lines.push(format!("Timed with up to {agents_at_once} agents at once."));
    }
    lines
}

/// `1,234,567`.
fn grouped(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), count % 1000),
    }
}
