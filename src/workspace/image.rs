//! What a task takes from its container image: its sandbox, its environment, and perhaps its tree.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{DescribeFormatOptions, DescribeOptions, Repository};
use serde::{Deserialize, Serialize};

use super::capture::{self, IgnoreRules};
use super::source::SourceTree;
use super::{Site, WorkspaceError, copy};
use crate::config::Task;
use crate::files::{self, FileError};
use crate::sandbox::{self, Enclosure, Exit, Process, Sandbox, SandboxError, View, WantedImage};
use crate::store::cache;
use crate::{digest, text};

/// As the first argument, it makes arena copy each path that follows to the one after it.
const COPY_ARGUMENT: &str = "--copy-out-of-an-image";
/// Beside the tree in the cache.
const TRACKED: &str = "tracked";
const HISTORY: &str = "history.json";
const SUBMODULE_MODE: u32 = 0o160_000;

/// All that is kept of the git history in an image.
#[derive(Default, Serialize, Deserialize)]
struct History {
    commit: Option<String>,
    tag: Option<String>,
    origin: Option<String>,
}

/// The sandbox that runs commands in this image.
pub fn open_image(
    host: &Sandbox,
    wanted: &WantedImage<'_>,
    cache: &Path,
    announce: &dyn Fn(&str),
) -> Result<Sandbox, SandboxError> {
    let kit = cache.join("kits").join(sandbox::kit_key());
    cache::hold(&kit)?;
    host.in_image(wanted, &kit, announce)
}

/// The site as this task finds it: where it has an image, with that and not the host's programs.
pub fn site_of(task: &Task, site: &Site, announce: &dyn Fn(&str)) -> Result<Site, WorkspaceError> {
    let Some(image) = &task.image else { return Ok(site.clone()) };
    announce("opening the image");
    let wanted = WantedImage {
        name: &image.name,
        id: image.id.as_deref(),
        workdir: image.workdir.as_deref(),
        activate: image.activate.as_deref(),
        search_path: task.env.get("PATH").map(String::as_str),
        exposed: &task.expose,
        time_to_pull: task.setup_timeout.0,
    };
    let sandbox = open_image(&site.sandbox, &wanted, &site.cache, announce)?;
    Ok(Site { toolchain: site.toolchain.within(&sandbox), sandbox, ..site.clone() })
}

/// The files at the image's `workdir` as they stand, built ones too, with their times.
pub fn tree(task: &Task, site: &Site) -> Result<SourceTree, WorkspaceError> {
    let workdir = task.image.as_ref().and_then(|image| image.workdir.as_deref());
    let Some((container, workdir)) = site.sandbox.container().zip(workdir) else {
        return Err(WorkspaceError::EmptySource);
    };
    let entry = site.cache.join("sources").join(digest::cache_key(&(&container.id, workdir)));
    cache::hold(&entry)?;
    let _lock = files::lock(&entry.with_extension("lock"))?;
    if !entry.exists() {
        let scratch = entry.with_extension("draft");
        files::remove(&scratch)?;
        let enclosure =
            Enclosure::new(site.sandbox.uncovered(), &scratch, View::default(), [].into());
        enclosure.host().create()?;
        if container.survey.has_workdir {
            let copies = [(workdir, enclosure.inside().workspace.join("tree"))];
            copy_within(&enclosure, &copies, task, &scratch.join("log"))?;
        }
        let draft = &enclosure.host().workspace;
        if files::list(&draft.join("tree")).unwrap_or_default().is_empty() {
            let problem = format!(
                "it has no files at {}. Set `workdir` to the place of its repository, or add `repo`.",
                workdir.display()
            );
            return Err(SandboxError::Image { name: container.name.clone(), problem }.into());
        }
        take_history_out(draft)?;
        files::rename_tree(draft, &entry)?;
        files::remove(&scratch)?;
    }
    let History { commit, tag, origin } = files::read_json(&entry.join(HISTORY))?;
    let folder = entry.join("tree");
    Ok(SourceTree { folder, commit, tag, origin, holds_ignored_files: true, notes: Vec::new() })
}

/// The files of an image's tree that are source. The rest count as made by `setup`.
pub fn tracked(source: &SourceTree) -> Result<Vec<PathBuf>, FileError> {
    let list = files::read(&source.folder.with_file_name(TRACKED))?;
    Ok(list.split(|&byte| byte == 0).filter(|path| !path.is_empty()).map(path_of).collect())
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn take_history_out(draft: &Path) -> Result<(), WorkspaceError> {
    let tree = draft.join("tree");
    let git = Some(tree.join(".git")).filter(|git| files::is_real_folder(git));
    // No program runs here, since it would obey the image's settings for git.
    let repository = git.as_ref().and_then(|git| Repository::open_bare(git).ok());
    files::write_json(
        &draft.join(HISTORY),
        &repository.map(|it| history(&it)).unwrap_or_default(),
    )?;
    let index = git.and_then(|git| git2::Index::open(&git.join("index")).ok());
    let (submodules, known): (Vec<_>, Vec<_>) =
        index.iter().flat_map(git2::Index::iter).partition(|entry| entry.mode == SUBMODULE_MODE);
    let [submodules, known] = [submodules, known]
        .map(|entries| entries.iter().map(|entry| path_of(&entry.path)).collect::<BTreeSet<_>>());

    let mut histories = Vec::new();
    let entries = files::walk(&tree, |path, _| {
        let is_history = path.ends_with(".git");
        histories.extend(is_history.then(|| tree.join(path)));
        !is_history
    })?;
    histories.iter().try_for_each(|history| files::remove(history))?;

    let is_a_tools = |folder: &Path| {
        capture::is_never_source(folder) || tree.join(folder).join("bin/activate").exists()
    };
    let mut ignore_rules = IgnoreRules::of(&tree);
    let mut tracked = Vec::new();
    for (path, _) in entries.iter().filter(|(_, metadata)| !metadata.is_dir()) {
        let is_indexed = !known.is_empty() && !path.ancestors().any(|it| submodules.contains(it));
        let is_source = if is_indexed {
            known.contains(path) && !path.ancestors().any(capture::is_never_source)
        } else {
            let mut below_root = path.ancestors().filter(|it| !it.as_os_str().is_empty());
            !ignore_rules.cover(path, false) && !below_root.any(is_a_tools)
        };
        if is_source {
            tracked.extend(path.as_os_str().as_bytes().iter().chain(&[0]));
        }
    }
    Ok(files::write(&draft.join(TRACKED), tracked as Vec<u8>)?)
}

fn history(repository: &Repository) -> History {
    let head = repository.head().and_then(|head| head.peel_to_commit()).ok();
    let tag = head.as_ref().and_then(|commit| {
        let described = commit.as_object().describe(DescribeOptions::new().describe_tags()).ok()?;
        described.format(Some(DescribeFormatOptions::new().abbreviated_size(0))).ok()
    });
    let origin = repository.config().and_then(|config| config.get_string("remote.origin.url"));
    History { commit: head.map(|commit| commit.id().to_string()), tag, origin: origin.ok() }
}

/// Copies the packages and settings that the image keeps for its tools into the private HOME,
/// where those tools will look and can write. What lies in the folders `kept` is left as it is.
pub fn move_in(
    enclosure: &Enclosure,
    kept: &[&str],
    task: &Task,
    log: &Path,
) -> Result<(), WorkspaceError> {
    let belongings = enclosure.container().into_iter().flat_map(|it| &it.survey.belongings);
    let copies: Vec<_> = belongings
        .filter(|(usual, _)| !kept.iter().any(|folder| Path::new(usual).starts_with(folder)))
        .map(|(usual, place)| (place.as_path(), enclosure.inside().home.join(usual)))
        .collect();
    if copies.is_empty() { Ok(()) } else { copy_within(enclosure, &copies, task, log) }
}

/// arena does the copying itself, since an image need have no `tar`, nor a `cp` that keeps times.
fn copy_within(
    enclosure: &Enclosure,
    copies: &[(&Path, PathBuf)],
    task: &Task,
    log: &Path,
) -> Result<(), WorkspaceError> {
    let arena = sandbox::own_program();
    let paths = copies.iter().flat_map(|(from, to)| [*from, to.as_path()]);
    let words = [arena, Path::new(COPY_ARGUMENT)].into_iter().chain(paths);
    let process = Process {
        arguments: words.map(|word| word.display().to_string()).collect(),
        host_program: Some(arena.to_owned()),
        ..Process::shell("", task.setup_timeout.0, log)
    };
    match enclosure.run(&process)? {
        Exit::Code(0) => Ok(()),
        exit => Err(WorkspaceError::Command {
            key: "image",
            exit,
            tail: text::quoted_tail(&files::read(log)?),
            log: log.to_owned(),
            advice: "arena was copying files out of it, which must be readable by any user.",
        }),
    }
}

/// Does the copying inside a container, if the first argument asks for that.
pub fn play_part(first: &str, rest: impl Iterator<Item = OsString>) -> Option<io::Result<()>> {
    let copy = |pair: &[PathBuf]| -> Result<(), FileError> {
        // Under Docker the user is not root, and root's HOME is closed.
        let Ok(from) = pair[0].canonicalize() else { return Ok(()) };
        files::remove(&pair[1])?;
        if from.is_dir() {
            copy::copy_entries(&from, &files::walk(&from, |_, _| true)?, &pair[1], None)
        } else {
            files::write(&pair[1], files::read(&from)?)
        }
    };
    (first == COPY_ARGUMENT).then(|| {
        let paths: Vec<PathBuf> = rest.map(PathBuf::from).collect();
        paths.chunks_exact(2).try_for_each(copy).map_err(io::Error::other)
    })
}
