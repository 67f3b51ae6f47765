//! A user's checkout, read for an audit. Its work tree, index and objects are never written to.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::git::{in_repository, output, resolve, succeed, succeed_with_bytes};
use super::tree::{BlobReader, file_mode};
use super::{WorkspaceError, capture};
use crate::files::{self, FileContext};
use crate::patch::FileEdit;

/// Tried in this order when the remote does not say which branch is its default.
const USUAL_BRANCHES: &[&str] = &["main", "master", "trunk", "develop"];

pub struct Checkout {
    pub root: PathBuf,
    index: PathBuf,
    objects: PathBuf,
    merge_head: PathBuf,
}

/// A commit, and why it is the one to compare with.
#[derive(Clone)]
pub struct BaseCommit {
    /// Unset in a repository with no commit yet.
    pub commit: Option<String>,
    pub description: String,
}

impl Checkout {
    /// The checkout that holds `folder`, if there is one.
    pub fn around(folder: &Path) -> Result<Option<Self>, WorkspaceError> {
        let folder = folder.canonicalize().cannot("find", folder)?;
        if !folder.ancestors().any(|folder| folder.join(".git").exists()) {
            return Ok(None);
        }
        let wanted = ["index", "objects", "MERGE_HEAD"].map(|name| ["--git-path", name]);
        let answer = succeed_with_bytes(
            in_repository(&folder)
                .args(["rev-parse", "--show-toplevel"])
                .args(wanted.as_flattened()),
            &folder.display().to_string(),
        )?;
        let mut paths =
            answer.split(|&byte| byte == b'\n').map(|path| folder.join(OsStr::from_bytes(path)));
        let mut next = || paths.next().unwrap_or_default();
        Ok(Some(Self { root: next(), index: next(), objects: next(), merge_head: next() }))
    }

    fn git(&self) -> Command {
        in_repository(&self.root)
    }

    fn name(&self) -> String {
        self.root.display().to_string()
    }

    pub fn commit(&self, rev: &str) -> Result<Option<BaseCommit>, WorkspaceError> {
        Ok(resolve(&self.root, rev)?
            .map(|commit| BaseCommit { commit: Some(commit), description: rev.to_owned() }))
    }

    /// Where the checked-out branch left `rev`. Comparing with `rev` itself would show every test
    /// that was added there since as deleted here.
    pub fn fork_from(&self, rev: &str, tip: BaseCommit) -> Result<BaseCommit, WorkspaceError> {
        Ok(match self.merge_base(tip.commit.as_slice())? {
            fork @ Some(_) if fork != tip.commit => {
                BaseCommit { commit: fork, description: format!("the merge base with {rev}") }
            }
            _ => tip,
        })
    }

    /// The merge base with the default branch. An error is that branch's name, when the two have
    /// no history in common here.
    pub fn default_base(&self) -> Result<Result<BaseCommit, String>, WorkspaceError> {
        let format = "--format=%(HEAD)%09%(refname)%09%(symref)";
        let listing = succeed(
            self.git().args(["for-each-ref", format, "refs/heads", "refs/remotes"]),
            &self.name(),
        )?;
        let branches: Vec<Vec<&str>> =
            listing.lines().map(|line| line.split('\t').collect()).collect();
        let find = |name: &str| branches.iter().find(|branch| branch.get(1) == Some(&name));
        let declared = find("refs/remotes/origin/HEAD")
            .and_then(|head| head.get(2)?.strip_prefix("refs/remotes/origin/"));
        let spellings = |name: &str| {
            let all = ["refs/remotes/upstream", "refs/remotes/origin", "refs/heads"]
                .map(|place| find(&format!("{place}/{name}")));
            all.into_iter().flatten().collect::<Vec<_>>()
        };
        let mut names = declared.into_iter().chain(USUAL_BRANCHES.iter().copied());
        let default = names
            .find_map(|name| Some((name, spellings(name))).filter(|(_, found)| !found.is_empty()));
        // On the default branch itself, what is new is what the remote does not have yet.
        let others = default.iter().flat_map(|(_, found)| found).filter(|branch| branch[0] != "*");
        let others: Vec<String> = others.map(|branch| branch[1].to_owned()).collect();

        let Some((name, _)) = default.as_ref().filter(|_| !others.is_empty()) else {
            let description =
                if default.is_some() { "HEAD" } else { "HEAD, as no default branch was found" };
            let head = resolve(&self.root, "HEAD")?;
            let description = if head.is_some() {
                description
            } else {
                "an empty tree, as there is no commit yet"
            };
            return Ok(Ok(BaseCommit { commit: head, description: description.to_owned() }));
        };
        let description = format!("the merge base with {name}");
        Ok(self
            .merge_base(&others)?
            .map(|commit| BaseCommit { commit: Some(commit), description })
            .ok_or((*name).to_owned()))
    }

    pub fn is_merging(&self) -> bool {
        self.merge_head.exists()
    }

    /// During a merge, it is what it will be once that is committed.
    fn merge_base(&self, others: &[String]) -> Result<Option<String>, WorkspaceError> {
        let ask = |first: &str, rest: &[String]| {
            let answer = output(self.git().args(["merge-base", first]).args(rest))?;
            let commit = String::from_utf8_lossy(&answer.stdout).lines().next().map(str::to_owned);
            Ok::<_, WorkspaceError>(commit.filter(|_| answer.status.success()))
        };
        let own = ask("HEAD", others)?;
        if !self.is_merging() {
            return Ok(own);
        }
        let both: Vec<_> = own.into_iter().chain(ask("MERGE_HEAD", others)?).collect();
        ask("--independent", &both)
    }

    /// What a merge under way has staged that neither of its parents has. The rest was committed
    /// before, perhaps by someone else.
    pub fn changes_of_merge(&self, base: &BaseCommit) -> Result<Vec<FileEdit>, WorkspaceError> {
        let mut edits = self.changes(base, true)?;
        for parent in ["HEAD", "MERGE_HEAD"] {
            let Some(parent) = self.commit(parent)? else { continue };
            let changed: BTreeSet<_> =
                self.changes(&parent, true)?.into_iter().map(|it| it.path).collect();
            edits.retain(|edit| changed.contains(&edit.path));
        }
        Ok(edits)
    }

    /// What differs from `base` in the work tree, untracked files included, or else in the index.
    ///
    /// Git stages everything into a copy of the index and a scratch store. That way its own
    /// filters, line endings and sparse patterns apply, as they would to a commit.
    pub fn changes(
        &self,
        base: &BaseCommit,
        staged_only: bool,
    ) -> Result<Vec<FileEdit>, WorkspaceError> {
        let scratch = tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())?;
        let (index, objects) = (scratch.path().join("index"), scratch.path().join("objects"));
        files::write(&objects.join("info/alternates"), self.objects.as_os_str().as_bytes())?;
        // For `git commit -a`, a hook is handed another index than the usual one.
        let hooks_index =
            std::env::var_os("GIT_INDEX_FILE").filter(|_| staged_only).map(PathBuf::from);
        copy_index(hooks_index.as_ref().unwrap_or(&self.index), &index)?;
        let git = || {
            let mut git = self.git();
            git.env("GIT_INDEX_FILE", &index).env("GIT_OBJECT_DIRECTORY", &objects);
            for setting in [
                "core.splitIndex=false",
                "core.safecrlf=false",
                "core.hooksPath=/dev/null",
                "core.compression=0",
            ] {
                git.args(["-c", setting]);
            }
            git
        };
        if !staged_only {
            // It exits with 1 when it passed something over, such as an empty nested repository.
            let added = output(git().args(["add", "--all", "--ignore-errors"]))?;
            if !matches!(added.status.code(), Some(0 | 1)) {
                return Err(WorkspaceError::Repository {
                    repo: self.name(),
                    output: crate::text::quoted_tail(&added.stderr),
                });
            }
        }
        let base = match &base.commit {
            Some(commit) => commit.clone(),
            None => succeed(git().arg("mktree"), &self.name())?,
        };
        let arguments =
            ["diff-index", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", &base, "--"];
        let listing = succeed_with_bytes(git().args(arguments), &self.name())?;

        let mut reader = BlobReader::start(git())?;
        let mut fields = listing.split(|&byte| byte == 0);
        let mut edits = Vec::new();
        while let (Some(entry), Some(path)) = (fields.next(), fields.next()) {
            let (entry, path) =
                (String::from_utf8_lossy(entry), PathBuf::from(OsStr::from_bytes(path)));
            let [old_mode, new_mode, old_id, new_id, status] =
                entry.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            if status == "U" {
                return Err(WorkspaceError::Conflict(path));
            }
            let mut read = |mode, id| {
                file_mode(mode)
                    .map(|mode| reader.read(id, mode).cannot("read from git", &path))
                    .transpose()
            };
            let (before, after) = (read(old_mode, old_id)?, read(new_mode, new_id)?);
            // With no ignore rule for them, the caches of the last test run would all be findings.
            let is_cache =
                before.is_none() && !staged_only && path.ancestors().any(capture::is_never_source);
            if before != after && !is_cache {
                edits.push(FileEdit { path, before, after });
            }
        }
        Ok(edits)
    }
}

/// Git trusts an entry only if the file is older than the index, so the copy keeps its time.
fn copy_index(from: &Path, to: &Path) -> Result<(), files::FileError> {
    let Ok(metadata) = from.metadata() else { return Ok(()) };
    fs::copy(from, to)
        .and_then(|_| File::open(to)?.set_modified(metadata.modified()?))
        .cannot("copy", from)
}
