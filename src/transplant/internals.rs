//! Tells a test of behaviour from one that leans on how its author's fix is written.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::pruning::{TestPart, document_of};
use super::{imports, text_of};
use crate::patch::FileEdit;
use crate::record::TestId;
use crate::syntax::lexer::{self, Line};
use crate::syntax::text::{self, mentions, pattern, words};
use crate::syntax::{self, bindings};

static STRING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#""((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|`([^`]*)`|[(,]\s*/([^/\n]+)/"#)
});
static PRIVATE_MEMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\w+|[)\]])\.(_[A-Za-z]\w*)"));

/// What every contestant could know, or is held to already.
pub struct Known {
    pub brief: String,
    /// The text of the hidden tests.
    pub hidden: String,
    /// The words of the base's code.
    pub base: BTreeSet<String>,
}

impl Known {
    fn asks_for(&self, name: &str) -> bool {
        mentions(&self.brief, name) || mentions(&self.hidden, name)
    }

    /// A word or two of the brief's prose do not make a message's wording part of the task.
    fn asks_for_text(&self, phrase: &str) -> bool {
        let brief = self.brief.to_lowercase();
        let is_quoted = |span: &str| span.contains(phrase);
        phrases(&self.hidden).iter().any(|it| it.contains(phrase))
            || words(phrase).count() >= 3 && brief.contains(phrase)
            || brief.split(['`', '"']).skip(1).step_by(2).any(is_quoted)
    }
}

/// The code that one test brings: itself, and its new helpers and imports. It has no comments.
pub struct TestText {
    code: String,
    /// With what is in its strings left out.
    bare: String,
    /// The whole of its files in the base.
    old: String,
}

impl TestText {
    pub fn of(part: &TestPart, test: &TestId) -> Self {
        let mut brought = Self { code: String::new(), bare: String::new(), old: String::new() };
        for edit in &part.with_only(std::slice::from_ref(test)) {
            let document = document_of(edit).filter(|_| edit.name() == test.file());
            let own = document.and_then(|it| Some(it.test(test)?.lines.clone())).unwrap_or(0..0);
            for line in code_lines(edit, &|number| own.contains(&(number - 1))) {
                brought.code.extend([line.code, "\n"]);
                brought.bare.extend([&line.bare, "\n"]);
            }
            brought.old.push_str(text_of(edit.before.as_ref()).unwrap_or_default());
        }
        brought
    }

    /// As `x.name`, `x::name`, `f(name=1)` or `"name"`, none of which a local of its own would be.
    fn reaches_for(&self, name: &str) -> bool {
        let name = regex::escape(name);
        let member =
            format!(r#"(\w+|[)\]])(?:\.|::){name}\b|[(,{{]\s*{name}\s*[=:][^=]|["']{name}["']"#);
        let is_own =
            |found: &regex::Captures<'_>| found.get(1).is_some_and(|it| is_self(it.as_str()));
        mentions(&self.code, &name)
            && Regex::new(&member)
                .is_ok_and(|it| it.captures_iter(&self.code).any(|it| !is_own(&it)))
    }

    fn uses(&self, name: &str) -> bool {
        let binds =
            |line: &str| !imports::is_import(line) && bindings::names_bound(line).contains(&name);
        mentions(&self.bare, name) && !self.bare.lines().any(binds) || self.reaches_for(name)
    }
}

fn is_self(word: &str) -> bool {
    ["self", "this", "cls"].contains(&word)
}

/// The lines of code that the edit adds, and those that are `wanted` anyway.
fn code_lines<'a>(edit: &'a FileEdit, wanted: &dyn Fn(usize) -> bool) -> Vec<Line<'a>> {
    let [before, after] = [&edit.before, &edit.after].map(|it| text_of(it.as_ref()).unwrap_or(""));
    let old: BTreeSet<&str> = before.lines().map(str::trim).collect();
    let mut lines = lexer::lines(&edit.name(), after, false);
    lines.retain(|line| {
        let is_docs = line.is_in_string || line.code.trim_start().starts_with("\"\"\"");
        wanted(line.number) || !is_docs && !old.contains(line.text.trim())
    });
    lines
}

/// The runs of words in its strings, in lower case. Placeholders and patterns part them.
fn phrases(code: &str) -> Vec<String> {
    let strings = STRING.captures_iter(code).filter_map(|it| it.iter().skip(1).flatten().next());
    let runs =
        strings.flat_map(|it| it.as_str().split(|it: char| !it.is_alphabetic() && it != ' '));
    runs.map(|run| run.trim().to_lowercase()).filter(|run| run.len() >= 4).collect()
}

fn definitions(path: &str, text: &str) -> BTreeSet<String> {
    let source = syntax::language_of(path).map(|language| language.read(path, text, false));
    let is_test =
        |line: &usize| source.iter().flat_map(|it| &it.test_regions).any(|it| it.contains(line));
    let all = source.iter().flat_map(|source| &source.definitions);
    all.filter(|it| !is_test(it.lines.start())).map(|it| it.name.clone()).collect()
}

/// What a fix brings that another right fix need not have.
pub struct Internals<'a> {
    known: &'a Known,
    /// Functions, types, constants and modules.
    defined: BTreeSet<String>,
    /// Fields, parameters and locals.
    bound: BTreeSet<String>,
    /// The code that it adds, and the whole of its files in the base.
    added: String,
    old: String,
}

impl<'a> Internals<'a> {
    /// `source` is the fix's source part.
    pub fn of(source: &[FileEdit], known: &'a Known) -> Self {
        let (mut added, mut old) = (String::new(), String::new());
        let (mut defined, mut bound) = (BTreeSet::new(), BTreeSet::new());
        let is_code = |edit: &&FileEdit| lexer::spacing(&edit.name()) != lexer::Spacing::Prose;
        for edit in source.iter().filter(is_code) {
            let (path, after) = (edit.name(), text_of(edit.after.as_ref()).unwrap_or_default());
            old.push_str(text_of(edit.before.as_ref()).unwrap_or_default());
            defined.extend(definitions(&path, after));
            let module = syntax::language_of(&path).and_then(|it| it.module_name(&path));
            defined.extend(module.filter(|_| edit.before.is_none()).map(str::to_owned));
            for line in code_lines(edit, &|_| false) {
                added.extend([line.code, "\n"]);
                bound.extend(bindings::names_bound(line.code).into_iter().map(str::to_owned));
            }
        }
        let old_words: BTreeSet<&str> = words(&old).collect();
        for names in [&mut defined, &mut bound] {
            names.retain(|name| !old_words.contains(&**name) && !known.asks_for(name));
        }
        Self { known, defined, bound, added, old }
    }

    /// A name of the fix's own making that the test uses. Whoever else has it, has it by chance.
    pub fn name_in(&self, test: &TestText) -> Option<&str> {
        let is_its_own =
            |name: &&String| !self.known.base.contains(*name) && !name.starts_with("__");
        self.defined.iter().filter(is_its_own).find(|name| test.uses(name)).map(String::as_str)
    }

    /// Why the test may fail with the source part `other` though that is right, as a clause.
    /// `failure` is the runner's reason.
    pub fn tie(&self, test: &TestText, other: &[FileEdit], failure: &str) -> Option<String> {
        let texts = other.iter().filter_map(|edit| text_of(edit.after.as_ref()));
        let theirs = texts.collect::<Vec<_>>().join("\n");
        let lacks = |name: &str| !mentions(&theirs, name);

        let defined = self.defined.iter().filter(|name| test.uses(name));
        let bound = self.bound.iter().filter(|name| test.reaches_for(name));
        let unshared = defined.chain(bound).map(String::as_str).find(|name| lacks(name));
        if let Some(name) = unshared.or_else(|| self.missing_name(test, failure)) {
            return Some(format!(
                "uses `{name}`, which its author's fix brings and the brief does not name"
            ));
        }
        if let Some(text) = self.wording(test, &theirs) {
            return Some(format!(
                "depends on \"{text}\", which its author's fix has and the brief does not ask for"
            ));
        }
        let removed = other.iter().flat_map(|edit| {
            definitions(&edit.name(), text_of(edit.before.as_ref()).unwrap_or_default())
        });
        let is_free = |name: &str| !self.known.asks_for(name) && !mentions(&test.old, name);
        if let Some(name) = removed.into_iter().find(|it| lacks(it) && is_free(it) && test.uses(it))
        {
            return Some(format!("uses `{name}`, which another green fix does without"));
        }
        let private = PRIVATE_MEMBER.captures_iter(&test.code).filter(|found| !is_self(&found[1]));
        let name = private.map(|found| found[2].to_owned()).find(|name| is_free(name))?;
        Some(format!("reaches for the private `{name}`"))
    }

    /// The name that a failure says is not there, if the fix brings it.
    fn missing_name<'b>(&self, test: &TestText, failure: &'b str) -> Option<&'b str> {
        static ABSENCE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)AttributeError|ImportError|ModuleNotFound|NameError|unexpected keyword|not have the attribute|is not a (?:function|constructor)|is not defined|does not exist|cannot find module|NoSuch(?:Method|Field)",
            )
        });
        let is_brought = |word: &&str| {
            mentions(&self.added, word)
                && mentions(&test.code, word)
                && !mentions(&self.old, word)
                && !self.known.asks_for(word)
        };
        let quoted = STRING.find_iter(failure).flat_map(|found| words(found.as_str()));
        let subject = failure.split_once(" is not").and_then(|(subject, _)| words(subject).last());
        quoted.chain(subject).find(is_brought).filter(|_| ABSENCE.is_match(failure))
    }

    /// A message that the test expects, or the path of something that it mocks.
    fn wording(&self, test: &TestText, theirs: &str) -> Option<String> {
        let (own, old, other) = (phrases(&self.added), phrases(&self.old), phrases(theirs));
        let overlap = |one: &String, other: &String| {
            text::mentions(one, other)
                || other.contains(' ') && other.contains(one)
                || text::mentions(other, one)
        };
        // A title may repeat a message, and checks nothing.
        let is_title = |line: &&str| {
            ["test(", "it(", "describe("].iter().any(|it| line.trim_start().starts_with(it))
        };
        let code = test.code.lines().filter(|line| !is_title(line)).collect::<Vec<_>>().join("\n");
        let is_authors = |phrase: &String| {
            own.iter().any(|it| overlap(phrase, it) && !old.contains(it) && !other.contains(it))
                && !other.iter().any(|it| it.contains(phrase))
                && !self.known.asks_for_text(phrase)
        };
        let is_mocked = |path: &&str| {
            let start = path.rmatch_indices('.').nth(1).map_or(0, |(dot, _)| dot + 1);
            let end = &path[start..];
            path.contains('.')
                && path
                    .split('.')
                    .all(|part| part.starts_with(|it: char| it.is_alphabetic() || it == '_'))
                && mentions(&self.added, end)
                && !mentions(theirs, end)
                && !self.known.asks_for(end)
        };
        let mut strings = STRING.find_iter(&code).map(|it| it.as_str().trim_matches(['"', '\'']));
        strings
            .find(is_mocked)
            .map(str::to_owned)
            .or_else(|| phrases(&code).into_iter().find(is_authors))
    }
}
