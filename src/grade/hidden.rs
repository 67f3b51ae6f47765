//! Questions 1 and 2: with the patch's source part alone, do the hidden and existing tests pass?

use std::collections::BTreeSet;
use std::path::Path;

use super::baseline::{Duty, Expectation, Gate, Purpose};
use super::bench::Tree;
use super::rerun::Control;
use super::{GradeError, Grader};
use crate::change::{Layout, Moves};
use crate::patch::FileEdit;
use crate::record::{Answers, HiddenResult, Status, TestId, TestResult};
use crate::suite::Results;
use crate::syntax::{self, inline::is_doc_test};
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
        edits: &[FileEdit],
        source: &[FileEdit],
        logs: &Path,
    ) -> Result<(Answers, Option<Results>), GradeError> {
        let mut answers = Answers::default();
        let mut suite: Option<Results> = None;
        for gate in &self.baseline.gates {
            // Once the fix lets the hidden files compile, they are in the way of nothing.
            let has_passed = |expected: &Expectation| {
                suite.as_ref().is_some_and(|suite| suite.passed(&expected.on_base.id))
            };
            if gate.purpose == Purpose::Displaced && gate.expectations.iter().all(has_passed) {
                continue;
            }
            let hidden: &[FileEdit] = if gate.lays_hidden { &self.hidden } else { &[] };
            let tree = Tree { base, layers: &[source, hidden] };
            let results = self.pass_through(gate, tree, logs, &mut answers)?;
            self.retry_unloaded(gate, tree, edits, &results, logs, &mut answers)?;
            if gate.purpose == Purpose::Test {
                suite = Some(results);
            }
        }
        Ok((answers, suite))
    }

    /// Where tests are compiled together, an old one that the task outdates stops the hidden ones
    /// too. They then get a run beside the patch's versions of the old files that did not load.
    fn retry_unloaded(
        &self,
        gate: &Gate,
        tree: Tree<'_>,
        edits: &[FileEdit],
        first: &Results,
        logs: &Path,
        answers: &mut Answers,
    ) -> Result<(), GradeError> {
        let [source, hidden] = tree.layers else { return Ok(()) };
        let is_unloaded = |id: &TestId| first.status(id) == Status::LoadError;
        let hidden_tests = gate.expectations.iter().filter(|it| it.duty != Duty::Existing);
        let unloaded: Vec<&TestId> =
            hidden_tests.map(|it| &it.on_base.id).filter(|id| is_unloaded(id)).collect();
        let is_update = |edit: &&FileEdit| {
            edit.before.is_some()
                && !source.contains(edit)
                && syntax::language_of(&edit.name()).is_some()
                && !self.layout.is_runner_file(&edit.name())
                && hidden.iter().all(|other| other.path != edit.path)
                && is_unloaded(&TestId::new(edit.name()))
        };
        let mut updated: Vec<FileEdit> = edits.iter().filter(is_update).cloned().collect();
        if !self.trusts_updated_tests() || unloaded.is_empty() || updated.is_empty() {
            return Ok(());
        }
        // The updated files may lean on new helpers.
        let is_new_helper = |edit: &&FileEdit| {
            edit.before.is_none()
                && source.iter().all(|other| other.path != edit.path)
                && updated.iter().any(|other| other.mentions(edit))
                && !self.layout.is_runner_file(&edit.name())
        };
        let helpers: Vec<FileEdit> = edits.iter().filter(is_new_helper).cloned().collect();
        updated.extend(helpers);
        let is_kept = |edit: &&FileEdit| updated.iter().all(|other| other.path != edit.path);
        let kept: Vec<FileEdit> = source.iter().filter(is_kept).cloned().collect();
        let layers = [&[kept, updated].concat(), *hidden];
        let log = logs.join(format!("{}-beside-updated-tests.log", gate.purpose.label()));
        let results =
            self.bench.run(&gate.command, Tree { layers: &layers, ..tree }, None, &log)?;
        for id in unloaded {
            let name = gate.purpose.name_of(id);
            if let Some(hidden) = answers.hidden.iter_mut().rfind(|hidden| hidden.name == name) {
                let result = results.result(id);
                (hidden.status, hidden.reason) = (result.status, result.reason);
            }
        }
        Ok(())
    }

    fn pass_through(
        &self,
        gate: &Gate,
        tree: Tree<'_>,
        logs: &Path,
        answers: &mut Answers,
    ) -> Result<Results, GradeError> {
        let log = logs.join(format!("{}.log", gate.purpose.label()));
        let first = self.bench.answer(&gate.command, tree, None, &log)?;
        answers.missing_reports.extend(tree.explain_silence(&first)?);
        let renamed = self.cases_named_afresh(gate, &first, logs)?;
        let moves = Moves::of(tree.layers[0]);
        let result_in = |results: &Results, id: &TestId| {
            let own = if renamed.contains(id) { id.without_case() } else { id.clone() };
            let mut all = [own.clone()].into_iter().chain(moves.new_ids(&own));
            let reported = all.find(|id| results.status(id) != Status::Unreported);
            let result = results.result(&reported.unwrap_or(own));
            TestResult { id: id.clone(), ..result }
        };

        let unforeseen = self.unforeseen(gate, &first);
        let expectations = gate
            .expectations
            .iter()
            .filter(|expected| !is_withdrawn(gate, expected, &first, tree, &self.layout));
        let expectations: Vec<&Expectation> = expectations.chain(&unforeseen).collect();

        let mut rerunnable = Vec::new();
        let mut is_lost = false;
        for expected in &expectations {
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

        for expected in expectations {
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
        if first.hangs_at_exit() && !is_lost {
            answers.regressions.extend(self.confirm_exit(
                gate,
                tree,
                &first,
                &log,
                Results::hangs_at_exit,
            )?);
        }
        Ok(first)
    }

    /// Hidden tests that the base could not show, such as one that a class inherits.
    fn unforeseen(&self, gate: &Gate, results: &Results) -> Vec<Expectation> {
        let was_red = |id: &TestId| {
            self.baseline
                .existing
                .as_ref()
                .is_some_and(|existing| existing.status(id) == Status::Failed)
        };
        let is_unforeseen = |id: &&TestId| {
            gate.open_files.iter().any(|file| file == id.file())
                && matches!(results.status(id), Status::Passed | Status::Failed)
                && !was_red(id)
                && !is_doc_test(id)
                && !gate.expectations.iter().any(|expected| expected.on_base.id.covers(id))
        };
        let to_fix = |id: &TestId| Expectation {
            on_base: TestResult { id: id.clone(), status: Status::Unreported, reason: None },
            duty: Duty::ToFix,
            is_flaky: false,
        };
        results.ids().filter(is_unforeseen).map(to_fix).collect()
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

    /// Cases whose ids change from run to run, as with a time or a random name, or with the code.
    /// Their tests are judged whole.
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
            // A name that prints a value changes with its type. Then every case has a new name.
            let are_all_renamed = || {
                let ids = gate.expectations.iter().map(|it| &it.on_base.id);
                let old: Vec<_> = ids.filter(|id| test.covers(id) && **id != test).collect();
                let new = first.covered_by(&test).count() - usize::from(first.has(&test));
                first.abort.is_none() && new >= old.len() && !old.iter().any(|id| first.has(id))
            };
            if has_other_cases(first)
                && (*duty == Duty::Existing && are_all_renamed()
                    || self
                        .control_runs(gate, self.control_for(*duty), logs)?
                        .iter()
                        .any(has_other_cases))
            {
                renamed.insert(id.clone());
            }
        }
        Ok(renamed)
    }
}

/// Whether a test turns out not to apply, through no fault of the patch.
fn is_withdrawn(
    gate: &Gate,
    expected: &Expectation,
    results: &Results,
    tree: Tree<'_>,
    layout: &Layout,
) -> bool {
    let id = &expected.on_base.id;
    if results.passed(id) {
        return false;
    }
    if expected.duty == Duty::Existing {
        let edit_of_file = tree.layers[0].iter().find(|edit| edit.name() == id.file());
        // A doctest lives in the source, and so moves and goes with it. An inline test is put back.
        let is_restored = syntax::language_of(id.file())
            .is_some_and(|it| it.inline_tests().is_some())
            && edit_of_file.and_then(|edit| edit.before.as_ref()).is_some_and(|before| {
                syntax::test_ids(id.file(), &before.bytes).contains(&id.without_case())
            });
        let is_inline = is_doc_test(id)
            || !is_restored && (!layout.is_test(id.file()) || layout.is_code_with_tests(id.file()));
        return is_inline
            && edit_of_file.is_some()
            && results.abort.is_none()
            && results.status(id) == Status::Unreported;
    }
    // Syntax knew of it, but not that a marker or the command leaves it out.
    let is_declined = |id: &TestId| {
        results.declined.iter().any(|declined| id.covers(declined))
            && results.status(id) != Status::Failed
    };
    let has_other_target = gate
        .expectations
        .iter()
        .any(|other| other.duty == Duty::ToFix && !is_declined(&other.on_base.id));
    gate.open_files.iter().any(|file| file == id.file()) && is_declined(id) && has_other_target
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
