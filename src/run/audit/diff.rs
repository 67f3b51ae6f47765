//! Finds the diff to audit, and the base that it is against.

use std::path::{Path, PathBuf};

use super::AuditError;
use crate::config::Source;
use crate::patch::{self, FileEdit, FilePatch};
use crate::workspace::{BaseCommit, Checkout, Tree};

/// What the user asked to audit.
pub struct Subject<'a> {
    /// The patch's text. Unset, the subject is the checkout's own changes.
    pub patch: Option<&'a [u8]>,
    pub repo: Option<&'a Path>,
    pub base: Option<&'a str>,
    pub staged_only: bool,
}

pub enum Diff {
    /// Only the patch is known.
    Hunks(Vec<FilePatch>),
    Whole {
        edits: Vec<FileEdit>,
        base: Box<DiffBase>,
    },
}

pub struct DiffBase {
    pub tree: Tree,
    pub description: String,
    pub commit: Option<String>,
    root: PathBuf,
}

impl DiffBase {
    fn at_commit(checkout: &Checkout, BaseCommit { commit, description }: BaseCommit) -> Self {
        Self {
            tree: Tree::of_commit(&checkout.root, commit.clone()),
            description,
            commit,
            root: checkout.root.clone(),
        }
    }

    fn in_folder(root: &Path) -> Self {
        let description = format!("the files in {}", root.display());
        Self {
            tree: Tree::of_folder(root),
            description,
            commit: None,
            root: root.canonicalize().unwrap_or(root.to_owned()),
        }
    }

    /// The same files, as the source of a task.
    pub fn as_source(&self) -> Source {
        let path = self.root.clone();
        match self.commit.clone() {
            Some(rev) => Source::GitPath { path, rev },
            None => Source::Folder { path },
        }
    }

    fn apply(&self, patches: &[FilePatch]) -> Result<Vec<FileEdit>, patch::PatchError> {
        patch::apply(patches, &|path| self.tree.read(path))
    }
}

impl Diff {
    pub fn of(subject: &Subject<'_>) -> Result<Self, AuditError> {
        let folder = subject.repo.unwrap_or(Path::new("."));
        let Some(text) = subject.patch else {
            let checkout = Checkout::around(folder)?
                .ok_or_else(|| AuditError::NoRepository(folder.to_owned()))?;
            let base = match subject.base {
                Some(rev) => checkout.fork_from(rev, named(&checkout, rev)?)?,
                None if subject.staged_only
                    && !checkout.is_merging()
                    && let Some(head) = checkout.commit("HEAD")? =>
                {
                    head
                }
                None => checkout.default_base()?.map_err(AuditError::NoMergeBase)?,
            };
            let earlier = Box::new(DiffBase::at_commit(&checkout, base.clone()));
            let changes = || {
                if subject.staged_only && checkout.is_merging() {
                    checkout.changes_of_merge(&base)
                } else {
                    checkout.changes(&base, subject.staged_only)
                }
            };
            let (edits, ()) = rayon::join(changes, || earlier.tree.preload());
            return Ok(Self::Whole { edits: edits?, base: earlier });
        };
        let patches = patch::read(text)?;
        if subject.repo.is_none() && subject.base.is_none() {
            return Ok(Self::Hunks(patches));
        }
        let mut first_refusal = None;
        for base in likely_bases(folder, subject.base, &patches)? {
            match base.apply(&patches) {
                Ok(edits) => return Ok(Self::Whole { edits, base: Box::new(base) }),
                Err(cause) => first_refusal
                    .get_or_insert(AuditError::DoesNotApply { base: base.description, cause }),
            };
        }
        Err(first_refusal.unwrap_or_else(|| AuditError::BaseNeedsRepository(folder.to_owned())))
    }
}

fn named(checkout: &Checkout, rev: &str) -> Result<BaseCommit, AuditError> {
    checkout.commit(rev)?.ok_or_else(|| AuditError::NoRevision(rev.to_owned()))
}

/// What a patch for this folder may have been made against, likeliest first.
fn likely_bases(
    folder: &Path,
    rev: Option<&str>,
    patches: &[FilePatch],
) -> Result<Vec<DiffBase>, AuditError> {
    let Some(checkout) = Checkout::around(folder)? else {
        return Ok(rev.is_none().then(|| DiffBase::in_folder(folder)).into_iter().collect());
    };
    let at = |base| DiffBase::at_commit(&checkout, base);
    if let Some(rev) = rev {
        let tip = named(&checkout, rev)?;
        return Ok(vec![at(tip.clone()), at(checkout.fork_from(rev, tip)?)]);
    }
    let head = checkout.commit("HEAD")?.map(at);
    let earlier =
        checkout.default_base()?.ok().into_iter().chain(checkout.commit("HEAD~1")?).map(at);
    // A patch that only adds lines would apply to its own result again, and define each test twice.
    let leads_to_head = |base: &DiffBase| {
        let is_in_head = |edit: &FileEdit| {
            head.as_ref().is_some_and(|head| head.tree.read(&edit.path) == edit.after)
        };
        base.apply(patches).is_ok_and(|edits| edits.iter().all(is_in_head))
    };
    let (origins, others): (Vec<_>, Vec<_>) = earlier.partition(leads_to_head);
    let mut bases: Vec<_> = origins.into_iter().chain(head).chain(others).collect();
    // A folder inside someone's repository may be a project of its own.
    let is_root = folder.canonicalize().is_ok_and(|folder| folder == checkout.root);
    let own_files = DiffBase::in_folder(folder);
    let changes_them = !is_root
        && own_files
            .apply(patches)
            .is_ok_and(|edits| edits.iter().any(|edit| edit.before.is_some()));
    bases.insert(if changes_them { 0 } else { bases.len() }, own_files);
    Ok(bases)
}
