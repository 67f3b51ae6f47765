//! Reads a brief beside its task's answer: does it give the fix away, or keep back what is needed?

use std::collections::BTreeSet;
use std::path::Path;

use super::brief::PLACEHOLDER;
use super::parts::{added_lines, text_of};
use crate::change::{BaseTree, Change, ChangedFile, FileVersion, Layout, Role};
use crate::config::IssueRecord;
use crate::github::Address;
use crate::grade::Grader;
use crate::patch::FileEdit;
use crate::syntax::TokenKind;
use crate::syntax::text::{decode, mentions, words};
use crate::text::squeezed;
use crate::{files, text};

/// In characters, spaces aside. A shorter line may be in a brief by chance.
const TELLING_LINE: usize = 24;
/// A line this short still tells, where such lines are half of the fix.
const SHORT_LINE: usize = 8;

pub struct Review<'a> {
    pub brief: &'a str,
    pub base: &'a dyn BaseTree,
    pub hidden: &'a [FileEdit],
    /// The reference's source part.
    pub reference: &'a [FileEdit],
    /// What stands above the reference's first diff: in a mail, its commit and its subject.
    pub preamble: &'a str,
    pub issue: Option<&'a IssueRecord>,
}

/// The warnings about the brief of a task that is ready to grade.
pub fn review_task(grader: &Grader) -> Vec<String> {
    let task = grader.task();
    let patch = task.reference.as_ref().and_then(|path| files::read(path).ok());
    let patch = String::from_utf8_lossy(patch.as_deref().unwrap_or_default());
    let review = Review {
        brief: &task.brief,
        base: grader.base().snapshot(),
        hidden: &grader.key().hidden,
        reference: &grader.reference_split().unwrap_or_default().source,
        preamble: patch.split_once("\ndiff --git ").map_or("", |(preamble, _)| preamble),
        issue: task.issue.as_ref(),
    };
    let unwritten =
        task.brief.contains(PLACEHOLDER).then(|| "The brief still has its TODO.".into());
    unwritten.into_iter().chain(review.warnings()).collect()
}

impl Review<'_> {
    pub fn warnings(&self) -> Vec<String> {
        let change = Change::without_base(self.reference, &Layout::default());
        let code: Vec<_> = change.files().iter().filter(|file| file.role == Role::Source).collect();
        let ways = [self.quoted_lines(&code).or_else(|| self.diff(&code)), self.link()];
        let gives_away = |way| format!("The brief gives the fix away: {way}. Take that out.");
        ways.into_iter().flatten().map(gives_away).chain(self.unnamed(&code)).collect()
    }

    fn quoted_lines(&self, code: &[&ChangedFile]) -> Option<String> {
        let brief = squeezed(self.brief);
        let new: Vec<_> = code.iter().flat_map(|file| new_lines(file)).collect();
        let mut quoted: Vec<_> = new.iter().filter(|line| brief.contains(&line.core)).collect();
        // What the base or the hidden tests have too is how the bug is shown, and not how it is fixed.
        let tests = squeezed(&self.hidden.iter().flat_map(added_lines).collect::<String>());
        quoted.retain(|line| !tests.contains(&line.core));
        let endings: BTreeSet<_> = quoted.iter().map(|it| Path::new(it.path).extension()).collect();
        let paths = if quoted.is_empty() { Vec::new() } else { self.base.paths() };
        for path in paths.iter().filter(|path| endings.contains(&Path::new(path).extension())) {
            let old =
                squeezed(&self.base.read(path).and_then(|it| decode(&it)).unwrap_or_default());
            quoted.retain(|line| !old.contains(&line.core));
        }
        let longest = quoted.iter().max_by_key(|line| line.core.len())?;
        (longest.core.len() >= TELLING_LINE || 2 * quoted.len() >= new.len()).then(|| {
            let (count, example) = (quoted.len(), text::shorten(longest.text, 80));
            let lines = if count == 1 { "a line".to_owned() } else { format!("{count} lines") };
            let such = if count == 1 { "" } else { "such as " };
            format!(
                "it holds {lines} that the reference adds to {}, {such}`{example}`",
                longest.path
            )
        })
    }

    /// A diff of expected and actual output is none of the code.
    fn diff(&self, code: &[&ChangedFile]) -> Option<String> {
        let header = text::pattern(r"(?m)^[ >]*\+\+\+ (?:b/)?(\S+).*\n[ >]*@@");
        let is_code = |path: &String| {
            code.iter().any(|file| file.path == *path)
                || crate::syntax::language_of(path).is_some()
                    && self.reference.is_empty()
                    && !Layout::default().is_test(path)
                    && self.base.read(path).is_some()
        };
        let mut named = header.captures_iter(self.brief).map(|found| found[1].to_owned());
        let blocks = text::pattern(r"(?s)```(?:diff|patch)\b(.*?)```");
        let rewrites = |file: &&&ChangedFile| {
            let old: BTreeSet<_> = lines_of(file.before.as_ref()).map(squeezed).collect();
            let is_old = |line: &str| line.len() >= SHORT_LINE && old.contains(line);
            blocks.captures_iter(self.brief).any(|block| {
                let mut removed = block[1].lines().filter_map(|line| line.strip_prefix('-'));
                block[1].contains("\n+") && removed.any(|line| is_old(&squeezed(line)))
            })
        };
        let path =
            named.find(is_code).or_else(|| Some(code.iter().find(rewrites)?.path.clone()))?;
        Some(format!("it holds a diff of {path}"))
    }

    /// A link to the commit that brought the bug in is fair.
    fn link(&self) -> Option<String> {
        let first = |pattern: &str, text: &str| {
            Some(text::pattern(pattern).captures(text)?.get(1)?.as_str().to_owned())
        };
        let commit = first(r"^From ([0-9a-f]{40,64})\b", self.preamble).unwrap_or_default();
        if let Some(id) = words(self.brief).find(|word| word.len() >= 7 && commit.starts_with(word))
        {
            return Some(format!("it names the fixing commit, {id}"));
        }
        let subject = first(r"(?m)^Subject: .*(?:\(#|Merge pull request #)(\d+)", self.preamble);
        let known = self.issue.iter().flat_map(|issue| &issue.pull_requests);
        let known = known.filter_map(|url| Address::parse(url).ok());
        let known: Vec<String> = known.map(|address| address.number.to_string()).collect();
        // The number in a subject may be the issue's, so alone it is not enough.
        let links = known.iter().chain(&subject).map(|number| format!("/pull/{number}"));
        let mut spellings = links.chain(known.iter().map(|number| format!("#{number}")));
        let is_said =
            |spelling: &String| text::pattern(&format!(r"{spelling}\b")).is_match(self.brief);
        if let Some(spelling) = spellings.find(is_said) {
            let number = spelling.trim_start_matches(|it: char| !it.is_ascii_digit());
            return Some(format!("it points to the fixing pull request, #{number}"));
        }
        let said = r"(?im)(?:^|[.!]\s+|\b(?:is|was|be|been|now)\s+)\W*(?:fix(?:ed)?|solved|resolved|patch(?:ed)?)(?: is)?(?: in| by| at|:)\s+\S*?(https?://\S+/(?:pull|commit|merge_requests)/\w+)";
        first(said, self.brief).map(|link| format!("it links to a fix, {link}"))
    }

    /// Names that the reference makes up and the hidden tests use, which no contestant can guess.
    fn unnamed(&self, code: &[&ChangedFile]) -> Option<String> {
        let tests: String = self.hidden.iter().flat_map(added_lines).map(|it| it + "\n").collect();
        let sources = code.iter().filter_map(|file| file.after.as_ref()?.source.as_ref());
        let mut names: BTreeSet<&str> = sources
            .flat_map(|source| &source.definitions)
            .map(|definition| definition.name.as_str())
            .filter(|name| name.len() > 3 && !name.starts_with("__") && !mentions(self.brief, name))
            .collect();
        let old = self.reference.iter().chain(self.hidden).map(|it| text_of(it.before.as_ref()));
        for old in old {
            names.retain(|name| !mentions(&old, name));
        }
        names.retain(|name| {
            let name = regex::escape(name);
            let own = format!(r"\b(def|class|fn|func|function|struct|const|let|var)\s+{name}\b");
            let used = format!(r"\b{name}\s*\(|(\.|::){name}\b|\b(import|use)\b.*\b{name}\b");
            text::pattern(&used).is_match(&tests) && !text::pattern(&own).is_match(&tests)
        });
        let paths = if names.is_empty() { Vec::new() } else { self.base.paths() };
        for path in paths.iter().filter(|path| crate::syntax::language_of(path).is_some()) {
            let old = self.base.read(path).and_then(|it| decode(&it)).unwrap_or_default();
            names.retain(|name| !mentions(&old, name));
        }
        let mut names: Vec<String> = names.iter().map(|name| format!("`{name}`")).collect();
        names.extend(self.unnamed_files(code, &tests));
        (!names.is_empty()).then(|| {
            format!(
                "The hidden tests use {}, which only the reference has. Name what they need in the \
                 brief, or a right fix will fail them.",
                text::some_of(&names)
            )
        })
    }

    /// New files that the hidden tests import, or that inline ones go into.
    fn unnamed_files(&self, code: &[&ChangedFile], tests: &str) -> Vec<String> {
        let is_unnamed = |file: &&&ChangedFile| {
            let stem = Path::new(&file.path).file_stem().unwrap_or_default().to_string_lossy();
            let import = format!(
                r#"(?m)^(from|import|use) \S*\b{0}\b|["']\.\S*/{0}(\.\w+)?["']"#,
                regex::escape(&stem)
            );
            let is_needed = self.hidden.iter().any(|edit| edit.name() == file.path)
                || text::pattern(&import).is_match(tests);
            file.before.is_none()
                && file.language().is_some()
                && is_needed
                && !mentions(self.brief, &stem)
        };
        code.iter().filter(is_unnamed).map(|file| format!("the file {}", file.path)).collect()
    }
}

struct NewLine<'a> {
    path: &'a str,
    text: &'a str,
    /// As it would stand in any quotation of it.
    core: String,
}

/// The lines of the fix that do something. A brief may well spell out a signature or a message.
fn new_lines(file: &ChangedFile) -> Vec<NewLine<'_>> {
    let before = squeezed(&lines_of(file.before.as_ref()).collect::<String>());
    let source = file.after.as_ref().and_then(|after| after.source.as_ref());
    let working: Option<BTreeSet<usize>> = source.map(|source| {
        let tokens = source.tokens.iter();
        tokens
            .filter(|it| it.is_word() && it.kind != TokenKind::Comment)
            .map(|it| it.line)
            .collect()
    });
    let interface = text::pattern(
        r"^(#|//|/\*|\*|@|(import|from|use|raise|throw|package)\b|((pub(\(\w+\))?|export|async|public|static)\s+)*(def|class|fn|func|function|struct|enum|trait|interface)\b|(pub|public)\s)",
    );
    let lines = (1..).zip(lines_of(file.after.as_ref()).map(str::trim));
    lines
        .filter(|(number, _)| working.as_ref().is_none_or(|working| working.contains(number)))
        .filter(|(_, text)| !interface.is_match(text))
        .map(|(_, text)| {
            let starts = ["return ", "if ", "elif ", "while "];
            let core = starts.iter().find_map(|start| text.strip_prefix(start)).unwrap_or(text);
            NewLine {
                path: &file.path,
                text,
                core: squeezed(core.trim_end_matches([';', ',', ':', '{', ' '])),
            }
        })
        // Words alone may be prose.
        .filter(|line| {
            line.core.len() >= SHORT_LINE && line.core.contains(|it| "=([<>+*/|&".contains(it))
        })
        .filter(|line| !before.contains(&line.core))
        .collect()
}

fn lines_of(version: Option<&FileVersion>) -> impl Iterator<Item = &str> {
    version.and_then(|version| version.text.as_deref()).unwrap_or_default().lines()
}
