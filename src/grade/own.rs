//! Questions 3 and 4: does the suite pass as the agent left it, and do its tests need its fix?
//!
//! No hidden file is in either tree.

use std::collections::BTreeSet;
use std::path::Path;

use super::baseline::Gate;
use super::bench::Tree;
use super::rerun::Control;
use super::sorting::is_fileless;
use super::{GradeError, Grader, is_failure};
use crate::change::{Change, Fate, Moves, Split};
use crate::patch::FileEdit;
use crate::record::{Answers, OwnAnswers, OwnTest, Status, TaskKind, TestId, TestResult};
use crate::suite::{ExitCode, Results};
use crate::syntax::{self, inline::is_doc_test};
use crate::workspace::Base;

pub struct Patch<'a> {
    /// The base, set up for this patch's dependencies.
    pub base: &'a Base,
    pub edits: &'a [FileEdit],
    pub test_part: &'a [FileEdit],
    pub change: &'a Change,
    /// The suite in question 2.
    pub with_source: &'a Results,
}

/// The suite as the agent left it, and what that is compared with.
struct Inquiry<'a> {
    grader: &'a Grader,
    gate: &'a Gate,
    patch: &'a Patch<'a>,
    on_base: &'a Results,
    as_left: Results,
    logs: &'a Path,
}

impl Grader {
    pub(super) fn ask_own(
        &self,
        patch: &Patch<'_>,
        answers: &mut Answers,
        logs: &Path,
        announce: &dyn Fn(&'static str),
    ) -> Result<(), GradeError> {
        let Some((gate, on_base)) = self.baseline.test_gate().zip(self.baseline.existing.as_ref())
        else {
            return Ok(());
        };
        // Otherwise this tree has no test that question 2 did not run.
        let may_hold_tests = !patch.test_part.is_empty()
            || patch.edits.iter().any(|edit| {
                let file = TestId::new(edit.name());
                edit.before.is_none()
                    || self.hidden.iter().any(|hidden| hidden.path == edit.path)
                    || patch.with_source.covered_by(&file).any(|id| !on_base.has(id))
            });
        let as_left = if may_hold_tests {
            announce("its own tests");
            self.bench.answer(
                &gate.command,
                Tree { base: patch.base, layers: &[patch.edits] },
                None,
                &logs.join("own-tests.log"),
            )?
        } else {
            patch.with_source.clone()
        };
        if may_hold_tests && !patch.with_source.is_silent() {
            let tree = Tree { base: patch.base, layers: &[patch.edits] };
            answers.missing_reports.extend(tree.explain_silence(&as_left)?);
        }
        let inquiry = Inquiry { grader: self, gate, patch, on_base, as_left, logs };

        let mut own = inquiry.find_own_tests();
        if may_hold_tests && self.trusts_updated_tests() {
            inquiry.excuse_updated_tests(answers);
        }
        if answers.regressions.is_empty() && answers.unmet().next().is_none() {
            answers.regressions = inquiry.broken_sources()?;
        }
        if may_hold_tests {
            inquiry.confirm_failures(&mut own, answers)?;
            own.no_longer_run = inquiry.no_longer_run();
            own.left_outdated = inquiry.left_outdated(&own);
        }
        // Asked here and not in question 2, where a coverage gate would miss the agent's tests.
        if inquiry.as_left.fails_beside_its_tests()
            && on_base.exit_code == Some(0)
            && answers.regressions.is_empty()
        {
            let tree = Tree { base: patch.base, layers: &[patch.edits] };
            own.failures.extend(self.confirm_exit(
                gate,
                tree,
                &inquiry.as_left,
                &logs.join("own-tests.log"),
                Results::fails_beside_its_tests,
            )?);
        }
        if self.task().kind == TaskKind::Fix
            && !(own.tests.is_empty() && patch.test_part.is_empty())
        {
            announce("its tests without the fix");
            inquiry.ask_without_fix(&mut own.tests)?;
        }
        answers.own = Some(own);
        Ok(())
    }
}

impl Inquiry<'_> {
    fn touches(&self, file: &str) -> bool {
        self.patch.edits.iter().any(|edit| edit.path == Path::new(file))
    }

    fn own_test(&self, id: &TestId) -> OwnTest {
        let is_new = self.on_base.covered_by(id).next().is_none();
        OwnTest { id: id.clone(), is_new, with_fix: self.as_left.status(id), without_fix: None }
    }

    fn find_own_tests(&self) -> OwnAnswers {
        let mut ids = BTreeSet::new();
        let mut uncollected = Vec::new();
        if self.on_base.has(&ExitCode::test()) {
            ids.extend((!self.patch.test_part.is_empty()).then(ExitCode::test));
        } else {
            for written in self.patch.change.added_or_changed_tests() {
                let cases: Vec<_> = self.as_left.covered_by(&written).cloned().collect();
                if !cases.is_empty() {
                    ids.extend(cases);
                } else if self.as_left.status(&written) != Status::Unreported
                    || self.as_left.abort.is_some()
                {
                    ids.insert(written);
                } else {
                    uncollected.push(written);
                }
            }
            ids.extend(self.as_left.ids().filter(|id| self.is_new_by_the_runner(id)).cloned());
        }
        OwnAnswers {
            tests: ids.iter().map(|id| self.own_test(id)).collect(),
            uncollected,
            ..OwnAnswers::default()
        }
    }

    /// Syntax does not show a test that is generated, or a case that a data file adds.
    fn is_new_by_the_runner(&self, id: &TestId) -> bool {
        if self.on_base.has(id) || self.on_base.status(id) == Status::LoadError {
            return false;
        }
        let test = id.without_case();
        match self.on_base.covered_by(&test).count() {
            // A doctest takes its name from its function, and so is renamed with it.
            0 if is_doc_test(id) => {
                let count = |results: &Results| {
                    results.ids().filter(|it| it.file() == id.file() && is_doc_test(it)).count()
                };
                self.touches(id.file()) && count(&self.as_left) > count(self.on_base)
            }
            0 => self.touches(id.file()) || is_fileless(id) && !self.patch.test_part.is_empty(),
            cases => {
                !self.patch.test_part.is_empty() && self.as_left.covered_by(&test).count() > cases
            }
        }
    }

    /// Source files that the suite builds and that no longer compile, though they hold no test to
    /// say so: an example, a program, a package with no tests.
    fn broken_sources(&self) -> Result<Vec<TestResult>, GradeError> {
        let grader = self.grader;
        let mut broken = Vec::new();
        for file in self.as_left.load_errors() {
            let path = file.id.file();
            let is_old_source = syntax::language_of(path).is_some()
                && !grader.layout.is_test(path)
                && grader.base().snapshot().tracks(Path::new(path));
            let is_untested = self.on_base.status(&file.id) == Status::Unreported
                && !self.patch.change.added_or_changed_tests().iter().any(|id| file.id.covers(id));
            if !is_old_source || !is_untested {
                continue;
            }
            let breaks_it_too = |results: &Results| results.status(&file.id) == Status::LoadError;
            if grader.key.reference.is_none()
                || !grader
                    .control_runs(self.gate, Control::Reference, self.logs)?
                    .iter()
                    .any(breaks_it_too)
            {
                broken.push(file);
            }
        }
        Ok(broken)
    }

    fn excuse_updated_tests(&self, answers: &mut Answers) {
        let regressions = std::mem::take(&mut answers.regressions).into_iter();
        let (mut updated, regressions): (Vec<_>, _) =
            regressions.partition(|old| self.updates(&old.id));
        // One outdated file keeps all that is compiled with it from loading, and is alone of note.
        let is_edited = |old: &TestResult| self.touches(old.id.file());
        if updated.iter().any(|old| old.status == Status::LoadError && is_edited(old)) {
            updated.retain(|old| old.status != Status::LoadError || is_edited(old));
        }
        (answers.changed_expectations, answers.regressions) = (updated, regressions);
    }

    /// Whether the patch has a version of this old test, or of its data, that passes.
    fn updates(&self, old: &TestId) -> bool {
        // A new hook or a changed setting can make a test pass, but is no new version of it.
        let is_data = |edit: &FileEdit| {
            let is_configuration = self.grader.layout.is_runner_file(&edit.name())
                && !edit.path.ends_with("conftest.py");
            let keeps_it_from_loading = self.patch.with_source.status(old) == Status::LoadError
                && syntax::language_of(&edit.name()).is_some();
            edit.before.is_some()
                && (self.patch.edits.contains(edit) || keeps_it_from_loading)
                && !is_configuration
        };
        let successors = match self.patch.change.existing_test(old).map(|test| &test.fate) {
            Some(Fate::Kept(kept)) if !kept.ids.is_empty() => kept.ids.clone(),
            _ => vec![old.without_case()],
        };
        (self.touches(old.file()) || self.patch.test_part.iter().any(is_data))
            && successors.iter().all(|id| self.as_left.passed(id))
    }

    /// Old tests that pass with the source part alone, so that only test edits can have broken them.
    fn bystanders(&self) -> impl Iterator<Item = &TestId> {
        let outdated: BTreeSet<_> = self.grader.baseline.broken_by_reference.iter().collect();
        self.on_base.ids().filter(move |id| {
            self.on_base.passed(id) && self.patch.with_source.passed(id) && !outdated.contains(id)
        })
    }

    fn confirm_failures(
        &self,
        own: &mut OwnAnswers,
        answers: &mut Answers,
    ) -> Result<(), GradeError> {
        let is_accounted_for = |id: &TestId| {
            let was_red = self.on_base.has(id) && self.on_base.status(id) == Status::Failed;
            was_red
                || *id == ExitCode::test()
                || answers.regressions.iter().any(|regression| regression.id == *id)
        };
        let own_ids: BTreeSet<&TestId> =
            own.tests.iter().map(|test| &test.id).filter(|id| !is_accounted_for(id)).collect();
        let suspects: BTreeSet<&TestId> =
            own_ids.iter().copied().chain(self.bystanders()).collect();
        let results = suspects.into_iter().map(|id| self.as_left.result(id));
        let mut failures: Vec<TestResult> =
            results.filter(|result| is_failure(result.status, &self.as_left)).collect();
        // A new file that does not parse has no test to name.
        let is_unnamed = |file: &TestResult| {
            self.touches(file.id.file())
                && self.on_base.status(&file.id) != Status::LoadError
                && !failures
                    .iter()
                    .chain(&answers.regressions)
                    .any(|failure| file.id.covers(&failure.id))
        };
        let unloaded: Vec<_> = self.as_left.load_errors().filter(is_unnamed).collect();
        failures.extend(unloaded);

        let failing: Vec<_> = failures.iter().map(|failure| &failure.id).collect();
        let log = self.logs.join("own-tests.log");
        let recovered = self.grader.passing_on_rerun(
            self.gate,
            Tree { base: self.patch.base, layers: &[self.patch.edits] },
            &failing,
            &log,
            Results::passed,
        )?;
        for failure in failures {
            let id = &failure.id;
            let is_excused = recovered.contains(id)
                || self.on_base.has(id)
                    && self.on_base.passed(id)
                    && self.grader.control_fails(self.gate, Control::Base, id, self.logs)?;
            if is_excused {
                // A name here excuses a hidden test too, and one of those may have this id.
                let name = id.to_string();
                if !answers.flaky.contains(&name)
                    && answers.hidden.iter().all(|hidden| hidden.name != name)
                {
                    answers.flaky.push(name);
                }
            } else {
                own.failures.push(failure);
            }
        }
        for test in own.tests.iter_mut().filter(|test| recovered.contains(&test.id)) {
            test.with_fix = Status::Passed;
        }
        Ok(())
    }

    fn left_outdated(&self, own: &OwnAnswers) -> Vec<TestResult> {
        let outdated = self.grader.baseline.broken_by_reference.iter();
        let untouched = outdated.filter(|id| own.tests.iter().all(|test| test.id != **id));
        untouched
            .map(|id| self.as_left.result(id))
            .filter(|it| it.status == Status::Failed)
            .collect()
    }

    fn no_longer_run(&self) -> Vec<TestResult> {
        let results = self.bystanders().map(|id| self.as_left.result(id));
        results
            .filter(|result| {
                result.status != Status::Passed && !is_failure(result.status, &self.as_left)
            })
            .collect()
    }

    fn ask_without_fix(&self, tests: &mut Vec<OwnTest>) -> Result<(), GradeError> {
        // Question 3 may have found tests in new files that no naming rule would guess.
        let is_added = |file: &&String| {
            self.patch.edits.iter().any(|edit| edit.before.is_none() && edit.name() == **file)
        };
        let layout = self
            .grader
            .layout
            .clone()
            .collecting(self.as_left.test_files.iter().filter(is_added).cloned());
        let Split { source, tests: mut test_part } =
            Split::of(self.patch.edits, &layout).with_data_of_tests();
        // The inline tests of a new source file are nothing without it.
        let is_in_source = |file: &str| source.iter().any(|edit| edit.name() == file);
        let is_inline = |file: &str| {
            is_in_source(file)
                && syntax::language_of(file).is_some_and(|it| it.inline_tests().is_some())
        };
        test_part.retain(|edit| edit.before.is_some() || !is_inline(&edit.name()));
        let moves = Moves::of(self.patch.edits);
        let run = |only: Option<&BTreeSet<TestId>>, log: &str| {
            self.grader.bench.answer(
                &self.gate.command,
                Tree { base: self.patch.base, layers: &[&test_part] },
                only,
                &self.logs.join(log),
            )
        };
        let enter = |tests: &mut [OwnTest], results: &Results| {
            for test in tests {
                let id = moves.old_id(&test.id).filter(|old| results.has(old));
                let id = id.as_ref().unwrap_or(&test.id);
                // Nothing compiles a file that only the fix declares.
                let needs_its_module = !is_doc_test(id)
                    && syntax::language_of(id.file()).is_some_and(|it| it.inline_tests().is_some());
                test.without_fix = Some(match results.status(id) {
                    Status::Unreported if results.abort.is_some() => Status::Failed,
                    Status::Unreported if needs_its_module => Status::LoadError,
                    status => status,
                });
            }
        };

        if !tests.is_empty() {
            let only = tests.iter().map(|test| test.id.without_case()).collect();
            enter(tests, &run(Some(&only), "own-tests-without-fix.log")?);
        }
        if self.on_base.has(&ExitCode::test()) || tests.iter().any(OwnTest::fails_without_fix) {
            return Ok(());
        }
        // Before they are called vacuous: the patch may have made an old test stricter through a
        // table, a helper or a data file.
        let files: BTreeSet<TestId> =
            test_part.iter().map(|edit| TestId::new(edit.name())).collect();
        let are_all_test_files =
            files.iter().all(|file| self.as_left.test_files.contains(file.as_str()));
        let wider = run(are_all_test_files.then_some(&files), "suite-without-fix.log")?;
        let is_stricter = |id: &&TestId| {
            wider.status(id) == Status::Failed && self.on_base.passed(id) && self.as_left.passed(id)
        };
        let stricter =
            wider.ids().filter(is_stricter).filter(|id| tests.iter().all(|test| test.id != **id));
        let stricter: Vec<_> = stricter.map(|id| self.own_test(id)).collect();
        tests.extend(stricter);
        for test in tests.iter_mut().filter(|test| wider.has(&test.id)) {
            enter(std::slice::from_mut(test), &wider);
        }
        Ok(())
    }
}
