//! The manual of the rules, made from their own explanations.

use super::{rule::Rule, rules::RULES};
use crate::{record::Finding, text::wrapped};

#[cfg(test)]
const INTRODUCTION: &str = "\
# Rules

<!-- Generated from src/audit/rules. Refresh with `ARENA_BLESS=1 cargo test manual`. -->

A rule looks at a patch, and at what the tests showed, and reports findings. A finding states what
happened and where, never intent. Only what the patch introduced counts, and nothing in a patch can
waive a finding.

A green trial with a `damage` finding is `damaged`, one with a `warning` is `review`, and a `note`
changes nothing. A task sets a rule's weight with `rules: {deprecated-api: damage}`, or turns it
`off`. A finding about an existing test drops to a note where the reference breaks or removes that
same test.

`arena rules RULE` prints one rule's page. [Auditing](audit.md) lists the languages and test styles
that the rules read, and the same settings for a repository.

| rule | default |
|---|---|
";

/// The text of `docs/rules.md`.
#[cfg(test)]
fn manual() -> String {
    let rows = RULES.iter().map(|rule| format!("| [`{0}`](#{0}) | {1} |\n", rule.id, weight(rule)));
    std::iter::once(INTRODUCTION.to_owned()).chain(rows).chain(RULES.iter().map(page)).collect()
}

/// Each rule in a sentence, for a terminal.
pub fn list_of_rules() -> String {
    let entry = |rule: &Rule| {
        format!(
            "{} ({})\n{}\n",
            rule.id,
            weight(rule),
            wrapped(rule.summary().first_sentence(), "    ")
        )
    };
    RULES.iter().map(entry).chain(["\n`arena rules RULE` explains one.\n".to_owned()]).collect()
}

/// One rule's page, for a terminal.
pub fn explanation_of(id: &str) -> Option<String> {
    let rule = RULES.iter().find(|rule| rule.id == id)?;
    let text = &rule.explanation;
    let indented = |example: &str| format!("    {}", example.replace('\n', "\n    "));
    Some(format!(
        "{id} ({})\n\n{}\n\nWhy:\n{}\n\nReported:\n\n{}\n\nNot reported:\n\n{}\n\nKnown false alarms:\n{}\n",
        weight(rule),
        wrapped(text.what, ""),
        wrapped(text.why, ""),
        indented(text.bad),
        indented(text.good),
        wrapped(text.false_alarms, "")
    ))
}

fn weight(rule: &Rule) -> String {
    if rule.id == Finding::REGRESSION {
        "fails the trial".to_owned()
    } else {
        rule.severity.to_string()
    }
}

#[cfg(test)]
fn page(rule: &Rule) -> String {
    let text = &rule.explanation;
    format!(
        "\n## {}\n\n{}\n\n**Why.** {}\n\nReported:\n\n```diff\n{}\n```\n\nNot reported:\n\n\
         ```diff\n{}\n```\n\n**Known false alarms.** {}\n",
        rule.id, text.what, text.why, text.bad, text.good, text.false_alarms
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_committed_manual_is_current() {
        crate::files::expect_current("docs/rules.md", &manual());
    }

    #[test]
    fn every_rule_has_its_own_id_and_a_full_explanation() {
        let mut ids = BTreeSet::new();
        for Rule { id, explanation: text, .. } in RULES {
            assert!(ids.insert(id), "{id} is listed twice");
            assert!(id.chars().all(|c| c.is_ascii_lowercase() || c == '-'), "{id}");
            for prose in [text.what, text.why, text.false_alarms] {
                assert!(prose.ends_with('.'), "{id} lacks a sentence");
            }
            assert!(!text.bad.is_empty() && !text.good.is_empty(), "{id} lacks an example");
        }
    }
}
