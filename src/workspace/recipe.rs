//! Sets up one slot of a base: copies the source, runs `setup`, and freezes the result.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Metadata, TryLockError};
use std::path::{Path, PathBuf};

use super::capture::{self, IgnoreRules};
use super::install::{install, installer};
use super::lay::lay;
use super::source::SourceTree;
use super::warm_up::{self, WarmUp};
use super::{Site, Snapshot, WorkspaceError, copy, image};
use crate::change::changes_dependencies;
use crate::config::{Source, Task};
use crate::files::{self, FileContext};
use crate::patch::FileEdit;
use crate::record::SandboxKind;
use crate::sandbox::{Enclosure, Exit, Folders, Sandbox, Toolchain, View};
use crate::{digest, text};

/// All that it takes to set up one more slot.
#[derive(Clone)]
pub struct Recipe {
    pub task: Task,
    pub site: Site,
    pub source: SourceTree,
    pub folder: PathBuf,
    pub view: View,
    pub env: BTreeMap<String, String>,
    /// The command that follows `setup`, if the task needs a [`WarmUp`].
    pub warm_up: Option<String>,
    /// Laid over the source for `setup` alone, and taken back in every workspace.
    pub edits: Vec<FileEdit>,
    /// The HOME of the base that this one is a variant of, whose downloads it starts from.
    pub earlier_home: Option<PathBuf>,
}

impl Recipe {
    pub fn new(task: &Task, host: &Site, announce: &dyn Fn(&str)) -> Result<Self, WorkspaceError> {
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

    pub fn runs_commands(&self) -> bool {
        self.task.setup.is_some() || self.warm_up.is_some()
    }

    pub fn work_folder(&self, slot: usize) -> PathBuf {
        self.folder.join(slot.to_string()).join("work")
    }

    pub fn frozen_folder(&self, slot: usize) -> PathBuf {
        self.folder.join(slot.to_string()).join("frozen")
    }

    pub fn enclosure(&self, slot: usize) -> Enclosure {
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

    pub fn claim_slot(&self) -> Result<(usize, File), WorkspaceError> {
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

    pub fn set_up(&self, slot: usize) -> Result<(), WorkspaceError> {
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

/// A manifest may name a new file. Changed code stays out, or an install would hold the fix.
pub fn is_for_setup(edit: &FileEdit) -> bool {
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
