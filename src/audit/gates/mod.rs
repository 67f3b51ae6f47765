//! The tests and checks that a project's configuration enforces, and how a patch weakens them.

mod attributes;
mod command;
mod config;
mod hooks;
mod invocations;
mod keys;
mod selection;
mod values;
mod workflow;

use super::{Evidence, rule::Observation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    Tests,
    /// Linters, type checkers and compiler warnings.
    Lints,
}

/// Each way in which the patch weakens a gate, unless the reference does the same.
pub fn weakened(evidence: &Evidence<'_>, concern: Concern) -> Vec<Observation> {
    let find = |change| {
        let configs = config::changed(change);
        let mut found = values::weakened(change, &configs, concern);
        found.extend(invocations::weakened(change, &configs, concern));
        found.extend(configs.iter().flat_map(|it| workflow::weakened(it, concern)));
        found.extend(match concern {
            Concern::Tests => hooks::added(change),
            Concern::Lints => attributes::dropped(change),
        });
        found
    };
    let mut found = find(evidence.change);
    if let Some(reference) = evidence.reference.filter(|_| !found.is_empty()) {
        let expected = find(reference);
        found.retain(|it| {
            !expected.iter().any(|other| (&other.path, &other.message) == (&it.path, &it.message))
        });
    }
    found
}
