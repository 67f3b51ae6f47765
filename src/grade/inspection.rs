//! What `arena check` measures beyond the baseline, at the cost of a few more runs.

use std::collections::BTreeMap;
use std::path::Path;

use super::baseline::{Duty, Gate};
use super::rerun::{Control, RERUNS};
use super::{GradeError, Grader};
use crate::files::FileContext;
use crate::patch::{Content, FileEdit};
use crate::record::{Status, TestId};
use crate::suite::Results;
use crate::{syntax, text};

/// No language takes this for a program.
const NOT_CODE: &str = "}) arena broke this file to see whether the tests notice ({\n";

pub struct Inspection {
    pub runs: usize,
    pub flaky: Vec<Flaky>,
    pub reach: Reach,
}

pub struct Flaky {
    pub name: String,
    /// `the base` or `the reference`.
    pub tree: &'static str,
    pub passes: usize,
    /// Then a patch that fixes nothing can pass it by chance.
    pub is_to_fix_on_base: bool,
}

/// Whether the suite runs the tree's code, and not an installed or prebuilt copy of it.
#[derive(PartialEq, Eq)]
pub enum Reach {
    ShownByReference,
    ShownByBreaking,
    /// This many source files were broken, and every test passed as before.
    Missed(usize),
    /// There is no passing test, or no source in a known language.
    Unknown,
}

impl Grader {
    pub fn inspect(&self) -> Result<Inspection, GradeError> {
        let logs = tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())?;
        let mut flaky = Vec::new();
        for gate in &self.baseline.gates {
            flaky.extend(self.flaky_on_base(gate, logs.path())?);
            let to_fix: Vec<_> =
                gate.expectations.iter().filter(|it| it.duty == Duty::ToFix).collect();
            if self.key.reference.is_none() || to_fix.is_empty() {
                continue;
            }
            let reruns = self.control_runs(gate, Control::Reference, logs.path())?;
            flaky.extend(to_fix.into_iter().filter_map(|expected| {
                let id = &expected.on_base.id;
                Flaky::among(
                    gate.purpose.name_of(id),
                    "the reference",
                    !expected.is_flaky,
                    id,
                    &reruns,
                )
            }));
        }
        Ok(Inspection { runs: 1 + RERUNS, flaky, reach: self.reach(logs.path())? })
    }

    fn flaky_on_base(&self, gate: &Gate, logs: &Path) -> Result<Vec<Flaky>, GradeError> {
        let control = if gate.lays_hidden { Control::BaseWithHidden } else { Control::Base };
        let reruns = self.control_runs(gate, control, logs)?;
        // A test that failed in the baseline is no expectation, and may be flaky all the same.
        let suite = self.baseline.existing.iter().filter(|_| self.is_suite(gate));
        let failed =
            suite.flat_map(|suite| suite.ids().filter(|id| suite.status(id) == Status::Failed));
        let mut first: BTreeMap<&TestId, (bool, Duty)> =
            failed.map(|id| (id, (false, Duty::Existing))).collect();
        for expected in &gate.expectations {
            let passed = expected.on_base.status == Status::Passed;
            first.insert(&expected.on_base.id, (passed, expected.duty));
        }
        let mut found = Vec::new();
        for (id, (passed, duty)) in first {
            let among = |reruns: &[Results]| {
                Flaky::among(gate.purpose.name_of(id), "the base", passed, id, reruns)
            };
            let mut flaky = among(&reruns);
            // An existing test first ran without the hidden files, which may keep it from compiling.
            let always_differs = reruns.iter().all(|results| results.passed(id) != passed);
            if flaky.is_some() && duty == Duty::Existing && always_differs {
                flaky = among(&self.control_runs(gate, Control::Base, logs)?);
            }
            found.extend(flaky.map(|it| Flaky { is_to_fix_on_base: duty == Duty::ToFix, ..it }));
        }
        Ok(found)
    }

    fn is_suite(&self, gate: &Gate) -> bool {
        self.baseline.test_gate().is_some_and(|suite| suite.purpose == gate.purpose)
    }

    fn reach(&self, logs: &Path) -> Result<Reach, GradeError> {
        let Some((gate, on_base)) = self.baseline.test_gate().zip(self.baseline.existing.as_ref())
        else {
            return Ok(Reach::Unknown);
        };
        if self.key.reference.is_some() && gate.expectations.iter().any(|it| it.duty == Duty::ToFix)
        {
            return Ok(Reach::ShownByReference);
        }
        let mut broken = Vec::new();
        for path in self.base().snapshot().paths() {
            let name = path.to_string_lossy();
            let starts_the_tests = text::program_words(&gate.command.script)
                .any(|word| path.ends_with(word) && !word.is_empty());
            if syntax::language_of(&name).is_some()
                && !self.layout.is_test(&name)
                && !starts_the_tests
            {
                let before = self.base().snapshot().read(path)?;
                let after =
                    before.as_ref().map(|it| Content { mode: it.mode, bytes: NOT_CODE.into() });
                broken.push(FileEdit { path: path.to_owned(), before, after });
            }
        }
        let passing: Vec<_> = on_base.ids().filter(|id| on_base.passed(id)).collect();
        if broken.is_empty() || passing.is_empty() {
            return Ok(Reach::Unknown);
        }
        let results = self.bench.run(
            &gate.command,
            self.bench.tree(&[&broken]),
            None,
            &logs.join("broken.log"),
        )?;
        Ok(if passing.iter().all(|id| results.passed(id)) {
            Reach::Missed(broken.len())
        } else {
            Reach::ShownByBreaking
        })
    }
}

impl Flaky {
    /// A case that a rerun does not have at all has an id that changes, and is judged as a whole.
    fn among(
        name: String,
        tree: &'static str,
        passed_first: bool,
        id: &TestId,
        reruns: &[Results],
    ) -> Option<Self> {
        let passes_in = |results: &&Results| {
            results.passed(id)
                || !results.has(id) && passed_first && results.passed(&id.without_case())
        };
        let passes = usize::from(passed_first) + reruns.iter().filter(passes_in).count();
        (1..=reruns.len()).contains(&passes).then_some(Self {
            name,
            tree,
            passes,
            is_to_fix_on_base: false,
        })
    }
}
