//! Finds the trial that `[TASK/]CONTESTANT[@ATTEMPT]` names.

use std::collections::BTreeSet;

use super::{RunFolder, StoreError};
use crate::record::{Trial, TrialId};
use crate::text;

const MOST_LISTED: usize = 20;

impl RunFolder {
    pub fn find_trial(&self, name: &str) -> Result<Trial, StoreError> {
        let trials = self.manifest()?.trials;
        let id = find(name, &trials).cloned().map_err(|error| match error {
            StoreError::NoTrial { name, advice } => {
                let advice = format!(
                    "{advice} It looked in {}; --run names another run.",
                    self.path().display()
                );
                StoreError::NoTrial { name, advice }
            }
            other => other,
        })?;
        self.trial(&id).record()?.ok_or(StoreError::NoRecord(id))
    }
}

fn find<'a>(name: &str, all: &'a [TrialId]) -> Result<&'a TrialId, StoreError> {
    let (task, rest) = name.split_once('/').map_or((None, name), |(task, rest)| (Some(task), rest));
    let numbered =
        rest.rsplit_once('@').and_then(|(rest, it)| Some((rest, it.parse::<u32>().ok()?)));
    let (contestant, attempt) = numbered.map_or((rest, None), |(rest, it)| (rest, Some(it)));
    let no_trial = |advice| StoreError::NoTrial { name: name.to_owned(), advice };
    let nearest = |word: &str, names: BTreeSet<&str>, noun: &str| {
        let advice = text::suggestion(word, &Vec::from_iter(names));
        no_trial(format!("It has no {noun} `{word}`. {advice}"))
    };

    let of_task: Vec<_> = all.iter().filter(|id| task.is_none_or(|task| id.task == task)).collect();
    if let Some(task) = task.filter(|_| of_task.is_empty()) {
        return Err(nearest(task, all.iter().map(|id| &*id.task).collect(), "task"));
    }
    let own: Vec<_> = of_task.iter().copied().filter(|id| id.contestant == contestant).collect();
    let Some(attempts) = own.iter().map(|id| id.attempt).max() else {
        return Err(nearest(
            contestant,
            of_task.iter().map(|id| &*id.contestant).collect(),
            "contestant",
        ));
    };
    let named: Vec<_> =
        own.into_iter().filter(|id| attempt.is_none_or(|it| id.attempt == it)).collect();
    match *named {
        [] => Err(no_trial(format!("Attempts go from 1 to {attempts}."))),
        [only] => Ok(only),
        _ => {
            let mut lines: Vec<_> =
                named.iter().take(MOST_LISTED).map(|id| format!("  {id}")).collect();
            let more = named.len() - lines.len();
            lines.extend((more > 0).then(|| format!("  and {more} more")));
            Err(StoreError::ManyTrials { name: name.to_owned(), candidates: lines.join("\n") })
        }
    }
}
