//! Swaps the `#[cfg(test)]` items of one version of a file for those of another.

mod imports;
mod modules;
mod plan;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::syntax::inline::{InlineTest, InlineTests, Module, Parts, Seams};
use plan::{Plan, Test, Unit};

pub struct Inline;

impl InlineTests for Inline {
    fn seams(&self, text: &str) -> Seams {
        Plan::of(text, &Seams::new()).seams
    }

    fn parts(&self, text: &str, seams: &Seams) -> Parts {
        let plan = Plan::of(text, seams);
        let mut code = String::new();
        let mut at = 0;
        for unit in plan.test_code() {
            code.push_str(text[at..unit.range.start].trim());
            at = unit.range.end;
        }
        code.push_str(text[at..].trim());
        let tests = plan.test_code().flat_map(|unit| &unit.tests);
        Parts {
            code,
            test_code: plan.test_code().map(|unit| text[unit.range.clone()].to_owned()).collect(),
            tests: tests.map(|test| written(text, test)).collect(),
            definitions: plan.scopes.iter().flat_map(|scope| &scope.defined).cloned().collect(),
        }
    }

    fn graft(&self, host: &str, donor: &str, seams: &Seams) -> String {
        let (host_plan, donor_plan) = (Plan::of(host, seams), Plan::of(donor, seams));
        let mut vacated: Vec<&Unit> = host_plan.test_code().collect();
        let mut splices = Vec::new();
        for (number, donor_scope) in donor_plan.scopes.iter().enumerate() {
            let Some(at) = host_plan.scope_like(donor_scope) else { continue };
            let scope = &host_plan.scopes[at];
            let units = donor_plan.units.iter().filter(|unit| unit.scope == number);
            let is_wanted = |unit: &&Unit| {
                !unit.is_seam || donor_plan.test_code().any(|test| test.mentions_any(&unit.names))
            };
            let units: Vec<&Unit> = units.filter(is_wanted).collect();
            for unit in &units {
                let is_taken = |name: &String| host_plan.binds(at, name);
                let text = if !unit.names.iter().any(is_taken) || unit.holds_tests {
                    donor[unit.range.clone()].to_owned()
                } else if unit.is_import {
                    imports::written(unit.imports.iter().filter(|it| !is_taken(&it.local)))
                } else {
                    // It has become part of the code.
                    continue;
                };
                let is_twin = |old: &&Unit| {
                    host_plan.scopes[old.scope].path == scope.path && old.key == unit.key
                };
                splices.push(match vacated.iter().position(is_twin) {
                    Some(twin) => (vacated.remove(twin).range.clone(), text),
                    None if unit.defines_macros => (scope.start..scope.start, text + "\n"),
                    None => (scope.end..scope.end, format!("\n{text}\n")),
                });
            }
            let lost = imports::lost(&host_plan, at, donor_scope, &units);
            if !lost.is_empty() {
                splices.push((scope.end..scope.end, format!("\n{}\n", imports::written(&lost))));
            }
        }
        splices.extend(vacated.into_iter().map(|unit| (unit.range.clone(), String::new())));
        splice(host, splices)
    }

    fn replace_tests(&self, text: &str, replace: &dyn Fn(&InlineTest) -> Option<String>) -> String {
        let mut splices = Vec::new();
        for unit in Plan::of(text, &Seams::new()).test_code().filter(|it| !it.tests.is_empty()) {
            let replaced = |test: &Test| {
                (test.range.clone(), replace(&written(text, test)).unwrap_or_default())
            };
            let tests: Vec<_> = unit.tests.iter().map(replaced).collect();
            if tests.iter().all(|(_, text)| text.is_empty()) {
                splices.push((unit.range.clone(), String::new()));
                continue;
            }
            if tests.iter().any(|(_, text)| text.is_empty()) {
                // A helper may now serve no test, and the crate may deny warnings.
                splices.push((unit.range.start..unit.range.start, "#[allow(unused)] ".to_owned()));
            }
            splices.extend(tests);
        }
        splice(text, splices)
    }

    fn modules(&self, path: &str, text: &str, owns_folder: bool) -> Vec<Module> {
        modules::declared(path, text, owns_folder)
    }
}

fn written(text: &str, Test { title, twin, range }: &Test) -> InlineTest {
    InlineTest { title: title.clone(), twin: *twin, text: text[range.clone()].to_owned() }
}

/// The ranges do not overlap. Insertions at one place keep their order.
fn splice(text: &str, mut splices: Vec<(Range<usize>, String)>) -> String {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = String::new();
    let mut at = 0;
    for (range, replacement) in splices {
        result.push_str(&text[at..range.start.max(at)]);
        result.push_str(&replacement);
        at = range.end.max(at);
    }
    result + &text[at..]
}
