//! Tells a failure that a patch causes from one that chance or the machine does.
//!
//! A rerun is always of the whole command. Alone, a test that fails because the patch leaks state
//! from an earlier one would pass, and be excused.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::baseline::{Duty, Gate, Purpose};
use super::bench::{self, Tree};
use super::{GradeError, Grader};
use crate::record::{TestId, TestResult};
use crate::suite::Results;

pub const RERUNS: usize = 2;

/// A tree that is known to be good for some tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Control {
    Base,
    BaseWithHidden,
    Reference,
}

/// Fresh runs of the controls. They are made when a trial first needs them, and serve all trials.
#[derive(Default)]
pub struct Controls(Mutex<BTreeMap<(Purpose, Control), Reruns>>);

type Reruns = Arc<[Results]>;

impl Grader {
    /// Reruns the command until every one of `failing` has passed once, or the reruns are spent.
    /// Gives those that passed.
    pub(super) fn passing_on_rerun(
        &self,
        gate: &Gate,
        tree: Tree<'_>,
        failing: &[&TestId],
        log: &Path,
        passes: impl Fn(&Results, &TestId) -> bool,
    ) -> Result<BTreeSet<TestId>, GradeError> {
        let mut passing = BTreeSet::new();
        for rerun in 1..=RERUNS {
            if failing.iter().all(|id| passing.contains(*id)) {
                break;
            }
            let results =
                self.bench.run(&gate.command, tree, None, &bench::numbered(log, "rerun", rerun))?;
            passing.extend(failing.iter().copied().filter(|id| passes(&results, id)).cloned());
        }
        Ok(passing)
    }

    /// The command's own failure, if its reruns end as badly and the base's do not.
    pub(super) fn confirm_exit(
        &self,
        gate: &Gate,
        tree: Tree<'_>,
        first: &Results,
        log: &Path,
        is_bad: fn(&Results) -> bool,
    ) -> Result<Option<TestResult>, GradeError> {
        let failure = first.exit_as_failure();
        let log = bench::numbered(log, "exit", 1);
        let recovered =
            self.passing_on_rerun(gate, tree, &[&failure.id], &log, |results, _| !is_bad(results))?;
        let control = if gate.purpose == Purpose::HiddenTests {
            Control::BaseWithHidden
        } else {
            Control::Base
        };
        let is_its_own = recovered.is_empty()
            && !self.control_runs(gate, control, log.parent().unwrap_or(&log))?.iter().any(is_bad);
        Ok(is_its_own.then_some(failure))
    }

    /// Where a test with this duty should pass, or at least be collected.
    pub(super) fn control_for(&self, duty: Duty) -> Control {
        match duty {
            Duty::Existing => Control::Base,
            Duty::ToFix if self.key.reference.is_some() => Control::Reference,
            Duty::ToFix | Duty::ToKeep => Control::BaseWithHidden,
        }
    }

    /// Whether the control fails this test today.
    pub(super) fn control_fails(
        &self,
        gate: &Gate,
        control: Control,
        id: &TestId,
        logs: &Path,
    ) -> Result<bool, GradeError> {
        Ok(self.control_runs(gate, control, logs)?.iter().any(|results| !results.passed(id)))
    }

    pub(super) fn control_runs(
        &self,
        gate: &Gate,
        control: Control,
        logs: &Path,
    ) -> Result<Reruns, GradeError> {
        let mut made = self.controls.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (gate.purpose.clone(), control);
        if let Some(runs) = made.get(&key) {
            return Ok(Arc::clone(runs));
        }
        let reference = self.reference_split().unwrap_or_default().source;
        let to_fix = gate.expectations.iter().filter(|expected| expected.duty == Duty::ToFix);
        let to_fix: BTreeSet<TestId> =
            to_fix.map(|expected| expected.on_base.id.without_case()).collect();
        // Failing here only earns a patch its reruns, so the hidden tests alone will do.
        let (name, layers, only): (_, &[&[_]], _) = match control {
            Control::Base => ("base", &[], None),
            Control::BaseWithHidden => ("base-with-hidden", &[&self.hidden], None),
            Control::Reference => ("reference", &[&reference, &self.hidden], Some(&to_fix)),
        };
        let own_base = match control {
            Control::Base => None,
            Control::BaseWithHidden => self.key.hidden_base.as_ref(),
            Control::Reference => self.key.reference_base.as_ref(),
        };
        let tree = Tree { base: own_base.unwrap_or(self.base()), layers };
        let log = logs.join(format!("{}-on-{name}.log", gate.purpose.label()));
        let run = |number| {
            self.bench.run(&gate.command, tree, only, &bench::numbered(&log, "rerun", number))
        };
        let runs: Reruns = (1..=RERUNS).map(run).collect::<Result<_, _>>()?;

        // A toolchain that has gone would otherwise fail, or excuse, every patch.
        let is_dead = |results: &Results| {
            // Hidden tests that need the fix to compile may keep every other test from running.
            let needs_the_fix = control == Control::BaseWithHidden
                && (results.load_errors().next().is_some() || results.abort.is_some());
            results.ids().next().is_none() && !needs_the_fix || results.never_started()
        };
        if runs.iter().all(is_dead) {
            let reason =
                runs[0].abort.clone().unwrap_or_else(|| "nothing was collected".to_owned());
            return Err(GradeError::BaseBroke { reason, log: runs[0].log.clone() });
        }
        made.insert(key, Arc::clone(&runs));
        Ok(runs)
    }
}
