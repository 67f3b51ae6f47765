//! The base: a task's tree after `setup`, frozen in the cache.
//!
//! `bases/KEY/N/work` is the workspace of slot N, and `bases/KEY/0/frozen` is what it is reset to.
//! An environment holds the path that it was built at. So where the sandbox has no fixed path,
//! each slot runs `setup` at its own path, once, and keeps its own `frozen`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata, TryLockError};
use std::path::{Path, PathBuf};

use super::capture::{self, IgnoreRules};
use super::install::{install, installer};
use super::lay::lay;
use super::mirror::Mirror;
use super::pool::{Pool, Slot, Workspace};
use super::source::SourceTree;
use super::spare::Spare;
use super::warm_up::{self, WarmUp};
use super::{Snapshot, WorkspaceError, copy, image};
use crate::change::changes_dependencies;
use crate::config::{Source, Task};
use crate::files::{self, FileContext};
use crate::patch::FileEdit;
use crate::record::SandboxKind;
use crate::sandbox::{Enclosure, Exit, Folders, Sandbox, Toolchain, View};
use crate::{digest, store, text};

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
        self.pool.empty(self.recipe.edits.is_empty().then_some(&self.recipe.site.cache));
    }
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
    /// The command that follows `setup`, if the task needs a [`WarmUp`].
    warm_up: Option<String>,
    /// Laid over the source for `setup` alone, and taken back in every workspace.
    edits: Vec<FileEdit>,
    /// The HOME of the base that this one is a variant of, whose downloads it starts from.
    earlier_home: Option<PathBuf>,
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
        self.pool.empty(None);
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
        let mut mirror = Mirror::new(frozen, recipe.work_folder(number));
        // Without it, the first reset makes a whole copy.
        let _ = spare.map(|spare| spare.hand_to(&mut mirror));
        Ok(Slot { number, mirror, enclosure: recipe.enclosure(number), _lock: lock })
    }
}

impl Recipe {
    fn new(task: &Task, host: &Site, announce: &dyn Fn(&str)) -> Result<Self, WorkspaceError> {
        let site = &image::site_of(task, host, announce)?;
        let container = site.sandbox.container();
        announce("getting the source");
        let mut source = match (&task.source, host.sandbox.kind()) {
            // `fetch` is there to use the host's programs and files.
            (Source::Fetch { .. }, SandboxKind::Container) => {
                let on_host = Site { sandbox: Sandbox::select(None)?, ..host.clone() };
                SourceTree::get(task, &on_host, &site.secrets)?
            }
            (Source::Image, _) => SourceTree::get(task, site, &site.secrets)?,
            _ => SourceTree::get(task, host, &site.secrets)?,
        };
        source.notes.extend(container.iter().flat_map(|it| it.survey.notes.clone()));
        let mut view = if container.is_some() { View::default() } else { View::system() };
        view.show(site.toolchain.paths.iter().chain(&task.expose));
        view.hide(site.secrets.iter().chain(&site.repositories));
        view.hide(host.toolchain.private_paths().iter().filter(|path| !task.expose.contains(path)));
        let (warm_up, lasting_env) =
            WarmUp::for_task(task, &source.folder).map(|it| (it.command, it.lasting_env)).unzip();
        let mut env = site.toolchain.env.clone();
        // Parameters drawn from a set would otherwise get other ids in every run.
        env.insert("PYTHONHASHSEED".to_owned(), "0".to_owned());
        env.extend(lasting_env.unwrap_or_default());
        env.extend(task.env.clone());
        if let Some((own, users)) = env.get_mut("PATH").zip(site.toolchain.env.get("PATH")) {
            *own = own.replace("${PATH}", "$PATH").replace("$PATH", users);
        }
        let (own_env, programs) = match container.zip(task.image.as_ref()) {
            // A profile may export what differs every time, such as the date.
            Some((container, image)) => {
                let installers = &site.toolchain.installer_env;
                let image = (&container.id, &image.workdir, &image.activate, installers);
                (&task.env, format!("{image:?}"))
            }
            None => (&env, site.toolchain.fingerprint()),
        };
        let inputs = (
            &source.folder,
            &source.tag,
            (&task.setup, &warm_up),
            &task.expose,
            own_env,
            site.sandbox.kind(),
            programs,
        );
        let folder = site.cache.join("bases").join(digest::cache_key(&inputs));
        Ok(Self {
            task: task.clone(),
            site: site.clone(),
            source,
            folder,
            view,
            env,
            warm_up,
            edits: Vec::new(),
            earlier_home: None,
        })
    }

    fn runs_commands(&self) -> bool {
        self.task.setup.is_some() || self.warm_up.is_some()
    }

    fn work_folder(&self, slot: usize) -> PathBuf {
        self.folder.join(slot.to_string()).join("work")
    }

    fn frozen_folder(&self, slot: usize) -> PathBuf {
        self.folder.join(slot.to_string()).join("frozen")
    }

    fn enclosure(&self, slot: usize) -> Enclosure {
        let with = |view, env| {
            Enclosure::new(self.site.sandbox.clone(), &self.work_folder(slot), view, env)
        };
        let inside = with(View::default(), BTreeMap::new()).inside().clone();
        let mut env = Toolchain::variables_for(&inside);
        if self.task.image.is_some() {
            // Go would keep its modules below the image's GOPATH, which cannot be written to.
            let modules = inside.home.join("go/pkg/mod").display().to_string();
            env.insert("GOMODCACHE".to_owned(), modules);
            // As root, tar would give files to their first owners, and fail.
            env.insert("TAR_OPTIONS".to_owned(), "--no-same-owner".to_owned());
        }
        for (name, value) in &self.env {
            // Java's options are a list, which the task's own must add to.
            let own = env.get(name).filter(|_| name == "JAVA_TOOL_OPTIONS");
            env.insert(
                name.clone(),
                own.map_or_else(|| value.clone(), |own| format!("{own} {value}")),
            );
        }
        with(self.view.clone(), env)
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
        let (for_setup, for_warm_up): (Vec<_>, Vec<_>) =
            self.edits.iter().cloned().partition(is_for_setup);
        lay(workspace, &for_setup)?;
        if let Some(earlier) = &self.earlier_home {
            let is_cache =
                |path: &Path, _| warm_up::CACHES.iter().any(|cache| path.starts_with(cache));
            copy::copy_entries(earlier, &files::walk(earlier, is_cache)?, home, None)?;
        }
        self.site.toolchain.furnish(home)?;

        let is_from_image = matches!(self.task.source, Source::Image);
        let mut tracked =
            if is_from_image { image::tracked(&self.source)? } else { self.tracked(entries) };
        let tag = self.source.tag.as_deref();
        if self.runs_commands() {
            // Some builds ask git for their version.
            Snapshot::create(workspace, &tracked, &[], tag)?;
            for lockfile in tracked.iter().filter(|path| path.ends_with("Cargo.lock")) {
                let lockfile = files::read_untrusted(&workspace.join(lockfile)).unwrap_or_default();
                self.site.toolchain.copy_crates(&lockfile, home)?;
            }
        }
        // This comes after arena's own writing in HOME, which must not follow an image's links.
        let kept = if self.earlier_home.is_some() { warm_up::CACHES } else { &[] };
        image::move_in(&enclosure, kept, &self.task, &work.with_file_name("image.log"))?;
        if self.runs_commands() {
            self.run_setup(&enclosure, &work.with_file_name("setup.log"))?;
            // Go downloads only what the code imports. These tools notice when it is taken back.
            lay(workspace, &for_warm_up)?;
            self.run_warm_up(&enclosure, &work.with_file_name("warm-up.log"))?;
        }
        let holds_products = self.runs_commands() || is_from_image;
        let created = if holds_products { sort_out(workspace, &mut tracked)? } else { Vec::new() };
        Snapshot::create(workspace, &tracked, &created, tag)?;
        [tmp, exchange].into_iter().try_for_each(|folder| files::remove(folder))?;
        enclosure.host().create()?;
        Ok(files::rename_tree(&work, &self.frozen_folder(slot))?)
    }

    fn tracked(&self, entries: Vec<(PathBuf, Metadata)>) -> Vec<PathBuf> {
        let mut ignore_rules = IgnoreRules::of(&self.source.folder);
        let source_files =
            entries.into_iter().filter(|(_, metadata)| !metadata.is_dir()).map(|(path, _)| path);
        source_files
            .filter(|path| !(self.source.holds_ignored_files && ignore_rules.cover(path, false)))
            .collect()
    }

    fn run_setup(&self, enclosure: &Enclosure, log: &Path) -> Result<(), WorkspaceError> {
        let Some(setup) = &self.task.setup else { return Ok(()) };
        let advice = if self.task.image.is_some() {
            "It runs at the repository's root with a private HOME, and can write only to those two. \
             The image is read-only, so system packages belong in the image itself."
        } else {
            "It runs at the repository's root with a private HOME, and can write only to those \
             two. Other host paths need `expose`."
        };
        install(enclosure, ("setup", setup), &self.task, &self.site, log, advice)
    }

    /// Failing tests are no fault here, and the baseline will show any other. A failed download is
    /// one, or an outage would stay in the cache and be taken for a broken build.
    fn run_warm_up(&self, enclosure: &Enclosure, log: &Path) -> Result<(), WorkspaceError> {
        let Some(command) = &self.warm_up else { return Ok(()) };
        let mut process = installer(enclosure, command, &self.task, &self.site, log);
        for (name, value) in WarmUp::env(&enclosure.inside().tmp) {
            let own = enclosure.variable(&name).filter(|_| value.starts_with('-'));
            process
                .env
                .insert(name, own.map_or_else(|| value.clone(), |own| format!("{own} {value}")));
        }
        let exit = enclosure.run(&process)?;
        let output = files::read(log)?;
        if exit == Exit::Code(0) || !WarmUp::could_not_download(&output) {
            return Ok(());
        }
        Err(WorkspaceError::Command {
            key: "test",
            exit,
            tail: text::quoted_tail(&output),
            log: log.to_owned(),
            advice: "arena runs it once with the network, to download and build the dependencies.",
        })
    }
}

/// A package with no dependencies needs no `setup`, until a patch gives it its first.
fn default_setup(edits: &[FileEdit]) -> Option<String> {
    let is_manifest =
        |edit: &FileEdit| edit.path == Path::new("package.json") && edit.after.is_some();
    let needs_npm = edits.iter().any(|edit| is_manifest(edit) && changes_dependencies(edit));
    needs_npm.then(|| "npm install --no-audit --no-fund".to_owned())
}

/// A manifest may name a new file. Changed code stays out, or an install would hold the fix.
fn is_for_setup(edit: &FileEdit) -> bool {
    changes_dependencies(edit) || edit.before.is_none()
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
