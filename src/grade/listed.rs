//! Sorts the tests that a task lists in `tests_to_fix` and `tests_to_keep`.
//!
//! Names are matched once, against the base and the reference. So a patch cannot turn a real test
//! into a name that matches nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::baseline::Purpose;
use super::sorting::{Runs, Sorted};
use super::soundness::Flaw;
use super::spelling::Spellings;
use crate::config::ListedTests;
use crate::record::{LEFT_OUT, Status, TestId};
use crate::suite::Results;
use crate::text;

pub struct Matcher<'a> {
    pub purpose: &'a Purpose,
    pub runs: &'a Runs,
    /// The base, with the hidden files if there are any.
    pub on_base: &'a Results,
    /// The tests of the hidden files, read by syntax.
    pub written: &'a BTreeSet<TestId>,
}

/// Why a listed name is not graded, or not as it is listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remark {
    NoTest,
    CannotPass,
    PassesAlready,
    NeedsTheFix,
}

impl Remark {
    fn note(self, names: &[&str]) -> String {
        /// Each name that is left out is one that a reader may have to look into.
        const MOST_NAMED: usize = 20;
        let (start, cause) = match self {
            Self::NoTest => (LEFT_OUT, "no test that runs has the name"),
            Self::CannotPass => (LEFT_OUT, "no fix is expected to make them pass here"),
            Self::PassesAlready => ("Listed to fix, and counted to keep", "they pass on the base"),
            Self::NeedsTheFix => {
                ("Listed to keep, and counted to fix", "the base does not pass them")
            }
        };
        let names: Vec<_> =
            names.iter().map(|name| format!("`{}`", text::shorten(name, 200))).collect();
        let names_all = start == LEFT_OUT && names.len() <= MOST_NAMED;
        let names = if names_all { names.join(", ") } else { text::some_of(&names) };
        format!("{start}, as {cause}: {names}.")
    }
}

impl Matcher<'_> {
    pub fn sort(&self, listed: &ListedTests, sorted: &mut Sorted) {
        let (known, unrun) = self.spellings();
        let mut remarks: BTreeMap<Remark, Vec<&str>> = BTreeMap::new();
        let (mut required, mut failing) = (BTreeSet::new(), BTreeSet::new());
        let mut uncollected = BTreeSet::new();
        let to_fix = listed.to_fix.iter().map(|name| (name, true));
        for (name, is_to_fix) in to_fix.chain(listed.to_keep.iter().map(|name| (name, false))) {
            let found = self.find(&known, name, is_to_fix);
            let usable: Vec<&TestId> =
                found.iter().filter(|id| self.can_pass(id, is_to_fix)).collect();
            let passes_on_base = usable.iter().all(|id| self.on_base.passed(id));
            // A namesake that passes all along does not stand in for a test to fix.
            if is_to_fix && passes_on_base {
                let is_failing = |id: &&TestId| !usable.contains(id) && !self.is_skipped(id);
                failing.extend(found.iter().filter(is_failing).cloned());
            }
            let remark = if found.is_empty() {
                // Leaving out a real test to fix would let a wrong patch through.
                uncollected.extend(
                    is_to_fix.then(|| unrun.find(without_case(name))).into_iter().flatten(),
                );
                Some(Remark::NoTest)
            } else if usable.is_empty() {
                Some(Remark::CannotPass)
            } else if is_to_fix {
                passes_on_base.then_some(Remark::PassesAlready)
            } else {
                (!passes_on_base).then_some(Remark::NeedsTheFix)
            };
            required.extend(usable.into_iter().cloned());
            if let Some(remark) = remark {
                remarks.entry(remark).or_default().push(name);
            }
        }

        sorted
            .expectations
            .extend(required.iter().map(|id| self.runs.expectation(self.on_base, id)));
        if let Some(reference) = self.runs.with_reference.last().filter(|_| !failing.is_empty()) {
            let named = |id: &TestId| (self.purpose.name_of(id), reference.result(id).reason);
            let tests = failing.iter().map(named).collect();
            sorted.flaws.push(Flaw::ReferenceFails { tests, log: reference.log.clone() });
        }
        let of = |remark| remarks.get(&remark).map_or(&[][..], Vec::as_slice);
        let has_none_to_fix = !listed.to_fix.is_empty()
            && listed.to_fix.iter().all(|name| of(Remark::NoTest).contains(&name.as_str()));
        if !uncollected.is_empty() {
            sorted.flaws.push(Flaw::NeverCollected { tests: uncollected.into_iter().collect() });
        } else if has_none_to_fix {
            let run = self.runs.with_reference.last().unwrap_or(self.on_base);
            sorted.flaws.push(Flaw::NoListedTest {
                names: listed.to_fix.clone(),
                reported: run.ids().map(|id| self.purpose.name_of(id)).collect(),
                log: run.log.clone(),
            });
        }
        sorted.notes.extend(remarks.iter().map(|(remark, names)| remark.note(names)));
    }

    /// The tests that may be graded, and the hidden ones that the command passes over.
    fn spellings(&self) -> (Spellings, Spellings) {
        let (mut known, mut unrun) = (Spellings::default(), Spellings::default());
        // A case that only the base has is one that a right fix renames.
        let runs: Vec<&Results> = match &self.runs.with_reference[..] {
            [] => vec![self.on_base],
            with_reference => with_reference.iter().collect(),
        };
        for run in &runs {
            run.ids().for_each(|id| known.add(id, run.descriptions.get(id).map(String::as_str)));
        }
        let is_listed = |id: &TestId| runs.iter().any(|run| run.covered_by(id).next().is_some());
        for id in self.written.iter().filter(|id| !is_listed(id)) {
            let had_no_turn =
                |run: &&Results| run.status(id) != Status::Unreported || run.abort.is_some();
            if runs.iter().any(had_no_turn) { known.add(id, None) } else { unrun.add(id, None) }
        }
        (known, unrun)
    }

    /// A case to fix whose id differs here, as with a path in it, is among its test's failing ones.
    fn find(&self, known: &Spellings, name: &str, is_to_fix: bool) -> BTreeSet<TestId> {
        let mut found = known.find(name);
        if found.is_empty() && without_case(name) != name {
            found = known.find(without_case(name));
            found.retain(|id| !self.on_base.passed(id) && (is_to_fix || *id == id.without_case()));
        }
        found
    }

    fn can_pass(&self, id: &TestId, is_to_fix: bool) -> bool {
        if !self.runs.with_reference.is_empty() {
            return self.runs.reference_passes(id);
        }
        match self.on_base.status(id) {
            Status::Failed => is_to_fix,
            Status::Skipped => is_to_fix && !self.on_base.declined.contains(id),
            Status::Passed | Status::LoadError | Status::Unreported => true,
        }
    }

    fn is_skipped(&self, id: &TestId) -> bool {
        self.runs.with_reference.iter().all(|run| run.status(id) == Status::Skipped)
    }
}

fn without_case(name: &str) -> &str {
    name.split_once('[').map(|(test, _)| test).filter(|test| test.contains("::")).unwrap_or(name)
}
