//! Takes the made-up code out of what a language has read.

use std::ops::Range;

use super::UNSEEN;
use crate::syntax::{Collection, Function, Inert, Source, Token, TokenKind, text};

/// `unread` counts from 1 and is sorted. `gaps` counts from 0.
pub fn clean(source: &mut Source, lines: &[&str], unread: &[usize], gaps: &[Range<usize>]) {
    let is_made_up = |line: usize| {
        let gap = gaps.get(gaps.partition_point(|gap| gap.end < line));
        line > lines.len()
            || gap.is_some_and(|gap| gap.start < line)
            || unread.binary_search(&line).is_ok()
    };
    // A string or a comment that starts out of sight still holds known lines.
    source.tokens.retain(|token| {
        !is_made_up(token.line) || token.text.contains(char::is_whitespace) && token.text.len() > 1
    });
    for &line in unread {
        let tokens = text::loose_tokens(lines[line - 1]).into_iter();
        source.tokens.extend(tokens.map(|token| Token { line, ..token }));
    }
    source.tokens.sort_by_key(|token| token.line);
    source.uses.retain(|it| !is_made_up(it.line));
    source.stub_lines.retain(|line| !is_made_up(*line));
    source.definitions.retain_mut(|definition| {
        definition.name = without_marks(&definition.name);
        !definition.name.is_empty()
    });
    for shortcut in &mut source.shortcuts {
        shortcut.function = without_marks(&shortcut.function);
    }
    for test in &mut source.tests {
        if let Collection::Titles(titles) = &mut test.collection {
            *titles = titles.iter().map(|title| without_marks(title)).collect();
        }
    }
    let tests = source.tests.iter_mut().map(|test| &mut test.function);
    for function in tests.chain(&mut source.helpers) {
        clean_function(function, is_made_up);
    }
}

fn clean_function(function: &mut Function, is_made_up: impl Fn(usize) -> bool) {
    function.groups.iter_mut().for_each(|group| *group = without_marks(group));
    // Two fragments of one function are compared each with itself.
    if let Some(start) = function.name.find(UNSEEN) {
        // What gives a value may be an inner function, whose head is out of sight too.
        let gives_value = |text: &str| text.trim_end_matches(';').contains(' ');
        function.body.skips.retain(|skip| !(skip.is_early_return && gives_value(&skip.text)));
        function.groups.insert(0, function.name[start..].to_owned());
        let name = without_marks(&function.name);
        // Runners ask for this much of a name, and no more is known.
        function.name = if name.eq_ignore_ascii_case("test") { String::new() } else { name };
    }
    for token in function.head.iter_mut().chain(&mut function.body.tokens) {
        if token.is_word() && token.text.contains(UNSEEN) {
            token.kind = TokenKind::Symbol;
        }
    }
    for assertion in &mut function.body.assertions {
        assertion.text = with_ellipses(&assertion.text);
        if assertion.subject.iter().chain(&assertion.expected).any(|it| is_made_up(it.line)) {
            assertion.inert.take_if(|inert| *inert == Inert::AlwaysTrue);
            assertion.expected.push(Token::new(TokenKind::Symbol, UNSEEN, assertion.line));
        }
    }
    for skip in &mut function.body.skips {
        skip.text = with_ellipses(&skip.text);
    }
}

fn replace_marks(text: &str, by: &str) -> String {
    let mut pieces = text.split(UNSEEN);
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|it| it.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_'));
    std::iter::once(first).chain(rest).collect::<Vec<_>>().join(by)
}

fn without_marks(name: &str) -> String {
    replace_marks(name, "")
}

fn with_ellipses(code: &str) -> String {
    replace_marks(code, "...")
}
