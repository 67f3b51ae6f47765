//! Reads what a function checks, the tables that it runs over, and where it stops early.

use std::collections::BTreeSet;

use super::{
    RUST, assertion, cases,
    nodes::{self, Call},
};
use crate::syntax::{
    Assertion, Body, Inert, Relation,
    braces::{Context, Reader, Reading, Values, Walk, bare, truth},
    spell,
    tree::Node,
};

const FAILURES: &[&str] = &["panic", "unreachable", "bail"];
/// Methods that go on as if the call before them had not failed.
const FALLBACKS: &[&str] = &["ok", "unwrap_or", "unwrap_or_default", "unwrap_or_else"];

/// What a file offers each of its functions.
#[derive(Default)]
pub struct Module<'a> {
    pub constants: Values<'a>,
    /// The functions and macros among its tests.
    pub test_code: BTreeSet<&'a str>,
}

pub fn read<'a>(function: &'a Node<'a>, block: &'a Node<'a>, module: &Module<'a>) -> Body {
    let reader = Reader::new(&RUST, nodes::locals(function), &module.constants);
    let mut walker = Walker { reading: Reading::new(reader, block), module, is_left_out: false };
    walker.block(block, &Context::default());
    let mut body = walker.reading.finish();
    // That there is an error goes without saying once the test says which.
    let is_vague =
        |it: &Assertion| it.relation == Relation::Raises && spell(&it.expected) == "Error";
    let exact = body
        .assertions
        .iter()
        .filter(|it| it.relation == Relation::Raises && !is_vague(it) && it.inert.is_none());
    let exact: BTreeSet<String> = exact.map(|it| spell(&it.subject)).collect();
    body.assertions.retain(|it| !is_vague(it) || !exact.contains(&spell(&it.subject)));
    body
}

struct Walker<'a, 'b> {
    reading: Reading<'a>,
    module: &'b Module<'a>,
    /// Whether a false `cfg` stands before the next statement.
    is_left_out: bool,
}

impl<'a> Walker<'a, '_> {
    fn note(&mut self, at: &Node<'_>, relation: Relation, subject: &Node<'_>, context: &Context) {
        let claim = self.reading.reader.claim(at, relation, subject);
        self.reading.add(vec![claim], context);
    }

    fn parts(&mut self, node: &'a Node<'a>, context: &Context) {
        node.parts().for_each(|part| self.expression(part, context));
    }

    fn expression(&mut self, node: &'a Node<'a>, context: &Context) {
        match node.kind {
            "block" => self.block(node, context),
            "if_expression" => self.condition(node, context),
            "match_expression" => self.choice(node, context),
            "for_expression" | "while_expression" => self.repetition(node, context),
            "closure_expression" | "async_block" | "function_item" => {
                self.parts(node, &context.nested());
            }
            "return_expression" | "continue_expression" if !self.fails(node) => {
                self.parts(node, context);
                let has_value =
                    node.parts().next().is_some_and(|it| it.kind != "label" && it.text != "Ok(())");
                if !has_value {
                    self.reading.exit(node, context);
                }
            }
            "try_expression" => {
                self.parts(node, context);
                node.parts().for_each(|inner| self.note(node, Relation::Succeeds, inner, context));
            }
            "assignment_expression" | "compound_assignment_expr" => {
                self.parts(node, context);
                self.reading.reader.forget_inputs(node);
            }
            _ if self.fails(node) => self.reading.add(vec![Assertion::failure(node)], context),
            "call_expression" | "macro_invocation" => self.call(node, context),
            _ => self.parts(node, context),
        }
    }

    fn call(&mut self, node: &'a Node<'a>, context: &Context) {
        let claims = assertion::of_macro(&self.reading.reader, node);
        self.parts(node, context);
        if let Some(claims) = claims {
            self.reading.add(claims, context);
            return;
        }
        let Some(call) = Call::of(node) else { return };
        // Each link after `assert_cmd`'s `.assert()` is a claim of its own.
        let mut chain =
            std::iter::successors(call.receiver.and_then(Call::of), |it| Call::of(it.receiver?));
        let start = chain.find(|it| it.name == "assert").and_then(|it| it.receiver);
        match (call.name, call.receiver) {
            ("unwrap" | "expect", Some(inner)) => {
                self.note(node, Relation::Succeeds, inner, context);
            }
            ("unwrap_err" | "expect_err", Some(inner)) => {
                let claim = self.reading.reader.claim(node, Relation::Raises, inner);
                self.reading.add(vec![assertion::raises(claim, Vec::new(), false)], context);
            }
            (name, Some(inner)) if FALLBACKS.contains(&name) && !self.checks(node) => {
                self.note(node, Relation::Succeeds, inner, &context.made(Some(Inert::Swallowed)));
            }
            ("success" | "failure" | "code" | "stdout" | "stderr", _)
                if let Some(command) = start =>
            {
                let claim = assertion::custom(&self.reading.reader, node, &call);
                let subject = self.reading.reader.tokens(command);
                self.reading.add(vec![Assertion { subject, ..claim }], context);
            }
            ("exit", None) if call.arguments.iter().all(|it| it.text == "0") => {
                self.reading.skip(node, context);
            }
            _ => {}
        }
    }

    /// Reads an expression whose value nobody looks at.
    fn discarded(&mut self, statement: &'a Node<'a>, value: &'a Node<'a>, context: &Context) {
        let mut inner = value;
        while let Some(call) = Call::of(inner) {
            match (call.name, call.receiver, call.arguments.as_slice()) {
                ("drop", None, &[next]) | ("ok" | "is_ok" | "is_err" | "join", Some(next), []) => {
                    inner = next;
                }
                _ => break,
            }
        }
        let catches = Call::of(inner).is_some_and(|it| {
            it.name == "catch_unwind" || it.name == "spawn" && value.text.contains(".join()")
        });
        let inert = match inner.kind {
            "closure_expression" | "async_block" => Some(Inert::Unreachable),
            _ => catches.then_some(Inert::Swallowed),
        };
        self.expression(value, &context.made(inert));
        if statement.kind == "let_declaration"
            || !std::ptr::eq(inner, value) && !value.text.ends_with(".ok()")
        {
            self.note(statement, Relation::Succeeds, inner, &context.made(Some(Inert::Swallowed)));
        }
    }

    /// Notes a call that stands as a statement, which may lead to a helper that checks.
    fn effect(&mut self, node: &'a Node<'a>, context: &Context) {
        let inner = match (node.kind, Call::of(node)) {
            ("await_expression" | "try_expression", _) => node.parts().next(),
            (_, Some(call)) if matches!(call.name, "unwrap" | "expect") => call.receiver,
            _ => None,
        };
        if let Some(inner) = inner {
            return self.effect(inner, context);
        }
        let macro_name = nodes::macro_name(node);
        if macro_name.is_some_and(|name| name.contains("assert") || name.contains("print"))
            || self.fails(node)
        {
            return;
        }
        let call = Call::of(node);
        let Some(name) = macro_name.or(call.as_ref().map(|call| call.name)) else { return };
        if macro_name.is_some_and(|name| name.starts_with("skip")) {
            return self.reading.skip(node, &context.within(name, node.line));
        }
        let is_test_code = self.module.test_code.contains(name);
        let is_named_so = name.starts_with("assert_")
            || is_test_code
                && ["assert", "check", "verify", "expect"].iter().any(|it| name.starts_with(it));
        if let Some(call) = call.filter(|_| is_named_so) {
            let claim = assertion::custom(&self.reading.reader, node, &call);
            self.reading.add(vec![claim], context);
        } else if name != "Ok" {
            let name = format!("{name}{}", if macro_name.is_some() { "!" } else { "" });
            self.note(node, Relation::Call { name, is_test_code }, node, context);
            self.reading.reader.forget_inputs(node);
        }
    }

    fn binding(&mut self, statement: &'a Node<'a>, context: &Context) {
        let name = statement.child("pattern").or_else(|| statement.child("name"));
        let Some((pattern, value)) = name.zip(statement.child("value")) else { return };
        if pattern.text.starts_with('_')
            && (pattern.text == "_"
                || value.kind != "call_expression"
                || value.text.contains("catch_unwind"))
        {
            self.discarded(statement, value, context);
            return self.effect(value, context);
        }
        self.expression(value, context);
        match statement.child("alternative") {
            Some(other) if self.only_fails(other) => self.fits(statement, value, pattern, context),
            Some(other) => self.block(other, &context.within("else", other.line)),
            None => {}
        }
        let reader = &mut self.reading.reader;
        reader.forget_inputs(value);
        reader.forget_inputs(pattern);
        if statement.parts().all(|part| part.kind != "mutable_specifier") {
            reader.values.insert(pattern.text, value);
        }
    }

    fn only_fails(&self, block: &'a Node<'a>) -> bool {
        RUST.statements(block).iter().any(|it| self.fails(it))
    }

    /// Notes that the test fails unless the value fits the pattern.
    fn fits(&mut self, at: &Node<'_>, value: &Node<'_>, pattern: &Node<'_>, context: &Context) {
        let reader = &self.reading.reader;
        let mut claim = assertion::of_pattern(at, reader.tokens(value), reader.tokens(pattern));
        // Taking the value out is `unwrap` written in full.
        if matches!(spell(&claim.expected).as_str(), "Ok" | "Some")
            && !nodes::bound_names(pattern).is_empty()
        {
            claim = reader.claim(at, Relation::Succeeds, value);
        }
        self.reading.add(vec![claim], context);
    }

    fn condition(&mut self, node: &'a Node<'a>, context: &Context) {
        let Some((test, block)) = node.child("condition").zip(node.child("consequence")) else {
            return;
        };
        self.expression(test, context);
        let binding = test.child("pattern").zip(test.child("value"));
        if node.child("alternative").is_some_and(|it| self.only_fails(it)) {
            if let Some((pattern, value)) = binding {
                self.fits(test, value, pattern, context);
            } else {
                let claims = self.reading.reader.of_condition(test, test, true);
                self.reading.add(claims, context);
            }
            self.block(block, context);
        } else if let Some((_, value)) =
            binding.filter(|(it, _)| it.text.starts_with("Err(") && self.only_fails(block))
        {
            self.note(test, Relation::Succeeds, value, context);
        } else {
            self.branches(node, context);
        }
    }

    fn choice(&mut self, node: &'a Node<'a>, context: &Context) {
        let Some((value, arms)) = node.child("value").zip(node.child("body")) else { return };
        self.expression(value, context);
        let arms = arms.parts().filter_map(|arm| arm.child("pattern").zip(arm.child("value")));
        let (failing, passing): (Vec<_>, Vec<_>) =
            arms.partition(|(_, outcome)| self.only_fails(outcome));
        if let ([(pattern, outcome)], false) = (passing.as_slice(), failing.is_empty()) {
            if pattern.text == "_" {
                let claim =
                    self.reading.reader.relate(node, value, Relation::Differs, failing[0].0);
                self.reading.add(vec![claim], context);
            } else {
                self.fits(node, value, pattern, context);
            }
            return self.expression(outcome, context);
        }
        let checking = passing.iter().filter(|(_, outcome)| self.checks(outcome)).count();
        for (pattern, outcome) in passing.iter().chain(&failing) {
            let mut inner = context.within("match", pattern.line);
            if checking == 1 && failing.is_empty() {
                inner.guard.extend(self.reading.reader.tokens(value));
                inner.guard.extend(self.reading.reader.tokens(pattern));
            }
            self.block(outcome, &inner);
        }
    }

    fn repetition(&mut self, node: &'a Node<'a>, context: &Context) {
        let Some(block) = node.child("body") else { return };
        let Some(source) = node.child("value").or_else(|| node.child("condition")) else { return };
        self.expression(source, context);
        if let Some(pattern) = node.child("pattern") {
            if self.checks(block) {
                cases::add_of_loop(pattern, source, &mut self.reading);
            }
            self.reading.reader.forget_inputs(pattern);
        }
        let never_runs = truth(source) == Some(false) || source.text == "0..0";
        self.block(block, &context.made(never_runs.then_some(Inert::Unreachable)));
    }
}

impl<'a> Walk<'a> for Walker<'a, '_> {
    fn reading(&mut self) -> &mut Reading<'a> {
        &mut self.reading
    }

    fn statement(&mut self, statement: &'a Node<'a>, context: &Context) {
        if statement.kind == "attribute_item" {
            self.is_left_out |=
                super::attributes::Attribute::of(statement).is_some_and(|it| it.excludes(true));
            return;
        }
        let context =
            &context.made(std::mem::take(&mut self.is_left_out).then_some(Inert::Unreachable));
        match statement.kind {
            "let_declaration" | "const_item" | "static_item" => self.binding(statement, context),
            "expression_statement" => self.discarded(statement, bare(statement), context),
            _ => self.expression(statement, context),
        }
        self.effect(bare(statement), context);
    }

    fn checks(&self, node: &'a Node<'a>) -> bool {
        node.descendants().any(|inner| {
            let name = nodes::macro_name(inner).or_else(|| Some(Call::of(inner)?.name));
            name.is_some_and(|it| {
                it.contains("assert")
                    || FAILURES.contains(&it)
                    || self.module.test_code.contains(it)
            })
        })
    }

    fn fails(&self, statement: &'a Node<'a>) -> bool {
        let node = bare(statement);
        node.kind == "return_expression" && node.parts().any(|it| it.text.starts_with("Err("))
            || nodes::macro_name(node).is_some_and(|name| FAILURES.contains(&name))
    }
}
