//! Finds the tests in a file, the regions that hold them, and all else that it defines.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    RUST, assertion,
    attributes::Attribute,
    body::{self, Module},
    cases,
    nodes::{self, Item},
    spelling,
};
use crate::syntax::{
    Assertion, Body, Collection, Function, Inert, Miss, Relation, Skip, Source, Test, Token,
    TokenKind,
    braces::{bare, tokens},
    model::Definition,
    tree::Node,
};

/// A module with one of these in its name serves tests, and holds none.
const SUPPORT_WORDS: &[&str] = &[
    "util", "help", "common", "support", "mock", "fixture", "macro", "data", "harness", "prelude",
    "testing",
];

/// Where an item stands.
#[derive(Clone, Default)]
struct Place {
    groups: Vec<String>,
    skips: Vec<Skip>,
    is_test_code: bool,
    /// Whether it is in a `quickcheck!`, which makes a test of every function.
    marks_all: bool,
    is_member: bool,
}

pub fn read<'a>(root: &'a Node<'a>, is_test_module: bool, is_collected: bool) -> Source {
    let mut found = Vec::new();
    let mut source = Source::default();
    gather(
        root,
        &Place { is_test_code: is_test_module, ..Place::default() },
        &mut found,
        &mut source,
    );
    let mut collector = Collector {
        module: Module::default(),
        mentions: BTreeMap::new(),
        test_macros: BTreeSet::new(),
        is_collected,
        is_index: is_test_module && found.iter().all(|(item, _)| item.node.kind != "function_item"),
        source,
    };
    for name in root.descendants().filter(|it| it.kind == "identifier") {
        *collector.mentions.entry(name.text).or_default() += 1;
    }
    for (item, place) in &found {
        collector
            .module
            .constants
            .extend(item.node.child("value").map(|value| (item.name(), value)));
        if place.is_test_code
            && !place.is_member
            && matches!(item.node.kind, "function_item" | "macro_definition")
        {
            collector.module.test_code.insert(item.name());
        }
        let is_for_tests = place.is_test_code || item.name().contains("test");
        if item.node.kind == "macro_definition" && is_for_tests && item.node.text.contains("test]")
        {
            collector.test_macros.insert(item.name());
        }
    }
    for (item, place) in &found {
        collector.item(item, place);
    }
    collector.source
}

/// Lists the items below `list` with their places, and notes definitions and test regions.
fn gather<'a>(
    list: &'a Node<'a>,
    around: &Place,
    found: &mut Vec<(Item<'a>, Place)>,
    source: &mut Source,
) {
    let mut around = around.clone();
    for attribute in
        list.parts().filter(|it| it.kind == "inner_attribute_item").filter_map(Attribute::of)
    {
        around.skips.extend(attribute.skip());
        if attribute.is_only(true) && !std::mem::replace(&mut around.is_test_code, true) {
            source.test_regions.push(list.line..=list.end_line);
        }
    }
    for item in nodes::items(list) {
        let (node, name) = (item.node, item.name());
        let lines = item.first_line()..=node.end_line;
        let mut place = around.clone();
        let is_for_tests = item.attributes.iter().any(|it| it.is_only(true) || it.marks_test())
            || node.kind == "mod_item"
                && matches!(name, "tests" | "test")
                && node.text.contains("test]");
        if is_for_tests && !std::mem::replace(&mut place.is_test_code, true) {
            source.test_regions.push(lines.clone());
        }
        if !name.is_empty() && node.kind != "mod_item" {
            source.definitions.push(Definition { name: name.to_owned(), lines });
        }
        let last_row =
            item.attributes.iter().rposition(|it| cases::is_row(it) && it.name() != "test_case");
        let is_whole = |(at, it): &(usize, &Attribute<'_>)| {
            it.path == "cfg" || last_row.is_none_or(|last| *at > last)
        };
        place.skips.extend(
            item.attributes.iter().enumerate().filter(is_whole).filter_map(|(_, it)| it.skip()),
        );
        match node.child("body") {
            Some(inner) if inner.kind == "declaration_list" => {
                let owner = node.child("type").and_then(|it| nodes::segments(it).pop());
                place
                    .groups
                    .extend(Some(owner.unwrap_or(name).to_owned()).filter(|it| !it.is_empty()));
                place.marks_all = node.text.starts_with("quickcheck");
                place.is_member = matches!(node.kind, "impl_item" | "trait_item");
                gather(inner, &place, found, source);
            }
            _ => found.push((item, place)),
        }
    }
}

struct Collector<'a> {
    module: Module<'a>,
    /// How often each name is written in the file.
    mentions: BTreeMap<&'a str, usize>,
    /// The file's macros that write a test.
    test_macros: BTreeSet<&'a str>,
    is_collected: bool,
    /// Whether it is a file of tests that only lists modules.
    is_index: bool,
    source: Source,
}

impl<'a> Collector<'a> {
    fn item(&mut self, item: &Item<'a>, place: &Place) {
        let node = bare(item.node);
        match node.kind {
            "function_item" => self.function(item, place),
            "mod_item" => self.module_file(item, place),
            "macro_invocation" | "call_expression" => self.generated(item, place),
            "const_item" | "static_item" if place.is_test_code => {
                let tokens = node.child("value").map(write).unwrap_or_default();
                self.add_helper(function(
                    item.name(),
                    item,
                    place,
                    Body { tokens, ..Body::default() },
                ));
            }
            "macro_definition" if place.is_test_code => {
                // Its rules are not code until they are expanded, so it counts as one claim.
                let claim = Assertion {
                    relation: Relation::Custom("assert".to_owned()),
                    ..Assertion::failure(node)
                };
                let assertions =
                    node.text.contains("assert").then_some(claim).into_iter().collect();
                let body = Body { tokens: write(node), assertions, ..Body::default() };
                let mut helper = function(&format!("{}!", item.name()), item, place, body);
                helper.head.push(Token::new(TokenKind::Symbol, "!", node.line));
                self.add_helper(helper);
            }
            _ => {}
        }
    }

    fn add_helper(&mut self, mut helper: Function) {
        spelling::simplify(&mut helper);
        self.source.helpers.push(helper);
    }

    fn add_test(&mut self, mut function: Function, place: &Place, collection: Option<Collection>) {
        spelling::simplify(&mut function);
        function.body.skips.splice(..0, place.skips.iter().cloned());
        let title =
            place.groups.iter().chain([&function.name]).cloned().collect::<Vec<_>>().join("::");
        let collection = match collection {
            _ if !self.is_collected => Collection::Missed(Miss::FileName),
            Some(collection) => collection,
            None => Collection::Titles(vec![title]),
        };
        self.source.tests.push(Test { function, collection });
    }

    fn function(&mut self, item: &Item<'a>, place: &Place) {
        let node = item.node;
        let Some((parameters, block)) = node.child("parameters").zip(node.child("body")) else {
            return;
        };
        if !place.is_test_code && !place.marks_all {
            // A test that loses its attribute outside a test module is found by its tokens.
            let tokens = tokens::of(&RUST, block, &nodes::locals(node));
            if parameters.parts().next().is_none() {
                self.add_helper(function(
                    item.name(),
                    item,
                    place,
                    Body { tokens, ..Body::default() },
                ));
            }
            return;
        }
        let mut function =
            function(item.name(), item, place, body::read(node, block, &self.module));
        function.is_async =
            node.parts().any(|it| it.kind == "function_modifiers" && it.text.contains("async"));
        function.head = tokens::of(&RUST, parameters, &nodes::locals(parameters));
        if place.marks_all || item.attributes.iter().any(Attribute::marks_test) {
            cases::add_of_attributes(item, &mut function.body);
            expect_panic(item, &mut function);
            self.add_test(function, place, None);
        } else if parameters.parts().next().is_none()
            && !place.is_member
            && !node.text.starts_with("pub")
            && self.mentions.get(item.name()) == Some(&1)
        {
            self.add_test(function, place, Some(Collection::Missed(Miss::OptedOut)));
        } else {
            self.add_helper(function);
        }
    }

    /// The line `mod tests;` stands for the tests of another file, which run only through it.
    fn module_file(&mut self, item: &Item<'a>, place: &Place) {
        let name = item.name();
        let is_of_tests =
            self.is_index || name.split('_').any(|word| matches!(word, "test" | "tests"));
        let is_gated = place.is_test_code || !place.skips.is_empty();
        if is_of_tests && is_gated && !SUPPORT_WORDS.iter().any(|word| name.contains(word)) {
            let function = function(&format!("mod {name}"), item, place, Body::default());
            self.add_test(function, place, Some(Collection::Titles(Vec::new())));
        }
    }

    /// A macro such as `round_trip_test!(name, ...)`, which writes a test of that name.
    fn generated(&mut self, item: &Item<'a>, place: &Place) {
        let node = bare(item.node);
        let writes_test = |name: &str| {
            self.test_macros.contains(name) || place.is_test_code && name.ends_with("test")
        };
        let Some(arguments) =
            node.parts().next_back().filter(|_| nodes::macro_name(node).is_some_and(writes_test))
        else {
            return;
        };
        let mut tokens = write(arguments);
        if let [_, name, comma, ..] = tokens.as_slice()
            && name.is_word()
            && matches!(comma.text.as_str(), "," | ":")
        {
            let name = tokens.remove(1).text;
            self.add_test(
                function(&name, item, place, Body { tokens, ..Body::default() }),
                place,
                None,
            );
        }
    }
}

/// Under `#[should_panic]`, the panic is the claim, and a failed assertion passes for it.
fn expect_panic(item: &Item<'_>, test: &mut Function) {
    let Some(position) = item.attributes.iter().position(|it| it.path == "should_panic") else {
        return;
    };
    let attribute = item.attributes[position];
    if item.attributes[position..].iter().any(|it| cases::is_row(it) && it.name() != "test_case") {
        return;
    }
    let message = attribute.string(None).filter(|text| !text.is_empty());
    let pattern: Vec<Token> = message
        .iter()
        .map(|text| Token::new(TokenKind::Literal, format!("\"{text}\""), attribute.node.line))
        .collect();
    if pattern.is_empty() || test.body.assertions.iter().any(|it| it.relation == Relation::Equal) {
        for assertion in &mut test.body.assertions {
            assertion.inert = assertion.inert.or(Some(Inert::Swallowed));
        }
    }
    test.head.extend(write(attribute.node));
    let claim = assertion::raises(Assertion::failure(attribute.node), Vec::new(), false);
    test.body.assertions.insert(0, Assertion { pattern, ..claim });
}

fn write(node: &Node<'_>) -> Vec<Token> {
    tokens::of(&RUST, node, &BTreeSet::new())
}

fn function(name: &str, item: &Item<'_>, place: &Place, body: Body) -> Function {
    let (name, groups) = (name.to_owned(), place.groups.clone());
    Function { name, groups, line: item.node.line, is_async: false, head: Vec::new(), body }
}
