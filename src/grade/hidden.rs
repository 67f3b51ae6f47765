//! Questions 1 and 2: with the patch's source part alone, do the hidden and existing tests pass?

use std::collections::BTreeSet;
use std::path::Path;

use super::baseline::{Duty, Expectation, Gate, Purpose};
use super::bench::Tree;
use super::rerun::Control;
use super::{GradeError, Grader};
use crate::patch::FileEdit;
use crate::record::{Answers, HiddenResult, Status, TestId, TestResult};
use crate::suite::Results;
use crate::workspace::Base;

impl Grader {
    /// The answers for a patch that changes nothing.
    pub(super) fn answers_on_base(&self) -> Answers {
        let mut answers = Answers::default();
        for gate in &self.baseline.gates {
            for expected in &gate.expectations {
                enter(&mut answers, gate, expected, expected.on_base.clone(), false);
            }
        }
        answers
    }

    /// Also gives the run of `test`, if the task has one.
    pub(super) fn ask_hidden_and_existing(
        &self,
        base: &Base,
        source: &[FileEdit],
        logs: &Path,
    ) -> Result<(Answers, Option<Results>), GradeError> {
        let mut answers = Answers::default();
        let mut suite = None;
        for gate in &self.baseline.gates {
            let results = self.pass_through(
                gate,
                Tree { base, layers: &[source, &self.hidden] },
                logs,
                &mut answers,
            )?;
            if gate.purpose == Purpose::Test {
                suite = Some(results);
            }
        }
        Ok((answers, suite))
    }

    fn pass_through(
        &self,
        gate: &Gate,
        tree: Tree<'_>,
        logs: &Path,
        answers: &mut Answers,
    ) -> Result<Results, GradeError> {
        let log = logs.join(format!("{}.log", gate.purpose.label()));
        let first = self.bench.run(&gate.command, tree, None, &log)?;
        let renamed = self.cases_named_afresh(gate, &first, logs)?;
        let result_in = |results: &Results, id: &TestId| {
            let result =
                results.result(&if renamed.contains(id) { id.without_case() } else { id.clone() });
            TestResult { id: id.clone(), ..result }
        };

        let mut rerunnable = Vec::new();
        let mut is_lost = false;
        for expected in &gate.expectations {
            let result = result_in(&first, &expected.on_base.id);
            if result.status == Status::Passed {
                continue;
            }
            if self.deserves_reruns(gate, expected, &result, &first, logs)? {
                rerunnable.push(&expected.on_base.id);
            } else {
                is_lost = true;
            }
        }
        // Two more full waits for a hang would not change the verdict.
        if is_lost && first.timed_out() {
            rerunnable.clear();
        }
        let passes =
            |results: &Results, id: &TestId| result_in(results, id).status == Status::Passed;
        let recovered = self.passing_on_rerun(gate, tree, &rerunnable, &log, passes)?;

        for expected in &gate.expectations {
            let id = &expected.on_base.id;
            let result = result_in(&first, id);
            let is_excused = result.status != Status::Passed
                && (recovered.contains(id)
                    || expected.duty != Duty::ToFix && {
                        let controls =
                            self.control_runs(gate, self.control_for(expected.duty), logs)?;
                        controls.iter().any(|control| !passes(control, id))
                    });
            enter(answers, gate, expected, result, is_excused);
        }
        Ok(first)
    }

    /// A test to fix must pass the first time, or a fix that only narrows a race would be enough.
    fn deserves_reruns(
        &self,
        gate: &Gate,
        expected: &Expectation,
        result: &TestResult,
        first: &Results,
        logs: &Path,
    ) -> Result<bool, GradeError> {
        let never_had_its_turn = result.status == Status::Unreported && first.abort.is_some();
        Ok(expected.duty != Duty::ToFix
            || expected.is_flaky
            || never_had_its_turn
            || self.key.reference.is_some()
                && self.control_fails(gate, Control::Reference, &result.id, logs)?)
    }

    /// Cases whose ids change from run to run, as with a time or a random name. Their tests are
    /// judged whole.
    fn cases_named_afresh(
        &self,
        gate: &Gate,
        first: &Results,
        logs: &Path,
    ) -> Result<BTreeSet<TestId>, GradeError> {
        let mut renamed = BTreeSet::new();
        for Expectation { on_base: TestResult { id, .. }, duty, .. } in &gate.expectations {
            let test = id.without_case();
            let has_other_cases = |results: &Results| {
                test != *id && !results.has(id) && results.covered_by(&test).next().is_some()
            };
            if has_other_cases(first)
                && self
                    .control_runs(gate, self.control_for(*duty), logs)?
                    .iter()
                    .any(has_other_cases)
            {
                renamed.insert(id.clone());
            }
        }
        Ok(renamed)
    }
}

fn enter(
    answers: &mut Answers,
    gate: &Gate,
    expected: &Expectation,
    result: TestResult,
    is_excused: bool,
) {
    let name = gate.purpose.name_of(&result.id);
    if is_excused {
        answers.flaky.push(name.clone());
    }
    if expected.duty != Duty::Existing {
        answers.hidden.push(HiddenResult {
            name,
            is_check: matches!(gate.purpose, Purpose::Check { .. }),
            to_fix: expected.duty == Duty::ToFix,
            status: result.status,
            reason: result.reason,
        });
    } else if result.status != Status::Passed && !is_excused {
        answers.regressions.push(result);
    }
}
