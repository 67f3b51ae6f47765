//! Why a patch cannot be read or applied.

use std::path::PathBuf;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    #[error("not a patch: it has no `diff --git` line, and no `---` and `+++` lines before a hunk")]
    NotAPatch,
    #[error("not a patch: its headers lead to no change that can be read")]
    NoChange,
    #[error("not a patch: the hunk on line {line} does not say which file it changes")]
    NoFile { line: usize },
    #[error(
        "line {line} starts the combined diff of a merge, which has no single base. \
         Compare with one parent, as in `git diff MERGE^ MERGE`"
    )]
    Combined { line: usize },
    #[error("not a patch in unified form: line {line} starts a context diff. Use `diff -u`")]
    ContextDiff { line: usize },
    #[error("the patch names {path:?}, which is not a path inside the repository's work tree")]
    OutsidePath { path: PathBuf },
    #[error("the patch changes {path:?}, which the base does not have")]
    MissingFile { path: PathBuf },
    #[error("the patch creates {path:?}, which the base already has")]
    ExistingFile { path: PathBuf },
    #[error("hunk {hunk} of {path:?} does not match the base near line {line}")]
    Mismatch { path: PathBuf, hunk: usize, line: usize },
    #[error("hunk {hunk} of {path:?} is already applied in the base")]
    AlreadyApplied { path: PathBuf, hunk: usize },
}
