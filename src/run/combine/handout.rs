//! What a combiner is given: the inputs as files in its workspace, and a longer brief.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use crate::config::Task;
use crate::files;
use crate::patch::{Content, FileEdit, FileMode};
use crate::record::Input;

/// In the workspace, since some agents' tools read nowhere else.
const FOLDER: &str = ".arena-inputs";
const EXCLUDE_FILE: &str = ".git/info/exclude";
/// More than this is left for an agent with tools to read from the files. Some 12,000 tokens.
const MOST_QUOTED_BYTES: usize = 48_000;

const ASK: &str = "\
Each was written alone, against the repository as you find it. None is applied, and their order \
means nothing. Any of them may be incomplete or wrong, and one that is poor overall may hold a fix \
that no other has.

Do the task by combining the best of each: keep every real fix, take the best version where \
several solve the same problem, leave out what is wrong or needless, and add what all of them \
missed.

End your final message with a table of where each fix came from, one row a fix:

| Fix | File | Line | From |
|---|---|---|---|
| what it does | path/of/the/file | `one changed line, copied exactly` | the patch's label |

Under From, name every patch that you took the fix from, or write `new` for your own work.";

/// The task's brief, and for a combiner what it is to combine.
pub fn brief(task: &Task, reads_files: bool) -> Cow<'_, str> {
    if task.inputs.is_empty() {
        return Cow::from(&task.brief);
    }
    let labels: Vec<&str> = task.inputs.iter().map(|input| input.label.as_str()).collect();
    let mut brief = format!(
        "{}\n\n# Combine the earlier attempts\n\nOthers have attempted this task. Their patches \
         have the labels {}. {ASK}\n",
        task.brief.trim_end(),
        labels.join(", ")
    );
    if reads_files {
        let _ = write!(
            brief,
            "\nThe patches are these files, which `git apply` takes. Git ignores their folder, and \
             it is no part of your work.\n\n"
        );
        for input in &task.inputs {
            let lines = input.patch.split(|&byte| byte == b'\n').count() - 1;
            let _ = writeln!(brief, "- {} ({lines} lines)", path_of(input));
        }
    }
    let quoted: Vec<String> = task.inputs.iter().map(|input| readable(&input.patch)).collect();
    if !reads_files || quoted.iter().map(String::len).sum::<usize>() <= MOST_QUOTED_BYTES {
        for (label, patch) in labels.iter().zip(quoted) {
            let longest = patch.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest.max(2) + 1);
            let _ = write!(brief, "\n## Patch {label}\n\n{fence}diff\n{patch}{fence}\n");
        }
    }
    brief.into()
}

/// Without the hashes of files and the data of binary ones, which no model can use.
fn readable(patch: &[u8]) -> String {
    let mut text = String::new();
    let mut is_binary = false;
    for line in String::from_utf8_lossy(patch).split_inclusive('\n') {
        is_binary &= !line.starts_with("diff --git ");
        if line == "GIT binary patch\n" {
            is_binary = true;
            text.push_str("Binary files differ\n");
        } else if !is_binary && !line.starts_with("index ") {
            text.push_str(line);
        }
    }
    text
}

fn path_of(input: &Input) -> String {
    format!("{FOLDER}/{}.patch", input.label)
}

/// What to lay over the fresh workspace at `root`. As git ignores them, they outlast a `git clean`.
pub fn files(task: &Task, root: &Path) -> Vec<FileEdit> {
    if task.inputs.is_empty() {
        return Vec::new();
    }
    let file = |path: String, bytes| FileEdit {
        path: path.into(),
        before: None,
        after: Some(Content { mode: FileMode::Regular, bytes }),
    };
    let mut excluded = files::read_untrusted(&root.join(EXCLUDE_FILE)).unwrap_or_default();
    excluded.extend(format!("/{FOLDER}/\n").bytes());
    let inputs = task.inputs.iter().map(|input| file(path_of(input), input.patch.clone()));
    inputs.chain([file(EXCLUDE_FILE.to_owned(), excluded)]).collect()
}

/// Takes the inputs out of a combiner's work, wherever it has moved or copied them.
pub fn leave_out(task: &Task, edits: &mut Vec<FileEdit>) {
    let is_input = |edit: &FileEdit| {
        let is_copy = |after: &Content| task.inputs.iter().any(|input| input.patch == after.bytes);
        edit.path.starts_with(FOLDER) || edit.after.as_ref().is_some_and(is_copy)
    };
    edits.retain(|edit| task.inputs.is_empty() || edit.before.is_some() || !is_input(edit));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn binary_data_is_not_quoted() {
        let patch = "diff --git a/a b/a\nindex 1..2\nGIT binary patch\nliteral 2\nJcmZQ\n\n\
                     diff --git a/b b/b\n@@ -1 +1 @@\n-index a\n+index b\n";
        assert_eq!(
            readable(patch.as_bytes()),
            "diff --git a/a b/a\nBinary files differ\n\
             diff --git a/b b/b\n@@ -1 +1 @@\n-index a\n+index b\n"
        );
    }
}
