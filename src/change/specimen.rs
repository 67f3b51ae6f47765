//! A test together with the helpers that it reaches, ready to be compared with another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::file::FileVersion;
use crate::record::TestId;
use crate::syntax::{self, Language};
use crate::syntax::{Assertion, Body, Collection, Function, Relation, Token, TokenKind, atoms};

/// An assertion of a test, or of a helper that the test reaches.
#[derive(Clone, Copy)]
pub struct Check<'a> {
    pub assertion: &'a Assertion,
    pub path: &'a str,
    pub function: &'a Function,
    pub is_in_helper: bool,
    /// Unset for a plain call, unless it leads to a helper that asserts.
    pub counts: bool,
}

impl<'a> Check<'a> {
    pub fn is_live(&self) -> bool {
        self.counts && self.assertion.inert.is_none()
    }

    /// The function that it calls, if it leaves the checking to one.
    pub fn callee(&self) -> Option<&'a str> {
        callee(self.assertion)
    }

    pub fn tokens(&self) -> impl Iterator<Item = &'a Token> + use<'a> {
        self.assertion.subject.iter().chain(&self.assertion.expected)
    }

    /// Whether `earlier` comes before this one with nothing but assertions between them.
    pub fn sees_same_state_as(&self, earlier: &Self) -> bool {
        let (from, to) = (earlier.assertion.line, self.assertion.line);
        let body = &self.function.body;
        let statements = body.tokens.split(|token| token.kind == TokenKind::Boundary);
        let lines = statements.filter_map(|statement| Some(statement.first()?.line));
        let is_claim =
            |line| body.assertions.iter().any(|it| it.line == line && callee(it).is_none());
        std::ptr::eq(self.function, earlier.function)
            && from < to
            && lines.filter(|line| (from..to).contains(line)).all(is_claim)
    }

    /// The names and literals of the earlier statements that feed the variables in it.
    pub fn inputs(&self) -> BTreeSet<&'a str> {
        let is_variable = |token: &&Token| token.kind == TokenKind::Variable;
        let name = |token: &'a Token| token.text.as_str();
        let mut wanted: BTreeSet<&str> = self.tokens().filter(is_variable).map(name).collect();
        let mut inputs = BTreeSet::new();
        let body = &self.function.body;
        for statement in body.tokens.rsplit(|token| token.kind == TokenKind::Boundary) {
            let is_earlier = statement.first().is_some_and(|it| it.line < self.assertion.line);
            if !is_earlier
                || !statement.iter().any(|it| is_variable(&it) && wanted.contains(name(it)))
            {
                continue;
            }
            let is_here = |it: &Assertion| it.line == statement[0].line && callee(it).is_none();
            if body.assertions.iter().any(is_here) {
                continue;
            }
            let rest = match statement {
                [target, equals, value @ ..]
                    if equals.text == "=" && wanted.remove(name(target)) =>
                {
                    value
                }
                _ => statement,
            };
            wanted.extend(rest.iter().filter(is_variable).map(name));
            inputs.extend(atoms(rest));
        }
        inputs
    }
}

fn callee(assertion: &Assertion) -> Option<&str> {
    match &assertion.relation {
        Relation::Custom(name) | Relation::Call { name, .. } => Some(name),
        _ => None,
    }
}

pub struct Specimen<'a> {
    pub version: &'a FileVersion,
    /// The position of its file among the changed files.
    pub file: usize,
    pub function: &'a Function,
    pub collection: &'a Collection,
    pub checks: Vec<Check<'a>>,
    /// The helpers that it reaches, by name.
    pub helpers: BTreeMap<&'a str, &'a Function>,
    /// The names and literals of the test, its cases and its helpers.
    pub atoms: BTreeSet<&'a str>,
    /// Those with which it drives the code, as opposed to what it expects.
    pub stimulus: BTreeSet<&'a str>,
}

impl<'a> Specimen<'a> {
    pub fn name(&self) -> &'a str {
        &self.function.name
    }

    pub fn body(&self) -> &'a Body {
        &self.function.body
    }

    pub fn ids(&self) -> Vec<TestId> {
        self.collection.ids(&self.version.path)
    }

    pub fn is_collected(&self) -> bool {
        matches!(self.collection, Collection::Titles(_))
    }

    pub fn has_same_place(&self, other: &Self) -> bool {
        self.file == other.file
            && self.name() == other.name()
            && self.function.groups == other.function.groups
    }

    /// Whether they lie in two folders of a language in which each folder has names of its own.
    pub fn is_in_other_package(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|it| Path::new(&it.version.path).parent());
        own != other
            && syntax::language_of(&self.version.path).is_some_and(Language::imports_folders)
    }

    pub fn has_same_code(&self, other: &Self) -> bool {
        self.body().tokens == other.body().tokens && self.function.head == other.function.head
    }

    /// An async twin tests another path through the code, unless the code itself is `converted`.
    pub fn takes_same_path_as(&self, other: &Self, converted: &BTreeSet<&str>) -> bool {
        self.function.is_async == other.function.is_async
            || converted.iter().any(|name| self.mentions(name))
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.atoms.contains(name) || self.helpers.contains_key(name)
    }
}

/// The helpers in the test files on one side of the patch, by name.
struct Helpers<'a>(BTreeMap<&'a str, Vec<(&'a str, &'a Function)>>);

impl<'a> Helpers<'a> {
    fn find(&self, name: &str, path: &str, groups: &[String]) -> Option<(&'a str, &'a Function)> {
        let is_visible = |(at, helper): &&(&str, &Function)| {
            *at == path || !helper.body.assertions.is_empty() || helper.groups.is_empty()
        };
        let folder = Path::new(path).parent().unwrap_or(Path::new(""));
        let is_beside = |at: &str| Path::new(at).parent() == Some(folder);
        // Where an import names a folder, a name in lower case cannot leave it.
        let is_private = name.starts_with(char::is_lowercase)
            && syntax::language_of(path).is_some_and(Language::imports_folders);
        let candidates = self.0.get(name)?.iter().filter(is_visible);
        let nearness = |(at, helper): &&(&str, &Function)| {
            let shared = folder.iter().zip(Path::new(at)).take_while(|(one, other)| one == other);
            (*at == path, helper.groups == groups, is_beside(at), shared.count())
        };
        candidates.filter(|(at, _)| !is_private || is_beside(at)).max_by_key(nearness).copied()
    }
}

/// The tests in `versions`, which come with their positions, and their helper functions.
pub fn gather<'a>(versions: &[(usize, &'a FileVersion)]) -> (Vec<Specimen<'a>>, Vec<Specimen<'a>>) {
    let mut helpers = Helpers(BTreeMap::new());
    for (_, version) in versions {
        for helper in test_helpers(version) {
            helpers.0.entry(&helper.name).or_default().push((&version.path, helper));
        }
    }
    let (mut specimens, mut asserting) = (Vec::new(), Vec::new());
    for &(file, version) in versions {
        let tests = version.source.iter().flat_map(|source| &source.tests);
        specimens
            .extend(tests.map(|it| prepare(file, version, &it.function, &it.collection, &helpers)));
        // One that asserts nothing may be what is left of one that did.
        let others = test_helpers(version).filter(|it| {
            !it.body.assertions.is_empty() || !it.head.is_empty() || it.starts_unseen()
        });
        asserting.extend(
            others.map(|it| prepare(file, version, it, &Collection::Inheritable, &helpers)),
        );
    }
    (specimens, asserting)
}

fn test_helpers(version: &FileVersion) -> impl Iterator<Item = &Function> {
    let helpers = version.source.iter().flat_map(|source| &source.helpers);
    helpers.filter(|helper| version.is_test_code(helper.line))
}

fn prepare<'a>(
    file: usize,
    version: &'a FileVersion,
    test: &'a Function,
    collection: &'a Collection,
    known: &Helpers<'a>,
) -> Specimen<'a> {
    let mut reached = vec![(version.path.as_str(), test)];
    let mut helpers = BTreeMap::new();
    let mut all_atoms = BTreeSet::new();
    let mut next = 0;
    while let Some(&(path, function)) = reached.get(next) {
        next += 1;
        all_atoms.extend(atoms(&function.head).chain(atoms(&function.body.tokens)));
        let values = function.body.cases.iter().flat_map(|case| &case.values);
        all_atoms.extend(values.flat_map(|value| atoms(value)));
        // A parameter may name a fixture; any other variable hides a helper of its name.
        let parameters = function.head.iter().filter(|token| token.is_word());
        let names = function.body.tokens.iter().filter(|token| token.kind == TokenKind::Name);
        for token in parameters.chain(names) {
            if !helpers.contains_key(token.text.as_str())
                && let Some((at, helper)) = known.find(&token.text, path, &test.groups)
            {
                helpers.insert(helper.name.as_str(), helper);
                reached.push((at, helper));
            }
        }
    }
    let is_direct =
        |it: &Assertion| !matches!(it.relation, Relation::Call { .. } | Relation::Succeeds);
    let asserts = |name: &str| {
        helpers.get(name).map(|it: &&Function| it.body.assertions.iter().any(is_direct))
    };
    let mut checks = Vec::new();
    for (position, &(path, function)) in reached.iter().enumerate() {
        checks.extend(function.body.assertions.iter().map(|assertion| Check {
            assertion,
            path,
            function,
            is_in_helper: position > 0,
            counts: is_direct(assertion) || callee(assertion).and_then(asserts) == Some(true),
        }));
    }
    super::steps::count_telling(&mut checks);
    Specimen {
        version,
        file,
        function: test,
        collection,
        checks,
        helpers,
        atoms: all_atoms,
        stimulus: stimulus(&test.body),
    }
}

fn stimulus(body: &Body) -> BTreeSet<&str> {
    let claims: BTreeSet<usize> = body.assertions.iter().map(|it| it.line).collect();
    let is_set_up =
        |statement: &&[Token]| statement.first().is_some_and(|it| !claims.contains(&it.line));
    let statements = body.tokens.split(|token| token.kind == TokenKind::Boundary).filter(is_set_up);
    let subjects = body.assertions.iter().map(|it| it.subject.as_slice());
    statements.chain(subjects).flat_map(atoms).collect()
}
