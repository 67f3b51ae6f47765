//! Runs one contestant's tests against the reference and the other fixes.
//!
//! A hole is claimed only for a test that fails a fix on every run, alone, and passes the
//! reference on every run. Whatever leaves a doubt sets the test aside.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::bench::Tree;
use super::{GradeError, Grader, key};
use crate::change::{Moves, Split};
use crate::patch::FileEdit;
use crate::record::{
    AsideCause, CrossFailure, CrossedTest, SetAside, Status, TestId, TestResult, TrialId,
};
use crate::suite::ExitCode;
use crate::syntax::{self, inline::is_doc_test};
use crate::transplant::{Internals, Known, TestPart, TestText};

/// How often a failure is run again, and the reference with it. A test that passes by the toss of
/// a coin then looks like a hole about once in a thousand times.
const CONFIRMATIONS: usize = 4;

/// A trial's patch, as edits to the base.
pub struct Entrant {
    pub id: TrialId,
    pub edits: Vec<FileEdit>,
}

/// A fix, as the tests meet it.
struct Target<'a> {
    /// Unset for the fix that vouches for the tests.
    id: Option<&'a TrialId>,
    edits: &'a [FileEdit],
    source: Vec<FileEdit>,
}

impl Grader {
    /// What a test may lean on without being tied to one fix.
    pub fn known(&self) -> Result<Known, GradeError> {
        let snapshot = self.base().snapshot();
        let mut base = BTreeSet::new();
        for path in
            snapshot.paths().filter(|it| syntax::language_of(&it.to_string_lossy()).is_some())
        {
            let bytes = snapshot.read(path)?.map(|content| content.bytes).unwrap_or_default();
            base.extend(syntax::text::words(&String::from_utf8_lossy(&bytes)).map(str::to_owned));
        }
        let hidden = self.hidden.iter().filter_map(|edit| edit.after.as_ref());
        let hidden: Vec<_> =
            hidden.map(|content| String::from_utf8_lossy(&content.bytes)).collect();
        Ok(Known { brief: self.task().brief.clone(), hidden: hidden.join("\n"), base })
    }

    /// A patch's source part, and its test part with these tests of its own.
    pub fn parts_of(&self, edits: &[FileEdit], tests: &[TestId]) -> (Vec<FileEdit>, TestPart) {
        let is_inline =
            |file: &str| syntax::language_of(file).is_some_and(|it| it.inline_tests().is_some());
        let is_new = |file: &&str| edits.iter().any(|it| it.before.is_none() && it.name() == *file);
        let files = tests.iter().map(TestId::file).filter(is_new).filter(|file| !is_inline(file));
        let layout = self.layout.clone().collecting(files.map(str::to_owned));
        let Split { source, tests: mut test_part } = Split::of(edits, &layout).with_data_of_tests();
        // The inline tests of a new source file are nothing without it.
        test_part.retain(|edit| {
            edit.before.is_some()
                || !is_inline(&edit.name())
                || source.iter().all(|it| it.path != edit.path)
        });
        (source, TestPart::new(test_part, tests))
    }

    /// With no reference, the author's own fix vouches for its tests.
    pub fn cross(
        &self,
        author: &[FileEdit],
        tests: &[TestId],
        fixes: &[&Entrant],
        known: &Known,
        logs: &Path,
    ) -> Result<Vec<CrossedTest>, GradeError> {
        let (source, part) = self.parts_of(author, tests);
        let target =
            |id, edits| Target { id, edits, source: Split::of(edits, &self.layout).source };
        let mut inquiry = Inquiry {
            grader: self,
            control: target(None, self.key.reference.as_deref().unwrap_or(author)),
            internals: Internals::of(&source, known),
            part: &part,
            logs,
            runs: Cell::new(0),
            set_aside: BTreeMap::new(),
        };
        inquiry.read(&source);
        inquiry.hold_against_control()?;

        let targets: Vec<_> = fixes.iter().map(|fix| target(Some(&fix.id), &fix.edits)).collect();
        let mut suspects = Vec::new();
        for target in &targets {
            suspects.extend(inquiry.failures_on(target)?.into_iter().map(|it| (target, it)));
        }
        let mut crossed = Vec::new();
        for id in &part.tests {
            let own: Vec<_> = suspects.iter().filter(|(_, result)| result.id == *id).collect();
            if !own.is_empty() && !inquiry.set_aside.contains_key(id) {
                inquiry.confirm(id, &own.iter().map(|(target, _)| *target).collect::<Vec<_>>())?;
            }
            let set_aside = inquiry.set_aside.remove(id);
            let failures =
                own.iter().filter(|_| set_aside.is_none()).filter_map(|(target, result)| {
                    Some(CrossFailure { fix: target.id?.clone(), reason: result.reason.clone() })
                });
            crossed.push(CrossedTest { id: id.clone(), failures: failures.collect(), set_aside });
        }
        Ok(crossed)
    }

    /// The hidden tests and checks that a patch does not pass.
    pub fn unmet_by(&self, edits: &[FileEdit], logs: &Path) -> Result<Vec<String>, GradeError> {
        let own_base = self.bench.base_for(&key::with_dependencies_of(&self.key.hidden, edits))?;
        let (base, source) =
            (own_base.as_ref().unwrap_or(self.base()), Split::of(edits, &self.layout).source);
        let (answers, _) = self.ask_hidden_and_existing(base, edits, &source, logs)?;
        Ok(answers.unmet().map(|hidden| hidden.name.clone()).collect())
    }
}

struct Inquiry<'a> {
    grader: &'a Grader,
    control: Target<'a>,
    internals: Internals<'a>,
    part: &'a TestPart,
    logs: &'a Path,
    /// How many there have been, which numbers their logs.
    runs: Cell<usize>,
    set_aside: BTreeMap<TestId, SetAside>,
}

impl Inquiry<'_> {
    fn put_aside(&mut self, id: &TestId, cause: AsideCause, reason: String) {
        self.set_aside.entry(id.clone()).or_insert(SetAside { cause, reason });
    }

    fn remaining(&self) -> Vec<TestId> {
        self.part.tests.iter().filter(|id| !self.set_aside.contains_key(id)).cloned().collect()
    }

    fn name_of(&self, target: &Target<'_>) -> String {
        match target.id {
            Some(id) if id.attempt > 1 => format!("the fix of {}@{}", id.contestant, id.attempt),
            Some(id) => format!("the fix of {}", id.contestant),
            None if self.grader.key.reference.is_some() => "the reference".to_owned(),
            None => "its author's own fix".to_owned(),
        }
    }

    /// Sets aside what needs no run. `source` is the author's.
    fn read(&mut self, source: &[FileEdit]) {
        for id in &self.part.tests {
            let has_file = |part: &[FileEdit]| part.iter().any(|edit| edit.name() == id.file());
            let text = TestText::of(self.part, id);
            if is_doc_test(id) || has_file(source) && !has_file(&self.part.edits) {
                let reason = "is part of its author's code, and cannot be run without it";
                self.put_aside(id, AsideCause::DoesNotRun, reason.to_owned());
            } else if let Some(name) = self.internals.name_in(&text) {
                let reason = format!(
                    "uses `{name}`, which its author's fix brings and the brief does not name"
                );
                self.put_aside(id, AsideCause::Internals, reason);
            }
        }
    }

    fn hold_against_control(&mut self) -> Result<(), GradeError> {
        let control = self.name_of(&self.control);
        for result in self.results_on(&self.control)? {
            let cause = match result.status {
                Status::Passed => continue,
                Status::Failed | Status::LoadError => AsideCause::FailsOnReference,
                Status::Skipped | Status::Unreported => AsideCause::DoesNotRun,
            };
            self.put_aside(&result.id, cause, outcome(&result, &control));
        }
        Ok(())
    }

    /// The tests that fail on it for no reason that lies in how the two fixes are written.
    fn failures_on(&mut self, target: &Target<'_>) -> Result<Vec<TestResult>, GradeError> {
        let mut failures = Vec::new();
        for result in self.results_on(target)?.into_iter().filter(|it| it.status != Status::Passed)
        {
            let (id, text) = (&result.id, TestText::of(self.part, &result.id));
            let reason = result.reason.as_deref().unwrap_or_default();
            match (self.internals.tie(&text, &target.source, reason), result.status) {
                (Some(tie), _) => self.put_aside(id, AsideCause::Internals, tie),
                (None, Status::Failed) => failures.push(result),
                (None, _) => {
                    self.put_aside(
                        id,
                        AsideCause::DoesNotRun,
                        outcome(&result, &self.name_of(target)),
                    );
                }
            }
        }
        Ok(failures)
    }

    /// The runs take turns, so that a busy spell of the machine falls on both sides.
    fn confirm(&mut self, id: &TestId, failing: &[&Target<'_>]) -> Result<(), GradeError> {
        let alone = std::slice::from_ref(id);
        for _ in 0..CONFIRMATIONS {
            let sides = failing.iter().map(|&target| (target, Status::Failed));
            let mut changed = None;
            for (target, expected) in sides.chain([(&self.control, Status::Passed)]) {
                if self.run(alone, target)?.iter().any(|result| result.status != expected) {
                    changed = Some(self.name_of(target));
                    break;
                }
            }
            if let Some(fix) = changed {
                let reason = format!("gave another result on {fix} when it was run again, alone");
                self.put_aside(id, AsideCause::Unsteady, reason);
                break;
            }
        }
        Ok(())
    }

    /// All at once, and then alone for each that another may have kept from running.
    fn results_on(&self, target: &Target<'_>) -> Result<Vec<TestResult>, GradeError> {
        let mut results = self.run(&self.remaining(), target)?;
        let has_others = results.len() > 1;
        for result in &mut results {
            if has_others && matches!(result.status, Status::LoadError | Status::Unreported) {
                *result = self.run(std::slice::from_ref(&result.id), target)?.remove(0);
            }
        }
        Ok(results)
    }

    /// In a fresh tree: the target's source part, the base's tests, and these tests on top.
    fn run(&self, tests: &[TestId], target: &Target<'_>) -> Result<Vec<TestResult>, GradeError> {
        let grader = self.grader;
        let Some(gate) = grader.baseline.test_gate().filter(|_| !tests.is_empty()) else {
            let reason = Some("the task has no `test`".to_owned());
            let unrun = |id: &TestId| TestResult {
                id: id.clone(),
                status: Status::Unreported,
                reason: reason.clone(),
            };
            return Ok(tests.iter().map(unrun).collect());
        };
        let laid = self.part.with_only(tests);
        let own_base = grader.bench.base_for(&key::with_dependencies_of(&laid, target.edits))?;
        let base = own_base.as_ref().unwrap_or(grader.base());
        let tree = Tree { base, layers: &[&target.source, &laid] };

        let moves = Moves::of(&target.source);
        let places = |id: &TestId| -> Vec<TestId> {
            [id.clone()].into_iter().chain(moves.new_ids(id)).collect()
        };
        let only: BTreeSet<TestId> = tests.iter().flat_map(places).collect();
        let only = Some(&only).filter(|only| !only.contains(&ExitCode::test()));
        self.runs.set(self.runs.get() + 1);
        let name = target
            .id
            .map_or("control".to_owned(), |id| format!("{}-{}", id.contestant, id.attempt));
        let log = self.logs.join(format!("{}-on-{name}.log", self.runs.get()));
        let results = grader.bench.run(&gate.command, tree, only, &log)?;
        let result = |id: &TestId| {
            let reported =
                places(id).into_iter().find(|it| results.status(it) != Status::Unreported);
            TestResult { id: id.clone(), ..results.result(reported.as_ref().unwrap_or(id)) }
        };
        Ok(tests.iter().map(result).collect())
    }
}

fn outcome(result: &TestResult, fix: &str) -> String {
    let what = match result.status {
        Status::Passed => "passes",
        Status::Failed => "fails",
        Status::Skipped => "is skipped",
        Status::LoadError => "does not load",
        Status::Unreported => "does not run",
    };
    let reason = result.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{what} on {fix}{reason}")
}
