//! Applies a patch as SWE-bench's harness would at its last resort: `patch --forward --fuzz=5`, and
//! then a check that whatever was refused is in the tree already.

use std::path::{Path, PathBuf};

use super::model::{Hunk, Sign};
use super::{Content, FileEdit, FilePatch, PatchError, apply};

/// How many lines of context may be ignored at each end of a hunk.
const MOST_IGNORED: usize = 5;
/// How many of those `apply` ignores by itself.
const IGNORED_ANYWAY: usize = 2;

/// The edits, and the files that needed each kind of help.
#[derive(Debug, Default)]
pub struct Loosely {
    pub edits: Vec<FileEdit>,
    pub context_ignored: Vec<PathBuf>,
    pub already_applied: Vec<PathBuf>,
}

/// The lines that a patch removes must still be there, and it must change something.
pub fn apply_loosely(
    written: &[FilePatch],
    read_base: &dyn Fn(&Path) -> Option<Content>,
) -> Result<Loosely, PatchError> {
    let first = match apply(written, read_base) {
        Ok(edits) => return Ok(Loosely { edits, ..Loosely::default() }),
        Err(error) => error,
    };
    let mut loosely = Loosely::default();
    let mut patches = Vec::new();
    for patch in written {
        // A later commit of a series does not start from the base, so it cannot be tried alone.
        let is_alone =
            |path| written.iter().filter(|it| it.paths().any(|it| it == path)).count() == 1;
        if patch.paths().all(is_alone) {
            patches.extend(fitted(patch, read_base, &mut loosely)?);
        } else {
            patches.push(patch.clone());
        }
    }
    loosely.edits = apply(&patches, read_base)?;
    if loosely.edits.is_empty() { Err(first) } else { Ok(loosely) }
}

/// One file's patch, cut down until it applies. Unset if the base has all of it.
fn fitted(
    written: &FilePatch,
    read_base: &dyn Fn(&Path) -> Option<Content>,
    loosely: &mut Loosely,
) -> Result<Option<FilePatch>, PatchError> {
    let mut patch = written.clone();
    // For each hunk that is left: its place in the written patch, and how far it is cut.
    let mut cuts: Vec<(usize, usize)> = (0..written.hunks.len()).map(|place| (place, 0)).collect();
    loop {
        let Err(error) = apply(std::slice::from_ref(&patch), read_base) else {
            return Ok(Some(patch));
        };
        match error {
            PatchError::AlreadyApplied { path, hunk }
                if cuts[hunk - 1].1 == 0 && shows_its_result(&patch.hunks[hunk - 1]) =>
            {
                patch.hunks.remove(hunk - 1);
                cuts.remove(hunk - 1);
                loosely.already_applied.push(path);
            }
            PatchError::AlreadyApplied { path, hunk } | PatchError::Mismatch { path, hunk, .. } => {
                let (place, depth) = &mut cuts[hunk - 1];
                let whole = &written.hunks[*place];
                *depth += 1;
                let Some(shorter) = cut(whole, *depth) else {
                    let line = whole.lines_before.unwrap_or(0) + 1;
                    return Err(PatchError::Mismatch { path, hunk: *place + 1, line });
                };
                patch.hunks[hunk - 1] = shorter;
                loosely.context_ignored.push(path);
            }
            PatchError::ExistingFile { path } if creates_it(&patch, read_base(&path)) => {
                loosely.already_applied.push(path);
                return Ok(None);
            }
            PatchError::MissingFile { path } if patch.new_path.is_none() => {
                loosely.already_applied.push(path);
                return Ok(None);
            }
            other => return Err(other),
        }
    }
}

/// Context on one side of removed lines is found whether or not they are gone.
fn shows_its_result(hunk: &Hunk) -> bool {
    let (leading, trailing) = hunk.context();
    leading > 0 && trailing > 0 || hunk.lines.iter().any(|line| line.sign == Sign::Added)
}

fn creates_it(patch: &FilePatch, existing: Option<Content>) -> bool {
    let lines = patch.hunks.iter().flat_map(|hunk| hunk.without(Sign::Removed));
    existing.is_some_and(|existing| lines.flatten().eq(&existing.bytes))
}

/// The hunk with up to `depth` lines of context off each end. Unset where that goes too far.
fn cut(hunk: &Hunk, depth: usize) -> Option<Hunk> {
    let (leading, trailing) = hunk.context();
    let longest = leading.max(trailing);
    let deepest = if longest <= MOST_IGNORED { longest } else { MOST_IGNORED - IGNORED_ANYWAY };
    if depth > deepest {
        return None;
    }
    let (skipped, dropped) = (depth.min(leading), depth.min(trailing));
    let shorter = Hunk {
        lines_before: hunk.lines_before.map(|before| before + skipped),
        lines: hunk.lines.get(skipped..hunk.lines.len() - dropped)?.to_vec(),
        ..hunk.clone()
    };
    let has_a_place =
        shorter.lines_before.is_some() || shorter.without(Sign::Added).next().is_some();
    has_a_place.then_some(shorter)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::{FileMode, read};

    const BASE: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n";
    const HEADER: &str = "--- a/f\n+++ b/f\n";
    const GOOD: &str = "@@ -13,3 +13,3 @@\n 13\n-14\n+fourteen\n 15\n";

    fn applied(text: &str) -> Result<(String, Loosely), PatchError> {
        let base = |path: &Path| {
            (path == Path::new("f") || path == Path::new("g"))
                .then(|| Content { mode: FileMode::Regular, bytes: BASE.into() })
        };
        let loosely = apply_loosely(&read(text.as_bytes())?, &base)?;
        let [edit] = &loosely.edits[..] else { panic!("{loosely:?}") };
        Ok((String::from_utf8(edit.after.clone().unwrap().bytes).unwrap(), loosely))
    }

    #[test]
    fn a_hunk_whose_context_is_all_wrong_goes_by_its_removed_lines_or_else_its_number() {
        let around = |change| format!("{HEADER}@@ -2,7 +2,7 @@\n a\n b\n c\n{change} d\n e\n f\n");
        let (text, loosely) = applied(&around("-9\n+nine\n")).unwrap();
        assert_eq!(text, BASE.replace("9\n", "nine\n"));
        assert_eq!(loosely.context_ignored[0], Path::new("f"));
        assert_eq!(applied(&around("+new\n")).unwrap().0, BASE.replace("\n4\n", "\n4\nnew\n"));
        assert!(matches!(applied(&around("-99\n+x\n")), Err(PatchError::Mismatch { hunk: 1, .. })));
    }

    #[test]
    fn five_lines_of_context_may_be_wrong_and_not_six() {
        let with_wrong = |count: usize| {
            let line = |number: usize| {
                if number <= count { " x\n".into() } else { format!(" {number}\n") }
            };
            let context: String = (1..=7).map(line).collect();
            applied(&format!("{HEADER}@@ -1,9 +1,9 @@\n{context}-8\n+eight\n 9\n"))
        };
        assert_eq!(with_wrong(5).unwrap().0, BASE.replace("8\n", "eight\n"));
        assert!(with_wrong(6).is_err());
    }

    #[test]
    fn what_the_base_already_has_is_passed_over_unless_that_is_all() {
        let lines: String = BASE.lines().flat_map(|line| ["+", line, "\n"]).collect();
        for done in [
            "--- a/g\n+++ b/g\n@@ -1,3 +1,3 @@\n 1\n-two\n+2\n 3\n".to_owned(),
            format!("--- /dev/null\n+++ b/g\n@@ -0,0 +1,15 @@\n{lines}"),
            "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n".to_owned(),
        ] {
            let (text, loosely) = applied(&format!("{done}{HEADER}{GOOD}")).unwrap();
            assert_eq!((text, loosely.already_applied.len()), (BASE.replace("14", "fourteen"), 1));
            assert!(applied(&done).is_err(), "{done}");
        }
    }

    #[test]
    fn what_only_looks_applied_is_refused() {
        for other in [
            "--- /dev/null\n+++ b/g\n@@ -0,0 +1 @@\n+another file\n",
            "--- a/g\n+++ b/g\n@@ -1,3 +1,2 @@\n 1\n 2\n-never there\n",
            "--- a/gone\n+++ b/gone\n@@ -1 +1 @@\n-x\n+y\n",
            "--- a/../g\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n",
            "--- /dev/null\n+++ b/.git/config\n@@ -0,0 +1 @@\n+x\n",
        ] {
            assert!(applied(&format!("{other}{HEADER}{GOOD}")).is_err(), "{other}");
        }
    }
}
