//! Reads what a function checks, the tables that it runs over, and where it is skipped.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    GO,
    assertion::ANY_ERROR,
    calls::SKIPS,
    cases,
    nodes::{self, Call},
};
use crate::syntax::{
    Assertion, Body, Inert, Relation, Token, TokenKind,
    braces::{Context, Reader, Reading, Values, Walk, bare, truth},
    spell,
    tree::Node,
};

const FAILURES: &[&str] = &["Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"];

/// What a file offers each of its functions.
#[derive(Default)]
pub struct Package<'a> {
    pub values: Values<'a>,
    /// What each type is defined as.
    pub types: Values<'a>,
    pub functions: Values<'a>,
    /// The names under which libraries of assertions are imported.
    pub libraries: BTreeSet<&'a str>,
}

/// A `t.Run` with a fixed title, which is a test in its own right.
pub struct Subtest<'a> {
    pub title: &'a str,
    pub call: &'a Node<'a>,
    pub function: &'a Node<'a>,
    pub context: Context,
    pub values: Values<'a>,
}

pub struct Walker<'a, 'b> {
    pub reading: Reading<'a>,
    pub package: &'b Package<'a>,
    /// The variables that hold a `testing.T` or the like.
    pub testers: BTreeSet<&'a str>,
    /// The receiver of a method, which in a suite has the assertions.
    pub suite: Option<&'a str>,
    /// The call that last set each error, and whether that error has been looked at.
    errors: BTreeMap<&'a str, (&'a Node<'a>, bool)>,
    /// What the headers of the `if` statements around this point set.
    inlined: Values<'a>,
    types: Values<'a>,
    /// Unset where subtests stay part of the function, as in a helper or a loop.
    subtests: Option<Vec<Subtest<'a>>>,
}

impl<'a, 'b> Walker<'a, 'b> {
    /// Prepares to read `block`, which is all or part of the body of `function`.
    pub fn new(
        function: &'a Node<'a>,
        block: &'a Node<'a>,
        locals: BTreeSet<&'a str>,
        package: &'b Package<'a>,
    ) -> Self {
        let is_tester = |it: &&Node<'_>| {
            it.kind == "parameter_declaration"
                && it.child("type").is_some_and(|it| {
                    it.text.contains("testing.") || it.text.rsplit(['.', '*']).next() == Some("C")
                })
        };
        let parameters = function.child("parameters").into_iter().chain([block]);
        let testers =
            parameters.flat_map(Node::descendants).filter(is_tester).flat_map(nodes::names);
        let receiver =
            function.child("receiver").and_then(|list| list.parts().next()?.child("name"));
        Self {
            reading: Reading::new(Reader::new(&GO, locals, &package.values), block),
            package,
            testers: testers.map(|name| name.text).chain(["t", "tb"]).collect(),
            suite: receiver.map(|name| name.text),
            errors: BTreeMap::new(),
            inlined: Values::new(),
            types: Values::new(),
            subtests: None,
        }
    }

    /// Sets the subtests apart. `values` are those that the code around the test has set.
    pub fn of_test(mut self, values: Values<'a>) -> Self {
        self.reading.reader.values.extend(values);
        self.subtests = Some(Vec::new());
        self
    }

    pub fn read(mut self, block: &'a Node<'a>) -> (Body, Vec<Subtest<'a>>) {
        self.block(block, &Context::default());
        for name in self.errors.keys().copied().collect::<Vec<_>>() {
            self.forget_error(name);
        }
        let mut body = self.reading.finish();
        // That there is an error goes without saying once the test says which.
        let is_vague = |it: &Assertion| it.pattern.is_empty() && spell(&it.expected) == ANY_ERROR;
        let exact = body
            .assertions
            .iter()
            .filter(|it| it.relation == Relation::Raises && !is_vague(it) && it.inert.is_none());
        let exact: BTreeSet<String> = exact.map(|it| spell(&it.subject)).collect();
        body.assertions.retain(|it| !is_vague(it) || !exact.contains(&spell(&it.subject)));
        body.assertions.sort_by_key(|it| it.line);
        (body, self.subtests.unwrap_or_default())
    }

    /// Puts calls in place of the variables that hold their results, from the claim `from` on.
    fn resolve(&mut self, from: usize, is_fatal: bool) {
        let Reading { reader, body, .. } = &mut self.reading;
        for claim in &mut body.assertions[from..] {
            let name = spell(&claim.subject);
            if let Some((call, is_seen)) = self.errors.get_mut(name.as_str())
                && matches!(claim.relation, Relation::Succeeds | Relation::Raises)
            {
                *is_seen = true;
                claim.subject = reader.tokens(call);
            } else {
                let inline = |token: &Token| match self.inlined.get(token.text.as_str()) {
                    Some(value) if token.kind == TokenKind::Variable => reader.tokens(value),
                    _ => vec![token.clone()],
                };
                claim.subject = claim.subject.iter().flat_map(inline).collect();
            }
            // Where the test goes on after an error, the call is no step towards something else.
            let stands_alone = self.inlined.contains_key(name.as_str()) || name.ends_with(')');
            if claim.relation == Relation::Succeeds && !is_fatal && stands_alone {
                claim.relation = Relation::Instance;
                claim.expected = vec![Token::new(TokenKind::Name, "Ok", claim.line)];
            }
        }
    }

    /// Notes that nothing comes of the error of `call`.
    fn swallow(&mut self, at: &Node<'_>, call: &Node<'_>) {
        let claim = self.reading.reader.claim(at, Relation::Succeeds, call);
        self.reading.add(vec![claim], &Context::default().made(Some(Inert::Swallowed)));
    }

    fn forget_error(&mut self, name: &str) {
        if let Some((call, false)) = self.errors.remove(name) {
            self.swallow(call, call);
        }
    }

    /// An error that is handed on, or returned, may be checked elsewhere.
    fn see_errors(&mut self, code: &Node<'_>) {
        for node in code.descendants().filter(|it| it.kind == "identifier") {
            if let Some((_, is_seen)) = self.errors.get_mut(node.text) {
                *is_seen = true;
            }
        }
    }

    fn assign(&mut self, statement: &'a Node<'a>, context: &Context) {
        let Some((targets, values)) = nodes::assignment(statement) else { return };
        for value in &values {
            self.see_errors(value);
            match Call::of(value).and_then(|call| self.claims(value, &call)) {
                Some(_) => self.call(value, context),
                None => self.closures(value, context),
            }
            if !Call::of(value).is_some_and(|it| matches!(it.name, "Diff" | "DeepEqual" | "Equal"))
            {
                self.reading.reader.forget_inputs(value);
            }
        }
        if let (Some(last), [call]) = (targets.last(), values.as_slice())
            && call.kind == "call_expression"
        {
            if last.text == "_" {
                self.swallow(statement, call);
            } else if nodes::is_error(last.text) {
                self.forget_error(last.text);
                self.errors.insert(last.text, (call, false));
            }
        }
        let is_plain = statement.child("operator").is_none_or(|it| it.text == "=");
        let is_sure = statement.kind != "assignment_statement" || context.branch.is_empty();
        for (position, target) in targets.iter().enumerate() {
            match values.get(position).filter(|_| targets.len() == values.len()) {
                Some(value) if is_plain && is_sure => {
                    self.reading.reader.values.insert(target.text, value)
                }
                _ => self.reading.reader.values.remove(target.text),
            };
        }
    }

    fn call(&mut self, node: &'a Node<'a>, context: &Context) {
        let Some(call) = Call::of(node) else { return };
        let is_of_suite = call.receiver.is_some_and(|it| Some(it.text) == self.suite);
        let runs = self.is_method(&call, &["Run", "Fuzz"]) || is_of_suite && call.name == "Run";
        let from = self.reading.body.assertions.len();
        if self.is_method(&call, SKIPS)
            || call.callee.text == "os.Exit" && spell_arguments(&call) == "0"
        {
            self.reading.skip(node, context);
        } else if let Some(is_certain) = self.skips_through(&call) {
            let maybe = context.within(call.name, node.line);
            self.reading.skip(node, if is_certain { context } else { &maybe });
        } else if self.is_method(&call, FAILURES) {
            self.see_errors(node);
            // In a branch of a `switch` or `select`, the failure is that branch's claim.
            self.reading.add(vec![Assertion::failure(node)], context);
        } else if self.is_method(&call, &["Add"]) {
            cases::add_seed(node, &call, &mut self.reading);
        } else if self.is_method(&call, &["Log", "Logf", "Helper", "Parallel"]) {
        } else if let Some(function) =
            call.arguments.last().filter(|it| runs && it.kind == "func_literal")
        {
            self.subtest(node, &call, function, context);
        } else if let Some(claims) = self.claims(node, &call) {
            self.reading.add(claims, context);
            self.resolve(from, call.callee.text.to_lowercase().contains("require"));
            self.see_errors(node);
            self.closures(node, context);
        } else {
            let is_test_code = is_of_suite || call.arguments.iter().any(|it| self.is_tester(it));
            let name = call.arguments.last().filter(|_| runs).map_or(call.name, |it| it.text);
            let relation = Relation::Call { name: name.to_owned(), is_test_code };
            if call.callee.kind != "func_literal" {
                let claim = self.reading.reader.claim(node, relation, node);
                self.reading.add(vec![claim], context);
            }
            self.see_errors(node);
            self.closures(node, context);
            self.reading.reader.forget_inputs(node);
        }
    }

    fn subtest(
        &mut self,
        node: &'a Node<'a>,
        call: &Call<'a>,
        function: &'a Node<'a>,
        context: &Context,
    ) {
        let title = call.arguments.first().and_then(|it| nodes::string(it));
        if let Some((title, subtests)) =
            title.zip(self.subtests.as_mut()).filter(|_| !context.is_nested)
        {
            let reader = &self.reading.reader;
            let mut values = reader.values.clone();
            values.retain(|name, _| reader.locals.contains(name));
            subtests.push(Subtest {
                title,
                call: node,
                function,
                context: context.clone(),
                values,
            });
            // It stands for the subtest's checks, so that a `return` before it counts as early.
            let relation = Relation::Call { name: String::new(), is_test_code: true };
            self.reading.add(vec![Assertion { relation, ..Assertion::failure(node) }], context);
        } else if let Some(block) = function.child("body") {
            self.block(block, context);
        }
    }

    /// Reads the functions that are written out in an expression.
    fn closures(&mut self, node: &'a Node<'a>, context: &Context) {
        match node.child("body").filter(|_| node.kind == "func_literal") {
            Some(block) => self.block(block, &context.nested()),
            None => node.parts().for_each(|part| self.closures(part, context)),
        }
    }

    fn condition(&mut self, statement: &'a Node<'a>, context: &Context) {
        let around = self.inlined.clone();
        if let Some(header) = statement.child("initializer") {
            self.statement(header, context);
            let (targets, values) = nodes::assignment(header).unwrap_or_default();
            if targets.len() == values.len() {
                self.inlined.extend(targets.iter().map(|it| it.text).zip(values));
            }
        }
        if let Some((test, block)) =
            statement.child("condition").zip(statement.child("consequence"))
        {
            let statements = GO.statements(block);
            let failure = statements.iter().find(|it| self.fails(it));
            let mut probes = test.descendants().filter_map(|it| Some((it, Call::of(it)?)));
            if let Some(failure) = failure {
                self.demand(test, !failure.text.contains(".Error"), context);
                statement.child("alternative").into_iter().for_each(|it| self.block(it, context));
            } else if let Some((node, _)) = probes.find(|(_, call)| self.is_library(call)) {
                // `if assert.NoError(t, err) { ... }` has failed already if it is not taken.
                self.call(node, context);
                self.block(
                    block,
                    &Context { has_checked: true, ..context.within("if", test.line) },
                );
            } else if statement.child("alternative").is_none()
                && statements.iter().all(|it| self.is_report(it))
            {
                self.demand(test, true, &context.made(Some(Inert::Swallowed)));
            } else {
                self.see_errors(test);
                self.branches(statement, context);
            }
        }
        self.inlined = around;
    }

    /// Adds the claims made by failing when `test` holds.
    fn demand(&mut self, test: &'a Node<'a>, is_fatal: bool, context: &Context) {
        let from = self.reading.body.assertions.len();
        let mut claims = self.reading.reader.of_condition(test, test, false);
        for claim in &mut claims {
            claim.text.insert_str(0, "if ");
        }
        self.reading.add(claims, context);
        self.resolve(from, is_fatal);
        self.see_errors(test);
    }

    /// Whether the statement only prints.
    fn is_report(&self, statement: &'a Node<'a>) -> bool {
        Call::of(bare(statement)).is_some_and(|call| {
            self.is_method(&call, &["Log", "Logf"])
                || ["fmt.Print", "log.Print"].iter().any(|it| call.callee.text.starts_with(it))
        })
    }

    fn repetition(&mut self, statement: &'a Node<'a>, context: &Context) {
        let Some(block) = statement.child("body") else { return };
        let mut never_runs = statement.parts().next().and_then(truth) == Some(false);
        let is_handed_on = |it: Call<'_>| {
            it.arguments.iter().any(|it| self.is_tester(it)) || self.is_method(&it, &["Run", "Add"])
        };
        let clause = statement.parts().find(|it| it.kind.ends_with("_clause"));
        if let Some(clause) = clause {
            if self.checks(block) || block.descendants().filter_map(Call::of).any(is_handed_on) {
                cases::add(clause, block, &self.types, self.package, &mut self.reading);
            }
            never_runs = clause.child("right").is_some_and(|it| it.text == "0");
            let counter = clause.child("initializer").unwrap_or(clause);
            for target in counter.child("left").into_iter().flat_map(nodes::items) {
                self.reading.reader.values.remove(target.text);
            }
        }
        let subtests = self.subtests.take();
        self.block(block, &context.made(never_runs.then_some(Inert::Unreachable)));
        self.subtests = subtests;
    }

    fn choice(&mut self, statement: &'a Node<'a>, context: &Context) {
        statement.child("initializer").into_iter().for_each(|it| self.statement(it, context));
        let is_chain =
            statement.kind == "expression_switch_statement" && statement.child("value").is_none();
        for arm in statement.parts().filter(|it| it.kind.ends_with("_case")) {
            let Some(block) = arm.parts().find(|it| it.kind == "statement_list") else { continue };
            let failure = block.parts().find(|it| self.fails(it));
            match (arm.child("value").filter(|_| is_chain), failure) {
                (Some(tests), Some(_)) => {
                    tests.parts().for_each(|it| self.demand(it, true, context));
                }
                _ => self.block(
                    block,
                    &Context { has_checked: true, ..context.within("case", arm.line) },
                ),
            }
        }
        self.see_errors(statement);
    }
}

fn spell_arguments(call: &Call<'_>) -> String {
    call.arguments.iter().map(|it| it.text).collect()
}

impl<'a> Walk<'a> for Walker<'a, '_> {
    fn reading(&mut self) -> &mut Reading<'a> {
        &mut self.reading
    }

    fn statement(&mut self, statement: &'a Node<'a>, context: &Context) {
        match statement.kind {
            "expression_statement" => self.call(bare(statement), context),
            "defer_statement" | "go_statement" => self.closures(statement, context),
            "short_var_declaration"
            | "assignment_statement"
            | "var_declaration"
            | "const_declaration" => {
                for spec in nodes::specs(statement) {
                    self.assign(spec, context);
                }
            }
            "type_declaration" => {
                let specs = nodes::specs(statement).into_iter();
                self.types.extend(
                    specs.filter_map(|it| Some((it.child("name")?.text, it.child("type")?))),
                );
            }
            "return_statement" | "continue_statement" => {
                self.see_errors(statement);
                self.reading.exit(statement, context);
                self.closures(statement, context);
            }
            "if_statement" => self.condition(statement, context),
            "for_statement" => self.repetition(statement, context),
            "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
                self.choice(statement, context);
            }
            "block" => self.block(statement, context),
            "labeled_statement" => statement.parts().for_each(|it| self.statement(it, context)),
            _ => self.see_errors(statement),
        }
    }

    fn checks(&self, node: &'a Node<'a>) -> bool {
        node.descendants().filter_map(Call::of).any(|call| {
            self.is_method(&call, FAILURES)
                || self.is_method(&call, &["Assert", "Check"])
                || self.is_library(&call)
                || call.name == "Expect"
                || call.receiver.is_some_and(|it| Some(it.text) == self.suite)
                || call.arguments.first().is_some_and(|it| self.is_tester(it))
        })
    }

    fn fails(&self, statement: &'a Node<'a>) -> bool {
        Call::of(bare(statement)).is_some_and(|call| {
            self.is_method(&call, FAILURES)
                || call.name.starts_with("Fail") && self.is_library(&call)
                || call.callee.text == "panic"
                || call.callee.text.starts_with("log.Fatal")
        })
    }
}
