//! Finds the tests of a file, with all that reaches them from their classes.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    GRAMMAR,
    assertion::MessagePlace,
    body, cases, is_test_class,
    nodes::{self, Annotation},
};
use crate::syntax::{
    Body, Class, Collection, Function, Miss, Skip, Source, Test, Token, TokenKind,
    braces::{Values, join_members, prepared_values, respell, tokens, truth},
    tree::Node,
};

const SET_UP: &[&str] = &["Before", "BeforeEach", "BeforeAll", "BeforeClass", "BeforeMethod"];
/// Besides those whose names end in `Test`.
const TEST_ANNOTATIONS: &[&str] = &["TestFactory", "TestTemplate", "Theory", "Property"];
/// What a method may keep from its time as a test.
const LEFTOVERS: &[&str] = &["DisplayName", "Tag", "Timeout", "SuppressWarnings", "Order"];

/// What holds for every test in a class.
#[derive(Clone, Default)]
struct Scope<'a> {
    groups: Vec<String>,
    skips: Vec<Skip>,
    constants: Values<'a>,
    methods: Values<'a>,
    /// Set if the tests do not run in their own right.
    miss: Option<Miss>,
    is_abstract: bool,
}

struct Collector<'a> {
    root: &'a Node<'a>,
    message_place: MessagePlace,
    mentions: BTreeMap<&'a str, usize>,
    source: Source,
}

/// `class` is the name that the file has.
pub fn read<'a>(root: &'a Node<'a>, class: &str, is_test_module: bool) -> Source {
    let mut mentions = BTreeMap::new();
    for name in root.descendants().filter(|node| node.kind == "identifier") {
        *mentions.entry(name.text).or_default() += 1;
    }
    let message_place = MessagePlace::of(root);
    let mut collector = Collector { root, message_place, mentions, source: Source::default() };
    let types = || root.parts().filter(|it| nodes::is_type_declaration(it));
    let names = || types().filter_map(|it| it.child("name"));
    // Surefire goes by the name of the class, which need not be that of the file.
    let is_misnamed = is_test_class(class) && !names().any(|it| is_test_class(it.text));
    let miss = (!is_test_module || is_misnamed).then_some(Miss::FileName);
    for declaration in types() {
        collector.class(declaration, &Scope { miss, ..Scope::default() });
    }
    collector.source
}

impl<'a> Collector<'a> {
    fn class(&mut self, class: &'a Node<'a>, outer: &Scope<'a>) {
        let Some(name) = class.child("name") else { return };
        let mut scope = outer.clone();
        scope.groups.push(name.text.to_owned());
        scope.skips.extend(nodes::annotations(class).filter_map(|it| skip(&it)));
        scope.is_abstract |=
            class.kind == "interface_declaration" || nodes::has_modifier(class, "abstract");
        let runs_inside = nodes::has_annotation(class, &["Nested"])
            || nodes::has_modifier(class, "static")
            || self.root.text.contains("HierarchicalContextRunner");
        if !outer.groups.is_empty()
            && (!runs_inside && !scope.is_abstract || nodes::has_modifier(class, "private"))
        {
            scope.miss = Some(Miss::Unmarked);
        }
        if scope.miss.is_none() {
            self.source.inherited_groups.extend(parents(class).map(str::to_owned));
        }
        let methods: Vec<_> =
            nodes::members(class).filter(|it| it.kind == "method_declaration").collect();
        self.source.classes.push(describe(class, &methods, &scope));
        scope.methods.extend(methods.iter().filter_map(|it| Some((it.child("name")?.text, *it))));
        for field in nodes::members(class) {
            for (name, value) in nodes::declarators(field) {
                let Some(value) = value else { continue };
                scope.constants.insert(name, value);
                let body = Body { tokens: nodes::plain_tokens(value), ..Body::default() };
                let (name, groups, head) = (name.to_owned(), scope.groups.clone(), Vec::new());
                let line = field.line;
                self.source.helpers.push(Function {
                    name,
                    groups,
                    line,
                    is_async: false,
                    head,
                    body,
                });
            }
        }
        let is_junit_3 = parents(class).any(|it| it.ends_with("TestCase"))
            && !self.root.text.contains("@Test")
            || class.child("superclass").is_some()
                && !self.root.text.contains("org.junit.")
                && self.root.text.contains("import ");
        let (tests, helpers): (Vec<_>, Vec<_>) =
            methods.into_iter().partition(|it| is_test(it, is_junit_3));
        let (mut assumptions, mut by_name) = (BTreeMap::new(), BTreeMap::new());
        for method in helpers {
            let helper = self.function(method, &scope);
            let skips: Vec<_> =
                helper.body.skips.iter().filter(|it| !it.is_early_return).cloned().collect();
            if nodes::has_annotation(method, SET_UP) || helper.name == "setUp" {
                scope.skips.extend(skips);
                self.source.helpers.extend(prepared_values(&GRAMMAR, method, &scope.groups));
            } else if self.is_former_test(method) {
                let function = self.function(method, &scope);
                self.source
                    .tests
                    .push(Test { function, collection: Collection::Missed(Miss::Unmarked) });
            } else if !skips.is_empty() {
                assumptions.insert(helper.name.clone(), skips);
            }
            add_overload(&mut by_name, helper);
        }
        self.source.helpers.extend(by_name.into_values());
        let table = nodes::members(class).find(|it| {
            nodes::has_annotation(it, &["Parameters"]) && nodes::has_modifier(it, "static")
        });
        for method in tests {
            let mut test = self.test(method, &scope);
            let body = &mut test.function.body;
            let called: BTreeSet<_> = body
                .tokens
                .iter()
                .map(|it| &it.text)
                .filter(|it| assumptions.contains_key(*it))
                .collect();
            body.skips.extend(called.into_iter().flat_map(|name| assumptions[name].clone()));
            table.inspect(|table| cases::add(table, &[], &scope.constants, body));
            self.source.tests.push(test);
        }
        for inner in nodes::members(class).filter(|it| nodes::is_type_declaration(it)) {
            self.class(inner, &scope);
        }
    }

    /// Whether the method lacks only the annotation to be a test, and nothing calls it.
    fn is_former_test(&self, method: &'a Node<'a>) -> bool {
        let is_leftover =
            |it: Annotation<'_>| LEFTOVERS.contains(&it.name) || it.name.ends_with("Source");
        method.child("type").is_some_and(|it| it.text == "void")
            && method.child("name").is_some_and(|name| self.mentions.get(name.text) == Some(&1))
            && nodes::annotations(method).all(is_leftover)
    }

    fn test(&self, method: &'a Node<'a>, scope: &Scope<'a>) -> Test {
        let mut function = self.function(method, scope);
        function.body.skips.extend(scope.skips.iter().cloned());
        for annotation in nodes::annotations(method) {
            function.body.skips.extend(skip(&annotation));
            cases::add_of_annotation(
                &annotation,
                method,
                &scope.methods,
                &scope.constants,
                &mut function.body,
            );
        }
        let is_hidden = ["private", "static"].iter().any(|it| nodes::has_modifier(method, it));
        let collection = match scope.miss {
            _ if is_hidden => Collection::Missed(Miss::Hidden),
            _ if scope.is_abstract => Collection::Inheritable,
            Some(miss) => Collection::Missed(miss),
            None => {
                Collection::Titles(vec![format!("{}::{}", scope.groups.join("::"), function.name)])
            }
        };
        Test { function, collection }
    }

    fn function(&self, method: &'a Node<'a>, scope: &Scope<'a>) -> Function {
        let locals: BTreeSet<&str> = method.descendants().flat_map(nodes::bound_names).collect();
        let signature =
            nodes::annotations(method).map(|it| it.node).chain(method.child("parameters"));
        let name = method.child("name").unwrap_or(method);
        let mut function = Function {
            name: name.text.to_owned(),
            groups: scope.groups.clone(),
            line: name.line,
            is_async: false,
            head: signature.flat_map(|part| tokens::of(&GRAMMAR, part, &locals)).collect(),
            body: body::read(method, locals, &scope.constants, self.message_place),
        };
        // `List.of(1, 2)` is as much a literal as the arguments of `containsExactly(1, 2)` are.
        respell(&mut function, |tokens| {
            join_members(tokens, ".", |owner, name| {
                let is_list = matches!(
                    (owner.text.as_str(), name.text.as_str()),
                    ("List" | "Set" | "Map" | "ImmutableList", "of")
                        | ("Arrays", "asList")
                        | ("Collections", "singletonList")
                );
                is_list.then(|| Token::new(TokenKind::Symbol, "", name.line))
            });
            tokens.retain(|token| !token.text.is_empty());
        });
        function
    }
}

fn describe<'a>(class: &'a Node<'a>, methods: &[&'a Node<'a>], scope: &Scope<'a>) -> Class {
    // Any other may be a mere overload of a parent's test.
    let may_override = |method: &&&'a Node<'a>| {
        nodes::parameters(method).is_empty() || nodes::annotations(method).next().is_some()
    };
    let names = methods.iter().filter(may_override).filter_map(|it| it.child("name"));
    Class {
        path: scope.groups.clone(),
        line: class.line,
        is_collected: scope.miss.is_none() && !scope.is_abstract,
        parents: parents(class).map(str::to_owned).collect(),
        names: names.map(|name| name.text.to_owned()).collect(),
    }
}

/// Calls are followed by name alone, so the overloads of a helper count as one.
fn add_overload(helpers: &mut BTreeMap<String, Function>, overload: Function) {
    match helpers.get_mut(&overload.name) {
        Some(known) => {
            known.body.tokens.extend(overload.body.tokens);
            known.body.assertions.extend(overload.body.assertions);
        }
        None => drop(helpers.insert(overload.name.clone(), overload)),
    }
}

fn parents<'a>(class: &'a Node<'a>) -> impl Iterator<Item = &'a str> {
    let clauses =
        class.parts().filter(|it| it.kind.starts_with("super") || it.kind == "extends_interfaces");
    let types = clauses.flat_map(Node::parts).flat_map(|it| match it.kind {
        "type_list" => it.parts().collect(),
        _ => vec![it],
    });
    types.map(nodes::simple_name)
}

fn is_test<'a>(method: &'a Node<'a>, is_junit_3: bool) -> bool {
    let marks_test = |name: &str| {
        name.ends_with("Test") && !matches!(name, "BeforeTest" | "AfterTest")
            || TEST_ANNOTATIONS.contains(&name)
    };
    method.child("body").is_some()
        && (nodes::annotations(method).any(|it| marks_test(it.name))
            || is_junit_3
                && method.child("name").is_some_and(|name| name.text.starts_with("test"))
                && nodes::has_modifier(method, "public")
                && nodes::parameters(method).is_empty())
}

fn skip(annotation: &Annotation<'_>) -> Option<Skip> {
    let condition = match annotation.name {
        "Disabled" | "Ignore" | "ExpectedToFail" => Vec::new(),
        "Test" if annotation.get("enabled").and_then(truth) == Some(false) => Vec::new(),
        name if ["Disabled", "Enabled", "IgnoreIf"].iter().any(|it| name.starts_with(it)) => {
            nodes::plain_tokens(annotation.node)
        }
        _ => return None,
    };
    let (line, text) = (annotation.node.line, annotation.node.excerpt());
    Some(Skip { line, text, condition, is_early_return: false })
}
