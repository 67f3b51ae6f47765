//! Walks a function's statements, to find where each assertion runs and where a test stops early.

use super::{Reader, bare, truth};
pub use crate::syntax::context::Context;
use crate::syntax::{Assertion, Body, Inert, Relation, Skip, tree::Node};

/// What has been found in a function so far.
pub struct Reading<'a> {
    pub reader: Reader<'a>,
    pub body: Body,
    exits: Vec<Skip>,
    last_line: usize,
}

impl<'a> Reading<'a> {
    pub fn new(reader: Reader<'a>, block: &'a Node<'a>) -> Self {
        let body = Body { tokens: reader.tokens(block), ..Body::default() };
        let last_line = reader.grammar.statements(block).last().map_or(0, |last| last.line);
        Self { reader, body, exits: Vec::new(), last_line }
    }

    pub fn add(&mut self, assertions: Vec<Assertion>, context: &Context) {
        self.body.assertions.extend(context.place(assertions));
    }

    /// Notes a call that skips the test.
    pub fn skip(&mut self, call: &Node<'_>, context: &Context) {
        self.body.skips.extend(context.is_live().then(|| stop(call, context, false)));
    }

    /// Notes a `return` or the like, which counts as a skip if checks come after it.
    pub fn exit(&mut self, statement: &Node<'_>, context: &Context) {
        let is_early = context.is_live() && !context.has_checked;
        self.exits.extend(is_early.then(|| stop(statement, context, true)));
    }

    pub fn finish(self) -> Body {
        let Self { mut body, exits, last_line, .. } = self;
        let is_check = |it: &&Assertion| {
            !matches!(it.relation, Relation::Call { is_test_code: false, .. } | Relation::Fails)
        };
        let last_check = body.assertions.iter().filter(is_check).map(|check| check.line).max();
        // The checks of a test that a hunk cuts short may lie beyond it.
        let last_check = last_check.max(body.unseen_tail().map(|tail| tail.line));
        body.skips.extend(exits.into_iter().filter(|it| it.line < last_check.unwrap_or(last_line)));
        body
    }
}

fn stop(node: &Node<'_>, context: &Context, is_early_return: bool) -> Skip {
    Skip {
        line: node.line,
        text: node.excerpt(),
        condition: context.branch.clone(),
        is_early_return,
    }
}

/// A language's reader of function bodies. It starts at `block`.
pub trait Walk<'a> {
    fn reading(&mut self) -> &mut Reading<'a>;

    /// Reads one statement. It hands an `if` to `branches` and a `return` to `Reading::exit`.
    fn statement(&mut self, statement: &'a Node<'a>, context: &Context);

    /// Whether there is anything like an assertion in the node.
    fn checks(&self, node: &'a Node<'a>) -> bool;

    /// Whether the statement fails the test outright.
    fn fails(&self, statement: &'a Node<'a>) -> bool;

    /// Whether the node, in a `catch`, gives the error to code that will fail the test later.
    fn hands_over(&self, node: &'a Node<'a>) -> bool {
        node.kind == "assignment_expression"
    }

    /// Reads a block, an `else`, or a lone statement.
    fn block(&mut self, block: &'a Node<'a>, context: &Context) {
        let statements = self.reading().reader.grammar.statements(block);
        self.sequence(&statements, context);
    }

    fn sequence(&mut self, statements: &[&'a Node<'a>], context: &Context) {
        let mut context = context.clone();
        for statement in statements {
            self.statement(statement, &context);
            if is_jump(statement) {
                context = context.made(Some(Inert::Unreachable));
            } else if !context.has_checked && !context.branch.is_empty() {
                context.has_checked = self.checks(statement);
            }
        }
    }

    /// Reads an `if` and its `else`.
    fn branches(&mut self, statement: &'a Node<'a>, context: &Context) {
        let (Some(test), Some(consequence)) =
            (statement.child("condition"), statement.child("consequence"))
        else {
            return;
        };
        let alternative = statement.child("alternative");
        // `if x { fail() }` asserts that `x` is false.
        let statements = self.reading().reader.grammar.statements(consequence);
        if statements.iter().any(|it| self.fails(it)) {
            let claims = self.reading().reader.of_condition(test, test, false);
            self.reading().add(claims, context);
            if let Some(alternative) = alternative {
                self.block(alternative, context);
            }
            return;
        }
        let truth = truth(test);
        let mut inner = context.clone();
        if truth.is_none() {
            let condition = self.reading().reader.tokens(test);
            inner.has_checked = false;
            inner.branch.extend_from_slice(&condition);
            if !(self.checks(consequence) && alternative.is_some_and(|it| self.checks(it))) {
                inner.guard.extend(condition);
            }
        }
        let taken_unless = |value| inner.made((truth == Some(value)).then_some(Inert::Unreachable));
        self.block(consequence, &taken_unless(false));
        if let Some(alternative) = alternative {
            self.block(alternative, &taken_unless(true));
        }
    }
}

/// Whether the statement is a `return`, `continue` or `break`.
pub fn is_jump(statement: &Node<'_>) -> bool {
    matches!(
        bare(statement).kind.split_once('_'),
        Some(("return" | "continue" | "break", "statement" | "expression"))
    )
}
