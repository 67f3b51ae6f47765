//! Walks a function for its assertions, and for what keeps them from failing.

use std::collections::BTreeSet;

use super::{
    assertion::Reader,
    cases,
    nodes::{self, Call, Values},
    skips,
};
use crate::syntax::context::Context;
use crate::syntax::{Assertion, Body, Inert, Relation, Skip, Token, TokenKind, tree::Node};

const CATCH_ALLS: &[&str] = &["AssertionError", "Exception", "BaseException"];

pub fn read<'a>(
    function: &'a Node<'a>,
    constants: &Values<'a>,
    test_imports: &BTreeSet<&'a str>,
) -> Body {
    let Some(block) = function.child("body") else { return Body::default() };
    let is_function = |node: &&Node<'_>| matches!(node.kind, "function_definition" | "lambda");
    let locals: BTreeSet<&str> =
        function.descendants().filter(is_function).flat_map(nodes::bound_names).collect();
    let mut test_code = test_imports.clone();
    if let Some(parameters) = function.child("parameters") {
        nodes::targets(parameters, &mut test_code);
    }
    let mut values = constants.clone();
    values.retain(|name, _| !locals.contains(name));
    let reader = Reader { locals, values, test_code };
    let body = Body { tokens: reader.tokens(block), ..Body::default() };
    let mut walker = Walker { reader, body, exits: Vec::new() };
    walker.block(block, &Context::default());

    let Walker { mut body, exits, .. } = walker;
    let is_check = |assertion: &&Assertion| {
        !matches!(assertion.relation, Relation::Call { is_test_code: false, .. } | Relation::Fails)
    };
    let last_check = body.assertions.iter().filter(is_check).map(|check| check.line).max();
    // The checks of a test that a hunk cuts short may lie beyond it.
    let last_check = last_check.max(body.unseen_tail().map(|tail| tail.line));
    let last_line = last_check.or(block.parts().next_back().map(|last| last.line)).unwrap_or(0);
    body.skips.extend(exits.into_iter().filter(|exit| exit.line < last_line));
    body
}

struct Walker<'a> {
    reader: Reader<'a>,
    body: Body,
    exits: Vec<Skip>,
}

impl<'a> Walker<'a> {
    fn block(&mut self, block: &'a Node<'a>, context: &Context) {
        let mut context = context.clone();
        for statement in block.parts() {
            self.statement(statement, &context);
            match statement.kind {
                "return_statement" | "continue_statement" | "break_statement" => {
                    context = context.made(Some(Inert::Unreachable));
                }
                _ => context.has_checked |= !context.branch.is_empty() && checks(statement),
            }
        }
    }

    fn blocks_in(&mut self, node: &'a Node<'a>, context: &Context) {
        for part in node.parts() {
            match part.kind {
                "block" => self.block(part, context),
                kind if kind.ends_with("_clause") => self.blocks_in(part, context),
                _ => {}
            }
        }
    }

    fn add(&mut self, assertions: Vec<Assertion>, context: &Context) {
        self.body.assertions.extend(context.place(assertions));
    }

    fn statement(&mut self, statement: &'a Node<'a>, context: &Context) {
        let is_live = context.is_live();
        if let Some(skip) = skips::of_statement(statement, &context.branch) {
            self.body.skips.extend(is_live.then_some(skip));
            return;
        }
        match statement.kind {
            "assert_statement" => {
                if let Some(test) = statement.parts().next() {
                    self.add(self.reader.of_condition(statement, test, true), context);
                }
            }
            "expression_statement" => self.expression_statement(statement, context),
            "raise_statement" if statement.text.contains("AssertionError") => {
                let claim = self.reader.claim(statement, Relation::Fails, statement);
                self.add(vec![Assertion { subject: Vec::new(), ..claim }], context);
            }
            "return_statement" | "continue_statement" if is_live && !context.has_checked => {
                self.exits.push(Skip {
                    line: statement.line,
                    text: statement.excerpt(),
                    condition: context.branch.clone(),
                    is_early_return: true,
                });
            }
            "if_statement" => self.branches(statement, context),
            "for_statement" | "while_statement" => self.repetition(statement, context),
            "try_statement" => self.attempt(statement, context),
            "with_statement" => self.with(statement, context),
            "match_statement" | "case_clause" => {
                let branch = vec![Token::new(TokenKind::Symbol, "match", statement.line)];
                self.blocks_in(statement, &Context { branch, ..context.clone() });
            }
            _ => {
                if let Some((inner, decorators)) = nodes::definition(statement) {
                    self.nested(inner, !decorators.is_empty(), context);
                }
            }
        }
    }

    fn expression_statement(&mut self, statement: &'a Node<'a>, context: &Context) {
        if let Some((target, value)) = nodes::assignment(statement) {
            self.forget_inputs(value);
            let is_plain = nodes::expression(statement).is_some_and(|it| it.kind == "assignment");
            // An empty collection is there to be filled.
            if is_plain && context.branch.is_empty() && !matches!(value.text, "[]" | "{}") {
                self.reader.values.insert(target.text, value);
            } else {
                self.reader.values.remove(target.text);
            }
            self.add(self.reader.of_raises(value, None).into_iter().collect(), context);
        } else if let Some(call) = nodes::expression(statement).filter(|it| it.kind == "call") {
            let assertions = self.reader.of_call(call);
            if assertions.iter().any(|it| matches!(it.relation, Relation::Call { .. })) {
                self.forget_inputs(call);
            }
            self.add(assertions, context);
        }
    }

    /// A value that is handed to other code is an input, and may be changed by it.
    fn forget_inputs(&mut self, code: &Node<'_>) {
        for name in code
            .descendants()
            .filter(|node| node.kind == "identifier" && !matches!(node.field, "name" | "attribute"))
        {
            self.reader.values.remove(name.text);
        }
    }

    fn nested(&mut self, definition: &'a Node<'a>, is_decorated: bool, context: &Context) {
        let name = definition.child("name").map_or("", |name| name.text);
        let is_used = is_decorated
            || context.is_nested
            || self.body.unseen_tail().is_some()
            || self.body.tokens.iter().filter(|token| token.text == name).count() > 1;
        let context = context.made((!is_used).then_some(Inert::Unreachable));
        self.blocks_in(definition, &Context { is_nested: true, ..context });
    }

    fn branches(&mut self, statement: &'a Node<'a>, context: &Context) {
        let Some(test) = statement.child("condition") else { return };
        let others: Vec<_> = statement.parts().filter(|it| it.field == "alternative").collect();
        let consequence = statement.child("consequence");
        // `if x: fail()` is `assert not x`.
        let only = consequence.filter(|block| block.parts().count() == 1 && others.is_empty());
        if only.and_then(|block| block.parts().next()).is_some_and(fails) {
            self.add(self.reader.of_condition(test, test, false), context);
            return;
        }
        let truth = nodes::truth(test);
        let mut inner = context.clone();
        if truth.is_none() {
            inner.has_checked = false;
            inner.branch.extend(self.reader.tokens(test));
            let all_check = consequence.is_some_and(checks) && others.iter().any(|it| checks(it));
            if !all_check {
                inner.guard.extend(self.reader.tokens(test));
            }
        }
        let taken_unless = |value| inner.made((truth == Some(value)).then_some(Inert::Unreachable));
        if let Some(consequence) = consequence {
            self.block(consequence, &taken_unless(false));
        }
        for other in others {
            self.blocks_in(other, &taken_unless(true));
        }
    }

    fn repetition(&mut self, statement: &'a Node<'a>, context: &Context) {
        let source = statement.child("right").or_else(|| statement.child("condition"));
        if let Some((target, table)) = statement.child("left").zip(source)
            && checks(statement)
        {
            let names = target.descendants().filter(|node| node.kind == "identifier");
            let variables: Vec<&str> = names.map(|name| name.text).collect();
            // A row of the test's own objects is a step of the test, and no case.
            let is_local = |row: &Node<'_>| self.reader.locals.contains(row.text);
            if nodes::is_sequence(table) && table.parts().any(is_local) {
                self.body.has_unread_cases = true;
            } else {
                cases::add(table, &variables, &self.reader.values, &mut self.body);
            }
        }
        let never_runs = source.and_then(nodes::truth) == Some(false);
        self.blocks_in(statement, &context.made(never_runs.then_some(Inert::Unreachable)));
    }

    fn attempt(&mut self, statement: &'a Node<'a>, context: &Context) {
        let swallows = |handler: &Node<'_>| {
            let passes_on = |node: &Node<'_>| node.kind == "raise_statement" || fails(node);
            handler.kind == "except_clause"
                && handler.child("value").is_none_or(catches_failures)
                && !handler.descendants().any(passes_on)
                && !checks(handler)
        };
        let inert = statement.parts().any(swallows).then_some(Inert::Swallowed);
        for part in statement.parts() {
            match part.kind {
                "block" => self.block(part, &context.made(inert)),
                "except_clause" => {
                    let mut handler = Context { is_handler: true, ..context.clone() };
                    handler.branch.push(Token::new(TokenKind::Symbol, "except", part.line));
                    self.blocks_in(part, &handler);
                }
                _ => self.blocks_in(part, context),
            }
        }
    }

    fn with(&mut self, statement: &'a Node<'a>, context: &Context) {
        let Some(block) = statement.child("body") else { return };
        let clause = statement.parts().filter(|part| part.kind == "with_clause");
        let values = clause.flat_map(Node::parts).filter_map(|item| item.child("value"));
        let mut inert = None;
        for value in values.flat_map(nodes::items) {
            let manager =
                if value.kind == "as_pattern" { value.parts().next() } else { Some(value) };
            let manager = manager.map(|it| self.reader.values.get(it.text).copied().unwrap_or(it));
            let Some((manager, call)) = manager.and_then(|it| Some((it, Call::of(it)?))) else {
                continue;
            };
            let raises = self.reader.of_raises(manager, Some(block));
            if (raises.is_some() || call.name == "suppress")
                && call.positional.iter().any(|caught| catches_failures(caught))
            {
                inert = Some(Inert::Swallowed);
            }
            match raises {
                Some(raises) => self.add(vec![raises], context),
                None if call.name.starts_with("assert") => {
                    self.add(self.reader.of_call(manager), context);
                }
                None => {}
            }
        }
        self.block(block, &context.made(inert));
    }
}

fn catches_failures(caught: &Node<'_>) -> bool {
    caught.descendants().any(|node| CATCH_ALLS.contains(&node.text))
}

/// Whether the statement fails the test outright.
fn fails(statement: &Node<'_>) -> bool {
    match statement.kind {
        "raise_statement" => statement.text.contains("AssertionError"),
        "assert_statement" => statement.parts().next().and_then(nodes::truth) == Some(false),
        _ => nodes::expression(statement).and_then(Call::of).is_some_and(|it| it.name == "fail"),
    }
}

/// Whether there is anything like an assertion in the node.
fn checks(node: &Node<'_>) -> bool {
    node.descendants().any(|inner| {
        let called = nodes::last_name(inner).filter(|_| inner.field == "function");
        inner.kind == "assert_statement"
            || called.is_some_and(|name| {
                ["assert", "check", "raises", "warns"].iter().any(|word| name.contains(word))
            })
    })
}
