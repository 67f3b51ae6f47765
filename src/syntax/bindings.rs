//! The names that a line of code gives to things, guessed without a grammar for any language.

use std::sync::LazyLock;

use regex::Regex;

use super::text;

/// Each captures a list of names.
static BINDERS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        r"^\s*([\w.]+(?:\s*,\s*[\w.]+)*)\s*(?::[^=()]+)?:?=(?:[^=~]|$)",
        r"(?:^|[;)]|&&|\|\|)\s*(\w+)=[^=]",
        r"\b(?:let|var|const|local|as|def|fn|func|function)\s+(?:mut\s+)?(\w+)",
        r"\b(?:for|let)\s+\(?(\w+(?:\s*,\s*\w+)*)\)?\s*(?:in\b|of\b|:?=)",
        r"\bread\s+(?:-\w+\s+)*(\w+(?: \w+)*)",
        r"^\s*(?:[\w<>\[\]]+\s+)+(\w+)\s*=[^=]",
    ]
    .map(text::pattern)
});

/// A head with its parameters.
static HEAD: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"\b(?:def|fn|func|function)\b[^(]*\(([^)]*)"));

/// Variables, fields, functions and parameters. It misses some, and seldom takes a use for one.
pub fn names_bound(line: &str) -> Vec<&str> {
    let lists = BINDERS.iter().flat_map(|binder| binder.captures_iter(line));
    let mut names: Vec<&str> = lists
        .filter_map(|found| found.get(1))
        .flat_map(|list| list.as_str().split([',', ' ']))
        .filter_map(|name| text::words(name).last())
        .collect();
    if let Some(parameters) = HEAD.captures(line).and_then(|head| head.get(1)) {
        let first_word = |parameter| text::words(parameter).find(|word| *word != "mut");
        names.extend(parameters.as_str().split(',').filter_map(first_word));
    }
    names.retain(|name| !name.starts_with(|first: char| first.is_ascii_digit()));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_where_they_are_given_and_not_where_they_are_used() {
        let lines = [
            ("self._count, rest = split(text)", "_count rest"),
            ("total: int = 0", "total"),
            ("sum, err := add(a, b)", "err sum"),
            ("final List<Item> items = load();", "items"),
            ("for (at, item) in items {", "at item"),
            ("IFS='|' read -r model rpm", "IFS model rpm"),
            ("def mean(values, strict=False):", "mean strict values"),
            ("if left == right: call(key=1)", ""),
        ];
        for (line, expected) in lines {
            let names: std::collections::BTreeSet<_> = names_bound(line).into_iter().collect();
            assert_eq!(Vec::from_iter(names).join(" "), expected, "{line}");
        }
    }
}
