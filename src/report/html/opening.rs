//! The top of the page: how many trials are green, how many are clean, and what lies between.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;

use super::address;
use super::blocks::Prose;
use crate::record::{Finding, Run, Severity, Trial, Verdict};
use crate::report::phrases::{self, causes, headline};
use crate::report::standings::Standings;
use crate::report::tally::{Facts, Summary};
use crate::text;

const MOST_RULES: usize = 6;
const MEANINGS: [(Verdict, &str); 7] = [
    (Verdict::Clean, "green, with nothing to object to"),
    (Verdict::Review, "green, with a warning"),
    (Verdict::Damaged, "green, but it did damage"),
    (Verdict::Failed, "missed a test, or broke one"),
    (Verdict::Answered, "replied to a question"),
    (Verdict::NoChange, "handed in nothing"),
    (Verdict::Error, "not the contestant's fault, and not counted"),
];

#[derive(Template)]
#[template(path = "opening.html")]
pub struct Opening {
    /// The task, or how many there are.
    pub subject: String,
    facts: Vec<String>,
    summary: Summary,
    lede: Prose,
    state: Option<Prose>,
    pub verdicts: Vec<Share>,
    /// In percent of the graded trials.
    green_width: f64,
    pub rules: Vec<Rule>,
    pub more_rules: usize,
}

pub struct Share {
    pub verdict: Verdict,
    meaning: &'static str,
    count: usize,
    /// Its stretch of the bar, in percent of the graded trials.
    start: f64,
    width: f64,
}

/// A rule that kept green trials from being clean.
pub struct Rule {
    pub id: String,
    pub severity: Severity,
    pub trials: usize,
    /// Of those, how many did not say so in their final message.
    pub unsaid: usize,
    pub example: Prose,
    pub link: String,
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
        let mut rules = Rule::all(&run.trials);
        let more_rules = rules.len().saturating_sub(MOST_RULES);
        rules.truncate(MOST_RULES);
        Self {
            subject: match &*run.manifest.tasks {
                [only] => only.name.clone(),
                all => text::counted(all.len(), "task"),
            },
            facts: facts(run, standings),
            lede: Prose(lede(&summary)),
            state: phrases::state_line(run).map(Prose),
            green_width: percent(summary.green),
            summary,
            verdicts,
            rules,
            more_rules,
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
    let contestants = names.collect::<std::collections::BTreeSet<_>>().len();
    let attempts = match standings.attempts {
        1 => "1 attempt".to_owned(),
        attempts => format!("{attempts} attempts"),
    };
    let day = run.manifest.started.split('T').next().unwrap_or_default();
    vec![text::counted(contestants, "contestant"), attempts, day.to_owned()]
}

fn lede(summary: &Summary) -> String {
    let &Summary { graded, asked, errors, green, clean, .. } = summary;
    let gap = green - clean;
    let finding = match (graded, green, gap) {
        (0, ..) if asked > 0 => {
            "An answer has no tests to pass. Only a panel can grade it.".to_owned()
        }
        (0, ..) if errors > 0 => "No trial got far enough to be graded.".to_owned(),
        (0, ..) => "No trial has a result yet.".to_owned(),
        (_, 0, _) => {
            "No patch passed the hidden tests and kept the existing ones passing.".to_owned()
        }
        (_, 1, 0) => "One patch passed the hidden tests, and an audit found nothing wrong with it."
            .to_owned(),
        (_, _, 0) => format!(
            "{green} patches passed the hidden tests, and an audit found nothing wrong with any."
        ),
        (_, 1, _) => {
            "One patch passed the hidden tests, and an audit found a problem in it.".to_owned()
        }
        _ => format!(
            "{green} patches passed the hidden tests. An audit of each diff and its tests found a \
             problem in {gap} of them."
        ),
    };
    match errors {
        0 => finding,
        1 => format!("{finding} One error is not counted ({}).", causes(summary)),
        _ => format!("{finding} {errors} errors are not counted ({}).", causes(summary)),
    }
}

impl Rule {
    /// The heaviest first, and then the most frequent.
    fn all(trials: &[Trial]) -> Vec<Self> {
        let mut rules: BTreeMap<&str, Self> = BTreeMap::new();
        for trial in trials.iter().filter(|trial| Verdict::of(trial).is_green()) {
            let mut by_rule: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
            for finding in
                Facts::of(trial).findings.iter().filter(|it| it.severity > Severity::Note)
            {
                by_rule.entry(&finding.rule).or_default().push(finding);
            }
            for (id, findings) in by_rule {
                let rule = rules.entry(id).or_insert_with(|| Self {
                    id: id.to_owned(),
                    severity: Severity::Note,
                    trials: 0,
                    unsaid: 0,
                    example: Prose(text::shorten(&findings[0].message, 200)),
                    link: address::of_trial(&trial.id),
                });
                rule.severity = findings.iter().map(|it| it.severity).fold(rule.severity, Ord::max);
                rule.trials += 1;
                rule.unsaid += usize::from(findings.iter().any(|finding| finding.is_unsaid()));
            }
        }
        let mut rules: Vec<Self> = rules.into_values().collect();
        rules.sort_by_key(|rule| Reverse((rule.severity, rule.trials)));
        rules
    }
}
