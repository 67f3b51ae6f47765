//! Finds a module's functions, and works out which of them pytest or unittest would run.

use std::collections::BTreeSet;

use super::{
    body, cases, imports,
    nodes::{self, Call, Values},
    skips, tokens,
};
use crate::syntax::{
    Body, Class, Collection, Function, Miss, Skip, Source, Test, Token, TokenKind,
    model::Definition, text, tree::Node,
};

const SET_UP_NAMES: &[&str] = &[
    "setUp",
    "asyncSetUp",
    "setUpClass",
    "setUpModule",
    "setup_method",
    "setup_class",
    "setup_function",
    "setup_module",
];
const MODULE: usize = 0;

/// The module, or a class in it.
#[derive(Default)]
struct Scope<'a> {
    /// The names of the classes down to this one.
    path: Vec<&'a str>,
    parent: Option<usize>,
    bases: Vec<&'a str>,
    /// This scope and then its ancestors in this file, nearest first.
    lineage: Vec<usize>,
    marks: Vec<&'a Node<'a>>,
    skips: Vec<Skip>,
    /// The value of `__test__`.
    opts_in: Option<bool>,
    /// Each name that the scope binds unconditionally, with the line.
    bindings: Vec<(&'a str, usize)>,
    line: usize,
    miss: Option<Miss>,
}

impl Scope<'_> {
    fn rebinding(&self, name: &str, after: usize) -> Option<Miss> {
        let later = self.bindings.iter().find(|(bound, line)| *bound == name && *line > after);
        later.map(|(_, line)| Miss::Shadowed(*line))
    }

    fn binds(&self, name: &str) -> bool {
        self.bindings.iter().any(|(bound, _)| *bound == name)
    }
}

struct Written<'a> {
    name: &'a str,
    node: &'a Node<'a>,
    decorators: Vec<&'a Node<'a>>,
    scope: usize,
    miss: Option<Miss>,
}

impl Written<'_> {
    fn fixture(&self) -> Option<Call<'_>> {
        self.decorators.iter().filter_map(|it| Call::of(it)).find(|call| call.name == "fixture")
    }
}

#[derive(Default)]
struct Module<'a> {
    scopes: Vec<Scope<'a>>,
    functions: Vec<Written<'a>>,
    constants: Values<'a>,
    test_imports: BTreeSet<&'a str>,
    source: Source,
}

pub fn read<'a>(root: &'a Node<'a>, is_test_module: bool) -> Source {
    let mut module = Module::default();
    module.scopes.push(Scope { lineage: vec![MODULE], ..Scope::default() });
    module.scan(root, MODULE, &[], None);
    module.finish(is_test_module)
}

impl<'a> Module<'a> {
    fn scan(&mut self, block: &'a Node<'a>, scope: usize, branch: &[Token], miss: Option<Miss>) {
        for statement in block.parts() {
            if let Some((node, decorators)) = nodes::definition(statement) {
                let Some(name) = node.child("name").map(|name| name.text) else { continue };
                if miss.is_none() && branch.is_empty() {
                    self.scopes[scope].bindings.push((name, node.line));
                }
                if miss.is_none() {
                    self.define(name, statement);
                }
                self.scan_definition(Written { name, node, decorators, scope, miss });
            } else if statement.parts().any(|part| part.kind == "block") {
                self.scan_compound(statement, scope, branch, miss);
            } else if miss.is_none() {
                self.scan_simple(statement, scope, branch);
            }
        }
    }

    fn scan_compound(
        &mut self,
        statement: &'a Node<'a>,
        scope: usize,
        branch: &[Token],
        miss: Option<Miss>,
    ) {
        let mut branch = branch.to_vec();
        branch.push(Token::new(TokenKind::Symbol, statement.kind, statement.line));
        let never_runs = statement.child("condition").is_some_and(|test| {
            nodes::truth(test) == Some(false)
                || test.text.contains("__main__") && test.text.contains("==")
        });
        for part in statement.parts() {
            if part.kind == "block" {
                self.scan(part, scope, &branch, miss.or(never_runs.then_some(Miss::Nested)));
            } else if part.kind.ends_with("_clause") {
                self.scan_compound(part, scope, &branch, miss);
            }
        }
    }

    fn scan_definition(&mut self, written: Written<'a>) {
        let Some(block) = written.node.child("body") else { return };
        if written.node.kind == "function_definition" {
            let scope = written.scope;
            if written.miss.is_none() || written.name.starts_with("test") {
                self.functions.push(written);
            }
            self.scan(block, scope, &[], Some(Miss::Nested));
            return;
        }
        let listed = written.node.child("superclasses").into_iter().flat_map(Node::parts);
        let base_name = |base: &'a Node<'a>| {
            nodes::last_name(if base.kind == "subscript" { base.child("value")? } else { base })
        };
        let bases: Vec<&str> = listed.filter_map(base_name).collect();
        let index = self.scopes.len();
        let mut lineage = vec![index];
        for base in &bases {
            let parent = self.scopes.iter().rfind(|scope| scope.path.last() == Some(base));
            for &ancestor in parent.iter().flat_map(|parent| &parent.lineage) {
                lineage.retain(|&known| known != ancestor);
                lineage.push(ancestor);
            }
        }
        self.scopes.push(Scope {
            path: [self.scopes[written.scope].path.as_slice(), &[written.name]].concat(),
            parent: Some(written.scope),
            bases,
            lineage,
            marks: written.decorators,
            line: written.node.line,
            miss: written.miss,
            ..Scope::default()
        });
        self.scan(block, index, &[], written.miss);
    }

    fn scan_simple(&mut self, statement: &'a Node<'a>, index: usize, branch: &[Token]) {
        for import in imports::imports(statement) {
            let mut parts = import.target.split('.');
            // From inside a package's tests, two dots lead to the product.
            if import.target.starts_with('.') && !import.target.starts_with("..")
                || parts.any(|part| part.contains("test") || part.contains("helper"))
            {
                self.test_imports.insert(import.local);
            }
        }
        let scope = &mut self.scopes[index];
        scope.skips.extend(skips::of_statement(statement, branch));
        if statement.kind == "delete_statement" {
            let names = statement.parts().flat_map(nodes::items);
            scope.bindings.extend(names.map(|name| (name.text, statement.line)));
        }
        let Some((target, value)) = nodes::assignment(statement) else { return };
        match target.text {
            "pytestmark" => scope.marks.extend(nodes::items(value)),
            "__test__" => scope.opts_in = nodes::truth(value),
            name if target.kind == "identifier" => {
                // `test_x = wrap(test_x)` keeps the test.
                if branch.is_empty() && !text::mentions(value.text, name) {
                    scope.bindings.push((name, statement.line));
                }
                let groups = scope.path.iter().map(|&group| group.to_owned()).collect();
                if nodes::expression(statement).is_some_and(|it| it.kind == "assignment") {
                    self.constants.insert(name, value);
                } else {
                    self.constants.remove(name);
                }
                self.define(name, statement);
                self.source.helpers.push(Function {
                    name: name.to_owned(),
                    groups,
                    line: statement.line,
                    is_async: false,
                    head: Vec::new(),
                    body: Body { tokens: tokens::of(value, &BTreeSet::new()), ..Body::default() },
                });
            }
            path if value.kind == "false" => {
                let owner = path.strip_suffix(".__test__");
                scope.bindings.extend(owner.map(|name| (name, statement.line)));
            }
            _ => {}
        }
    }

    fn define(&mut self, name: &str, statement: &Node<'_>) {
        let lines = statement.line..=statement.end_line;
        self.source.definitions.push(Definition { name: name.to_owned(), lines });
    }

    fn lineage(&self, scope: usize) -> impl Iterator<Item = &Scope<'a>> {
        self.scopes[scope].lineage.iter().map(|&index| &self.scopes[index])
    }

    /// The scope, and those around it out to the module.
    fn outwards(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&index| self.scopes[index].parent)
    }

    /// Why nothing in the scope can be reached under its name.
    fn scope_miss(&self, scope: usize) -> Option<Miss> {
        self.outwards(scope).find_map(|index| {
            let scope = &self.scopes[index];
            scope
                .miss
                .or_else(|| self.scopes[scope.parent?].rebinding(scope.path.last()?, scope.line))
        })
    }

    fn is_collected(&self, index: usize) -> bool {
        let scope = &self.scopes[index];
        let opts_in = self.lineage(index).find_map(|scope| scope.opts_in);
        let (Some(parent), Some(name)) = (scope.parent, scope.path.last()) else {
            return opts_in != Some(false);
        };
        let is_local = |base| self.lineage(index).skip(1).any(|it| it.path.last() == Some(base));
        // A base from another file cannot be read, so its name and the class's own must do.
        let is_test_case = self.lineage(index).flat_map(|scope| &scope.bases).any(|base| {
            let is_plain = matches!(*base, "object" | "ABC" | "Generic") || base.ends_with("Mixin");
            let is_named_so =
                base.contains("Test") || base.ends_with("Case") || name.contains("Test");
            !is_plain && !is_local(base) && is_named_so
        });
        let is_pytest_class =
            name.starts_with("Test") && !self.lineage(index).any(|scope| scope.binds("__init__"));
        opts_in.unwrap_or(is_test_case || is_pytest_class)
            && self.is_collected(parent)
            && self.scope_miss(index).is_none()
    }

    /// The collected scopes in which the function's name leads to this function.
    fn heirs(&self, written: &Written<'a>, collected: &[usize]) -> Vec<usize> {
        let inherits = |heir: &usize| {
            let mut lineage = self.scopes[*heir].lineage.iter().copied();
            lineage.find(|&index| index == written.scope || self.scopes[index].binds(written.name))
                == Some(written.scope)
        };
        collected.iter().copied().filter(inherits).collect()
    }

    fn collection(&self, written: &Written<'a>, heirs: &[usize], is_module: bool) -> Collection {
        let scope = &self.scopes[written.scope];
        let own_miss = written.miss.or_else(|| scope.rebinding(written.name, written.node.line));
        if let Some(miss) = own_miss.or(written.fixture().map(|_| Miss::OptedOut)) {
            return Collection::Missed(miss);
        }
        if !heirs.is_empty() {
            let title = |&heir: &usize| [&self.scopes[heir].path[..], &[written.name]].concat();
            return Collection::Titles(heirs.iter().map(|heir| title(heir).join("::")).collect());
        }
        match self.scope_miss(written.scope) {
            Some(miss) => Collection::Missed(miss),
            None if written.scope != MODULE => Collection::Inheritable,
            None if is_module => Collection::Missed(Miss::OptedOut),
            None => Collection::Missed(Miss::FileName),
        }
    }

    fn function(&self, written: &Written<'a>) -> Function {
        let mut body = body::read(written.node, &self.constants, &self.test_imports);
        let mut head = Vec::new();
        for mark in &written.decorators {
            head.extend(tokens::of(mark, &BTreeSet::new()));
            body.skips.extend(skips::of_mark(mark, &self.constants));
            cases::add_of_mark(mark, &self.constants, &mut body);
        }
        let is_signature = |part: &&Node<'_>| part.kind == "async" || part.field == "parameters";
        for part in written.node.children.iter().filter(is_signature) {
            head.extend(tokens::of(part, &nodes::bound_names(written.node)));
        }
        Function {
            name: written.name.to_owned(),
            groups: self.scopes[written.scope].path.iter().map(|&name| name.to_owned()).collect(),
            line: written.node.line,
            is_async: written.node.children.iter().any(|it| it.kind == "async"),
            head,
            body,
        }
    }

    /// Adds the skips and cases that come from the test's classes, module, set-up and fixtures.
    fn add_surroundings(
        &self,
        test: &mut Function,
        scope: usize,
        helpers: &[(&Written<'a>, Function)],
    ) {
        let around: BTreeSet<usize> =
            self.outwards(scope).flat_map(|index| self.scopes[index].lineage.clone()).collect();
        for scope in around.iter().map(|&index| &self.scopes[index]) {
            test.body.skips.extend(scope.skips.iter().cloned());
            for mark in &scope.marks {
                test.body.skips.extend(skips::of_mark(mark, &self.constants));
                cases::add_of_mark(mark, &self.constants, &mut test.body);
            }
        }
        for (written, helper) in helpers.iter().filter(|(it, _)| around.contains(&it.scope)) {
            let is_named = |tokens: &[Token]| tokens.iter().any(|it| it.text == written.name);
            let fixture = written.fixture();
            let is_requested = fixture.is_some() && is_named(&test.head);
            if is_requested {
                for mark in &written.decorators {
                    cases::add_of_mark(mark, &self.constants, &mut test.body);
                }
            }
            let autouse = fixture.and_then(|call| nodes::truth(call.keyword("autouse")?));
            let skips = helper.body.skips.iter().filter(|skip| !skip.is_early_return);
            if skips.clone().next().is_some()
                && (is_requested
                    || autouse == Some(true)
                    || SET_UP_NAMES.contains(&written.name)
                    || is_named(&test.body.tokens))
            {
                test.body.skips.extend(skips.cloned());
            }
        }
    }

    fn finish(mut self, is_test_module: bool) -> Source {
        let mut source = std::mem::take(&mut self.source);
        let collected: Vec<usize> =
            (0..self.scopes.len()).filter(|&it| is_test_module && self.is_collected(it)).collect();
        let is_helper = |it: &&Written<'_>| !it.name.starts_with("test") || it.fixture().is_some();
        let helpers: Vec<_> =
            self.functions.iter().filter(is_helper).map(|it| (it, self.function(it))).collect();
        for written in self.functions.iter().filter(|it| it.name.starts_with("test")) {
            let heirs = self.heirs(written, &collected);
            let mut function = self.function(written);
            // A skip on one of several heirs may be a new class with a guard of its own.
            let scope = if let [only] = heirs[..] { only } else { written.scope };
            self.add_surroundings(&mut function, scope, &helpers);
            let collection = self.collection(written, &heirs, is_test_module);
            source.tests.push(Test { function, collection });
        }
        source.shapes_case_ids = helpers.iter().any(|(written, _)| {
            matches!(written.name, "pytest_generate_tests" | "pytest_make_parametrize_id")
                || written.fixture().is_some_and(|call| call.keyword("params").is_some())
        });
        source.helpers.extend(helpers.into_iter().map(|(_, helper)| helper));
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        source.classes.extend(self.scopes.iter().enumerate().skip(1).map(|(index, scope)| Class {
            path: owned(&scope.path),
            line: scope.line,
            is_collected: collected.contains(&index),
            parents: owned(&scope.bases),
            names: scope.bindings.iter().map(|&(name, _)| name.to_owned()).collect(),
        }));
        for &heir in &collected {
            let bases = self.lineage(heir).flat_map(|scope| &scope.bases);
            source.inherited_groups.extend(bases.map(|&base| base.to_owned()));
        }
        source
    }
}
