//! Finds the tests that `go test` runs, with their subtests, and all else that a file defines.

use std::collections::BTreeSet;

use super::{
    GO,
    body::{Package, Subtest, Walker},
    constraints,
    nodes::{self, Call},
};
use crate::syntax::{
    Assertion, Body, Collection, Function, Inert, Miss, Relation, Skip, Source, Test, Token,
    TokenKind,
    braces::{Values, join_members, respell, tokens},
    model::Definition,
    tree::{Node, Tree},
};

pub fn read<'a>(path: &str, tree: &'a Tree<'a>, is_test_module: bool) -> Source {
    let items: Vec<&Node<'_>> = tree.root.parts().flat_map(nodes::specs).collect();
    let mut collector = Collector {
        tree,
        package: package(&items),
        is_test_module,
        constraint: constraints::of_file(path, tree),
        suites: items.iter().flat_map(|item| suites_run_by(item)).collect(),
        source: Source::default(),
    };
    for item in &items {
        collector.item(item);
    }
    let mut source = collector.source;
    let clause =
        items.iter().find(|it| it.kind == "package_clause").and_then(|it| it.parts().next());
    let tested = clause.and_then(|name| name.text.strip_suffix("_test"));
    for function in source.tests.iter_mut().map(|it| &mut it.function).chain(&mut source.helpers) {
        simplify(function, tested);
    }
    source
}

/// Drops the prefix that a test outside its package needs, and makes a row's fields variables.
fn simplify(function: &mut Function, tested: Option<&str>) {
    let variables = function.body.cases.iter().flat_map(|case| case.variables.iter().cloned());
    let rows: BTreeSet<String> = variables.chain(["tt", "tc"].map(str::to_owned)).collect();
    let join = |owner: &Token, member: &Token| match owner.kind {
        TokenKind::Name if Some(owner.text.as_str()) == tested => Some(member.clone()),
        TokenKind::Variable if rows.contains(&owner.text) => {
            Some(Token::new(owner.kind, format!("{}.{}", owner.text, member.text), owner.line))
        }
        _ => None,
    };
    respell(function, |tokens| join_members(tokens, ".", join));
    // What a failure prints is neither an input nor an expectation.
    for statement in function.body.tokens.split_mut(|token| token.kind == TokenKind::Boundary) {
        if let [tester, _, method, ..] = &*statement
            && tester.kind == TokenKind::Variable
            && matches!(method.text.trim_end_matches('f'), "Error" | "Fatal" | "Log")
        {
            for token in statement {
                token.kind = TokenKind::Comment;
            }
        }
    }
}

fn package<'a>(items: &[&'a Node<'a>]) -> Package<'a> {
    let mut package = Package::default();
    for &item in items {
        let name = item.child("name").map_or("", |name| name.text);
        match item.kind {
            "function_declaration" => drop(package.functions.insert(name, item)),
            "type_spec" => package.types.extend(item.child("type").map(|it| (name, it))),
            "import_spec"
                if item.text.ends_with("/assert\"") || item.text.ends_with("/require\"") =>
            {
                package.libraries.insert(name);
            }
            _ => {
                let (targets, values) = nodes::assignment(item).unwrap_or_default();
                package.values.extend(targets.iter().map(|it| it.text).zip(values));
            }
        }
    }
    package
}

/// Each suite that a function runs, with that function's name.
fn suites_run_by<'a>(function: &'a Node<'a>) -> Vec<(&'a str, &'a str)> {
    let runs =
        function.descendants().filter_map(Call::of).filter(|it| it.callee.text == "suite.Run");
    let suite = |call: Call<'a>| {
        let mut names = call.arguments.get(1)?.descendants();
        let name = names.find(|it| it.kind.ends_with("identifier") && it.text != "new")?;
        Some((name.text, function.child("name")?.text))
    };
    runs.filter_map(suite).collect()
}

/// `go test` passes over `Testify`, and runs `Test`, `TestX` and `Test_x`.
fn has_prefix(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase))
}

struct Collector<'a> {
    tree: &'a Tree<'a>,
    package: Package<'a>,
    is_test_module: bool,
    constraint: Option<Skip>,
    suites: Vec<(&'a str, &'a str)>,
    source: Source,
}

/// What a test hands down to its subtests.
struct Lineage<'a, 'b> {
    function: &'a Node<'a>,
    locals: &'b BTreeSet<&'a str>,
    name: String,
    title: String,
    line: usize,
    /// The code of the tests around it, which sets it up.
    head: Vec<Token>,
    skips: Vec<Skip>,
}

impl<'a> Collector<'a> {
    fn item(&mut self, item: &'a Node<'a>) {
        if item.kind == "import_spec" {
            return;
        }
        for name in nodes::names(item) {
            let (name, lines) = (name.text.to_owned(), item.line..=item.end_line);
            self.source.definitions.push(Definition { name, lines });
        }
        if let Some((name, block)) = item.child("name").zip(item.child("body")) {
            self.function(item, name.text, block);
        }
        let (targets, values) = nodes::assignment(item).unwrap_or_default();
        for (target, value) in targets.into_iter().zip(values) {
            let body = Body { tokens: tokens::of(&GO, value, &BTreeSet::new()), ..Body::default() };
            self.source.helpers.push(function(target.text, item, Vec::new(), body));
        }
    }

    fn function(&mut self, item: &'a Node<'a>, name: &str, block: &'a Node<'a>) {
        let locals = nodes::locals(item);
        let parameters = item.child("parameters");
        let takes = |kind: &str| {
            parameters.is_some_and(|it| {
                it.parts().count() == 1 && it.text.trim_end_matches([')', ',']).ends_with(kind)
            })
        };
        let takes_nothing = parameters.is_some_and(|it| it.parts().next().is_none());
        let suite = nodes::receiver_type(item);
        let is_test = match suite {
            Some(_) => {
                name.starts_with("Test")
                    && (takes_nothing || takes("C"))
                    && item.child("result").is_none()
            }
            None => {
                has_prefix(name, "Test") && takes("T") || has_prefix(name, "Fuzz") && takes("F")
            }
        };
        if is_test {
            let runner = suite
                .map(|suite| self.suites.iter().find(|it| it.0 == suite).map_or(suite, |it| it.1));
            let lineage = Lineage {
                function: item,
                locals: &locals,
                name: name.to_owned(),
                title: runner.map_or(name.to_owned(), |runner| format!("{runner}/{name}")),
                line: item.line,
                head: Vec::new(),
                skips: self.constraint.iter().cloned().collect(),
            };
            self.test(lineage, block, Values::new());
            return;
        }
        let head = parameters.map(|it| tokens::of(&GO, it, &locals)).unwrap_or_default();
        let (body, _) = Walker::new(item, block, locals, &self.package).read(block);
        if suite.is_none() && takes_nothing && has_prefix(name, "Example") {
            self.example(function(name, item, Vec::new(), body), block);
        } else if has_prefix(name, "Benchmark") {
            // No test leans on a benchmark, but one may be renamed as one.
            let body = Body { tokens: body.tokens, ..Body::default() };
            self.source.helpers.push(function(name, item, head, body));
        } else {
            self.source.helpers.push(function(name, item, head, body));
        }
    }

    fn collection(&self, title: String) -> Collection {
        if self.is_test_module {
            Collection::Titles(vec![title])
        } else {
            Collection::Missed(Miss::FileName)
        }
    }

    fn test(&mut self, lineage: Lineage<'a, '_>, block: &'a Node<'a>, values: Values<'a>) {
        let walker = Walker::new(lineage.function, block, lineage.locals.clone(), &self.package);
        let (mut body, subtests) = walker.of_test(values).read(block);
        body.assertions
            .retain(|it| !matches!(&it.relation, Relation::Call { name, .. } if name.is_empty()));
        body.tokens.retain(|token| {
            let next = subtests.partition_point(|it| it.call.end_line < token.line);
            subtests.get(next).is_none_or(|it| token.line < it.call.line)
        });
        let is_claim = |it: &Assertion| {
            !matches!(it.relation, Relation::Succeeds | Relation::Call { is_test_code: false, .. })
        };
        // A function that only holds subtests is their group, and is lost only if they are.
        let is_test = subtests.is_empty() || body.assertions.iter().any(is_claim);
        let position = self.source.tests.len();
        for subtest in subtests {
            self.subtest(&lineage, &body, subtest);
        }
        if is_test {
            let Lineage { function: item, name, title, line, head, skips, .. } = lineage;
            body.skips.extend(skips);
            let function = Function { line, ..function(&name, item, head, body) };
            self.source
                .tests
                .insert(position, Test { function, collection: self.collection(title) });
        }
    }

    fn subtest(&mut self, parent: &Lineage<'a, '_>, around: &Body, subtest: Subtest<'a>) {
        let Subtest { title, call, function, context, values } = subtest;
        let Some(block) = function.child("body") else { return };
        let earlier = around.skips.iter().filter(|skip| skip.line < call.line);
        let mut skips: Vec<Skip> = earlier.chain(&parent.skips).cloned().collect();
        let is_dead = context.inert == Some(Inert::Unreachable);
        if is_dead || !context.guard.is_empty() {
            let condition = if is_dead { Vec::new() } else { context.guard };
            skips.push(Skip {
                line: call.line,
                text: call.excerpt(),
                condition,
                is_early_return: true,
            });
        }
        let title = title.replace(' ', "_");
        let lineage = Lineage {
            name: format!("{}/{title}", parent.name),
            title: format!("{}/{title}", parent.title),
            line: call.line,
            head: [&parent.head[..], &around.tokens].concat(),
            skips,
            ..*parent
        };
        self.test(lineage, block, values);
    }

    /// An example runs only if its last comment gives the output.
    fn example(&mut self, mut function: Function, block: &Node<'_>) {
        let comments = &self.tree.comments;
        let inside = comments[comments.partition_point(|it| it.line < block.line)..].iter();
        let lines =
            inside.take_while(|it| it.line <= block.end_line).flat_map(tokens::comment_lines);
        let is_heading = |text: &str| {
            let text = text.to_lowercase();
            text.starts_with("output:") || text.starts_with("unordered output:")
        };
        let output: Vec<_> = lines.skip_while(|(_, text)| !is_heading(text)).collect();
        let mut collection = Collection::Missed(Miss::OptedOut);
        if let Some(&(line, _)) = output.first() {
            let text = output.iter().map(|(_, text)| *text).collect::<Vec<_>>().join(" ");
            let value = text.split_once(':').map_or("", |(_, value)| value.trim());
            let expected = Token::new(TokenKind::Literal, format!("\"{value}\""), line);
            function.body.tokens.push(expected.clone());
            function.body.assertions.push(Assertion {
                line,
                text: text.chars().take(70).collect(),
                relation: Relation::Equal,
                subject: vec![Token::new(TokenKind::Symbol, "<output>", line)],
                expected: vec![expected],
                ..Assertion::failure(block)
            });
            function.body.skips.extend(self.constraint.clone());
            collection = self.collection(function.name.clone());
        }
        self.source.tests.push(Test { function, collection });
    }
}

fn function(name: &str, item: &Node<'_>, head: Vec<Token>, body: Body) -> Function {
    let groups = nodes::receiver_type(item).map(str::to_owned).into_iter().collect();
    Function { name: name.to_owned(), groups, line: item.line, is_async: false, head, body }
}
