//! A new task's brief: what is wrong, and then the standing orders.

use crate::github::Issue;
use crate::text;

/// Stands where the task's author has yet to write.
pub const PLACEHOLDER: &str = "TODO: say what goes wrong, how to see it, and what should happen.";

const GUIDELINES: &[&str] = &[
    "agents",
    "claude",
    "gemini",
    "ai_policy",
    "copilot-instructions",
    ".cursorrules",
    "contributing",
];

/// The issue's address stays out, since its page leads to the fix.
pub fn from_issue(issue: &Issue) -> String {
    // A template's comments are not shown on the page, so nobody has read what they say.
    let comments = text::pattern(r"(?s)(```.*?```|`[^`\n]*`)|<!--.*?-->\n?");
    let body = issue.body.replace("\r\n", "\n");
    titled(&issue.title, &comments.replace_all(&body, "$1"))
}

/// Without what leads to the fix itself: trailers, and the numbers of pull requests and issues.
pub fn from_messages(messages: &[String]) -> String {
    let pointers = text::pattern(
        r"(?imx)^Merge\ (pull\ request|branch|remote-tracking\ branch|tag)\ .*\n*
        | ^([\w-]+-(by|id|on)|refs?|pr-url|cc|see-also):\ .*\n? | ^\(cherry\ picked\ from.*\n?
        | ^(close[sd]?|fix(e[sd])?|resolve[sd]?):?\ (\S*\#\d+|https?://\S+)\.?$\n? | \ ?\(\#\d+\)",
    );
    let cleaned =
        messages.iter().map(|message| pointers.replace_all(message, "").trim().to_owned());
    let mut cleaned: Vec<String> = cleaned.filter(|message| !message.is_empty()).collect();
    // A merge repeats the title of its branch's commit.
    let all = cleaned.clone();
    cleaned
        .retain(|one| !all.iter().any(|other| other != one && other.lines().next() == Some(one)));
    cleaned.dedup();
    let whole = cleaned.join("\n\n");
    let (title, body) = whole.split_once('\n').unwrap_or((&whole, ""));
    if title.is_empty() { blank() } else { titled(title, body) }
}

pub fn blank() -> String {
    PLACEHOLDER.to_owned()
}

fn titled(title: &str, body: &str) -> String {
    let body = body.trim_end().trim_start_matches('\n');
    let mut report = format!("# {title}\n\n{body}").trim_end().replace('\0', "");
    // An open block of code would swallow the orders.
    if report.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1 {
        report.push_str("\n```");
    }
    report
}

/// `paths` are the repository's files.
pub fn with_orders(report: &str, paths: &[String], test: Option<&str>) -> String {
    let is_named = |path: &str, name: &str| {
        let path = path.to_lowercase();
        let file = [".github/", "docs/"].iter().find_map(|folder| path.strip_prefix(folder));
        let ending = file.unwrap_or(&path).strip_prefix(name);
        ending.is_some_and(|ending| ["", ".md", ".rst", ".txt"].contains(&ending))
    };
    let found = GUIDELINES.iter().filter_map(|name| paths.iter().find(|it| is_named(it, name)));
    let found: Vec<String> = found.map(|path| format!("`{path}`")).collect();
    let guidelines = if found.is_empty() {
        ", if it has any".to_owned()
    } else {
        format!(": {}", found.join(", "))
    };
    let test = test.map(|test| format!("\nRun the tests with:\n\n```sh\n{}\n```\n", test.trim()));
    format!(
        "{report}\n\n## How to work\n\n\
         - First read the repository's own guidelines{guidelines}.\n\
         - Make the smallest correct change.\n\
         - Add tests that fail without the fix.\n\
         - Do not commit.\n{}",
        test.unwrap_or_default()
    )
}
