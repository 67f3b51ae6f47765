//! Ties each finding to the text of its line, and to a place in the patched tree.

use std::collections::HashMap;

use similar::{DiffOp, TextDiff};

use crate::change::{BaseTree, Change, ChangedFile, FileVersion};
use crate::record::{Citation, Finding};
use crate::syntax;

pub fn cite(findings: Vec<Finding>, change: &Change, base: Option<&dyn BaseTree>) -> Vec<Citation> {
    let mut diffs: HashMap<String, Vec<DiffOp>> = HashMap::new();
    let cite = |finding: Finding| {
        let side = |file| side_of(file, finding.in_base);
        let is_its_file = |file: &&ChangedFile| {
            file.versions().any(|version| Some(&version.path) == finding.path.as_ref())
        };
        let file = change.files().iter().find(is_its_file);
        let unchanged = || syntax::text::decode(&base?.read(finding.path.as_ref()?)?);
        let source_line = finding.line.and_then(|line| match file {
            Some(file) => line_of(side(file)?.text.as_deref()?, line),
            None => line_of(&unchanged()?, line),
        });
        let patched_line = match file.filter(|_| finding.in_base) {
            None => finding.line,
            Some(file) => finding.line.zip(texts(file)).map(|(line, (before, after))| {
                let diff = diffs
                    .entry(file.path.clone())
                    .or_insert_with(|| TextDiff::from_lines(before, after).ops().to_vec());
                line_after(diff, line).min(after.lines().count()).max(1)
            }),
        };
        let patched_path = file.map(|file| file.path.clone()).or_else(|| finding.path.clone());
        Citation { finding, source_line, patched_path, patched_line }
    };
    findings.into_iter().map(cite).collect()
}

fn side_of(file: &ChangedFile, in_base: bool) -> Option<&FileVersion> {
    if in_base { file.before.as_ref() } else { file.after.as_ref() }
}

fn texts(file: &ChangedFile) -> Option<(&str, &str)> {
    side_of(file, true)?.text.as_deref().zip(side_of(file, false)?.text.as_deref())
}

fn line_of(text: &str, line: usize) -> Option<String> {
    text.lines().nth(line.checked_sub(1)?).filter(|text| !text.trim().is_empty()).map(str::to_owned)
}

/// Where a line of the base went, or where it would be had it stayed.
fn line_after(diff: &[DiffOp], line: usize) -> usize {
    let index = line.saturating_sub(1);
    diff.iter().find(|step| step.old_range().contains(&index)).map_or(line, |step| {
        let (old, new) = (step.old_range(), step.new_range());
        new.start + (index - old.start).min(new.len().saturating_sub(1)) + 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_line_points_at_where_it_was_and_a_kept_one_follows_its_text() {
        let diff = TextDiff::from_lines("a\nb\nc\nd\n", "new\na\nd\n");
        assert_eq!([1, 2, 3, 4].map(|line| line_after(diff.ops(), line)), [2, 3, 3, 3]);
    }
}
