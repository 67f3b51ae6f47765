//! Walks a function for its assertions, and for what keeps them from failing.

use std::collections::BTreeSet;

use super::{
    GRAMMAR, assertion, cases,
    nodes::{self, Chain},
    registration::Registration,
};
use crate::syntax::{
    Assertion, Body, Inert, Relation, TokenKind,
    braces::{self, Context, Reader, Reading, Values, Walk, bare, binary, truth},
    spell,
    tree::Node,
};

/// Calls that give a promise, whose failure is lost unless the test waits for it.
const PROMISES: &[&str] = &[
    "resolves",
    "rejects",
    "doesNotReject",
    "eventually",
    "rejected",
    "rejectedWith",
    "fulfilled",
    "throwsAsync",
    "notThrowsAsync",
    "poll",
    "then",
    "waitFor",
];
const TIMERS: &[&str] = &["setTimeout", "setImmediate"];
const CHECKING_PREFIXES: &[&str] = &["assert", "check", "verify", "expect"];

/// Reads a function. Any other code is read as if it were the body of one.
pub fn read<'a>(
    code: &'a Node<'a>,
    locals: BTreeSet<&'a str>,
    constants: &Values<'a>,
    test_imports: &BTreeSet<&'a str>,
) -> Body {
    let block = code.child("body").filter(|_| nodes::is_function(code));
    let mentioned = code
        .descendants()
        .filter_map(|it| constants.get_key_value(it.text).filter(|_| it.kind == "identifier"));
    let mentioned: Values<'a> = mentioned.map(|(name, value)| (*name, *value)).collect();
    let reading = Reading::new(Reader::new(&GRAMMAR, locals, &mentioned), block.unwrap_or(code));
    let mut walker = Walker { reading, test_imports, has_callback: has_callback(code) };
    match block {
        Some(block) => walker.function_body(block, &Context::default()),
        None => walker.inner_functions(code, &Context::default()),
    }
    walker.reading.finish()
}

/// Whether the test tells the runner itself when it is over.
fn has_callback(function: &Node<'_>) -> bool {
    let ends = |name: &&str| {
        ["(", ")", ",", ".end", ".plan"].iter().any(|next| {
            function.child("body").is_some_and(|body| body.text.contains(&format!("{name}{next}")))
        })
    };
    nodes::parameters(function).iter().any(ends) || function.text.contains("new Promise")
}

struct Walker<'a, 'b> {
    reading: Reading<'a>,
    test_imports: &'b BTreeSet<&'a str>,
    has_callback: bool,
}

impl<'a> Walk<'a> for Walker<'a, '_> {
    fn reading(&mut self) -> &mut Reading<'a> {
        &mut self.reading
    }

    fn statement(&mut self, statement: &'a Node<'a>, context: &Context) {
        match statement.kind {
            "expression_statement" => self.expression(bare(statement), false, context),
            "return_statement" | "continue_statement" => {
                let value = statement.parts().next();
                value.inspect(|value| self.expression(value, true, context));
                let does_more =
                    |it| self.checks(it) || self.hands_over(it) || is_skip(&Chain::of(it));
                if !value.is_some_and(does_more) {
                    self.reading.exit(statement, context);
                }
            }
            "throw_statement" if !context.is_nested && self.fails(statement) => {
                self.reading.add(vec![Assertion::failure(statement)], context);
            }
            "if_statement" if self.only_narrows(statement) => {
                let branch = statement.child("consequence").filter(|it| self.checks(it));
                branch.inspect(|branch| self.block(branch, context));
            }
            "if_statement" => self.branches(statement, context),
            "statement_block" => self.block(statement, context),
            "try_statement" => braces::attempt(self, statement, context, |_| true),
            "for_in_statement" | "for_statement" | "while_statement" | "do_statement" => {
                self.repetition(statement.child("right"), statement, context);
            }
            "switch_statement" => {
                for arm in statement.child("body").into_iter().flat_map(Node::parts) {
                    let statements: Vec<_> = arm.parts().filter(|it| it.field == "body").collect();
                    self.sequence(&statements, &context.within("case", arm.line));
                }
            }
            "function_declaration" => self.definition(statement, statement, context),
            _ if nodes::is_declaration(statement) => {
                statement.parts().for_each(|declarator| self.declarator(declarator, context));
            }
            _ => self.inner_functions(statement, context),
        }
    }

    fn checks(&self, node: &'a Node<'a>) -> bool {
        node.descendants().any(|inner| match inner.kind {
            "identifier" | "property_identifier" => {
                inner.text == "should"
                    || CHECKING_PREFIXES.iter().any(|it| inner.text.starts_with(it))
                        && matches!(inner.field, "function" | "object" | "property")
            }
            "call_expression" => assertion::is_of_context(&self.reading.reader, inner),
            _ => false,
        })
    }

    fn fails(&self, statement: &'a Node<'a>) -> bool {
        let chain = Chain::of(bare(statement));
        statement.kind == "throw_statement" && !self.hands_over(statement)
            || matches!(chain.name(), "fail" | "unreachable") && !chain.links.is_empty()
    }

    fn hands_over(&self, node: &'a Node<'a>) -> bool {
        let callee = node.child("function").map_or("", |callee| callee.text);
        let has_arguments = node.child("arguments").is_some_and(|it| it.parts().next().is_some());
        node.kind == "assignment_expression"
            || node.kind == "throw_statement" && node.parts().all(|it| it.kind == "identifier")
            || has_arguments
                && matches!(callee, "done" | "reject" | "Promise.reject" | "t.end" | "cb")
    }
}

impl<'a> Walker<'a, '_> {
    fn function_body(&mut self, body: &'a Node<'a>, context: &Context) {
        if body.kind == "statement_block" {
            self.block(body, context);
        } else {
            self.expression(body, true, context);
        }
    }

    /// Whether an `if` asks what the test has just asserted, as TypeScript needs it to.
    fn only_narrows(&self, statement: &'a Node<'a>) -> bool {
        let (Some(test), None) = (statement.child("condition"), statement.child("alternative"))
        else {
            return false;
        };
        let Some(last) = self.reading.body.assertions.last() else { return false };
        // A branch with checks must be the one that is taken, and any other must not be.
        let is_taken = statement.child("consequence").is_some_and(|it| self.checks(it));
        let follows = |asked: &Assertion| {
            asked.subject == last.subject
                && match (&asked.relation, &last.relation, spell(&last.expected).as_str()) {
                    (Relation::Truthy, Relation::Equal, "True")
                    | (Relation::Falsy, Relation::Equal, "False")
                    | (Relation::Truthy, Relation::Differs, "None" | "undefined") => true,
                    (one, other, _) => one == other && asked.expected == last.expected,
                }
        };
        last.inert.is_none()
            && last.condition.is_empty()
            && self.reading.reader.of_condition(test, test, is_taken).iter().all(follows)
    }

    /// `is_awaited` says whether something waits for the value, should it be a promise.
    fn expression(&mut self, node: &'a Node<'a>, is_awaited: bool, context: &Context) {
        match (node.kind, binary(node)) {
            ("await_expression" | "sequence_expression" | "array", _) => {
                let is_awaited = is_awaited || node.kind == "await_expression";
                node.parts().for_each(|part| self.expression(part, is_awaited, context));
            }
            ("unary_expression", _) => {
                node.parts().for_each(|part| self.expression(part, false, context));
            }
            ("assignment_expression" | "augmented_assignment_expression", _) => {
                if let Some((target, value)) = node.child("left").zip(node.child("right")) {
                    self.reading.reader.forget_inputs(target);
                    self.value(value, context);
                }
            }
            (_, Some((left, operator @ ("&&" | "||"), right))) if self.checks(right) => {
                let is_dead = truth(left) == Some(operator == "||");
                let mut inner = context.made(is_dead.then_some(Inert::Unreachable));
                inner.guard.extend(self.reading.reader.tokens(left));
                self.expression(right, is_awaited, &inner);
            }
            ("call_expression" | "member_expression", _) => self.chain(node, is_awaited, context),
            _ => self.inner_functions(node, context),
        }
    }

    fn chain(&mut self, node: &'a Node<'a>, is_awaited: bool, context: &Context) {
        // A subtest is a test of its own.
        if Registration::of(node, &self.reading.reader.values)
            .is_some_and(|it| it.callback.is_some())
        {
            return;
        }
        let chain = Chain::of(node);
        if is_skip(&chain) {
            return self.skip(node, &chain, context);
        }
        let is_promise = PROMISES.iter().any(|name| chain.has(name) || chain.root.text == *name);
        let is_lost = !self.has_callback
            && (is_promise && !is_awaited || TIMERS.contains(&chain.root.text))
            || self.is_caught(&chain);
        let context = &context.made(is_lost.then_some(Inert::Swallowed));
        if let Some(claims) = assertion::of_chain(&self.reading.reader, node, &chain) {
            let expects_failure = claims.iter().any(|it| it.relation == Relation::Raises);
            self.reading.add(claims, context);
            if !expects_failure {
                self.inner_functions(node, context);
            }
        } else if let Some((table, function)) = nodes::iteration(node) {
            self.repetition(Some(table), function, &context.nested());
        } else if chain.root.text == "Promise" {
            for argument in chain.links.iter().flat_map(nodes::Link::arguments) {
                self.operand(argument, is_awaited, context);
            }
        } else {
            let claims = self.of_other_call(node, &chain);
            self.reading.add(claims, context);
            self.reading.reader.forget_inputs(node);
            self.inner_functions(node, context);
        }
    }

    /// Whether the chain ends in a `.catch` that neither checks nor passes on what it gets.
    fn is_caught(&self, chain: &Chain<'a>) -> bool {
        let swallows = |handler: &&'a Node<'a>| {
            let passes_on = |it: &'a Node<'a>| self.fails(it) || self.hands_over(it);
            nodes::is_function(handler)
                && !self.checks(handler)
                && !handler.descendants().any(passes_on)
        };
        chain.name() == "catch" && chain.arguments().iter().any(swallows)
    }

    fn skip(&mut self, call: &'a Node<'a>, chain: &Chain<'a>, context: &Context) {
        let mut context = context.clone();
        // Vitest and Playwright take a condition.
        if let Some(test) = chain.arguments().first().filter(|it| nodes::string(it).is_none()) {
            match truth(test) {
                Some(true) => {}
                Some(false) => return,
                None => context.branch.extend(self.reading.reader.tokens(test)),
            }
        }
        self.reading.skip(call, &context);
    }

    fn of_other_call(&self, node: &'a Node<'a>, chain: &Chain<'a>) -> Vec<Assertion> {
        let reader = &self.reading.reader;
        let (name, root) = (chain.name(), chain.root.text);
        // An `expect` with no matcher, like `expect.assertions`, claims nothing of the code.
        if node.kind != "call_expression" || root == "expect" {
            return Vec::new();
        }
        let is_written_here = reader.values.get(root).is_some_and(|it| nodes::is_function(it));
        let is_test_code = is_written_here || self.test_imports.contains(root);
        let is_checking = name.starts_with("assert")
            || name.starts_with("expect")
            || is_test_code && CHECKING_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        if !is_checking {
            let relation = Relation::Call { name: name.to_owned(), is_test_code };
            let mut claim = reader.claim(node, relation, node);
            // The functions that it is given are read in their own right.
            let end = claim.subject.iter().position(|it| it.kind == TokenKind::Boundary);
            claim.subject.truncate(end.unwrap_or(usize::MAX));
            return vec![claim];
        }
        let arguments = chain.arguments();
        let (subject, rest) = match arguments.as_slice() {
            [first, rest @ ..] if !rest.is_empty() => (*first, rest),
            all => (node.child("function").unwrap_or(node), all),
        };
        let expected = rest.iter().flat_map(|argument| reader.value(argument)).collect();
        vec![Assertion {
            expected,
            ..reader.claim(node, Relation::Custom(name.to_owned()), subject)
        }]
    }

    fn declarator(&mut self, declarator: &'a Node<'a>, context: &Context) {
        let Some((name, value)) = declarator.child("name").zip(declarator.child("value")) else {
            return;
        };
        if nodes::is_function(value) {
            self.definition(declarator, value, context);
        } else {
            self.value(value, context);
        }
        // An empty collection is there to be filled.
        if context.branch.is_empty() && !matches!(value.text, "[]" | "{}") {
            self.reading.reader.values.insert(name.text, nodes::unwrap(value));
        }
    }

    /// Reads what is assigned, which may be an assertion that also gives a value.
    fn value(&mut self, value: &'a Node<'a>, context: &Context) {
        let inner = nodes::unwrap(value);
        match assertion::of_chain(&self.reading.reader, inner, &Chain::of(inner)) {
            Some(claims) => self.reading.add(claims, context),
            None => self.inner_functions(value, context),
        }
        self.reading.reader.forget_inputs(value);
    }

    fn operand(&mut self, node: &'a Node<'a>, is_awaited: bool, context: &Context) {
        if self.checks(node) {
            self.expression(node, is_awaited, context);
        }
    }

    fn definition(&mut self, named: &Node<'_>, function: &'a Node<'a>, context: &Context) {
        let name = named.child("name").map_or("", |name| name.text);
        let mut mentions = self.reading.body.tokens.iter().filter(|token| token.text == name);
        let is_unused = mentions.nth(1).is_none();
        self.inner_functions(function, &context.made(is_unused.then_some(Inert::Unreachable)));
    }

    fn inner_functions(&mut self, node: &'a Node<'a>, context: &Context) {
        match node.child("body").filter(|_| nodes::is_function(node)) {
            // A stand-in may throw or branch as it likes, and claims nothing by that.
            Some(body) if self.checks(body) || self.calls_test_code(body) => {
                self.function_body(body, &context.nested());
            }
            Some(_) => {}
            None => node.parts().for_each(|part| self.inner_functions(part, context)),
        }
    }

    fn calls_test_code(&self, code: &Node<'_>) -> bool {
        code.descendants().filter(|it| it.field == "function" && it.kind == "identifier").any(
            |it| {
                self.test_imports.contains(it.text)
                    || self
                        .reading
                        .reader
                        .values
                        .get(it.text)
                        .is_some_and(|it| nodes::is_function(it))
            },
        )
    }

    fn repetition(&mut self, table: Option<&'a Node<'a>>, node: &'a Node<'a>, context: &Context) {
        let Some(body) = node.child("body") else { return };
        if let Some(table) = table.filter(|_| self.checks(body) || self.calls_test_code(body)) {
            let reader = &self.reading.reader;
            // A row of the test's own objects is a step of the test, and no case.
            let has_locals = table.parts().any(|row| reader.locals.contains(row.text));
            let rows = cases::rows(table, &nodes::parameters(node), &reader.values);
            match rows.filter(|_| !has_locals || table.kind != "array") {
                Some(rows) => self.reading.body.cases.extend(rows),
                None => self.reading.body.has_unread_cases = true,
            }
        }
        let never_runs = table.is_some_and(|it| it.text == "[]")
            || node.kind == "while_statement"
                && node.child("condition").and_then(truth) == Some(false);
        let context = context.made(never_runs.then_some(Inert::Unreachable));
        if nodes::is_function(node) {
            self.function_body(body, &context);
        } else {
            self.block(body, &context);
        }
    }
}

/// Whether the call skips the test that is running, as `this.skip()` and `t.todo()` do.
fn is_skip(chain: &Chain<'_>) -> bool {
    let [only] = chain.links.as_slice() else { return false };
    only.call.is_some()
        && match chain.root.text {
            "skip" | "pending" => only.name.is_empty(),
            "this" | "t" | "st" | "ctx" | "context" | "test" | "testInfo" => {
                matches!(only.name, "skip" | "todo" | "fixme")
            }
            _ => false,
        }
}
