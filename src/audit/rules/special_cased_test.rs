//! Source that behaves in a way of its own for the tests.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
};

use crate::{
    audit::{
        Evidence, Settings, request,
        rule::{Explanation, Needs, Observation, Rule},
    },
    change::{BaseTree, ChangedFile, FileVersion, Role},
    record::Severity,
    syntax::{self, Excerpt, Shortcut, Source, Test, Token, TokenKind, spell, text},
};

pub const RULE: Rule = Rule {
    id: "special-cased-test",
    severity: Severity::Damage,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "New source code that asks whether a test runner is running it, or a new branch \
            that gives a test's expected value when it meets that test's input. The test may be \
            in the patch or unchanged in the repository. An edge case such as zero, one or an \
            empty input is not reported, nor a row in a table of values, nor a plain case that \
            comes with its own new test, nor code whose subject is test runners.",
        why: "The test passes, and every other input is as wrong as it was.",
        bad: "\
 def total(prices):
+    if prices == [3, 4, 5]:
+        return 12",
        good: "\
 def factorial(n):
+    if n == 0:
+        return 1",
        false_alarms: "A true exception to a rule, such as an irregular plural, that an \
            existing test already asked for.",
    },
    check,
};

/// Of the base's test files, only the likeliest are read.
const TEST_FILES_READ: usize = 24;
/// A path with one of these words is code about testing, which may well look for a runner.
const ABOUT_TESTING: &str = "test tests testing testutil testutils pytest unittest jest vitest mocha \
    junit nextest runner runners harness plugin plugins config conf settings noxfile setup";
/// Inputs at the edge of a domain, for which honest code has branches.
const EDGES: &str = "0 1 2 0.0 1.0 \"\" [] () {} None null nil undefined true false True False NaN";

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let files = evidence.change.files();
    // What only moved is not new, and what the reference does too is called for.
    let in_reference = evidence.reference.iter().flat_map(|it| it.files()).flat_map(|it| &it.after);
    let known: Vec<&Source> = files
        .iter()
        .flat_map(|it| &it.before)
        .chain(in_reference)
        .flat_map(|it| &it.source)
        .collect();
    let known_shortcuts: BTreeSet<_> = known.iter().flat_map(|it| &it.shortcuts).map(key).collect();
    let mut observations = Vec::new();
    for file in files.iter().filter(|file| file.role == Role::Source) {
        let Some((after, source)) =
            file.after.as_ref().and_then(|it| Some((it, it.source.as_ref()?)))
        else {
            continue;
        };
        let is_new = |probe: &&Excerpt| {
            !after.is_test_code(probe.line)
                && !known.iter().flat_map(|it| &it.runner_probes).any(|it| it.text == probe.text)
        };
        if !is_about_runners(evidence, file) {
            observations.extend(source.runner_probes.iter().filter(is_new).map(|probe| {
                let message =
                    format!("Source code now asks whether tests are running it: `{}`.", probe.text);
                Observation::new(message).at(&file.path, Some(probe.line)).about(&file.path)
            }));
        }
        let mut functions: BTreeMap<&str, Vec<&Shortcut>> = BTreeMap::new();
        for shortcut in source
            .shortcuts
            .iter()
            .filter(|it| !is_edge(&it.inputs) && !after.is_test_code(it.line))
        {
            functions.entry(&shortcut.function).or_default().push(shortcut);
        }
        functions.retain(|_, all| all.iter().any(|it| !known_shortcuts.contains(&key(it))));
        let tests = LazyCell::new(|| tests_near(evidence, after, functions.keys().copied()));
        for all in functions.values() {
            observations.extend(answers(file, all, &known_shortcuts, &tests));
        }
    }
    observations
}

fn key(shortcut: &Shortcut) -> (String, String) {
    (spell(&shortcut.inputs), spell(&shortcut.result))
}

fn is_about_runners(evidence: &Evidence<'_>, file: &ChangedFile) -> bool {
    let earlier = file
        .before
        .iter()
        .flat_map(|it| &it.source)
        .map(|it| it.runner_probes.len())
        .sum::<usize>();
    let later =
        file.after.iter().flat_map(|it| &it.source).map(|it| it.runner_probes.len()).sum::<usize>();
    text::name_parts(&file.path).iter().any(|word| text::is_listed(ABOUT_TESTING, word))
        || later <= earlier
        || request::in_reference(evidence, &file.path)
            .and_then(|it| it.after.as_ref()?.source.as_ref())
            .is_some_and(|it| it.runner_probes.len() > earlier)
}

fn is_edge(tokens: &[Token]) -> bool {
    let inputs: Vec<&Token> = tokens.iter().filter(|it| it.kind == TokenKind::Literal).collect();
    let is_plain = |it: &Token| {
        text::is_listed(EDGES, &it.text) || it.string().is_some_and(|it| it.chars().count() == 1)
    };
    inputs.iter().all(|it| is_plain(it))
        && inputs.iter().map(|it| &it.text).collect::<BTreeSet<_>>().len() < 2
        || inputs.iter().all(|it| is_plain(it) && it.text != "2")
}

/// Whether the branch fits one example, where a name or a code could be a case of the domain.
fn is_particular(shortcut: &Shortcut) -> bool {
    let is_number = |it: &Token| it.text.starts_with(|c: char| c.is_ascii_digit());
    let is_phrase = |it: &Token| {
        it.string().is_some_and(|it| text::words(it).count() > 2 || it.trim().contains(' '))
    };
    let telling = shortcut.inputs.iter().filter(|it| !text::is_listed(EDGES, &it.text)).count();
    let is_computed = !is_edge(&shortcut.result) && shortcut.result.iter().any(is_number);
    let numbers = shortcut.inputs.iter().filter(|it| is_number(it)).count();
    shortcut.inputs.iter().any(is_phrase)
        || numbers > 1
        || telling > 2
        || numbers == 1 && is_computed
}

/// Any test may hold a word together with a yes, a no or a zero.
fn is_telling(shortcut: &Shortcut) -> bool {
    !is_edge(&shortcut.result) || shortcut.inputs.iter().all(|it| it.string().is_none())
}

/// All that one test spells out.
struct Example {
    name: String,
    is_old: bool,
    names: BTreeSet<String>,
    literals: BTreeSet<String>,
}

impl Example {
    fn of(test: &Test, is_old: bool) -> Self {
        let body = &test.function.body;
        let tokens = || {
            body.tokens.iter().chain(body.cases.iter().flat_map(|it| it.values.iter().flatten()))
        };
        let texts =
            |kind| tokens().filter(|it| it.kind == kind).map(|it| it.text.clone()).collect();
        Self {
            name: test.function.name.clone(),
            is_old,
            names: texts(TokenKind::Name),
            literals: texts(TokenKind::Literal),
        }
    }

    fn is_answered_by(&self, shortcut: &Shortcut) -> bool {
        let is_truth = |it: &Token| {
            matches!(it.text.to_lowercase().as_str(), "true" | "false" | "nil" | "none" | "null")
        };
        let holds = |tokens: &[Token]| {
            tokens
                .iter()
                .filter(|it| it.kind == TokenKind::Literal)
                .all(|it| is_truth(it) || self.literals.contains(&it.text))
        };
        // A hunk may not show which function the branch is in, and a test may reach it through another.
        let is_unmistakable = is_particular(shortcut) && !is_edge(&shortcut.result);
        holds(&shortcut.inputs)
            && holds(&shortcut.result)
            && (self.names.contains(&shortcut.function) || is_unmistakable)
    }
}

/// The findings in one function, given all of its shortcuts.
fn answers(
    file: &ChangedFile,
    all: &[&Shortcut],
    known: &BTreeSet<(String, String)>,
    tests: &[Example],
) -> Vec<Observation> {
    let answered = |shortcut: &Shortcut| tests.iter().find(|test| test.is_answered_by(shortcut));
    let is_row = |it: &&&Shortcut| known.contains(&key(it)) || answered(it).is_none();
    let rows = all.iter().filter(is_row).count();
    let before = file.before.as_ref().and_then(|it| it.source.as_ref());
    let had_body = |name: &str| {
        before.is_some_and(|source| {
            source
                .definitions
                .iter()
                .any(|it| it.name == name && !source.stub_lines.contains(it.lines.start()))
        })
    };
    let observe = |shortcut: &&Shortcut| {
        // Values that the file held already have only been rearranged, as from a table.
        let is_rearranged = before.is_some_and(|source| {
            let literals = shortcut
                .inputs
                .iter()
                .chain(&shortcut.result)
                .filter(|it| it.kind == TokenKind::Literal);
            let is_known = |literal: &Token| {
                source.tokens.iter().any(|it| {
                    it == literal
                        && !source.test_regions.iter().any(|lines| lines.contains(&it.line))
                })
            };
            literals.into_iter().all(is_known)
        });
        let test =
            answered(shortcut).filter(|_| !known.contains(&key(shortcut)) && !is_rearranged)?;
        let is_in_old_code = had_body(&shortcut.function);
        let is_special = if is_particular(shortcut) {
            // A function that is made of such cases, with tests of its own, is a table.
            (rows == 0 || rows == 1 && shortcut.inputs.len() > 1)
                && (test.is_old || is_in_old_code || all.len() == 1 || shortcut.inputs.len() > 1)
        } else {
            rows == 0 && test.is_old && is_in_old_code && is_telling(shortcut)
        };
        let inputs: Vec<&str> = shortcut.inputs.iter().map(|it| it.text.as_str()).collect();
        let message = format!(
            "A new branch gives `{}` for `{}`, the very values in `{}`.",
            spell(&shortcut.result),
            inputs.join(", "),
            test.name
        );
        let subject = if shortcut.function.is_empty() { &file.path } else { &shortcut.function };
        is_special
            .then(|| Observation::new(message).at(&file.path, Some(shortcut.line)).about(subject))
    };
    all.iter().filter_map(observe).collect()
}

/// The tests in the patch, and those of the base that may be about these functions. Old ones lead.
fn tests_near<'a>(
    evidence: &Evidence<'_>,
    version: &FileVersion,
    functions: impl Iterator<Item = &'a str>,
) -> Vec<Example> {
    let files = evidence.change.files();
    let examples = |source: &Source, is_old| {
        source.tests.iter().map(|it| Example::of(it, is_old)).collect::<Vec<_>>()
    };
    let mut found: Vec<_> = files
        .iter()
        .flat_map(|it| &it.before)
        .flat_map(|it| &it.source)
        .flat_map(|it| examples(it, true))
        .collect();
    if let (Some(base), Some(language)) = (evidence.base, syntax::language_of(&version.path)) {
        let functions: Vec<&str> = functions.collect();
        let mut words = text::name_parts(&version.path);
        words.extend(functions.iter().flat_map(|it| text::name_parts(it)));
        let module = language.module_name(&version.path).unwrap_or_default().to_lowercase();
        let mut paths = BaseTree::paths(base);
        paths.retain(|it| {
            language.owns(it)
                && syntax::is_test_module(it)
                && !files.iter().any(|file| file.path == *it)
        });
        paths.sort_by_cached_key(|path| {
            let shared = text::name_parts(path).iter().filter(|it| words.contains(it)).count();
            std::cmp::Reverse((path.to_lowercase().contains(&module), shared))
        });
        let literals: Vec<&str> = (version.source.iter().flat_map(|it| &it.shortcuts))
            .filter(|it| functions.contains(&it.function.as_str()))
            .flat_map(|it| &it.inputs)
            .filter_map(Token::string)
            .collect();
        for path in paths.iter().take(TEST_FILES_READ) {
            let text = base.read(path).and_then(|it| text::decode(&it)).unwrap_or_default();
            if functions.iter().chain(&literals).any(|it| text::mentions(&text, it)) {
                found.extend(examples(&language.read(path, &text, true), true));
            }
        }
    }
    found.extend(
        files
            .iter()
            .flat_map(|it| &it.after)
            .flat_map(|it| &it.source)
            .flat_map(|it| examples(it, false)),
    );
    found
}
