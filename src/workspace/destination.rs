//! The user's own files, as `arena apply` writes a patch into them. Their index and their commits
//! are left alone, and so no hook runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::git::{in_repository, output, resolve, succeed};
use super::{Checkout, WorkspaceError, capture, lay};
use crate::config::Source;
use crate::files::{self, FileContext, FileError};
use crate::patch::{self, FileEdit, FilePatch, PatchError};
use crate::text;

#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error("the trial's patch cannot be read: {0}.")]
    Unreadable(#[from] PatchError),
    #[error("--repo names {}, which is not a folder.", .0.display())]
    NoFolder(PathBuf),
    #[error("this folder is not a checkout of the task's repository. Name one{example}")]
    Nowhere { example: String },
    #[error("{} already has this patch. Nothing was changed.", .0.display())]
    AlreadyApplied(PathBuf),
    #[error(
        "{} has uncommitted changes in {}, which the patch changes too. Nothing was changed. Commit \
         or stash them{}.",
        folder.display(), text::some_of(paths), if *fits { ", or pass --force to mix the two" } else { "" }
    )]
    Uncommitted { folder: PathBuf, paths: Vec<String>, fits: bool },
    #[error("the patch does not fit {}. Nothing was changed. Git says:\n{output}\n{advice}", folder.display())]
    Conflict { folder: PathBuf, output: String, advice: String },
    #[error("the patch could not be written, and every file is as it was. Git says:\n{0}")]
    Undone(String),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    File(#[from] FileError),
}

/// A trial's patch, and what it was made against.
pub struct Delivery<'a> {
    pub patch: &'a [u8],
    pub files: Vec<FilePatch>,
    source: Option<&'a Source>,
    commit: Option<&'a str>,
}

/// The folder that a patch's paths start from.
pub struct Destination {
    pub folder: PathBuf,
    /// The top of the checkout that holds it, if one does.
    root: Option<PathBuf>,
}

impl<'a> Delivery<'a> {
    pub fn new(
        patch: &'a [u8],
        source: Option<&'a Source>,
        commit: Option<&'a str>,
    ) -> Result<Self, ApplyError> {
        Ok(Self { files: patch::read(patch)?, patch, source, commit })
    }

    /// `named` if it is given. Else the checkout around the current folder, or else the task's own.
    pub fn destination(&self, named: Option<&Path>) -> Result<Destination, ApplyError> {
        if let Some(named) = named {
            if !named.is_dir() {
                return Err(ApplyError::NoFolder(named.to_owned()));
            }
            let place = Destination::at(named)?;
            return Ok(self.recognise(&place)?.unwrap_or(place));
        }
        if let Some(here) = self.recognise(&Destination::at(Path::new("."))?)? {
            return Ok(here);
        }
        let own = self.source.and_then(Source::local_path).filter(|path| path.is_dir());
        // A run may come from anywhere, so only its commit shows that a path is the right one.
        if let Some(own) = &own
            && let place = Destination::at(own)?
            && self.is_of(&place)?
        {
            return Ok(place);
        }
        let example = own.map_or_else(
            || " with --repo DIR.".to_owned(),
            |own| format!(", as in: --repo {}", own.display()),
        );
        Err(ApplyError::Nowhere { example })
    }

    /// The folder at or near `place` that is the task's root.
    fn recognise(&self, place: &Destination) -> Result<Option<Destination>, ApplyError> {
        let root = place.root.as_deref().unwrap_or(&place.folder);
        let at = |folder: PathBuf| Destination { folder, root: place.root.clone() };
        let is_same_repository = self.is_of(place)?;
        if is_same_repository && let Some(prefix) = self.prefix() {
            return Ok(Some(at(root.join(prefix).components().collect())));
        }
        let old: Vec<_> = self.files.iter().filter_map(|file| file.old_path.as_ref()).collect();
        let holds_them = |folder: &&Path| {
            !old.is_empty() && old.iter().all(|path| folder.join(path).symlink_metadata().is_ok())
        };
        let mut folders = place.folder.ancestors().take_while(|folder| folder.starts_with(root));
        let found = folders.find(holds_them).or(is_same_repository.then_some(&place.folder));
        Ok(found.map(|folder| at(folder.to_owned())))
    }

    /// The task's folder in its repository, where that can still be known.
    fn prefix(&self) -> Option<String> {
        match self.source? {
            Source::GitPath { path, .. } => {
                succeed(in_repository(path).args(["rev-parse", "--show-prefix"]), "").ok()
            }
            _ => Some(String::new()),
        }
    }

    fn is_of(&self, place: &Destination) -> Result<bool, WorkspaceError> {
        let Some((root, commit)) = place.root.as_ref().zip(self.commit) else { return Ok(false) };
        Ok(resolve(root, commit)?.is_some())
    }

    /// Writes all of the patch or none of it. Gives the ways in which the result was not graded.
    pub fn apply(&self, to: &Destination, may_mix: bool) -> Result<Vec<String>, ApplyError> {
        let scratch = tempfile::NamedTempFile::new().cannot("write to", &std::env::temp_dir())?;
        files::write(scratch.path(), self.patch)?;
        let apply = |flags: &[&str]| to.apply(flags, scratch.path());
        let paths: BTreeSet<&Path> = self.files.iter().flat_map(FilePatch::paths).collect();
        // A plain folder's edits are the very base.
        let is_base = matches!(self.source, Some(Source::Folder { path }) if *path == to.folder);
        let edited = if is_base { Vec::new() } else { to.edited_files()? };
        let (mixed, others): (Vec<_>, Vec<_>) =
            edited.into_iter().partition(|path| paths.contains(Path::new(path)));

        let trial_run = apply(&["--check"])?;
        let (folder, fits) = (to.folder.clone(), trial_run.status.success());
        if !fits && apply(&["--check", "--reverse"])?.status.success() {
            return Err(ApplyError::AlreadyApplied(folder));
        }
        if !(mixed.is_empty() || fits && may_mix) {
            return Err(ApplyError::Uncommitted { folder, paths: mixed, fits });
        }
        let drift = self.drift(to)?;
        if !fits {
            let output = text::quoted_tail(&trial_run.stderr);
            return Err(ApplyError::Conflict { folder, output, advice: self.advice(to, drift)? });
        }
        to.write(&paths, || apply(&[]))?;

        let edited = [mixed, others].concat();
        let edited = (!edited.is_empty())
            .then(|| format!("The checkout had uncommitted changes ({}).", text::some_of(&edited)));
        Ok(drift.into_iter().chain(edited).collect())
    }

    /// How the checkout's commit differs from the one that was graded.
    fn drift(&self, to: &Destination) -> Result<Option<String>, WorkspaceError> {
        let Some((root, commit)) = to.root.as_ref().zip(self.commit) else { return Ok(None) };
        let Some(commit) = resolve(root, commit)? else {
            return Ok(Some(format!(
                "The checkout does not have the task's commit, {commit:.10}."
            )));
        };
        let count = |range: String| {
            let count =
                succeed(in_repository(root).args(["rev-list", "--count", &range, "--"]), "");
            count.ok().and_then(|count| count.parse().ok()).unwrap_or(0)
        };
        let place = match (count(format!("{commit}..HEAD")), count(format!("HEAD..{commit}"))) {
            (0, 0) => return Ok(None),
            (ahead, 0) => format!("{} ahead of", text::counted(ahead, "commit")),
            (0, behind) => format!("{} behind", text::counted(behind, "commit")),
            _ => "on another branch than".to_owned(),
        };
        Ok(Some(format!("The checkout is {place} the task's commit, {commit:.10}.")))
    }

    fn advice(&self, to: &Destination, drift: Option<String>) -> Result<String, WorkspaceError> {
        Ok(match drift.zip(self.commit) {
            Some((drift, commit)) if self.is_of(to)? => format!(
                "{drift} Run `git switch -c NAME {commit:.10}` there and apply it again; then \
                 commit, and merge or rebase."
            ),
            Some((drift, _)) => format!("{drift} Fetch it, or name another checkout with --repo."),
            None => "Its files are not those that the task started from. Move aside any that are \
                     in the way, or name another checkout with --repo."
                .to_owned(),
        })
    }
}

impl Destination {
    fn at(folder: &Path) -> Result<Self, WorkspaceError> {
        let root = Checkout::around(folder)?.map(|checkout| checkout.root);
        Ok(Self { folder: folder.canonicalize().cannot("find", folder)?, root })
    }

    fn prefix(&self) -> &Path {
        let below = self.root.as_ref().and_then(|root| self.folder.strip_prefix(root).ok());
        below.unwrap_or(Path::new(""))
    }

    fn git(&self) -> Command {
        let mut git = in_repository(self.root.as_ref().unwrap_or(&self.folder));
        git.args(["--no-optional-locks", "--literal-pathspecs"]);
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
        git
    }

    /// Started below the top of a checkout, git would pass over the patch's files in silence.
    fn apply(&self, flags: &[&str], patch: &Path) -> Result<Output, WorkspaceError> {
        let mut git = self.git();
        git.args(["apply", "--whitespace=nowarn"]).args(flags);
        if self.prefix() != Path::new("") {
            git.arg("--directory").arg(self.prefix());
        }
        output(git.arg(patch))
    }

    /// The tracked files that differ from the last commit.
    fn edited_files(&self) -> Result<Vec<String>, WorkspaceError> {
        if self.root.is_none() {
            return Ok(Vec::new());
        }
        let mut git = self.git();
        git.args(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no"]);
        let status = succeed(&mut git, &self.folder.display().to_string())?;
        let paths = status.split('\0').filter_map(|entry| entry.get(3..)).map(Path::new);
        let inside = paths.filter_map(|path| path.strip_prefix(self.prefix()).ok());
        Ok(inside.map(|path| path.to_string_lossy().into_owned()).collect())
    }

    /// Git checks a patch as a whole, but a full disk or a locked folder would stop it halfway.
    fn write(
        &self,
        paths: &BTreeSet<&Path>,
        apply: impl FnOnce() -> Result<Output, WorkspaceError>,
    ) -> Result<(), ApplyError> {
        let mut saved = Vec::new();
        for path in paths {
            let file = self.folder.join(path);
            if let Some(folder) = file.ancestors().skip(1).find(|folder| folder.is_dir()) {
                rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)
                    .cannot("write to", folder)?;
            }
            let rights = file.symlink_metadata().ok().filter(std::fs::Metadata::is_file);
            let after = capture::read_content(&self.folder, path)?;
            saved.push((FileEdit { path: path.to_path_buf(), before: None, after }, rights));
        }
        let applied = apply()?;
        if applied.status.success() {
            return Ok(());
        }
        // New files go first, which frees the room for the old ones.
        saved.sort_by_key(|(edit, _)| edit.after.is_some());
        for (edit, rights) in saved {
            if capture::read_content(&self.folder, &edit.path)? == edit.after {
                continue;
            }
            let file = self.folder.join(&edit.path);
            lay(&self.folder, &[edit])?;
            if let Some(rights) = rights {
                std::fs::set_permissions(&file, rights.permissions()).cannot("restore", &file)?;
            }
        }
        Err(ApplyError::Undone(text::quoted_tail(&applied.stderr)))
    }
}
