//! Sorts the tests that pass on the base into those that a patch must keep and those it is excused.

use std::collections::BTreeSet;

use super::baseline::Purpose;
use super::sorting::{HiddenFiles, Runs};
use crate::record::{Status, TestId};
use crate::suite::Results;
use crate::text;

#[derive(Default)]
pub struct ExistingTests {
    /// They must pass in the same run as the hidden tests.
    pub kept: Vec<TestId>,
    /// The hidden files break them, as by a clash of module names, so they must pass without those.
    pub displaced: Vec<TestId>,
    /// A hidden file changes or drops them.
    pub rewritten: Vec<TestId>,
    /// No right fix can keep them as they are.
    pub outdated: Vec<TestId>,
}

impl ExistingTests {
    /// `hidden_tests` are those that are to fix or to keep already.
    pub fn sort(
        on_base: &Results,
        runs: &Runs,
        hidden: &HiddenFiles,
        hidden_tests: &BTreeSet<&TestId>,
    ) -> Self {
        let mut sorted = Self::default();
        for id in on_base.ids().filter(|id| on_base.passed(id)) {
            let is_undisturbed = runs.with_hidden.as_ref().is_none_or(|results| results.passed(id));
            let is_broken = !runs.with_reference.is_empty() && !runs.reference_passes(id);
            let kind = if hidden.rewrites(id, runs) {
                &mut sorted.rewritten
            } else if hidden_tests.contains(id) {
                continue;
            } else if !is_undisturbed && !runs.reference_passes(id) {
                &mut sorted.displaced
            } else if is_broken {
                &mut sorted.outdated
            } else {
                &mut sorted.kept
            };
            kind.push(id.clone());
        }
        sorted
    }

    /// Whether only the reference with no hidden file can show what becomes of some of them.
    pub fn has_doubts(&self) -> bool {
        !self.displaced.is_empty() || !self.rewritten.is_empty()
    }

    /// With no such run, a rewritten test is taken as outdated, and a displaced one as good.
    pub fn settle(&mut self, reference_alone: Option<&Results>) {
        let passes = |id: &TestId| reference_alone.map(|results| results.passed(id));
        self.outdated.extend(self.displaced.extract_if(.., |id| passes(id) == Some(false)));
        self.outdated.extend(self.rewritten.iter().filter(|id| passes(id) != Some(true)).cloned());
    }

    pub fn notes(&self, on_base: &Results, hidden_tests: &BTreeSet<&TestId>) -> Vec<String> {
        let failing = on_base
            .ids()
            .filter(|id| on_base.status(id) == Status::Failed && !hidden_tests.contains(id));
        let red: Vec<TestId> =
            failing.cloned().chain(on_base.load_errors().map(|file| file.id)).collect();
        let broken = self.outdated.iter().filter(|id| !self.rewritten.contains(id));
        let dropped = self.rewritten.iter().filter(|id| !hidden_tests.contains(id));
        let lists: [(&str, Vec<&TestId>); 4] = [
            ("Excused, as they fail on the base", red.iter().collect()),
            ("Excused, as the reference breaks them", broken.collect()),
            ("Excused, as a hidden file replaces or drops them", dropped.collect()),
            ("Run without the hidden files, which break them", self.displaced.iter().collect()),
        ];
        let note = |(heading, ids): (&str, Vec<&TestId>)| {
            let names: Vec<_> = ids.into_iter().map(|id| Purpose::Test.name_of(id)).collect();
            (!names.is_empty()).then(|| format!("{heading}: {}.", text::some_of(&names)))
        };
        let mut notes: Vec<String> = lists.into_iter().filter_map(note).collect();
        if self.kept.is_empty()
            && self.displaced.is_empty()
            && self.outdated.len() > self.rewritten.len()
        {
            notes.push("No existing test is left to catch a regression. Put their updated versions among the hidden tests.".to_owned());
        }
        notes
    }
}
