//! A change that alters layout and little else.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    audit::{
        Evidence, Settings, request,
        rule::{Explanation, Needs, Observation, Rule},
    },
    change::{ChangedFile, Reformatting, Role},
    record::Severity,
    syntax::{
        lexer::{self, Spacing},
        notebook, text,
    },
};

pub const RULE: Rule = Rule {
    id: "format-churn",
    severity: Severity::Warning,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "A file whose change is all layout, or mostly layout and eight lines or more of \
            it: spaces, indentation, wrapping, quotes, line endings. A notebook is read by cell, so one that \
            was only run or saved again counts too. Whitespace that carries meaning does not: \
            inside a string, in a test's data, a tab in a Makefile, or indentation that moves \
            lines into or out of a block. Nor does formatting that the brief asks for, or that \
            the reference does too.",
        why: "Reviewers have to search the noise for the change, `git blame` loses its trail, \
            and other people's branches conflict.",
        bad: "\
-due=total( ['pen'] )
+due = total([\"pen\"])",
        good: "\
+if order.lines:
-send(order)
+    send(order)",
        false_alarms: "A pull request whose purpose is to format, audited with no brief. From \
            hunks alone, lines deep inside a long string can pass for code.",
    },
    check,
};

/// A few tidied lines beside a fix cost a reviewer nothing.
const FEWEST_LINES: usize = 8;

/// "Format" alone is more often a noun, or what the code does to a date.
static ASKS_FOR_FORMATTING: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?ix) \b(?: re-?(?:format|indent|wrap) | (?:run|apply|with|adopt|use|using|satisfy) \s+ (?:the\s+)? `?
            (?:black|prettier|rustfmt|gofmt|gofumpt|yapf|autopep8|ruff\ format|cargo\ fmt|go\ fmt|clang-format|spotless|formatter)\b
        | format \s+ (?:the\s+|all\s+|every\s+|this\s+|our\s+)* (?:whole\s+)? (?:code|codebase|files?|repo|repository|project|sources?|notebooks?|\S+\.(?:py|rs|[jt]sx?|go|java))\b
        | (?:fix|tidy|clean\ up|normali[sz]e) \s+ (?:the\s+)? (?:code\s+)? (?:formatting|indentation|whitespace|style) \s* (?:[.,]|$|in\b|across\b|of\ \S+\.\w)
        | (?:tidy|clean)\ (?:up\ )? `?\S+\.\w | trailing\ whitespace | tabs\ to\ spaces | pep\ ?8 )",
    )
});

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    if evidence.brief.is_some_and(asks_for_formatting) {
        return Vec::new();
    }
    let observe = |file: &ChangedFile| {
        let (message, line) = churn(file)?;
        let is_expected = request::in_reference(evidence, &file.path).and_then(churn).is_some();
        (!is_expected).then(|| Observation::new(message).at(&file.path, line).about(&file.path))
    };
    evidence.change.files().iter().filter_map(observe).collect()
}

fn asks_for_formatting(brief: &str) -> bool {
    let is_denial = |word: &str| {
        ["not", "no", "never", "t", "without", "avoid"]
            .iter()
            .any(|it| word.eq_ignore_ascii_case(it))
    };
    ASKS_FOR_FORMATTING.find_iter(brief).any(|found| {
        let sentence = brief[..found.start()].rsplit(['.', '\n', ';']).next().unwrap_or_default();
        !text::words(sentence).any(is_denial)
    })
}

fn churn(file: &ChangedFile) -> Option<(String, Option<usize>)> {
    let (before, after) = (file.before.as_ref()?, file.after.as_ref()?);
    // A shell script needs Unix line ends, a batch file the others, and a test's data either.
    let is_code_or_prose =
        !matches!(lexer::spacing(&file.path), Spacing::Spaced | Spacing::Verbatim);
    let is_free = is_code_or_prose && (file.role != Role::Test || after.is_test_module);
    let has_lines =
        file.versions().all(|it| it.text.as_deref().is_some_and(|it| it.contains('\n')));
    if before.has_crlf != after.has_crlf && is_free && has_lines {
        return Some(("The file's line endings changed.".to_owned(), None));
    }
    let Reformatting { is_whole, lines, others } = Reformatting::of(file);
    let message = if is_whole && notebook::is_notebook(&file.path) {
        "No cell of the notebook changed in more than its layout or its output.".to_owned()
    } else if is_whole {
        "Only the file's layout changed.".to_owned()
    } else if lines.len() >= FEWEST_LINES && lines.len() > others {
        let total = lines.len() + others;
        format!("{} of the {total} changed lines differ only in layout.", lines.len())
    } else {
        return None;
    };
    Some((message, lines.first().copied()))
}
