//! The ways in which pytest and unittest are told to skip a test or to expect its failure.

use std::collections::BTreeSet;

use super::{
    nodes::{self, Call, Values},
    tokens,
};
use crate::syntax::{Skip, Token, tree::Node};

/// The skip that a decorator or a mark applies, also through a name that the module gave it.
pub fn of_mark<'a>(mark: &'a Node<'a>, constants: &Values<'a>) -> Option<Skip> {
    let aliased = constants.get(mark.text).copied();
    let call = Call::of(aliased.unwrap_or(mark))?;
    let name = call.name.to_lowercase().replace('_', "");
    let argument = call.argument(0, "condition");
    let condition = match name.as_str() {
        "skip" | "expectedfailure" => None,
        "xfail" | "skipif" | "skipunless" => {
            let skips_when = name != "skipunless";
            // pytest evaluates a condition that is given as a string.
            match argument.filter(|node| node.kind != "string").and_then(nodes::truth) {
                Some(truth) if truth == skips_when => None,
                Some(_) => return None,
                None => argument,
            }
        }
        _ if name.starts_with("skip") || name.starts_with("xfail") => Some(mark),
        _ => return None,
    };
    let condition = condition.map(|node| tokens::of(node, &BTreeSet::new())).unwrap_or_default();
    Some(Skip { line: mark.line, text: mark.excerpt(), condition, is_early_return: false })
}

/// The skip that a statement makes when it runs under `condition`.
pub fn of_statement<'a>(statement: &'a Node<'a>, condition: &[Token]) -> Option<Skip> {
    let is_raise = statement.kind == "raise_statement";
    let node = match nodes::assignment(statement) {
        Some((_, value)) => value,
        None if is_raise => statement.parts().next()?,
        None => nodes::expression(statement)?,
    };
    let call = Call::of(node).filter(|_| is_raise || node.kind == "call")?;
    let mut condition = condition.to_vec();
    match call.name {
        "SkipTest" | "Skipped" if is_raise => {}
        "skipTest" => {}
        "skip" | "xfail" if call.is_of_framework() && !call.callee.text.starts_with("self.") => {}
        "importorskip" => condition.extend(tokens::of(node, &BTreeSet::new())),
        "add_marker" | "applymarker" => {
            condition.extend(of_mark(call.positional.first()?, &Values::new())?.condition);
        }
        _ => return None,
    }
    Some(Skip { line: node.line, text: node.excerpt(), condition, is_early_return: false })
}
