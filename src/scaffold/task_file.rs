//! The text of a new task's file.

use std::fmt::Write;

use super::guess::Commands;
use crate::config::IssueRecord;
use crate::text;
use crate::workspace::Start;

/// Where a project keeps the schema that its tasks name for editors, and what it holds.
pub const SCHEMA: (&str, &str) =
    ("schemas/arena-task.json", include_str!("../../schemas/arena-task.json"));

pub struct TaskFile<'a> {
    pub repo: &'a str,
    pub start: &'a Start,
    /// Relative to the task's file.
    pub reference: Option<&'a str>,
    pub commands: &'a Commands,
    pub issue: Option<&'a IssueRecord>,
}

impl TaskFile<'_> {
    pub fn text(&self) -> String {
        let Commands { setup, test, env } = self.commands;
        let mut file = format!("# yaml-language-server: $schema=../{}\n", SCHEMA.0);
        file += &entries(
            "",
            [
                ("repo", Some(scalar(self.repo))),
                ("rev", self.start.commit.as_deref().map(scalar)),
                ("sha256", self.start.sha256.as_deref().map(scalar)),
                ("reference", self.reference.map(scalar)),
            ],
        );
        file.push('\n');
        let commands = [("setup", setup), ("test", test)];
        file += &entries("", commands.map(|(key, command)| (key, command.as_deref().map(script))));
        if test.is_none() {
            file.push_str("# test: the command that runs the whole suite\n");
        }
        if !env.is_empty() {
            file.push_str("env:\n");
            file += &entries("  ", env.iter().map(|(name, value)| (*name, Some(scalar(value)))));
        }
        file.push_str(
            "\n# scope: [\"src/**\", \"tests/**\"]   # the files that may change\n\
             # network: model                  # keeps agents from looking the fix up\n",
        );
        if let Some(issue) = self.issue {
            file.push_str(
                "\n# `arena apply` looks at the issue again, and says what has changed.\n",
            );
            file.push_str("issue:\n");
            file += &issue_entries(issue);
        }
        file
    }
}

fn issue_entries(issue: &IssueRecord) -> String {
    let list = |items: &[String]| {
        let quoted: Vec<String> = items.iter().map(|item| quoted(item)).collect();
        (!items.is_empty()).then(|| format!("[{}]", quoted.join(", ")))
    };
    entries(
        "  ",
        [
            ("url", Some(scalar(&issue.url))),
            ("seen", issue.seen.as_deref().map(quoted)),
            ("closed", Some(issue.closed.to_string())),
            ("assignees", list(&issue.assignees)),
            ("claimed_by", list(&issue.claimed_by)),
            ("pull_requests", list(&issue.pull_requests)),
            (
                "linked_by_hand",
                (issue.linked_by_hand > 0).then(|| issue.linked_by_hand.to_string()),
            ),
            ("comments", issue.comments.map(|count| count.to_string())),
            ("digest", issue.digest.as_deref().map(quoted)),
        ],
    )
}

fn entries<'a>(
    indent: &str,
    entries: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> String {
    let mut lines = String::new();
    for (key, value) in entries {
        if let Some(value) = value {
            let _ = writeln!(lines, "{indent}{key}: {value}");
        }
    }
    lines
}

fn script(command: &str) -> String {
    let is_block = command.contains('\n')
        && command == command.trim()
        && command.lines().all(|line| text::printable(line) == line);
    if is_block { format!("|-\n{}", textwrap::indent(command, "  ")) } else { scalar(command) }
}

/// Bare where every reader of YAML takes that for the same string.
fn scalar(value: &str) -> String {
    let plain = text::pattern(r"^[A-Za-z0-9./][ -~]*$");
    let other = text::pattern(
        r"(?i): | #|[: ]$|^(true|false|null|yes|no|on|off|\.inf|\.nan|0[xob]\w+|[\d.e_:+-]+)$",
    );
    if plain.is_match(value) && !other.is_match(value) { value.to_owned() } else { quoted(value) }
}

fn quoted(value: &str) -> String {
    serde_json::Value::from(value).to_string()
}
