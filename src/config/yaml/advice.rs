//! Says what a YAML parser's complaint means for the person who wrote the file.

use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::DEEPEST_NESTING;
use crate::text;

/// How to write the keys that hold more than one value.
const EXAMPLES: &[(&str, &str)] = &[
    ("checks", "[{name: parses, run: bash -n run.sh}]"),
    ("contestants", "[{agent: opencode, model: opencode/big-pickle}]"),
    ("env", "{NAME: value}"),
    ("language_version", "{python: \"3.12\"}"),
    ("limits", "{openrouter: {parallel: 2, rpm: 20, rpd: 50}}"),
    ("price", "{input: 3, cached: 0.30, output: 15}"),
    ("rules", "{deprecated-api: damage}"),
];

const QUOTE_IT: &str = "Check the line's indentation. A value that holds `: `, or starts with one of \
                        `[{*&!%@`, goes in single quotes.";

/// `lines` are the file's, up to and with the one that the error is on.
pub fn describe(error: &Error, lines: &[&str]) -> String {
    let said = UserMessageFormatter.format_message(error);
    let with_example = |problem: &str| match example_around(lines) {
        Some((key, value)) => format!("{problem}. For example: `{key}: {value}`"),
        None => format!("{problem}."),
    };
    match error {
        Error::SerdeUnknownField { field, .. } if field.contains(':') => {
            format!("unknown key `{field}`. Put a space after the colon.")
        }
        Error::SerdeUnknownField { field, expected, .. } => {
            format!("unknown key `{field}`. {}", text::suggestion(field, expected))
        }
        Error::SerdeMissingField { field, .. } => {
            with_example(&format!("the key `{field}` is missing"))
        }
        Error::Unexpected { expected: "mapping start", .. } => {
            with_example("`key: value` pairs belong here")
        }
        Error::Unexpected { expected: "sequence start", .. } => {
            with_example("a list belongs here, in brackets or with `- ` before each entry")
        }
        Error::Unexpected { expected: "string scalar", .. } => {
            "one value belongs here, and not a list or pairs. Write a command as a shell takes it, \
             with `&&` between its steps."
                .to_owned()
        }
        Error::NullIntoString { .. } => {
            "a value is missing here. Give one, or remove the key.".to_owned()
        }
        Error::MultipleDocuments { .. } => {
            "a second YAML document starts here. Remove the `---` above it.".to_owned()
        }
        Error::Budget { .. } => format!(
            "the file is nested more than {DEEPEST_NESTING} deep, or has too many values or aliases. \
             Check that it is the right file."
        ),
        _ if said.contains("escape") => {
            format!("{said}. A backslash stands for itself only in single quotes.")
        }
        _ if ["while parsing", "not allowed", "unknown value", "unexpected char"]
            .iter()
            .any(|words| said.contains(words)) =>
        {
            format!("{said}. {QUOTE_IT}")
        }
        _ => said.into_owned(),
    }
}

/// That of the innermost key, on the last line or above it, that has one.
fn example_around(lines: &[&str]) -> Option<(&'static str, &'static str)> {
    let mut depth = usize::MAX;
    let encloses = |line: &&&str| {
        // An entry's dash counts, since a list need not be indented below its key.
        let indent = line.len() - line.trim_start_matches([' ', '-']).len();
        let is_outer = indent < depth && !line.trim().is_empty() && !line.trim().starts_with('#');
        if is_outer {
            depth = indent;
        }
        is_outer
    };
    let mut words =
        lines.iter().rev().filter(encloses).flat_map(|line| line.rsplit([' ', '{', ',']));
    words.find_map(|word| {
        EXAMPLES.iter().copied().find(|(key, _)| word.strip_suffix(':') == Some(key))
    })
}

/// What copying from a web page does to a line, and no one can see.
pub fn paste_damage(line: &str) -> Option<&'static str> {
    if line.starts_with("```") {
        Some("Remove the Markdown fence around the YAML.")
    } else if line.contains('\u{a0}') {
        Some("This line has a no-break space. Replace it with a plain one.")
    } else if line.contains(['“', '”']) {
        Some("This line has curly quotes, which YAML does not take for quotes.")
    } else {
        line.trim_start_matches(' ').starts_with('\t').then_some("Indent with spaces, not tabs.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_is_that_of_the_nearest_key_around_the_mistake() {
        let key =
            |text: &str| example_around(&text.lines().collect::<Vec<_>>()).map(|(key, _)| key);
        assert_eq!(key("contestants:\n- {agent: a, price: 3}"), Some("price"));
        assert_eq!(key("contestants:\n- name: a\n  env: {}\n\n# env:\n- b"), Some("contestants"));
        assert_eq!(key("limits:\n  rpm: 20"), Some("limits"));
        assert_eq!(key("limits: {}\naudit: 3"), None);
    }
}
