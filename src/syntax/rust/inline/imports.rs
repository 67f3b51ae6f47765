//! Gives grafted tests the imports that they took from their own version of the code.
//!
//! Through `use super::*`, tests see what their file imports. A fix that no longer needs one of
//! those imports must not break them.

use std::collections::BTreeSet;

use super::plan::{Plan, Scope, Unit};
use crate::syntax::rust::nodes;
use crate::syntax::tree::Node;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    path: Vec<String>,
    /// The name that it binds; `*` for all of a module's.
    pub local: String,
}

impl Import {
    pub fn all_of(node: &Node<'_>) -> Vec<Self> {
        let owned = |import: nodes::Import<'_>| Self {
            path: import.path.into_iter().map(str::to_owned).collect(),
            local: import.local.to_owned(),
        };
        nodes::imports(node).into_iter().map(owned).collect()
    }

    /// As the module above would spell it, unless it is what that module has already.
    pub fn seen_from_above(mut self) -> Option<Self> {
        let own_length = if self.is_glob() { 1 } else { 2 };
        match self.path.first()?.as_str() {
            "self" => return None,
            "super" if self.path.len() <= own_length => return None,
            "super" if self.path[1] == "super" => drop(self.path.remove(0)),
            "super" => "self".clone_into(&mut self.path[0]),
            _ => {}
        }
        Some(self)
    }

    fn is_glob(&self) -> bool {
        self.local == "*"
    }

    fn is_standard(&self) -> bool {
        self.path.first().is_some_and(|first| matches!(first.as_str(), "std" | "core"))
    }
}

pub fn written<'a>(imports: impl IntoIterator<Item = &'a Import>) -> String {
    let line = |import: &Import| {
        let end = if import.is_glob() { "::*".to_owned() } else { format!(" as {}", import.local) };
        format!("#[cfg(test)] #[allow(unused_imports)] use {}{end};", import.path.join("::"))
    };
    imports.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

/// What `units` found in the scope `donor`, and do not find in the scope `at` of `host`.
pub fn lost(host: &Plan, at: usize, donor: &Scope, units: &[&Unit]) -> Vec<Import> {
    if units.is_empty() {
        return Vec::new();
    }
    let scope = &host.scopes[at];
    let is_bound = |name: &str| {
        host.binds(at, name)
            || units.iter().any(|unit| name != "*" && unit.names.iter().any(|it| it == name))
    };
    let is_used = |name: &str| units.iter().any(|unit| unit.words.contains(name));
    let hosts_tests = host.test_code().filter(|unit| unit.scope == at);
    let of_hosts_tests: Vec<&Import> = hosts_tests.flat_map(|unit| &unit.imports).collect();
    let has_glob = scope.imports.iter().any(Import::is_glob);
    let lost_glob = donor.imports.iter().any(|it| it.is_glob() && !scope.imports.contains(it));

    // The host's own tests know best where a name has gone.
    let is_missed =
        |name: &str| is_used(name) && !is_bound(name) && (lost_glob || donor.binds(name));
    let redirected = of_hosts_tests.iter().copied().filter(|it| is_missed(&it.local));
    // A trait is used without being named, and nothing moves in the standard library.
    let carried = donor.imports.iter().filter(|it| {
        !scope.imports.contains(it)
            && !is_bound(&it.local)
            && (it.is_standard() && !it.is_glob() || is_used(&it.local) && !has_glob)
    });
    let mut names = BTreeSet::new();
    let mut lost: Vec<Import> = redirected
        .chain(carried)
        .filter(|it| it.local == "_" || names.insert(it.local.as_str()))
        .cloned()
        .collect();
    if lost_glob
        || donor.defined.iter().any(|name| is_missed(name) && !names.contains(name.as_str()))
    {
        let is_own = |it: &Import| {
            it.path.first().is_some_and(|it| matches!(it.as_str(), "crate" | "super"))
        };
        lost.extend(of_hosts_tests.into_iter().filter(|it| it.is_glob() && is_own(it)).cloned());
    }
    lost
}
