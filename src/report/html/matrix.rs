//! Tables with a column for each contestant: of tasks, and of a task's hidden tests and checks.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;

use super::address;
use crate::record::{HiddenResult, Run, TestId, Trial, TrialId, Verdict};
use crate::report::listing::Listing;
use crate::report::phrases;
use crate::report::tally::{Facts, Summary};
use crate::text;

#[derive(Template)]
#[template(path = "matrix.html")]
pub struct Matrix<'a> {
    label: &'static str,
    corner: &'static str,
    /// The heading of a last column, which sums each row up.
    total: Option<&'static str>,
    contestants: Vec<&'a str>,
    rows: Vec<Row>,
    note: Option<String>,
}

struct Row {
    /// Set on the first row of a group.
    group: Option<String>,
    name: String,
    link: Option<String>,
    cells: Vec<Vec<Mark>>,
    total: String,
}

struct Mark {
    class: String,
    label: String,
    /// Shown in place of a sign.
    text: String,
    link: Option<String>,
}

impl<'a> Matrix<'a> {
    /// `ranked` gives the order of the columns. Those with no trial yet come after them.
    pub fn of_tasks(run: &'a Run, listings: &[Listing<'a>], ranked: &[&'a str]) -> Self {
        let verdicts: BTreeMap<&TrialId, Verdict> =
            run.trials.iter().map(|trial| (&trial.id, Verdict::of(trial))).collect();
        let mut contestants = ranked.to_vec();
        let mut marks: BTreeMap<(&str, &str), Vec<Mark>> = BTreeMap::new();
        for id in &run.manifest.trials {
            if !contestants.contains(&id.contestant.as_str()) {
                contestants.push(&id.contestant);
            }
            let verdict = verdicts.get(id).map(ToString::to_string);
            marks.entry((&id.task, &id.contestant)).or_default().push(Mark {
                label: format!("{id}: {}", verdict.as_deref().unwrap_or("no result")),
                text: String::new(),
                link: verdict.is_some().then(|| address::of_trial(id)),
                class: verdict.unwrap_or_else(|| "missing".to_owned()),
            });
        }
        let mut rows = Vec::new();
        for Listing { task, trials, .. } in listings {
            let Summary { graded, clean, .. } = Summary::of(trials.iter().copied());
            let cell =
                |contestant: &&'a str| marks.remove(&(*task, *contestant)).unwrap_or_default();
            rows.push(Row {
                group: None,
                name: (*task).to_owned(),
                link: Some(address::of_task(task)),
                cells: contestants.iter().map(cell).collect(),
                total: if graded > 0 { format!("{clean}/{graded}") } else { String::new() },
            });
        }
        let total = rows.iter().any(|row| !row.total.is_empty()).then_some("clean");
        Self { label: "Tasks by contestants", corner: "task", total, contestants, rows, note: None }
    }

    fn is_dense(&self) -> bool {
        self.rows.iter().any(|row| row.cells.iter().flatten().count() > 30)
    }

    /// Unset where no graded trial has a hidden test or check. With more than `most` of them, the
    /// ones that every trial passed are the first to be left out.
    pub fn of_hidden_tests(listing: &Listing<'a>, ranked: &[&'a str], most: usize) -> Option<Self> {
        let mut tests: BTreeMap<(bool, bool, &str), Vec<Outcome<'_>>> = BTreeMap::new();
        let mut entered = BTreeSet::new();
        for &trial in listing.trials.iter().filter(|trial| trial.is_rated()) {
            let Some(answers) = Facts::of(trial).answers else { continue };
            entered.insert(trial.id.contestant.as_str());
            for hidden in &answers.hidden {
                let outcome = Outcome { trial, hidden, is_met: answers.is_met(hidden) };
                tests
                    .entry((!hidden.to_fix, hidden.is_check, &hidden.name))
                    .or_default()
                    .push(outcome);
            }
        }
        let contestants: Vec<&str> =
            ranked.iter().copied().filter(|it| entered.contains(it)).collect();
        let all = tests.len();
        if all > most {
            tests.retain(|&(to_keep, ..), it| !to_keep || it.iter().any(|it| !it.is_met));
        }
        if tests.len() > most {
            tests.retain(|_, outcomes| outcomes.iter().any(|it| !it.is_met));
        }
        let passed_by_all = all - tests.len();
        let (mut rows, mut last_group) = (Vec::new(), None);
        for (&(to_keep, is_check, name), outcomes) in tests.iter().take(most) {
            let id = TestId::new(name);
            let (place, name) = match (is_check, id.title()) {
                (true, _) => ("checks", name),
                (false, "") => ("tests", name),
                (false, title) => (id.file(), title),
            };
            let group = Some(format!("{} · {place}", if to_keep { "To keep" } else { "To fix" }));
            let cell = |contestant: &&str| {
                let own = outcomes.iter().filter(|it| it.trial.id.contestant == *contestant);
                Vec::from_iter(Mark::of_outcomes(&own.collect::<Vec<_>>()))
            };
            rows.push(Row {
                group: group.clone().filter(|_| group != last_group),
                name: name.to_owned(),
                link: None,
                cells: contestants.iter().map(cell).collect(),
                total: String::new(),
            });
            last_group = group;
        }
        let left_out =
            [(passed_by_all, " that every trial passed"), (tests.len() - rows.len(), " more")];
        let note = left_out
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, which)| format!("{}{which}", text::counted(count, "test")))
            .reduce(|first, second| format!("{first}, and {second}"))
            .map(|which| {
                format!("This leaves out {which}. Each trial's record.json has them all.")
            });
        let label = "Hidden tests and checks by contestants";
        (all > 0).then_some(Self { label, corner: "test", total: None, contestants, rows, note })
    }
}

struct Outcome<'a> {
    trial: &'a Trial,
    hidden: &'a HiddenResult,
    is_met: bool,
}

impl Mark {
    /// Of one contestant's attempts at one test. It leads to one that missed.
    fn of_outcomes(outcomes: &[&Outcome<'_>]) -> Option<Self> {
        let miss = outcomes.iter().find(|outcome| !outcome.is_met);
        let (met, all) = (outcomes.iter().filter(|it| it.is_met).count(), outcomes.len());
        let (class, label) = match (miss, all) {
            (_, 0) => return None,
            (None, _) => ("passes", "passes".to_owned()),
            (Some(miss), 1) => ("failed", phrases::unmet(miss.hidden).to_owned()),
            (Some(_), _) => (
                if met == 0 { "none" } else { "some" },
                format!("passes in {met} of {all} attempts"),
            ),
        };
        Some(Self {
            class: class.to_owned(),
            label,
            text: if miss.is_some() && all > 1 { format!("{met}/{all}") } else { String::new() },
            link: miss.map(|miss| address::of_trial(&miss.trial.id)),
        })
    }
}
