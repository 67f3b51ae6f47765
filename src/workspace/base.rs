//! The base: a task's tree after `setup`, frozen in the cache.
//!
//! `bases/KEY/N/work` is the workspace of slot N, and `bases/KEY/0/frozen` is what it is reset to.
//! An environment holds the path that it was built at. So where the sandbox has no fixed path,
//! each slot runs `setup` at its own path, once, and keeps its own `frozen`.

use std::path::{Path, PathBuf};

use super::mirror::Mirror;
use super::pool::{Pool, Slot, User, Workspace};
use super::recipe::{Recipe, is_for_setup};
use super::source::SourceTree;
use super::spare::Spare;
use super::{Snapshot, WorkspaceError};
use crate::change::changes_dependencies;
use crate::config::Task;
use crate::patch::FileEdit;
use crate::sandbox::{Folders, Sandbox, Toolchain};
use crate::{digest, files, kernel, store};

/// The machine's side of a run, the same for all of its tasks.
#[derive(Clone)]
pub struct Site {
    pub sandbox: Sandbox,
    pub toolchain: Toolchain,
    pub cache: PathBuf,
    /// Host paths that hold answers. They are kept out of every sandbox and every source tree.
    pub secrets: Vec<PathBuf>,
    /// Host paths that hold later commits or other copies. They are kept out of every sandbox.
    pub repositories: Vec<PathBuf>,
}

pub struct Base {
    recipe: Recipe,
    snapshot: Snapshot,
    first_frozen: PathBuf,
    pool: Pool,
}

impl Drop for Base {
    fn drop(&mut self) {
        // One that was set up for a single patch is unlikely to be asked for again.
        self.pool
            .empty(self.recipe.edits.is_empty().then_some(&self.recipe.site.cache), &self.snapshot);
    }
}

impl Base {
    /// Gets the source and runs `setup`, unless the cache has the result. `announce` hears each step.
    pub fn prepare(
        task: &Task,
        site: &Site,
        announce: &dyn Fn(&str),
    ) -> Result<Self, WorkspaceError> {
        Self::follow(Recipe::new(task, site, announce)?, announce)
    }

    /// The same files, in the environment that `setup` builds once these edits are made. They are
    /// a contestant's, and may run in `setup`, so it gets no credential.
    pub fn set_up_with(&self, mut edits: Vec<FileEdit>) -> Result<Self, WorkspaceError> {
        let mut recipe = self.recipe.clone();
        recipe.task.setup = recipe.task.setup.or_else(|| default_setup(&edits));
        if recipe.warm_up.is_some() {
            recipe.earlier_home = Some(Folders::under(&self.first_frozen).home);
        } else {
            edits.retain(is_for_setup);
        }
        recipe.folder.set_file_name(digest::cache_key(&(self.recipe.folder.file_name(), &edits)));
        recipe.site.toolchain.drop_credentials();
        Self::follow(Recipe { edits, ..recipe }, &|_| ())
    }

    /// Runs `setup` as `set_up_with` would, but with no edit, and keeps nothing.
    pub fn try_setup_again(&self) -> Result<(), WorkspaceError> {
        let mut recipe = self.recipe.clone();
        recipe.folder.push("again");
        recipe.site.toolchain.drop_credentials();
        let _trying = files::lock(&recipe.folder.with_extension("lock"))?;
        files::remove(&recipe.folder)?;
        recipe.set_up(0)?;
        Ok(files::remove(&recipe.folder)?)
    }

    fn follow(recipe: Recipe, announce: &dyn Fn(&str)) -> Result<Self, WorkspaceError> {
        store::cache::hold(&recipe.folder)?;
        let frozen = recipe.frozen_folder(0);
        {
            let _preparing = files::lock(&recipe.folder.join("prepare.lock"))?;
            if !frozen.exists() {
                announce("setting up");
                recipe.set_up(0)?;
            }
        }
        let snapshot = Snapshot::open(&Folders::under(&frozen).workspace)?;
        Ok(Self { recipe, snapshot, first_frozen: frozen, pool: Pool::default() })
    }

    /// Whether these edits change dependencies, and there is a way to install them.
    pub fn needs_setup_for(&self, edits: &[FileEdit]) -> bool {
        edits.iter().any(changes_dependencies)
            && (self.recipe.runs_commands() || default_setup(edits).is_some())
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn site(&self) -> &Site {
        &self.recipe.site
    }

    pub(super) fn source(&self) -> &SourceTree {
        &self.recipe.source
    }

    /// The tree that workspaces are copied from, unless it works only at the path where it was set up.
    pub(super) fn movable_tree(&self) -> Option<&Path> {
        let is_movable = !self.recipe.runs_commands() || self.recipe.site.sandbox.has_fixed_path();
        is_movable.then_some(&self.first_frozen)
    }

    /// Where to cache what is worked out from this base.
    pub fn folder(&self) -> &Path {
        &self.recipe.folder
    }

    pub fn commit(&self) -> Option<&str> {
        self.recipe.source.commit.as_deref()
    }

    /// The address of the repository that it came from.
    pub fn origin(&self) -> Option<&str> {
        self.recipe.source.origin.as_deref()
    }

    pub fn notes(&self) -> &[String] {
        &self.recipe.source.notes
    }

    /// A copy of the base that holds nothing of any earlier use.
    pub fn workspace(&self, user: User) -> Result<Workspace<'_>, WorkspaceError> {
        let idle = self.pool.idle().pop();
        let slot = idle.map_or_else(|| self.open_slot(), Ok)?;
        let workspace = Workspace::fresh(slot, &self.pool, &self.snapshot, user)?;
        let undo = |edit: &FileEdit| FileEdit {
            before: edit.after.clone(),
            after: edit.before.clone(),
            path: edit.path.clone(),
        };
        workspace.lay(&self.recipe.edits.iter().map(undo).collect::<Vec<_>>())?;
        Ok(workspace)
    }

    /// Frees the disk that idle workspaces take. More can be made after.
    pub fn release_workspaces(&self) {
        self.pool.empty(None, &self.snapshot);
    }

    fn open_slot(&self) -> Result<Slot, WorkspaceError> {
        let recipe = &self.recipe;
        let (number, lock) = recipe.claim_slot()?;
        let is_tied_to_its_path = recipe.runs_commands() && !recipe.site.sandbox.has_fixed_path();
        let frozen = if number > 0 && is_tied_to_its_path {
            if !recipe.frozen_folder(number).exists() {
                recipe.set_up(number)?;
            }
            recipe.frozen_folder(number)
        } else {
            self.first_frozen.clone()
        };
        let spare = Spare::of(&frozen, &recipe.site.cache);
        let trusts_stamps = kernel::stamps_every_write(&recipe.folder);
        let mut mirror = Mirror::new(frozen, recipe.work_folder(number), trusts_stamps);
        // Without it, the first reset makes a whole copy.
        let _ = spare.map(|spare| spare.hand_to(&mut mirror));
        Ok(Slot { number, mirror, enclosure: recipe.enclosure(number), _lock: lock })
    }
}

/// A package with no dependencies needs no `setup`, until a patch gives it its first.
fn default_setup(edits: &[FileEdit]) -> Option<String> {
    let is_manifest =
        |edit: &FileEdit| edit.path == Path::new("package.json") && edit.after.is_some();
    let needs_npm = edits.iter().any(|edit| is_manifest(edit) && changes_dependencies(edit));
    needs_npm.then(|| "npm install --no-audit --no-fund".to_owned())
}
