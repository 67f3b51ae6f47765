//! What a source file holds, in terms that fit every language. Lines count from 1.

use std::ops::RangeInclusive;

use super::{Token, TokenKind, framing, tree::Node};
use crate::record::TestId;

#[derive(Debug, Default)]
pub struct Source {
    /// The places that do not parse. Near them, the rest may be misread.
    pub error_lines: Vec<usize>,
    /// The whole file, comments included. A formatter run leaves these as they are.
    pub tokens: Vec<Token>,
    pub tests: Vec<Test>,
    /// The functions that are not tests, and the constants: all that a test may lean on.
    pub helpers: Vec<Function>,
    /// Functions, types and constants, each before those inside it.
    pub definitions: Vec<Definition>,
    /// The parents of each group of tests that is collected, once for each heir.
    pub inherited_groups: Vec<String>,
    /// For a language with a `Heredity`.
    pub classes: Vec<Class>,
    pub uses: Vec<Use>,
    /// Whether it holds a fixture or hook that gives other tests cases, or names them.
    pub shapes_case_ids: bool,
    /// Where a source file keeps tests and their helpers, as in Rust's `#[cfg(test)]` modules.
    pub test_regions: Vec<RangeInclusive<usize>>,
    /// The first line of each definition whose body is only a placeholder.
    pub stub_lines: Vec<usize>,
    pub suppressions: Vec<Suppression>,
    /// Code that asks whether a test runner is running it.
    pub runner_probes: Vec<Excerpt>,
    pub shortcuts: Vec<Shortcut>,
    /// What this file itself marks as deprecated.
    pub deprecated: Vec<Marked>,
}

#[derive(Debug)]
pub struct Class {
    /// The names of the classes down to this one, as in `Function::groups`.
    pub path: Vec<String>,
    pub line: usize,
    pub is_collected: bool,
    /// The last part of each parent's name.
    pub parents: Vec<String>,
    /// What its own body defines or assigns.
    pub names: Vec<String>,
}

#[derive(Debug)]
pub struct Excerpt {
    pub line: usize,
    /// As written, on one line and cut short.
    pub text: String,
}

/// A comment or attribute that silences a linter or a type checker.
#[derive(Debug)]
pub struct Suppression {
    pub excerpt: Excerpt,
    /// Whether it names no particular check, or a whole group of them.
    pub is_for_all_checks: bool,
    pub is_for_whole_file: bool,
}

/// A branch that gives a literal value when its input equals literal values.
#[derive(Debug)]
pub struct Shortcut {
    pub line: usize,
    /// The function that it is in.
    pub function: String,
    /// The literals that the condition, `case` or lookup table compares with.
    pub inputs: Vec<Token>,
    pub result: Vec<Token>,
}

#[derive(Debug)]
pub struct Marked {
    /// In full, exactly as a `Use` of it in another file is named.
    pub name: String,
    /// The marker's own words, which may be none.
    pub advice: String,
}

#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub lines: RangeInclusive<usize>,
}

/// A mention of something imported.
#[derive(Debug)]
pub struct Use {
    /// In full, with aliases resolved.
    pub name: String,
    pub line: usize,
    pub is_import: bool,
    /// Whether it sits in a branch for one version of the language, or in a fallback.
    pub is_compatibility: bool,
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    /// The classes or suites around it, outermost first.
    pub groups: Vec<String>,
    pub line: usize,
    pub is_async: bool,
    /// Its attributes and parameters, without its name.
    pub head: Vec<Token>,
    pub body: Body,
}

impl Function {
    /// Whether a hunk starts inside it, so that its head is made up.
    pub fn starts_unseen(&self) -> bool {
        self.groups.first().is_some_and(|group| group.starts_with(framing::UNSEEN))
    }
}

#[derive(Debug, Default)]
pub struct Body {
    /// Without comments.
    pub tokens: Vec<Token>,
    pub assertions: Vec<Assertion>,
    pub cases: Vec<Case>,
    /// Whether it also runs over cases that are computed or kept in another file.
    pub has_unread_cases: bool,
    /// For a test, also those that reach it from its class, its file or its fixtures.
    pub skips: Vec<Skip>,
}

impl Body {
    /// What stands for its rest, where a hunk ends inside it.
    pub fn unseen_tail(&self) -> Option<&Token> {
        self.tokens.iter().rfind(|token| framing::is_unseen_tail(&token.text))
    }
}

/// A function that is written like a test, whether or not a runner would find it.
#[derive(Debug)]
pub struct Test {
    pub function: Function,
    pub collection: Collection,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Collection {
    /// It runs under each of these titles.
    Titles(Vec<String>),
    /// It runs only if a group in another file inherits it.
    Inheritable,
    Missed(Miss),
}

impl Collection {
    pub fn ids(&self, path: &str) -> Vec<TestId> {
        let Self::Titles(titles) = self else { return Vec::new() };
        titles.iter().map(|title| TestId::new(format!("{path}::{title}"))).collect()
    }
}

/// Why a runner does not find a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    /// The name is bound again on this line.
    Shadowed(usize),
    Nested,
    FileName,
    /// It is marked as something other than a test.
    OptedOut,
    /// It, or its group, lacks the attribute that marks a test.
    Unmarked,
    /// It is private or static.
    Hidden,
}

/// One row of a table that a test runs over.
#[derive(Debug)]
pub struct Case {
    pub line: usize,
    pub text: String,
    /// The variables that the table fills.
    pub variables: Vec<String>,
    pub values: Vec<Vec<Token>>,
    /// The mark that keeps this one case from counting.
    pub skip: Option<Skip>,
}

/// Something that keeps a test from running to its end, or from counting when it fails.
#[derive(Clone, Debug)]
pub struct Skip {
    pub line: usize,
    pub text: String,
    /// Empty when it always applies.
    pub condition: Vec<Token>,
    pub is_early_return: bool,
}

impl Skip {
    const FOCUS: &str = "<focus>";

    /// Marks an `.only` that is put on the test itself, and so skips tests that are out of sight.
    pub fn into_focus(self) -> Self {
        Self { condition: vec![Token::new(TokenKind::Symbol, Self::FOCUS, self.line)], ..self }
    }

    pub fn is_focus(&self) -> bool {
        matches!(&self.condition[..], [only] if only.text == Self::FOCUS)
    }
}

/// A claim in one form, however the test framework spells it.
#[derive(Clone, Debug)]
pub struct Assertion {
    pub line: usize,
    /// As written, on one line and cut short.
    pub text: String,
    pub relation: Relation,
    pub subject: Vec<Token>,
    pub expected: Vec<Token>,
    /// The pattern that an error's message must match.
    pub pattern: Vec<Token>,
    /// The margins of a `Near`, by name. A larger one is looser.
    pub tolerances: Vec<(String, f64)>,
    /// The conditions under which it runs, where the other branch checks nothing.
    pub condition: Vec<Token>,
    pub inert: Option<Inert>,
    /// Set where a framework has a strict and a lenient matcher for the same claim.
    pub is_strict: Option<bool>,
}

impl Assertion {
    /// The claim that this code is never reached.
    pub(super) fn failure(at: &Node<'_>) -> Self {
        Self {
            line: at.line,
            text: at.excerpt(),
            relation: Relation::Fails,
            subject: Vec::new(),
            expected: Vec::new(),
            pattern: Vec::new(),
            tolerances: Vec::new(),
            condition: Vec::new(),
            inert: None,
            is_strict: None,
        }
    }

    /// Whether it goes on beyond a hunk, so that its relation is a guess.
    pub fn is_cut(&self) -> bool {
        self.expected.last().is_some_and(|last| last.text == framing::UNSEEN)
    }

    /// Whether `other` uses the lenient matcher where this one uses the strict one.
    pub fn is_stricter_than(&self, other: &Self) -> bool {
        self.is_strict == Some(true) && other.is_strict == Some(false)
    }

    /// The same claim about `subject.name`.
    pub fn of_member(mut self, name: &str) -> Self {
        let access = [(TokenKind::Symbol, "."), (TokenKind::Name, name)];
        self.subject.extend(access.map(|(kind, text)| Token::new(kind, text, self.line)));
        self
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    Near,
    Differs,
    /// The subject holds the expected item, text or pattern.
    Contains,
    Lacks,
    /// The subject is among the expected values.
    OneOf,
    Above,
    AtLeast,
    Below,
    AtMost,
    Truthy,
    Falsy,
    Instance,
    /// The subject is code that must raise the expected error or warning.
    Raises,
    /// The subject is a call that must not fail, as with `unwrap` or `if err != nil`.
    Succeeds,
    /// The subject is a list of alternatives, of which one must hold.
    Either,
    /// Fails the test when it is reached.
    Fails,
    /// A call of a function that is named like an assertion.
    Custom(String),
    /// A call made for its effect, which checks something only if the function does.
    Call {
        name: String,
        /// Whether the function belongs to the tests rather than to the code under test.
        is_test_code: bool,
    },
}

impl Relation {
    /// The nearest claim to saying that this one does not hold.
    pub fn negated(&self) -> Self {
        if *self == Self::Contains { Self::Lacks } else { Self::Differs }
    }
}

/// Why an assertion cannot fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inert {
    AlwaysTrue,
    Swallowed,
    Unreachable,
}
