//! The base: a task's tree after `setup`, frozen in the cache.
//!
//! `bases/KEY/N/work` is the workspace of slot N, and `bases/KEY/0/frozen` is what it is reset to.
//! An environment holds the path that it was built at. So where the sandbox has no fixed path,
//! each slot runs `setup` at its own path, once, and keeps its own `frozen`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::capture::{self, IgnoreRules};
use super::lay::lay;
use super::mirror::{Frozen, Mirror};
use super::pool::{Pool, Slot, Workspace};
use super::source::SourceTree;
use super::{Snapshot, WorkspaceError, copy};
use crate::config::Task;
use crate::files::{self, FileContext};
use crate::patch::FileEdit;
use crate::record::Network;
use crate::sandbox::{Enclosure, Exit, Folders, Process, Sandbox, Toolchain, View};
use crate::{digest, text};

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
    first_frozen: Arc<Frozen>,
    pool: Pool,
}

/// All that it takes to set up one more slot.
#[derive(Clone)]
struct Recipe {
    task: Task,
    site: Site,
    source: SourceTree,
    folder: PathBuf,
    view: View,
    env: BTreeMap<String, String>,
    /// Laid over the source for `setup` alone, and taken back in every workspace.
    edits: Vec<FileEdit>,
}

impl Base {
    /// Gets the source and runs `setup`, unless the cache has the result. `announce` hears each step.
    pub fn prepare(
        task: &Task,
        site: &Site,
        announce: &dyn Fn(&'static str),
    ) -> Result<Self, WorkspaceError> {
        announce("getting the source");
        Self::follow(Recipe::new(task, site)?, announce)
    }

    /// The same files, in the environment that `setup` builds once these edits are made. They are
    /// a contestant's, and may run in `setup`, so it gets no credential.
    pub fn set_up_with(&self, edits: Vec<FileEdit>) -> Result<Self, WorkspaceError> {
        let mut recipe = self.recipe.clone();
        recipe.folder.set_file_name(digest::cache_key(&(&self.recipe.folder, &edits)));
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

    fn follow(recipe: Recipe, announce: &dyn Fn(&'static str)) -> Result<Self, WorkspaceError> {
        let frozen = recipe.frozen_folder(0);
        {
            let _preparing = files::lock(&recipe.folder.join("prepare.lock"))?;
            if !frozen.exists() {
                announce("setting up");
                recipe.set_up(0)?;
            }
        }
        let snapshot = Snapshot::open(&Folders::under(&frozen).workspace)?;
        Ok(Self {
            recipe,
            snapshot,
            first_frozen: Arc::new(Frozen::read(frozen)?),
            pool: Pool::default(),
        })
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn site(&self) -> &Site {
        &self.recipe.site
    }

    /// Where to cache what is worked out from this base.
    pub fn folder(&self) -> &Path {
        &self.recipe.folder
    }

    pub fn commit(&self) -> Option<&str> {
        self.recipe.source.commit.as_deref()
    }

    pub fn notes(&self) -> &[String] {
        &self.recipe.source.notes
    }

    /// A copy of the base that holds nothing of any earlier use.
    pub fn workspace(&self) -> Result<Workspace<'_>, WorkspaceError> {
        let idle = self.pool.idle().pop();
        let slot = idle.map_or_else(|| self.open_slot(), Ok)?;
        let workspace = Workspace::fresh(slot, &self.pool, &self.snapshot)?;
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
        let idle = std::mem::take(&mut *self.pool.idle());
        drop(idle);
    }

    fn open_slot(&self) -> Result<Slot, WorkspaceError> {
        let recipe = &self.recipe;
        let (number, lock) = recipe.claim_slot()?;
        let is_tied_to_its_path =
            recipe.task.setup.is_some() && !recipe.site.sandbox.has_fixed_path();
        let frozen = if number > 0 && is_tied_to_its_path {
            if !recipe.frozen_folder(number).exists() {
                recipe.set_up(number)?;
            }
            Arc::new(Frozen::read(recipe.frozen_folder(number))?)
        } else {
            Arc::clone(&self.first_frozen)
        };
        let mirror = Mirror::new(frozen, recipe.work_folder(number));
        Ok(Slot { mirror, enclosure: recipe.enclosure(number), _lock: lock })
    }
}

impl Recipe {
    fn new(task: &Task, site: &Site) -> Result<Self, WorkspaceError> {
        let source = SourceTree::get(task, site, &site.secrets)?;
        let mut view = View::system();
        view.show(site.toolchain.paths.iter().chain(&task.expose));
        view.hide(site.secrets.iter().chain(&site.repositories));
        let mut env = site.toolchain.env.clone();
        // Parameters drawn from a set would otherwise get other ids in every run.
        env.insert("PYTHONHASHSEED".to_owned(), "0".to_owned());
        env.extend(task.env.clone());
        if let Some((own, users)) = env.get_mut("PATH").zip(site.toolchain.env.get("PATH")) {
            *own = own.replace("${PATH}", "$PATH").replace("$PATH", users);
        }
        let inputs = (
            &source.folder,
            &source.tag,
            &task.setup,
            &task.expose,
            &env,
            site.sandbox.kind(),
            site.toolchain.fingerprint(),
        );
        let folder = site.cache.join("bases").join(digest::cache_key(&inputs));
        Ok(Self {
            task: task.clone(),
            site: site.clone(),
            source,
            folder,
            view,
            env,
            edits: Vec::new(),
        })
    }

    fn work_folder(&self, slot: usize) -> PathBuf {
        self.folder.join(slot.to_string()).join("work")
    }

    fn frozen_folder(&self, slot: usize) -> PathBuf {
        self.folder.join(slot.to_string()).join("frozen")
    }

    fn enclosure(&self, slot: usize) -> Enclosure {
        Enclosure::new(
            self.site.sandbox.clone(),
            &self.work_folder(slot),
            self.view.clone(),
            self.env.clone(),
        )
    }

    fn claim_slot(&self) -> Result<(usize, File), WorkspaceError> {
        let mut number = 0;
        loop {
            let path = self.folder.join(format!("{number}.lock"));
            let lock = files::open_lock(&path)?;
            match lock.try_lock() {
                Ok(()) => return Ok((number, lock)),
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => Err(error).cannot("lock", &path)?,
            }
        }
    }

    fn set_up(&self, slot: usize) -> Result<(), WorkspaceError> {
        let work = self.work_folder(slot);
        let enclosure = self.enclosure(slot);
        let Folders { workspace, home, tmp, exchange } = enclosure.host();
        files::remove(&work)?;
        enclosure.host().create()?;
        let entries = files::walk(&self.source.folder, |_, _| true)?;
        copy::copy_entries(&self.source.folder, &entries, workspace, None)?;
        lay(workspace, &self.edits)?;
        self.site.toolchain.furnish(home)?;

        let mut ignore_rules = IgnoreRules::of(&self.source.folder);
        let source_files =
            entries.into_iter().filter(|(_, metadata)| !metadata.is_dir()).map(|(path, _)| path);
        let mut tracked: Vec<PathBuf> = source_files
            .filter(|path| !(self.source.holds_ignored_files && ignore_rules.cover(path, false)))
            .collect();
        let tag = self.source.tag.as_deref();
        let mut created = Vec::new();
        if let Some(setup) = &self.task.setup {
            // Some builds ask git for their version.
            Snapshot::create(workspace, &tracked, &[], tag)?;
            let advice = "It runs at the repository's root with a private HOME, and can write only to those \
                          two. Other host paths need `expose`.";
            install(
                &enclosure,
                ("setup", setup),
                &self.task,
                &self.site,
                &work.with_file_name("setup.log"),
                advice,
            )?;
            created = sort_out(workspace, &mut tracked)?;
        }
        Snapshot::create(workspace, &tracked, &created, tag)?;
        [tmp, exchange].into_iter().try_for_each(|folder| files::remove(folder))?;
        enclosure.host().create()?;
        Ok(files::rename(&work, &self.frozen_folder(slot))?)
    }
}

/// Drops from `tracked` what `setup` removed, and gives the outermost paths that it created.
fn sort_out(workspace: &Path, tracked: &mut Vec<PathBuf>) -> Result<Vec<PathBuf>, WorkspaceError> {
    let known: BTreeSet<&Path> = tracked.iter().flat_map(|path| path.ancestors()).collect();
    let mut created = Vec::new();
    let remaining = files::walk(workspace, |path, _| {
        let is_known = known.contains(path);
        if !is_known && !capture::is_never_source(path) {
            created.push(path.to_owned());
        }
        is_known
    })?;
    *tracked = remaining
        .into_iter()
        .filter(|(_, metadata)| !metadata.is_dir())
        .map(|(path, _)| path)
        .collect();
    Ok(created)
}

/// Runs the task's `setup` or `fetch`, with the network and the user's settings for installers.
pub(super) fn install(
    enclosure: &Enclosure,
    (key, command): (&'static str, &str),
    task: &Task,
    site: &Site,
    log: &Path,
    advice: &'static str,
) -> Result<(), WorkspaceError> {
    let mut env = site.toolchain.network_env.clone();
    env.extend(site.toolchain.installer_env.clone());
    env.retain(|name, _| enclosure.variable(name).is_none());
    let shown = Toolchain::paths_named_by(&env);
    let process = Process {
        env,
        shown,
        network: Network::Open,
        ..Process::shell(command, task.setup_timeout.0, log)
    };
    match enclosure.run(&process)? {
        Exit::Code(0) => Ok(()),
        exit => Err(WorkspaceError::Command {
            key,
            exit,
            tail: text::quoted_tail(&files::read(log)?),
            log: log.to_owned(),
            advice: if matches!(exit, Exit::TimedOut(_)) {
                "Raise `setup_timeout` if it needs longer."
            } else {
                advice
            },
        }),
    }
}
