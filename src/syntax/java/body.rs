//! Walks a method for its assertions, and for what keeps them from failing.

use std::collections::BTreeSet;

use super::{
    GRAMMAR,
    assertion::{self, MessagePlace},
    cases,
    nodes::{self, Call},
};
use crate::syntax::{
    Assertion, Body, Inert, Relation, Token, TokenKind,
    braces::{self, Context, Reader, Reading, Values, Walk, bare, truth},
    tree::Node,
};

const CHECKING_PREFIXES: &[&str] = &["assert", "check", "verify", "expect", "andExpect", "should"];
const ABORTS: &[&str] = &["AssumptionViolatedException", "TestAbortedException", "SkipException"];

pub fn read<'a>(
    method: &'a Node<'a>,
    locals: BTreeSet<&'a str>,
    constants: &Values<'a>,
    message_place: MessagePlace,
) -> Body {
    let Some(block) = method.child("body") else { return Body::default() };
    let reading = Reading::new(Reader::new(&GRAMMAR, locals, constants), block);
    let last = GRAMMAR.statements(block).last().copied().unwrap_or(block);
    let mut walker = Walker { reading, message_place, last };
    walker.block(block, &Context::default());
    for annotation in nodes::annotations(method) {
        if let Some(error) = annotation.get("expected").or(annotation.get("expectedExceptions")) {
            let claim =
                assertion::raises(&walker.reading.reader, annotation.node, last, Some(error));
            walker.reading.add(vec![claim], &Context::default());
        }
    }
    walker.reading.finish()
}

struct Walker<'a> {
    reading: Reading<'a>,
    message_place: MessagePlace,
    /// The last statement, which is the one that throws if the whole test is expected to.
    last: &'a Node<'a>,
}

impl<'a> Walk<'a> for Walker<'a> {
    fn reading(&mut self) -> &mut Reading<'a> {
        &mut self.reading
    }

    fn statement(&mut self, statement: &'a Node<'a>, context: &Context) {
        match statement.kind {
            "expression_statement" => self.expression(bare(statement), context),
            "local_variable_declaration" => {
                for (name, value) in nodes::declarators(statement) {
                    value.inspect(|value| self.value(value, context));
                    if let Some(value) = value.filter(|_| context.branch.is_empty()) {
                        self.reading.reader.values.insert(name, value);
                    }
                }
            }
            "assert_statement" if let Some(test) = statement.parts().next() => {
                let claims = self.reading.reader.of_condition(statement, test, true);
                self.reading.add(claims, context);
            }
            "return_statement" | "continue_statement" => {
                statement.parts().for_each(|value| self.value(value, context));
                if statement.parts().next().is_none() {
                    self.reading.exit(statement, context);
                }
            }
            "throw_statement" if ABORTS.iter().any(|it| statement.text.contains(it)) => {
                self.reading.skip(statement, context);
            }
            "throw_statement" if statement.text.contains("AssertionError") => {
                self.reading.add(vec![Assertion::failure(statement)], context);
            }
            "if_statement" => self.branches(statement, context),
            "block" => self.block(statement, context),
            "try_statement" | "try_with_resources_statement" => self.attempt(statement, context),
            "enhanced_for_statement"
            | "for_statement"
            | "while_statement"
            | "do_statement"
            | "synchronized_statement" => self.repetition(statement, context),
            "switch_expression" => {
                for arm in statement.child("body").into_iter().flat_map(Node::parts) {
                    let statements: Vec<_> = arm.parts().collect();
                    self.sequence(&statements, &context.within("case", arm.line));
                }
            }
            "labeled_statement" => statement.parts().for_each(|it| self.statement(it, context)),
            _ => self.inner_functions(statement, context),
        }
    }

    fn checks(&self, node: &'a Node<'a>) -> bool {
        node.descendants().any(|inner| {
            let name = inner.child("name").filter(|_| inner.kind == "method_invocation");
            inner.kind == "assert_statement" || name.is_some_and(|it| is_checking(it.text))
        })
    }

    fn fails(&self, statement: &'a Node<'a>) -> bool {
        // A stand-in for the code under test throws other errors as its job.
        statement.kind == "throw_statement" && statement.text.contains("AssertionError")
            || Call::of(bare(statement)).is_some_and(|call| assertion::is_failure(&call))
    }

    fn hands_over(&self, node: &'a Node<'a>) -> bool {
        let keeps = |name| matches!(name, "set" | "add" | "addError" | "completeExceptionally");
        matches!(node.kind, "assignment_expression" | "throw_statement")
            || Call::of(node).is_some_and(|it| keeps(it.name))
    }
}

impl<'a> Walker<'a> {
    fn expression(&mut self, node: &'a Node<'a>, context: &Context) {
        if let Some((target, value)) = node.child("left").zip(node.child("right")) {
            self.reading.reader.forget_inputs(target);
            return self.value(value, context);
        }
        let Some(call) = Call::of(node) else { return self.inner_functions(node, context) };
        if call.name.starts_with("assum") || is_abort(&call) || is_fluent_assumption(node) {
            return self.assumption(&call, context);
        }
        if !self.add_known(node, context) && !self.expectation(&call, context) {
            let claim = self.of_other_call(&call);
            self.reading.add(vec![claim], context);
            self.reading.reader.forget_inputs(node);
            self.inner_functions(node, context);
        }
    }

    /// Reads what is assigned, which may be an assertion that also gives a value.
    fn value(&mut self, value: &'a Node<'a>, context: &Context) {
        if !self.add_known(value, context) {
            self.inner_functions(value, context);
        }
        self.reading.reader.forget_inputs(value);
    }

    /// Adds the claims of an assertion of a known framework, and says whether it was one.
    fn add_known(&mut self, node: &'a Node<'a>, context: &Context) -> bool {
        let Some(claims) = assertion::of_call(&self.reading.reader, node, self.message_place)
        else {
            return false;
        };
        let expects_failure = claims.iter().any(|it| it.relation == Relation::Raises);
        self.reading.add(claims, context);
        if !expects_failure {
            self.inner_functions(node, context);
        }
        true
    }

    /// Reads the calls of JUnit 4's `ExpectedException`, and says whether this was one.
    fn expectation(&mut self, call: &Call<'a>, context: &Context) -> bool {
        let ([argument], Some(_)) = (&call.arguments[..], call.receiver) else { return false };
        let reader = &self.reading.reader;
        if call.name == "expect" && argument.kind == "class_literal" {
            let claim = assertion::raises(reader, call.node, self.last, Some(argument));
            self.reading.add(vec![claim], context);
            return true;
        }
        let raises =
            self.reading.body.assertions.iter_mut().rfind(|it| it.relation == Relation::Raises);
        let raises = raises.filter(|_| call.name == "expectMessage");
        raises.map(|it| it.pattern = reader.value(argument)).is_some()
    }

    fn assumption(&mut self, call: &Call<'a>, context: &Context) {
        let mut context = context.clone();
        let test = call.arguments.iter().find(|it| nodes::string(it).is_none());
        let truth = test.and_then(|it| truth(it));
        match (call.name, truth) {
            ("assumingThat", _) => {
                context
                    .guard
                    .extend(test.into_iter().flat_map(|it| self.reading.reader.tokens(it)));
                return self.inner_functions(call.node, &context);
            }
            ("assumeTrue", Some(true)) | ("assumeFalse", Some(false)) => return,
            ("assumeTrue" | "assumeFalse", Some(_)) | ("abort", _) => {}
            ("assumeTrue" | "assumeFalse", None) if let Some(test) = test => {
                context.branch.extend(self.reading.reader.tokens(test));
            }
            _ => context.branch.extend(self.reading.reader.tokens(call.node)),
        }
        self.reading.skip(call.node, &context);
    }

    fn of_other_call(&self, call: &Call<'a>) -> Assertion {
        let reader = &self.reading.reader;
        let is_test_code = call.receiver.is_none_or(|it| {
            matches!(it.text, "this" | "super")
                || it.kind == "identifier"
                    && ["Test", "Assert"].iter().any(|word| it.text.contains(word))
        });
        let is_assertion = call.name.starts_with("assert")
            || is_checking(call.name)
                && (is_test_code
                    || call.receiver.and_then(Call::of).is_some()
                        && call.name.starts_with("verify"));
        if !is_assertion {
            let relation = Relation::Call { name: call.name.to_owned(), is_test_code };
            let mut claim = reader.claim(call.node, relation, call.node);
            // The lambdas that it is given are read in their own right.
            let end = claim.subject.iter().position(|it| it.kind == TokenKind::Boundary);
            claim.subject.truncate(end.unwrap_or(usize::MAX));
            return claim;
        }
        let (subject, rest) = match (call.receiver.filter(|_| !is_test_code), &call.arguments[..]) {
            (Some(receiver), all) => (reader.tokens(receiver), all),
            (None, [first, rest @ ..]) if !rest.is_empty() => (reader.tokens(first), rest),
            (None, all) => (vec![Token::new(TokenKind::Name, call.name, call.node.line)], all),
        };
        Assertion {
            relation: Relation::Custom(call.name.to_owned()),
            subject,
            expected: rest.iter().flat_map(|argument| reader.value(argument)).collect(),
            ..Assertion::failure(call.node)
        }
    }

    fn attempt(&mut self, statement: &'a Node<'a>, context: &Context) {
        let steps = statement.child("body").map(|it| GRAMMAR.statements(it)).unwrap_or_default();
        let handler = statement.parts().find(|it| it.kind == "catch_clause");
        // `try { f(); fail(); } catch (E e) { ... }` says that `f()` throws an `E`.
        if let ([earlier @ .., code, last], Some(handler)) = (&steps[..], handler)
            && let Some((error, block)) = caught(handler).next().zip(handler.child("body"))
            && self.fails(last)
            && (!is_failure_type(error) || self.checks(block))
        {
            self.sequence(earlier, context);
            let mut claim = assertion::raises(&self.reading.reader, last, code, Some(error));
            claim.text = format!("try {{ {} fail(); }} catch ({})", code.excerpt(), error.text);
            self.reading.add(vec![claim], context);
            return self.block(block, context);
        }
        // An `Exception` is no failed assertion, but it keeps the assertions from being reached.
        braces::attempt(self, statement, context, |handler| {
            caught(handler).any(|it| is_failure_type(it) || it.text == "Exception")
        });
    }

    fn repetition(&mut self, statement: &'a Node<'a>, context: &Context) {
        let Some(body) = statement.child("body") else { return };
        if let Some(table) = statement.child("value").filter(|_| self.checks(body)) {
            let Reading { reader, body, .. } = &mut self.reading;
            // A row of the test's own objects is a step of the test, and no case.
            if table.kind != "identifier"
                && table.descendants().any(|it| reader.locals.contains(it.text))
            {
                body.has_unread_cases = true;
            } else {
                cases::add(table, &nodes::bound_names(statement), &reader.values, body);
            }
        }
        let never_runs = statement.kind != "do_statement"
            && statement.child("condition").and_then(truth) == Some(false);
        self.block(body, &context.made(never_runs.then_some(Inert::Unreachable)));
    }

    fn inner_functions(&mut self, node: &'a Node<'a>, context: &Context) {
        let is_function = matches!(node.kind, "lambda_expression" | "method_declaration");
        match node.child("body").filter(|_| is_function) {
            Some(body) if !self.checks(body) => {}
            Some(body) if body.kind == "block" => self.block(body, &context.nested()),
            Some(body) => self.expression(body, &context.nested()),
            None => {
                for part in node.parts() {
                    // As in `assertEquals("no", assertThrows(...).getMessage())`.
                    let is_inner =
                        node.kind == "argument_list" && part.text.starts_with("assertThrows");
                    if !(is_inner && self.add_known(part, context)) {
                        self.inner_functions(part, context);
                    }
                }
            }
        }
    }
}

fn is_checking(name: &str) -> bool {
    CHECKING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn is_abort(call: &Call<'_>) -> bool {
    call.name == "abort" && call.receiver.is_none_or(|it| it.text.ends_with("Assumptions"))
}

fn is_fluent_assumption<'a>(node: &'a Node<'a>) -> bool {
    Call::chain(node).first().is_some_and(|it| matches!(it.name, "assume" | "assumeThat"))
}

/// The types that a `catch` names.
fn caught<'a>(handler: &'a Node<'a>) -> impl Iterator<Item = &'a Node<'a>> {
    let parameter = handler.parts().take(1).flat_map(Node::parts);
    parameter.filter(|it| it.kind == "catch_type").flat_map(Node::parts)
}

/// Whether a failed assertion is of this type.
fn is_failure_type(error: &Node<'_>) -> bool {
    let names =
        ["Throwable", "Error", "AssertionError", "AssertionFailedError", "ComparisonFailure"];
    names.contains(&nodes::simple_name(error))
}
