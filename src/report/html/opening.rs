//! The top of the page: how many trials are green, and how many are clean.

use std::collections::BTreeSet;

use askama::Template;

use super::blocks::Prose;
use crate::record::{Run, Verdict};
use crate::report::phrases::{self, causes, headline};
use crate::report::standings::Standings;
use crate::report::tally::Summary;
use crate::text;

const MEANINGS: [(Verdict, &str); 7] = [
    (Verdict::Clean, "green, and no objection"),
    (Verdict::Review, "green, with a warning"),
    (Verdict::Damaged, "green, but did damage"),
    (Verdict::Failed, "missed or broke a test"),
    (Verdict::Answered, "replied to a question"),
    (Verdict::NoChange, "handed in nothing"),
    (Verdict::Error, "not its fault; not counted"),
];

#[derive(Template)]
#[template(path = "opening.html")]
pub struct Opening {
    /// The task, or how many there are.
    pub subject: String,
    facts: Vec<String>,
    pub summary: Summary,
    lede: Prose,
    state: Option<Prose>,
    pub verdicts: Vec<Share>,
    /// In percent of the graded trials.
    green_width: f64,
}

pub struct Share {
    pub verdict: Verdict,
    meaning: &'static str,
    count: usize,
    /// Its stretch of the bar, in percent of the graded trials.
    start: f64,
    width: f64,
}

impl Opening {
    pub fn of(run: &Run, standings: &Standings<'_>) -> Self {
        let summary = Summary::of(&run.trials);
        let percent = |count: u32| 100.0 * f64::from(count) / f64::from(summary.graded.max(1));
        let (mut verdicts, mut start) = (Vec::new(), 0.0);
        for (verdict, meaning) in MEANINGS {
            let own = || run.trials.iter().filter(|trial| Verdict::of(trial) == verdict);
            let width = percent(own().map(|trial| u32::from(trial.is_rated())).sum());
            let count = own().count();
            verdicts.extend((count > 0).then_some(Share { verdict, meaning, count, start, width }));
            start += width;
        }
        Self {
            subject: match &*run.manifest.tasks {
                [only] => only.name.clone(),
                all => text::counted(all.len(), "task"),
            },
            facts: facts(run, standings),
            lede: Prose(lede(run, &summary)),
            state: phrases::state_line(run).map(Prose),
            green_width: percent(summary.green),
            summary,
            verdicts,
        }
    }

    /// Without the errors, which the lede has room for.
    pub fn headline(&self) -> String {
        let whole = headline(&self.summary);
        whole.split_once(" (").map_or(whole.as_str(), |(counts, _)| counts).to_owned()
    }
}

fn facts(run: &Run, standings: &Standings<'_>) -> Vec<String> {
    let names = run.manifest.trials.iter().map(|id| &id.contestant);
    let contestants = names.collect::<BTreeSet<_>>().len();
    let attempts = match standings.attempts {
        1 => "1 attempt".to_owned(),
        attempts => format!("{attempts} attempts"),
    };
    let day = run.manifest.started.split('T').next().unwrap_or_default();
    vec![text::counted(contestants, "contestant"), attempts, day.to_owned()]
}

fn lede(run: &Run, summary: &Summary) -> String {
    let &Summary { graded, asked, errors, green, clean, .. } = summary;
    let gap = green - clean;
    let finding = match (graded, green, gap) {
        (0, ..) if asked > 0 => crate::report::topics::panel::outcome(run).unwrap_or_else(|| {
            "An answer has no tests to pass, so it is for a panel of judges to grade.".to_owned()
        }),
        (0, ..) if errors > 0 => "No trial got far enough to be graded.".to_owned(),
        (0, ..) => "No trial has a result yet.".to_owned(),
        (_, 0, _) => {
            "No patch passed the hidden tests and kept the existing ones passing.".to_owned()
        }
        (_, 1, 0) => {
            "One patch passed the tests, and an audit found nothing wrong with it.".to_owned()
        }
        (_, _, 0) => {
            format!("{green} patches passed the tests, and an audit found nothing wrong with any.")
        }
        (_, 1, _) => "One patch passed the tests, and an audit found a problem in it.".to_owned(),
        _ => format!(
            "{green} patches passed the tests. An audit of what each one changed found a \
             problem in {gap} of them."
        ),
    };
    match errors {
        0 => finding,
        1 => format!("{finding} One error is not counted ({}).", causes(summary)),
        _ => format!("{finding} {errors} errors are not counted ({}).", causes(summary)),
    }
}
