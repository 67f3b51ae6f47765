//! Who caught what, for a task with several faults.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::Topic;
use crate::record::{HiddenResult, Run, Trial};
use crate::report::listing::Listing;
use crate::report::section::{Block, Cell, Section, Table, Tone};
use crate::report::tally::Facts;
use crate::text;

pub const TOPIC: Topic = Topic {
    field: "catches",
    schema: schemars::SchemaGenerator::subschema_for::<Vec<Catches<'_>>>,
    json: |run| super::unless_empty(&Catches::of_run(run)),
    sections: |run| {
        Catches::of_run(run)
            .iter()
            .filter(|it| it.has_several_faults())
            .map(Catches::section)
            .collect()
    },
};

/// A longer table keeps only the rows that tell contestants apart, and then only this many.
const MOST_ROWS: usize = 25;

/// A fault is a hidden test or check that does not pass on the base.
#[derive(Serialize, JsonSchema)]
pub struct Catches<'a> {
    task: &'a str,
    /// Those with a graded trial.
    contestants: Vec<Catcher<'a>>,
    faults: Vec<Fault<'a>>,
    /// The checks that pass on the base, and must go on passing.
    guards: Vec<Fault<'a>>,
    /// The most faults that one trial fixed.
    best: usize,
    /// How many faults some trial fixed.
    union: usize,
}

#[derive(Serialize, JsonSchema)]
struct Catcher<'a> {
    contestant: &'a str,
    /// The most faults that one of its trials fixed.
    fixed: usize,
    #[serde(skip)]
    trials: Vec<&'a Trial>,
}

#[derive(Serialize, JsonSchema)]
struct Fault<'a> {
    name: &'a str,
    is_check: bool,
    /// The contestants that passed it in some attempt.
    passed_by: Vec<&'a str>,
    /// For each contestant, in how many attempts.
    #[serde(skip)]
    passes: Vec<usize>,
}

fn met(trial: &Trial) -> impl Iterator<Item = &HiddenResult> {
    let answers = Facts::of(trial).answers.into_iter();
    answers.flat_map(|answers| answers.hidden.iter().filter(|hidden| answers.is_met(hidden)))
}

fn fixed_by(trial: &Trial) -> usize {
    met(trial).filter(|hidden| hidden.to_fix).count()
}

impl<'a> Catches<'a> {
    fn of_run(run: &'a Run) -> Vec<Self> {
        Listing::of(run).iter().filter_map(Self::of).collect()
    }

    fn of(listing: &Listing<'a>) -> Option<Self> {
        let graded: Vec<&Trial> =
            listing.trials.iter().copied().filter(|trial| trial.is_rated()).collect();
        let hidden = &graded.iter().find_map(|trial| Facts::of(trial).answers)?.hidden;
        let contestants = Catcher::all(&graded);
        let fault = |hidden: &'a HiddenResult| Fault::of(hidden, &contestants);
        let to_fix = || hidden.iter().filter(|hidden| hidden.to_fix);
        to_fix().nth(1)?;
        let faults: Vec<_> = to_fix().map(fault).collect();
        Some(Self {
            task: listing.task,
            best: contestants.first()?.fixed,
            union: faults.iter().filter(|fault| !fault.passed_by.is_empty()).count(),
            guards: hidden.iter().filter(|it| it.is_check && !it.to_fix).map(fault).collect(),
            faults,
            contestants,
        })
    }

    /// Several tests are often one fault, so they count only where partial fixes differ over them.
    fn has_several_faults(&self) -> bool {
        let trials = self.contestants.iter().flat_map(|catcher| &catcher.trials);
        let partial = trials.filter(|trial| (1..self.faults.len()).contains(&fixed_by(trial)));
        let fixes: BTreeSet<Vec<&String>> = partial
            .map(|trial| met(trial).filter(|it| it.to_fix).map(|it| &it.name).collect())
            .collect();
        self.faults.iter().filter(|fault| fault.is_check).count() > 1 || fixes.len() > 1
    }

    /// Without the file and class, where every test has the same.
    fn short_name(&self, fault: &Fault<'a>) -> &'a str {
        let tests = self.faults.iter().filter(|it| !it.is_check).map(|it| it.name);
        let shared = fault.name.rmatch_indices("::").map(|(at, _)| at + 2);
        let mut shared = shared.filter(|&end| !fault.is_check && !fault.name[..end].contains('['));
        let end = shared.find(|&end| tests.clone().all(|it| it.starts_with(&fault.name[..end])));
        &fault.name[end.unwrap_or(0)..]
    }

    fn section(&self) -> Section {
        let mut shown: Vec<&Fault<'a>> = self.faults.iter().collect();
        if shown.len() > MOST_ROWS {
            shown.retain(|fault| fault.passed_by.len() < self.contestants.len());
            shown.truncate(MOST_ROWS);
        }
        let left_out = self.faults.len() - shown.len();
        let mut rows: Vec<_> = shown.iter().map(|it| self.row(it, ["fixed", "missed"])).collect();
        rows.extend(self.guards.iter().map(|guard| self.row(guard, ["kept", "broken"])));
        let totals =
            self.contestants.iter().map(|it| format!("{}/{}", it.fixed, self.faults.len()));
        let has_attempts = self.contestants.iter().any(|it| it.trials.len() > 1);
        let total = if has_attempts { "most fixed at once" } else { "fixed in all" };
        rows.push([total.to_owned()].into_iter().chain(totals).map(Cell::plain).collect());
        let names = self.contestants.iter().map(|it| it.contestant);
        let header = ["fault"].into_iter().chain(names).map(str::to_owned).collect();
        let mut blocks = vec![Block::Table(Table { header, rows }), Block::List(self.sentences())];
        blocks.extend((left_out > 0).then(|| {
            let faults = text::counted(left_out, "more fault");
            Block::Note(format!("The table leaves out {faults}, which `--format json` lists."))
        }));
        Section { title: "Who caught what".to_owned(), task: Some(self.task.to_owned()), blocks }
    }

    fn row(&self, fault: &Fault<'a>, [passed, failed]: [&str; 2]) -> Vec<Cell> {
        let cell = |(catcher, &passes): (&Catcher<'_>, &usize)| {
            let attempts = catcher.trials.len();
            let cell = match passes {
                0 => Cell::toned(failed, Tone::Bad),
                _ if passes == attempts => Cell::toned(passed, Tone::Good),
                _ => Cell::toned(format!("{passed} {passes}/{attempts}"), Tone::Doubtful),
            };
            Cell { trial: (attempts == 1).then(|| catcher.trials[0].id.clone()), ..cell }
        };
        let cells = self.contestants.iter().zip(&fault.passes).map(cell);
        [Cell::plain(self.short_name(fault))].into_iter().chain(cells).collect()
    }

    fn sentences(&self) -> Vec<String> {
        let (all, best, union) = (self.faults.len(), self.best, self.union);
        let faults = |caught_by: &[&str]| {
            listed(
                self.faults
                    .iter()
                    .filter(|it| it.passed_by == caught_by)
                    .map(|it| self.short_name(it)),
            )
        };
        let leaders = self.contestants.iter().filter(|it| it.fixed == best && best > 0);
        let mut sentences = Vec::new();
        if self.contestants.len() > 1 {
            let leaders = listed(leaders.map(|it| it.contestant));
            sentences.extend(leaders.map(|who| format!("{who} fixed the most: {best} of {all}.")));
            for Catcher { contestant, .. } in &self.contestants {
                let alone = faults(&[contestant]);
                sentences.extend(alone.map(|what| format!("Only `{contestant}` caught {what}.")));
            }
        }
        sentences.extend(faults(&[]).map(|what| format!("Nobody caught {what}.")));
        let gain = match union - best {
            0 => "no more than the best alone".to_owned(),
            more => format!("{more} more than the best alone"),
        };
        let is_shared = self.contestants.iter().map(|it| it.trials.len()).sum::<usize>() > 1;
        sentences.extend(
            (is_shared && union > 0)
                .then(|| format!("Together they fixed {union} of {all}, {gain}.")),
        );
        sentences
    }
}

/// Unset for no names.
fn listed<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    const MOST: usize = 8;
    let mut names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    if names.len() > MOST {
        let more = names.split_off(MOST - 1).len();
        names.push(format!("{more} more"));
    }
    let last = names.pop()?;
    Some(if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) })
}

impl<'a> Catcher<'a> {
    /// Whoever fixed the most comes first.
    fn all(graded: &[&'a Trial]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for &trial in graded {
            let (contestant, fixed) = (trial.id.contestant.as_str(), fixed_by(trial));
            match all.iter_mut().find(|catcher| catcher.contestant == contestant) {
                Some(catcher) => {
                    catcher.fixed = catcher.fixed.max(fixed);
                    catcher.trials.push(trial);
                }
                None => all.push(Self { contestant, fixed, trials: vec![trial] }),
            }
        }
        all.sort_by_key(|catcher| std::cmp::Reverse(catcher.fixed));
        all
    }
}

impl<'a> Fault<'a> {
    fn of(hidden: &'a HiddenResult, contestants: &[Catcher<'a>]) -> Self {
        let passes_it = |trial: &&&Trial| {
            met(trial).any(|met| met.is_check == hidden.is_check && met.name == hidden.name)
        };
        let passes: Vec<usize> =
            contestants.iter().map(|it| it.trials.iter().filter(passes_it).count()).collect();
        let passed_by = contestants.iter().zip(&passes).filter(|&(_, &passes)| passes > 0);
        Self {
            name: &hidden.name,
            is_check: hidden.is_check,
            passed_by: passed_by.map(|(catcher, _)| catcher.contestant).collect(),
            passes,
        }
    }
}
