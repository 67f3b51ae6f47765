//! What a hook prepares for the tests around it.

use std::collections::BTreeSet;

use super::{Grammar, bare, tokens};
use crate::syntax::{Body, Function, tree::Node};

/// Each variable that the hook assigns, as a constant, so that a test that names it reaches its value.
pub fn prepared_values(grammar: &Grammar, hook: &Node<'_>, groups: &[String]) -> Vec<Function> {
    let constant = |statement: &Node<'_>| {
        let assignment = Some(bare(statement)).filter(|it| it.kind == "assignment_expression")?;
        let tokens = tokens::of(grammar, assignment.child("right")?, &BTreeSet::new());
        Some(Function {
            name: assignment.child("left")?.text.trim_start_matches("this.").to_owned(),
            groups: groups.to_vec(),
            line: statement.line,
            is_async: false,
            head: Vec::new(),
            body: Body { tokens, ..Body::default() },
        })
    };
    let statements = hook.child("body").map(|body| grammar.statements(body));
    statements.into_iter().flatten().filter_map(constant).collect()
}
