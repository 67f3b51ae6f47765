//! Round two: a run's tasks again, each with the run's patches as its inputs.

pub(super) mod handout;

use std::path::Path;

use super::{Entry, Event, Observer, Plan, Resumption, RunError, Terms, resume};
use crate::config::Task;
use crate::record::{Grade, Input, Run, SandboxKind, TaskRecord, Trial, Verdict};
use crate::store::RunFolder;
use crate::{digest, text};

/// A run whose patches are to be combined.
pub struct RoundOne<'a> {
    pub folder: &'a RunFolder,
    pub run: &'a Run,
}

impl RoundOne<'_> {
    /// The tasks as the run froze them, with their inputs. Those with no patch are left out.
    pub fn tasks(&self, observer: &Observer) -> Result<Vec<Task>, RunError> {
        let mut tasks = Vec::new();
        for Entry { task, .. } in Resumption::read(self.folder)?.graded_entries()? {
            let Some(record) = self.run.manifest.task(&task.name) else { continue };
            let inputs = self.inputs(record, observer)?;
            if !inputs.is_empty() {
                let frozen = resume::frozen_task(&task, record, &self.folder.task(&task.name))?;
                tasks.push(Task { inputs, ..frozen });
            } else if self.run.manifest.tasks.len() > 1 {
                observer(Event::Note(&format!("{}: left out, as it has no patch.", record.name)));
            }
        }
        Ok(tasks)
    }

    fn inputs(&self, record: &TaskRecord, observer: &Observer) -> Result<Vec<Input>, RunError> {
        let note = |reason: &str, trials: &[String]| {
            if !trials.is_empty() {
                let trials = text::some_of(trials);
                observer(Event::Note(&format!("Not among the inputs, {reason}: {trials}")));
            }
        };
        let missing = self.run.missing().into_iter().filter(|id| id.task == record.name);
        let mut ungraded: Vec<String> = missing.map(ToString::to_string).collect();
        let (mut inputs, mut rejected) = (Vec::new(), Vec::new());
        for trial in self.run.trials.iter().filter(|trial| trial.id.task == record.name) {
            match &trial.grade {
                Grade::Rejected { .. } => rejected.push(trial.id.to_string()),
                Grade::Broken { .. } => ungraded.push(trial.id.to_string()),
                _ => inputs.extend(self.input(trial)?),
            }
        }
        note("as they have no grade before an `arena resume`", &ungraded);
        note("as their patches cannot be used", &rejected);

        // A patch's hash tells nothing of its author or its grade, and is the same every time.
        inputs.sort_by(|one, other| one.sha256.cmp(&other.sha256));
        for (number, input) in inputs.iter_mut().enumerate() {
            input.label = label(number);
        }
        Ok(inputs)
    }

    fn input(&self, trial: &Trial) -> Result<Option<Input>, RunError> {
        let Grade::Graded { files, answers, .. } = &trial.grade else { return Ok(None) };
        if files.is_empty() {
            return Ok(None);
        }
        let patch = self.folder.trial(&trial.id).patch()?;
        let names = |is_met| {
            let to_fix =
                answers.hidden.iter().filter(|it| it.to_fix && answers.is_met(it) == is_met);
            to_fix.map(|hidden| hidden.name.clone()).collect()
        };
        Ok(Some(Input {
            label: String::new(),
            trial: trial.id.clone(),
            verdict: Verdict::of(trial).to_string(),
            fixed: names(true),
            unfixed: names(false),
            sha256: digest::sha256(&patch),
            patch,
        }))
    }

    /// Refuses a base or hidden tests that are not round one's. `entries` hold its `tasks`.
    pub fn plan(
        &self,
        entries: Vec<Entry>,
        sandbox: Option<SandboxKind>,
        attempts: u32,
        terms: Terms,
        out: Option<&Path>,
        observer: &Observer,
    ) -> Result<Plan, RunError> {
        let resumption = Resumption::read(self.folder)?;
        let mut site = resumption.site(&resumption.graded_entries()?, sandbox)?;
        let own = super::site_for(&entries, sandbox, out)?;
        site.repositories.extend(own.repositories);
        // As a secret, round one is stored with the terms, and stays hidden in a resume.
        site.secrets.extend(own.secrets.into_iter().chain(self.folder.path().canonicalize()));
        site.secrets.sort();
        site.secrets.dedup();

        let record_of = |task: &Task| self.run.manifest.task(&task.name);
        for Entry { task, .. } in &entries {
            record_of(task)
                .map(|record| resume::expect_same_base(task, record, &site, observer))
                .transpose()?;
        }
        let plan = Plan::new(entries, site, attempts, terms, out, observer)?;
        for grader in plan.stages.iter().map(|stage| &stage.grader) {
            record_of(grader.task()).map(|it| resume::expect_same_key(grader, it)).transpose()?;
        }
        Ok(plan)
    }
}

/// `A` to `Z`, then `AA`.
fn label(number: usize) -> String {
    let letter = ('A'..='Z').nth(number % 26).unwrap_or('A');
    let start = (number / 26).checked_sub(1).map(label).unwrap_or_default();
    format!("{start}{letter}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn labels_go_on_after_the_alphabet() {
        assert_eq!([0, 25, 26, 27, 702].map(super::label), ["A", "Z", "AA", "AB", "AAA"]);
    }
}
