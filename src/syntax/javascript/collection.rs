//! Finds the tests of a file, with all that reaches them from the suites and code around them.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    GRAMMAR, body, cases,
    nodes::{self, Chain},
    registration::{Kind, Registration, heading},
};
use crate::syntax::{
    Body, Collection, Function, Miss, Relation, Skip, Source, Test,
    braces::{Values, bare, is_jump, prepared_values, tokens, truth},
    tree::Node,
};

/// What holds for every test that is declared at some point.
#[derive(Clone, Default)]
struct Scope<'a> {
    groups: Vec<String>,
    /// The titles down to this point, as ids have them.
    id_parts: Vec<String>,
    skips: Vec<Skip>,
    /// Each table that the point runs over, with the variables that it fills.
    tables: Vec<(&'a Node<'a>, Vec<&'a str>)>,
    /// The parameters of the loops and functions around it.
    variables: BTreeSet<&'a str>,
    miss: Option<Miss>,
    is_focused: bool,
    is_in_test: bool,
    is_in_helper: bool,
}

struct Collector<'a> {
    is_test_module: bool,
    /// Whether a test may be declared inside another by the same call.
    allows_nesting: bool,
    values: Values<'a>,
    test_imports: BTreeSet<&'a str>,
    mentions: BTreeMap<&'a str, usize>,
    /// The first `.only`.
    focus: Option<Skip>,
    /// For each test, whether it is under an `.only`.
    focused: Vec<bool>,
    source: Source,
}

pub fn read<'a>(root: &'a Node<'a>, is_test_module: bool) -> Source {
    let mut mentions = BTreeMap::new();
    for name in root.descendants().filter(|node| node.kind.ends_with("identifier")) {
        *mentions.entry(name.text).or_default() += 1;
    }
    let mut collector = Collector {
        is_test_module,
        allows_nesting: root.text.contains("node:test"),
        values: Values::new(),
        test_imports: BTreeSet::new(),
        mentions,
        focus: None,
        focused: Vec::new(),
        source: Source::default(),
    };
    collector.block(root, &Scope::default());
    collector.finish()
}

impl<'a> Collector<'a> {
    fn block(&mut self, block: &'a Node<'a>, scope: &Scope<'a>) {
        let statements = GRAMMAR.statements(block);
        let mut hidden = Vec::new();
        for statement in &statements {
            for (name, value) in self.bindings(statement) {
                hidden.push((name, self.values.insert(name, value)));
            }
        }
        let mut scope = scope.clone();
        // A hook serves its whole suite, wherever it stands.
        for statement in &statements {
            let hook = Registration::of(bare(statement), &self.values);
            if let Some(hook) = hook.filter(|it| it.kind == Kind::Hook) {
                let helper = self.function(hook.title, statement.line, hook.callback, &scope);
                scope
                    .skips
                    .extend(helper.body.skips.iter().filter(|it| !it.is_early_return).cloned());
                self.source.helpers.push(helper);
                let values = hook.callback.map(|it| prepared_values(&GRAMMAR, it, &scope.groups));
                self.source.helpers.extend(values.into_iter().flatten());
            }
        }
        for statement in statements {
            self.visit(statement, &scope);
            scope.skips.extend(stop(statement));
        }
        for (name, value) in hidden.into_iter().rev() {
            match value {
                Some(value) => self.values.insert(name, value),
                None => self.values.remove(name),
            };
        }
    }

    /// The names that a statement binds, with their values. A default import stands for its source.
    fn bindings(&mut self, statement: &'a Node<'a>) -> Vec<(&'a str, &'a Node<'a>)> {
        let statement = nodes::exported(statement);
        let with_value =
            |node: &'a Node<'a>| Some((node.child("name")?.text, node.child("value")?));
        if let Some(source) = statement.child("source") {
            let names = statement.descendants().filter(|node| node.kind == "identifier");
            self.test_imports.extend(names.map(|it| it.text).filter(|_| is_test_code(source)));
            let binding = |node: &'a Node<'a>| match node.kind {
                "import_clause" => Some((node.parts().next()?.text, source)),
                _ => Some((node.child("alias")?.text, node.child("name")?)),
            };
            let is_package = !source.text.contains("./");
            return statement.descendants().filter_map(binding).filter(|_| is_package).collect();
        }
        if nodes::is_function(statement) {
            return statement
                .child("name")
                .map(|name| (name.text, statement))
                .into_iter()
                .collect();
        }
        let declarators = || statement.parts().filter(|_| nodes::is_declaration(statement));
        for declarator in declarators() {
            if let Some((name, value)) = declarator.child("name").zip(declarator.child("value"))
                && let Chain { root, links } = Chain::of(value)
                && root.text == "require"
                && links.iter().take(1).flat_map(nodes::Link::arguments).any(is_test_code)
            {
                self.test_imports.extend(nodes::pattern_names(name));
            }
        }
        declarators().filter_map(with_value).collect()
    }

    fn visit(&mut self, node: &'a Node<'a>, scope: &Scope<'a>) {
        match node.kind {
            "statement_block" => self.block(node, scope),
            "if_statement" => self.branches(node, scope),
            "for_in_statement" => self.repetition(node.child("right"), node, scope),
            "call_expression" if let Some(found) = Registration::of(node, &self.values) => {
                self.register(node, found, scope);
            }
            "call_expression" if let Some((table, function)) = nodes::iteration(node) => {
                self.repetition(Some(table), function, scope);
            }
            "export_statement" if let Some(declaration) = node.child("declaration") => {
                let parts = nodes::is_declaration(declaration).then(|| declaration.parts());
                let names = parts.into_iter().flatten().chain([declaration]);
                for name in names.filter_map(|it| it.child("name")) {
                    *self.mentions.entry(name.text).or_default() += 1;
                }
                self.visit(declaration, scope);
            }
            "variable_declarator" | "function_declaration" | "method_definition" => {
                self.helper(node, scope);
            }
            _ if nodes::is_function(node) => self.enter(node, scope.clone()),
            _ => node.parts().for_each(|part| self.visit(part, scope)),
        }
    }

    /// Visits the body of a function or a loop.
    fn enter(&mut self, node: &'a Node<'a>, mut scope: Scope<'a>) {
        scope.variables.extend(nodes::parameters(node));
        if let Some(body) = node.child("body") {
            self.block(body, &scope);
        }
    }

    fn repetition(&mut self, table: Option<&'a Node<'a>>, node: &'a Node<'a>, scope: &Scope<'a>) {
        let mut inner = scope.clone();
        inner.tables.extend(table.map(|table| (table, nodes::parameters(node))));
        self.enter(node, inner);
    }

    fn branches(&mut self, statement: &'a Node<'a>, scope: &Scope<'a>) {
        let Some(test) = statement.child("condition") else { return };
        for (field, runs_if) in [("consequence", true), ("alternative", false)] {
            let Some(branch) = statement.child(field) else { continue };
            let mut inner = scope.clone();
            inner.skips.extend((truth(test) != Some(runs_if)).then(|| guard(test)));
            self.block(branch, &inner);
        }
    }

    fn helper(&mut self, node: &'a Node<'a>, scope: &Scope<'a>) {
        let Some(name) = node.child("name") else { return };
        let value = node.child("value").unwrap_or(node);
        let is_import = Chain::of(value).root.text == "require";
        if !scope.is_in_test && !scope.is_in_helper && !is_import && name.children.is_empty() {
            let value = Some(value).filter(|it| it.kind != "variable_declarator");
            let helper =
                value.map(|_| self.function(name.text.to_owned(), node.line, value, scope));
            self.source.helpers.extend(helper);
        }
        let mut inner = Scope { is_in_helper: true, ..scope.clone() };
        if nodes::is_function(value) {
            let is_unused = self.mentions.get(name.text) == Some(&1);
            if is_unused && node.kind != "method_definition" {
                inner.miss = Some(Miss::Nested);
            }
            self.enter(value, inner);
        } else if value.kind != "variable_declarator" {
            self.visit(value, &inner);
        }
    }

    fn register(&mut self, call: &'a Node<'a>, found: Registration<'a>, scope: &Scope<'a>) {
        if found.kind == Kind::Hook {
            return;
        }
        let named = found.callback.and_then(|it| self.values.get(it.text).copied());
        let callback = named.filter(|it| nodes::is_function(it)).or(found.callback);
        let mut inner = scope.clone();
        inner.skips.extend(found.skips(call));
        inner.is_focused |= found.is_focused;
        if found.is_focused && self.focus.is_none() {
            self.focus = Some(heading(call));
        }
        let variables = callback.map(nodes::parameters).unwrap_or_default();
        inner.tables.extend(found.table.map(|table| (table, variables)));
        let is_subtest = !matches!(Chain::of(call).root.text, "it" | "describe");
        if scope.is_in_test && !is_subtest && !self.allows_nesting {
            inner.miss = Some(Miss::Nested);
        }
        inner.id_parts.push(found.id_part);
        let position = self.source.tests.len();
        if found.kind == Kind::Test {
            let test = self.test(found.title.clone(), call.line, callback, &inner);
            self.source.tests.push(test);
            self.focused.push(inner.is_focused);
            inner.is_in_test = true;
        }
        inner.groups.push(found.title);
        // The tests in a function that is given by name are found where it is written.
        if let Some(written) = found.callback {
            self.visit(written, &inner);
        }
        // A test that only holds subtests is a suite.
        if found.kind == Kind::Test && self.source.tests.len() > position + 1 {
            let mut claims = self.source.tests[position].function.body.assertions.iter();
            if claims.all(|it| matches!(it.relation, Relation::Call { .. })) {
                self.source.tests.remove(position);
                self.focused.remove(position);
            }
        }
    }

    fn test(
        &self,
        title: String,
        line: usize,
        callback: Option<&'a Node<'a>>,
        scope: &Scope<'a>,
    ) -> Test {
        let id = scope.id_parts.join("::");
        let mut function = self.function(title, line, callback, scope);
        function.body.skips.splice(0..0, scope.skips.iter().cloned());
        for (table, variables) in &scope.tables {
            match cases::rows(table, variables, &self.values) {
                Some(rows) => function.body.cases.extend(rows),
                None => function.body.has_unread_cases = true,
            }
        }
        let collection = match scope.miss {
            Some(miss) => Collection::Missed(miss),
            // A function that declares tests is a suite that test files share.
            None if self.is_test_module || scope.is_in_helper => Collection::Titles(vec![id]),
            None => Collection::Missed(Miss::FileName),
        };
        Test { function, collection }
    }

    /// Reads a function, or any other value.
    fn function(
        &self,
        name: String,
        line: usize,
        code: Option<&'a Node<'a>>,
        scope: &Scope<'a>,
    ) -> Function {
        let groups = scope.groups.clone();
        let mut function = Function {
            name,
            groups,
            line,
            is_async: false,
            head: Vec::new(),
            body: Body::default(),
        };
        let Some(code) = code else { return function };
        let locals = &nodes::locals(code) | &scope.variables;
        if let Some(parameters) = code.child("parameters").or(code.child("parameter")) {
            function.head = tokens::of(&GRAMMAR, parameters, &locals);
        }
        function.is_async = code.children.iter().any(|it| it.kind == "async");
        function.body = body::read(code, locals, &self.values, &self.test_imports);
        function
    }

    fn finish(mut self) -> Source {
        let Some(focus) = self.focus else { return self.source };
        let tests = self.source.tests.iter_mut().zip(&self.focused);
        for (test, _) in tests.filter(|(_, is_focused)| !**is_focused) {
            test.function.body.skips.push(focus.clone());
        }
        // With nothing left out here, it still leaves out other files, and later tests in this one.
        if !self.focused.contains(&false)
            && let Some(first) = self.source.tests.first_mut()
        {
            first.function.body.skips.push(focus.into_focus());
        }
        self.source
    }
}

/// The skip that a branch puts on the tests in it.
fn guard(test: &Node<'_>) -> Skip {
    let condition = if truth(test).is_some() { Vec::new() } else { nodes::plain_tokens(test) };
    Skip {
        line: test.line,
        text: format!("if ({})", test.excerpt()),
        condition,
        is_early_return: false,
    }
}

/// The skip that a statement puts on the tests that are declared after it.
fn stop(statement: &Node<'_>) -> Option<Skip> {
    let skip = |condition| Skip {
        line: statement.line,
        text: statement.excerpt(),
        condition,
        is_early_return: false,
    };
    let stops = |it: &Node<'_>| is_jump(it) || bare(it).text.starts_with("process.exit(");
    let Some((test, branch)) = statement.child("condition").zip(statement.child("consequence"))
    else {
        return stops(statement).then(|| skip(Vec::new()));
    };
    let is_taken = truth(test) != Some(false) && GRAMMAR.statements(branch).into_iter().any(stops);
    is_taken.then(|| skip(guard(test).condition))
}

/// Whether the path in an import leads to other test code.
fn is_test_code(source: &Node<'_>) -> bool {
    let path = source.text.to_lowercase();
    path.contains("./")
        && ["test", "helper", "util", "support", "assert", "common", "shared"]
            .iter()
            .any(|word| path.contains(word))
}
