//! Reads what rustc and its built-in test harness write.

use serde::Deserialize;

use crate::record::Status;

#[derive(Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub name: &'a str,
    pub status: Status,
    pub message: Option<&'a str>,
}

/// The names in the output of `--list`.
pub fn listed(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter_map(|line| line.strip_suffix(": test").or(line.strip_suffix(": benchmark")))
}

/// The entries of a `--logfile`: `ok NAME`, or `failed: MESSAGE NAME` with a message of any length.
pub fn entries(log: &str) -> Vec<Entry<'_>> {
    let status = |line: &str| match line.split([' ', ':']).next()? {
        "ok" => Some(Status::Passed),
        "failed" => Some(Status::Failed),
        "ignored" => Some(Status::Skipped),
        _ => None,
    };
    let mut entries: Vec<Entry<'_>> = Vec::new();
    for line in log.lines() {
        let last_word = line.rsplit(' ').next().unwrap_or(line);
        match (status(line), line.split_once(' ')) {
            (Some(status), Some((word, rest))) if word.ends_with(':') => {
                entries.push(Entry { name: last_word, status, message: Some(rest) });
            }
            (Some(status), Some((_, name))) => entries.push(Entry { name, status, message: None }),
            _ => entries.last_mut().into_iter().for_each(|entry| entry.name = last_word),
        }
    }
    for entry in &mut entries {
        entry.message = entry.message.map(|it| it.strip_suffix(entry.name).unwrap_or(it));
    }
    entries
}

/// The file, item and line in the name of a documentation test: `src/a.rs - b::c (line 3)`.
pub fn doc_test(name: &str) -> Option<(&str, &str, usize)> {
    let (place, line) = name.rsplit_once("(line ")?;
    let (file, item) = place.rsplit_once(" - ")?;
    Some((file, item.trim(), line.split_once(')')?.0.parse().ok()?))
}

/// Why a test failed, going by the output. The code under test writes there too, so this is only
/// ever a message.
pub fn failure_in(output: &[String], name: &str) -> Option<String> {
    let (heading, thread) = (format!("---- {name} stdout ----"), format!("thread '{name}' "));
    let start =
        output.iter().position(|line| *line == heading || line.trim().starts_with(&thread))?;
    let is_next =
        |line: &&str| line.starts_with("---- ") && *line != heading || *line == "failures:";
    let section: Vec<&str> = output[start..]
        .iter()
        .map(|line| line.trim())
        .take_while(|it| !is_next(it))
        .take(200)
        .collect();
    let Some(panic) = section.iter().position(|line| line.contains(" panicked at ")) else {
        let is_error = |line: &&&str| line.starts_with("Error: ") || line.starts_with("error");
        return section.iter().find(is_error).map(|line| (*line).to_owned());
    };
    let (first, rest) = section[panic + 1..].split_first()?;
    let sides = rest.iter().take_while(|it| it.starts_with("left: ") || it.starts_with("right: "));
    Some(sides.fold((*first).to_owned(), |message, side| format!("{message}, {side}")))
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    spans: Vec<Span>,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    is_primary: bool,
}

/// rustc's errors, each with the file that it points at, if any.
pub fn compile_errors(messages: &str) -> Vec<(String, Option<String>)> {
    let diagnostics =
        messages.lines().filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
    let described = |error: Diagnostic| {
        (error.message, error.spans.into_iter().find(|it| it.is_primary).map(|it| it.file_name))
    };
    diagnostics.filter(|it| it.level == "error").map(described).collect()
}

/// The files in rustc's list of what a binary is made of, its root first.
pub fn dependencies(list: &str) -> Vec<String> {
    let files = list.lines().filter(|line| !line.starts_with('#'));
    files.filter_map(|line| line.strip_suffix(':')).map(|file| file.replace("\\ ", " ")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_of_many_lines_ends_in_the_name() {
        let log = "ignored: slow a\nfailed: panic did not contain expected string\n  \
                   panic message: \"\\nok c\"\n expected substring: \"x\" b\nok src/a b.rs - (line 2)\n";
        let expected = [
            Entry { name: "a", status: Status::Skipped, message: Some("slow ") },
            Entry {
                name: "b",
                status: Status::Failed,
                message: Some("panic did not contain expected string"),
            },
            Entry { name: "src/a b.rs - (line 2)", status: Status::Passed, message: None },
        ];
        assert_eq!(entries(log), expected);
        assert_eq!(doc_test(expected[2].name), Some(("src/a b.rs", "", 2)));
    }
}
