//! Reads one revision of a user's or a remote repository with the `git` program, which opens every
//! kind of repository and knows the user's credentials. The repository is never written to.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::WorkspaceError;
use super::git::{git, in_repository, output, resolve, succeed};
use crate::config::RUNS_FOLDER;
use crate::{digest, files, store, text};

const WITHOUT_LFS: [&str; 8] = [
    "-c",
    "filter.lfs.required=false",
    "-c",
    "filter.lfs.process=",
    "-c",
    "filter.lfs.smudge=",
    "-c",
    "filter.lfs.clean=",
];

pub struct Revision {
    /// A folder of the repository. Below the root, only its own files are taken.
    pub folder: PathBuf,
    pub commit: String,
    /// The folder's path in the repository; empty at the root.
    pub prefix: String,
    /// Where it was fetched from. Unset for a repository of the user's.
    pub url: Option<String>,
    pub notes: Vec<String>,
}

impl Revision {
    pub fn in_folder(folder: &Path, rev: &str) -> Result<Self, WorkspaceError> {
        let repo = folder.display().to_string();
        let prefix = succeed(in_repository(folder).args(["rev-parse", "--show-prefix"]), &repo)?;
        let Some(commit) = resolve(folder, rev)? else {
            let is_shallow = succeed(
                in_repository(folder).args(["rev-parse", "--is-shallow-repository"]),
                &repo,
            )?;
            let rev = rev.to_owned();
            return Err(if is_shallow == "true" {
                WorkspaceError::Shallow { repo, rev }
            } else {
                WorkspaceError::Revision { repo, rev }
            });
        };
        Ok(Self { folder: folder.to_owned(), commit, prefix, url: None, notes: Vec::new() })
    }

    /// What the command prints, or nothing if it fails.
    pub fn ask(&self, arguments: &[&str]) -> Option<String> {
        succeed(in_repository(&self.folder).args(arguments), "").ok()
    }

    /// The address that relative ones start from, and that large files come from.
    pub fn origin(&self) -> Option<String> {
        self.url.clone().or_else(|| self.ask(&["config", "remote.origin.url"]))
    }

    /// Someone who has edited the checkout may well think that the edits are part of the task.
    pub fn note_on_uncommitted_work(&self, left_out: &[PathBuf]) -> Option<String> {
        resolve(&self.folder, "HEAD").ok()?.filter(|head| *head == self.commit)?;
        // Left to itself, git would write a refreshed index, and git-lfs its temporary files.
        let mut status = in_repository(&self.folder);
        status.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(WITHOUT_LFS);
        status.args([
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--",
            ".",
            ":(exclude,attr:filter=lfs)",
        ]);
        let status = succeed(&mut status, "").ok()?;
        let paths =
            status.split('\0').filter_map(|entry| entry.get(3..)?.strip_prefix(&self.prefix));
        let is_arenas = |path: &Path| {
            path.ends_with(RUNS_FOLDER)
                || left_out.iter().any(|own| own.starts_with(path) || path.starts_with(own))
        };
        let paths: Vec<_> = paths.filter(|path| !is_arenas(Path::new(path))).collect();
        (!paths.is_empty()).then(|| {
            format!(
                "The repository has uncommitted changes ({}). They are not used: its commit {:.10} is.",
                text::some_of(&paths),
                self.commit
            )
        })
    }

    /// Looks in a mirror in the cache, which is brought up to date unless `rev` cannot have moved.
    pub fn at_url(url: &str, rev: &str, cache: &Path) -> Result<Self, WorkspaceError> {
        let mirror = cache.join("repositories").join(digest::cache_key(&url));
        store::cache::hold(&mirror)?;
        let _lock = files::lock(&mirror.with_extension("lock"))?;
        let mut notes = Vec::new();
        let is_commit_id =
            matches!(rev.len(), 40 | 64) && rev.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !mirror.exists() {
            let draft = mirror.with_extension("draft");
            files::remove(&draft)?;
            succeed(git().args(["clone", "--quiet", "--bare", "--", url]).arg(&draft), url)?;
            files::rename(&draft, &mirror)?;
        } else if !is_commit_id || resolve(&mirror, rev)?.is_none() {
            let refspecs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
            if let Err(error) =
                succeed(fetch(&mirror).args(["--prune", "--", url]).args(refspecs), url)
            {
                resolve(&mirror, rev)?.ok_or(error)?;
                notes.push(format!(
                    "The repository could not be reached, so `{rev}` is as it was last fetched."
                ));
            }
        }
        let mut commit = resolve(&mirror, rev)?;
        // A pull request's commits are on no branch.
        if commit.is_none() && output(fetch(&mirror).args(["--", url, rev]))?.status.success() {
            commit = resolve(&mirror, "FETCH_HEAD")?;
        }
        let commit = commit.ok_or_else(|| WorkspaceError::Revision {
            repo: url.to_owned(),
            rev: rev.to_owned(),
        })?;
        Ok(Self { folder: mirror, commit, prefix: String::new(), url: Some(url.to_owned()), notes })
    }

    /// The latest tag at or before the commit, from which some builds take their version.
    pub fn tag(&self) -> Option<String> {
        self.ask(&["describe", "--tags", "--abbrev=0", &self.commit])
    }

    /// Writes the commit's files into `tree`. `git archive` would drop those marked `export-ignore`.
    pub fn export(&self, tree: &Path, index: &Path) -> Result<(), WorkspaceError> {
        let repo = self.folder.display().to_string();
        let git_folder =
            succeed(in_repository(&self.folder).args(["rev-parse", "--absolute-git-dir"]), &repo)?;
        files::create_folder(tree)?;
        files::remove(index)?;
        let mut read_tree = in_repository(tree);
        for setting in [
            "core.autocrlf",
            "core.sparseCheckout",
            "core.splitIndex",
            "core.fsmonitor",
            "submodule.recurse",
        ] {
            read_tree.arg("-c").arg(format!("{setting}=false"));
        }
        // git-lfs would download into the user's repository.
        read_tree.args(WITHOUT_LFS).args(["-c", "core.eol=lf", "-c", "core.symlinks=true"]);
        read_tree
            .args(["-c", "core.hooksPath=/dev/null", "--git-dir", &git_folder, "--work-tree", "."])
            .args(["read-tree", "--reset", "-u", &format!("{}:{}", self.commit, self.prefix)])
            .env("GIT_INDEX_FILE", index);
        succeed(&mut read_tree, &repo).map(drop)
    }
}

fn fetch(mirror: &Path) -> Command {
    let mut git = in_repository(mirror);
    git.args(["fetch", "--quiet"]);
    git
}
