//! A repository as a task is made from it: its files before a fix, and what the fix changed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::git::{in_repository, resolve, succeed_with_bytes};
use super::git_source::Revision;
use super::{Snapshot, Tree, WorkspaceError, archive, cache_folder, capture, lay};
use crate::config::{ArchiveLocation, Source};
use crate::files::{self, FileContext, FileError};
use crate::patch::FileEdit;

const DOWNLOAD_TIME_LIMIT: Duration = Duration::from_mins(30);

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("{flag} needs a git repository, and --repo names a plain folder or an archive.")]
    NoHistory { flag: &'static str },
    #[error("{repo} has no commit `{rev}`. {advice}")]
    NoCommit { repo: String, rev: String, advice: &'static str },
    #[error(
        "{0:.10} is the repository's first commit, so there is no tree from before the fix. Give \
         --fix a later one."
    )]
    Root(String),
    #[error(
        "{repo} is a shallow clone, which ends at {commit:.10}. Run `git fetch --deepen=1` there, \
         to get the commit before the fix."
    )]
    Shallow { repo: String, commit: String },
    #[error(
        "the two ends of `{0}` have no history in common here. In a shallow clone, run `git fetch --unshallow`."
    )]
    Unrelated(String),
    #[error("`{fix}` changes no file of {repo}. Give --fix the commit that fixes the bug.")]
    Empty { repo: String, fix: String },
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    File(#[from] FileError),
}

/// The files that a task starts from.
pub struct Start {
    pub tree: Tree,
    /// Set for a git source.
    pub commit: Option<String>,
    /// Set for an archive.
    pub sha256: Option<String>,
    _unpacked: Option<TempDir>,
}

/// One commit, or a range of them, as a single change.
pub struct Fix {
    /// Its last commit.
    pub commit: String,
    /// Oldest first.
    pub messages: Vec<String>,
    pub is_merge: bool,
    pub edits: Vec<FileEdit>,
    /// The submodules that it moves, which no patch can hold.
    pub submodules: Vec<String>,
}

impl Start {
    /// The source as it is, a git one at its `rev`.
    pub fn of(source: &Source) -> Result<Self, HistoryError> {
        let plain = |tree| Self { tree, commit: None, sha256: None, _unpacked: None };
        match source {
            Source::GitUrl { rev, .. } | Source::GitPath { rev, .. } => {
                let revision = find(source, rev)?;
                Ok(Self::at(&revision.folder, revision.commit))
            }
            Source::Folder { path } => Ok(plain(Tree::of_folder(path))),
            Source::Archive { location, .. } => {
                let (bytes, name) = match location {
                    ArchiveLocation::Path(path) => (files::read(path)?, path.display().to_string()),
                    ArchiveLocation::Url(url) => {
                        (archive::download(url, DOWNLOAD_TIME_LIMIT)?, url.clone())
                    }
                };
                let scratch = scratch()?;
                let root = archive::unpack(&bytes, &name, &scratch.path().join("tree"))?;
                let sha256 = Some(crate::digest::sha256(&bytes));
                Ok(Self { sha256, _unpacked: Some(scratch), ..plain(Tree::of_folder(&root)) })
            }
            _ => Err(WorkspaceError::EmptySource.into()),
        }
    }

    /// The source before `fix`, which is a commit, or a range as `A..B` or `A...B`.
    pub fn before(source: &Source, fix: &str) -> Result<(Self, Fix), HistoryError> {
        let or_head = |rev: &str| if rev.is_empty() { "HEAD".to_owned() } else { rev.to_owned() };
        let range = fix.split_once("..").map(|(from, to)| (from, to.trim_start_matches('.')));
        let last = find(source, &or_head(range.map_or(fix, |(_, to)| to)))?;
        let repo = name_of(source);
        // Asked for its parents, git would say that the edge of a shallow clone has none.
        let object = last.ask(&["cat-file", "commit", &last.commit]).unwrap_or_default();
        let header = object.lines().take_while(|line| !line.is_empty());
        let parents: Vec<_> = header.filter_map(|line| line.strip_prefix("parent ")).collect();
        let first = match (range, parents.first()) {
            (Some((from, _)), _) => last
                .ask(&["merge-base", &find(source, &or_head(from))?.commit, &last.commit])
                .ok_or_else(|| HistoryError::Unrelated(fix.to_owned()))?,
            (None, Some(parent)) => resolve(&last.folder, parent)?.ok_or_else(|| {
                HistoryError::Shallow { repo: repo.clone(), commit: last.commit.clone() }
            })?,
            (None, None) => return Err(HistoryError::Root(last.commit)),
        };

        let mut list = in_repository(&last.folder);
        list.args(["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative"]);
        let names = succeed_with_bytes(list.args([&first, &last.commit]), &repo)?;
        let commits = format!("{first}..{}", last.commit);
        let log = ["log", "--reverse", "--no-show-signature", "-z", "--format=%B", &commits, "--"];
        let log = last.ask(&log).unwrap_or_default();
        let start = Self::at(&last.folder, first);
        let after = Tree::of_commit(&last.folder, Some(last.commit.clone()));
        let paths = names.split(|&byte| byte == 0).map(|name| Path::new(OsStr::from_bytes(name)));
        let is_source = |path: &&Path| {
            path.file_name().is_some() && !path.ancestors().any(capture::is_never_source)
        };
        let edit = |path: &Path| FileEdit {
            path: path.to_owned(),
            before: start.tree.read(path),
            after: after.read(path),
        };
        let (edits, submodules): (Vec<_>, Vec<_>) =
            paths.filter(is_source).map(edit).partition(|edit| edit.before != edit.after);
        if edits.is_empty() {
            return Err(HistoryError::Empty { repo, fix: fix.to_owned() });
        }
        let fix = Fix {
            commit: last.commit.clone(),
            messages: log.split_terminator('\0').map(|it| it.trim().to_owned()).collect(),
            is_merge: range.is_none() && parents.len() > 1,
            edits,
            submodules: submodules.iter().map(FileEdit::name).collect(),
        };
        Ok((start, fix))
    }

    fn at(folder: &Path, commit: String) -> Self {
        let tree = Tree::of_commit(folder, Some(commit.clone()));
        Self { tree, commit: Some(commit), sha256: None, _unpacked: None }
    }
}

fn find(source: &Source, rev: &str) -> Result<Revision, HistoryError> {
    let (found, advice) = match source {
        Source::GitUrl { url, .. } => (
            Revision::at_url(url, rev, &cache_folder()?),
            "Name a commit, tag or branch that it has.",
        ),
        Source::GitPath { path, .. } => (
            Revision::in_folder(path, rev),
            "Name a commit, tag or branch that it has, or `git fetch` it first.",
        ),
        _ => return Err(HistoryError::NoHistory { flag: "--fix" }),
    };
    found.map_err(|error| match error {
        WorkspaceError::Revision { repo, rev } => HistoryError::NoCommit { repo, rev, advice },
        other => other.into(),
    })
}

fn name_of(source: &Source) -> String {
    match source {
        Source::GitUrl { url, .. } => url.clone(),
        _ => source.local_path().unwrap_or_default().display().to_string(),
    }
}

/// The edits as a patch against the files that they replace.
pub fn patch_of(edits: &[FileEdit]) -> Result<Vec<u8>, WorkspaceError> {
    let scratch = scratch()?;
    let root = scratch.path().join("tree");
    let old = |edit: &FileEdit| FileEdit { after: edit.before.clone(), ..edit.clone() };
    files::create_folder(&root)?;
    lay(&root, &edits.iter().map(old).collect::<Vec<_>>())?;
    files::create_folder(&root)?;
    let existing = edits.iter().filter(|edit| edit.before.is_some());
    let paths: Vec<PathBuf> = existing.map(|edit| edit.path.clone()).collect();
    Snapshot::create(&root, &paths, &[], None)?;
    Snapshot::open(&root)?.write_patch(edits)
}

fn scratch() -> Result<TempDir, FileError> {
    tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())
}
