//! What a model with no tools is shown: the files that it may change, the brief, and how to answer.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use crate::config::Globs;
use crate::{files, text};

/// The text of each file, by its path.
pub type Shown = BTreeMap<String, String>;

const HOW_TO_ANSWER: &str = "\
You cannot run commands or ask questions, and you have one reply. For each file that you change or \
add, write its path on a line of its own, and under it the whole new file in a fenced code block. \
Leave nothing out of such a file. For a long file you may give a unified diff instead, in a block \
marked `diff`, with `--- a/PATH` and `+++ b/PATH` lines. End by saying what you changed.";

const LOCKFILE_ENDINGS: &[&str] = &[".lock", "-lock.json", "-lock.yaml", "go.sum"];

/// The tracked text files that match, or all of them. Too many are an error and not a selection:
/// a model must not fail for want of a file that arena chose to leave out.
pub fn files_to_show(root: &Path, patterns: &[String], most_bytes: u64) -> Result<Shown, String> {
    let globs = Globs::from_flag(patterns).map_err(|error| error.to_string())?;
    let paths = crate::workspace::tracked_paths(root)
        .map_err(|error| format!("cannot list the workspace's files: {error}"))?;
    let is_wanted = |path: &String| {
        let is_lockfile = LOCKFILE_ENDINGS.iter().any(|ending| path.ends_with(ending));
        globs.as_ref().is_none_or(|globs| globs.matcher.is_match(path))
            && (!is_lockfile || patterns.contains(path))
    };
    let (mut shown, mut count, mut bytes) = (Shown::new(), 0, 0);
    for path in paths
        .into_iter()
        .filter_map(|path| path.into_os_string().into_string().ok())
        .filter(is_wanted)
    {
        let content =
            files::read_untrusted(&root.join(&path)).and_then(|it| String::from_utf8(it).ok());
        let Some(content) = content.filter(|content| !content.contains('\0')) else { continue };
        (count, bytes) = (count + 1, bytes + content.len() as u64);
        if bytes <= most_bytes {
            shown.insert(path, content);
        }
    }
    if bytes > most_bytes {
        return Err(format!(
            "`chat` would be shown {} of {bytes} bytes, and its limit is {most_bytes}. Narrow the \
             task's `scope`, or put `files=PATTERN,PATTERN` or `max_bytes=N` in its `args`",
            text::counted(count, "file")
        ));
    }
    Ok(shown)
}

/// The brief comes after the files, where a model heeds it best.
pub fn write(brief: &str, shown: &Shown) -> String {
    let mut prompt = String::new();
    if !shown.is_empty() {
        prompt.push_str("These are files of a repository.\n\n");
    }
    for (path, content) in shown {
        let longest = content.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let line_end = if content.is_empty() || content.ends_with('\n') { "" } else { "\n" };
        let _ = write!(prompt, "{path}\n{fence}\n{content}{line_end}{fence}\n\n");
    }
    format!("{prompt}# Task\n\n{brief}\n\n# How to answer\n\n{HOW_TO_ANSWER}\n")
}
