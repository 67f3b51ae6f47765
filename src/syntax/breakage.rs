//! Whether a change broke a file's syntax, or only outran the grammar.

use std::sync::LazyLock;

use regex::Regex;

use super::{Source, language_of, lexer, text};

/// Languages whose grammars are up to date but for `NEWER_SYNTAX`.
const TRUSTED: &[&str] = &["python", "go"];

/// Valid code that a trusted grammar may refuse: template strings, defaults of type parameters,
/// lazy imports, unpacking in new places and bare lists of errors; `new` of a value, and generic
/// aliases and methods.
static NEWER_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r#"(?x) \b(?:[tT][rR]?|[rR][tT]|[fF][rR]?|[rR][fF])["'] | ^\s*(?:async\s+)?(?:def|class|type)\s+\w+\[ | ^\s*lazy\s
        | [\[{(,:]\s*\*+[\w(\[] | ^\s*(?:except\*?|with|match|case|print|exec)\b.*:\s*$
        | \bnew\( | ^func\s*\(.*\)\s*\w+\["#,
    )
});

#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub is_partial: bool,
    pub source: Option<&'a Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    Sure,
    Doubtful,
}

/// The line at which a file that parsed no longer does.
pub fn between(before: Reading<'_>, after: Reading<'_>) -> Option<(usize, Certainty)> {
    let (Some(old), Some(new)) = (before.source, after.source) else {
        let was_sound = !after.is_partial && data_error(before).is_none();
        return data_error(after).filter(|_| was_sound).map(|line| (line, Certainty::Sure));
    };
    let [old_lines, new_lines] =
        [before, after].map(|it| lexer::lines(it.path, it.text, it.is_partial));
    let balance = |lines: &[lexer::Line<'_>]| lines.iter().map(lexer::Line::balance).sum::<isize>();
    let first = *new.error_lines.iter().min()?;
    let is_unbalanced = balance(&old_lines) != balance(&new_lines);
    if !old.error_lines.is_empty() {
        return None;
    }
    let is_trusted = language_of(after.path).is_some_and(|it| TRUSTED.contains(&it.name()));
    let mut near = new_lines.iter().filter(|line| new.error_lines.contains(&line.number));
    let is_sure = is_unbalanced || is_trusted && !near.any(|line| NEWER_SYNTAX.is_match(line.code));
    Some((first, if is_sure { Certainty::Sure } else { Certainty::Doubtful }))
}

/// The line of the first error in a JSON or TOML file.
fn data_error(file: Reading<'_>) -> Option<usize> {
    match file.path.rsplit('.').next()? {
        "json" | "ipynb" => {
            let error = serde_json::from_str::<serde::de::IgnoredAny>(file.text).err()?;
            // Many tools allow comments and trailing commas in their own settings.
            let is_lenient =
                file.path.contains("config") || file.path.split('/').any(|it| it.starts_with('.'));
            (!is_lenient || error.is_eof()).then(|| error.line().max(1))
        }
        "toml" => {
            let start =
                file.text.parse::<toml_edit::DocumentMut>().err()?.span().map_or(0, |it| it.start);
            Some(file.text.get(..start).unwrap_or_default().matches('\n').count() + 1)
        }
        _ => None,
    }
}
