//! What is asked of a combiner beyond the four questions: what did it take, and what did it lose?

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::baseline::{Gate, Purpose};
use super::bench::{self, Tree};
use super::rerun::RERUNS;
use super::{GradeError, Grader, key};
use crate::change::{Moves, Split};
use crate::lineage;
use crate::patch::FileEdit;
use crate::record::{Answers, DroppedFix, Lineage, TestId, Turn};
use crate::suite::Results;

/// Fresh runs of the inputs, by gate and label. They serve all trials.
#[derive(Default)]
pub struct InputRuns(Mutex<BTreeMap<(Purpose, String), Reruns>>);

type Reruns = Arc<[Results]>;

impl Grader {
    /// Unset unless the task is a round two.
    pub(super) fn lineage(
        &self,
        edits: &[FileEdit],
        answers: &Answers,
        turn: &Turn,
        logs: &Path,
    ) -> Result<Option<Lineage>, GradeError> {
        if self.task().inputs.is_empty() {
            return Ok(None);
        }
        let mut read = Vec::new();
        for input in &self.task().inputs {
            read.push(self.base().snapshot().read_patch(&input.patch)?.unwrap_or_default());
        }
        let labels = self.task().inputs.iter().map(|input| input.label.as_str());
        let inputs: Vec<_> = labels.zip(read.iter().map(Vec::as_slice)).collect();
        let (hunks, claims) =
            lineage::of(edits, &inputs, turn.message.as_deref().unwrap_or_default());
        let mut dropped = Vec::new();
        for gate in &self.baseline.gates {
            dropped.extend(self.dropped_at(gate, edits, &inputs, answers, logs)?);
        }
        Ok(Some(Lineage { hunks, claims, dropped }))
    }

    /// Round one's word is not enough: a test may be flaky, or have changed since. So the patch
    /// must fail it on every rerun, and an input must pass it on every one.
    fn dropped_at(
        &self,
        gate: &Gate,
        edits: &[FileEdit],
        inputs: &[(&str, &[FileEdit])],
        answers: &Answers,
        logs: &Path,
    ) -> Result<Vec<DroppedFix>, GradeError> {
        let mut own_runs = None;
        let mut dropped = Vec::new();
        for expected in gate.expectations.iter().filter(|expected| !expected.is_flaky) {
            let id = &expected.on_base.id;
            let name = gate.purpose.name_of(id);
            if !answers.unmet().any(|unmet| unmet.to_fix && unmet.name == name) {
                continue;
            }
            let recorded = self.task().inputs.iter().zip(inputs);
            let holders: Vec<_> = recorded.filter(|(it, _)| it.fixed.contains(&name)).collect();
            let mut is_held = false;
            for (_, (label, edits)) in &holders {
                let runs = self.input_runs(gate, label, edits, logs)?;
                is_held = runs.iter().all(|results| passes(results, id, edits));
                if is_held {
                    break;
                }
            }
            if is_held && own_runs.is_none() {
                own_runs = Some(self.reruns_of(gate, edits, "patch", logs)?);
            }
            let mut reruns = own_runs.iter().flat_map(|runs| runs.iter());
            if is_held && !reruns.any(|results| passes(results, id, edits)) {
                let inputs = holders.iter().map(|(input, _)| input.label.clone()).collect();
                dropped.push(DroppedFix { name, inputs });
            }
        }
        Ok(dropped)
    }

    fn input_runs(
        &self,
        gate: &Gate,
        label: &str,
        edits: &[FileEdit],
        logs: &Path,
    ) -> Result<Reruns, GradeError> {
        let mut made = self.input_runs.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (gate.purpose.clone(), label.to_owned());
        if let Some(runs) = made.get(&key) {
            return Ok(Arc::clone(runs));
        }
        let runs = self.reruns_of(gate, edits, &format!("input-{label}"), logs)?;
        made.insert(key, Arc::clone(&runs));
        Ok(runs)
    }

    fn reruns_of(
        &self,
        gate: &Gate,
        edits: &[FileEdit],
        name: &str,
        logs: &Path,
    ) -> Result<Reruns, GradeError> {
        let own_base = self.bench.base_for(&key::with_dependencies_of(&self.key.hidden, edits))?;
        let source = Split::of(edits, &self.layout).source;
        let hidden: &[FileEdit] = if gate.lays_hidden { &self.hidden } else { &[] };
        let tree =
            Tree { base: own_base.as_ref().unwrap_or(self.base()), layers: &[&source, hidden] };
        let log = logs.join(format!("{}-on-{name}.log", gate.purpose.label()));
        let mut runs: Vec<Results> = Vec::new();
        // One more full wait for a hang would show nothing new.
        while runs.len() < RERUNS && !runs.iter().any(Results::timed_out) {
            let log = bench::numbered(&log, "rerun", runs.len() + 1);
            runs.push(self.bench.run(&gate.command, tree, None, &log)?);
        }
        Ok(runs.into())
    }
}

/// An inline test goes where the patch moves its code.
fn passes(results: &Results, id: &TestId, edits: &[FileEdit]) -> bool {
    results.passed(id) || Moves::of(edits).new_ids(id).into_iter().any(|id| results.passed(&id))
}
