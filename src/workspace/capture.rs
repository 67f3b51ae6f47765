//! Finds every difference between a workspace and the base.
//!
//! It reads the files themselves. The workspace's own `.git` and ignore files are the agent's to
//! change, so they have no say, and no program is run there.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::allowance::Allowance;
use super::{Snapshot, WorkspaceError};
use crate::files::{self, FileContext, FileError};
use crate::patch::{Content, FileEdit, FileMode};

/// What only tools write. These are no part of a source, a patch or the hidden tests.
const NEVER_SOURCE: &[&str] = &[
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".pytype",
    ".pyre",
    ".ipynb_checkpoints",
    ".coverage",
    ".DS_Store",
    ".tox",
    ".nox",
    ".eggs",
    ".gradle",
    ".nyc_output",
    ".eslintcache",
];
/// Files that mark the folder around them as an environment or a cache.
const TOOL_FOLDER_MARKERS: &[&str] = &["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"];
/// A build tool's own folder, and something that only the tool puts in it.
const BUILD_FOLDERS: &[(&str, &[&str])] = &[
    ("target", &["maven-status", "surefire-reports", ".rustc_info.json"]),
    (
        "build",
        &[
            "tmp/compileJava",
            "test-results",
            "bdist.linux-x86_64",
            "bdist.linux-aarch64",
            "CMakeCache.txt",
        ],
    ),
    ("coverage", &["lcov.info", "coverage-final.json", "tmp"]),
    ("htmlcov", &["index.html"]),
];

pub fn is_never_source(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // Git refuses every spelling that some file system reads as `.git`.
    let as_windows_reads_it =
        name.split([':', '\\']).next().unwrap_or_default().trim_end_matches(['.', ' ']);
    let is_git = [".git", "git~1"].iter().any(|git| as_windows_reads_it.eq_ignore_ascii_case(git));
    // Deeper down, such a folder is a packaging test's fixture.
    let is_build_metadata = name.ends_with(".egg-info") && !path.iter().any(|part| part == "tests");
    is_git || is_build_metadata || NEVER_SOURCE.contains(&name.as_ref())
}

/// The ignore rules that stand in one tree.
pub struct IgnoreRules<'a> {
    root: &'a Path,
    by_folder: HashMap<PathBuf, Gitignore>,
}

impl<'a> IgnoreRules<'a> {
    pub fn of(root: &'a Path) -> Self {
        Self { root, by_folder: HashMap::new() }
    }

    /// As in git, nothing inside an ignored folder can be taken back.
    pub fn cover(&mut self, path: &Path, is_folder: bool) -> bool {
        let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        folders
            .map(|folder| (folder, true))
            .chain([(path, is_folder)])
            .any(|(path, is_folder)| self.name(path, is_folder))
    }

    fn name(&mut self, path: &Path, is_folder: bool) -> bool {
        let nearest_rule = path.ancestors().skip(1).find_map(|folder| {
            let read = || rules_in(self.root, folder);
            let rule = self
                .by_folder
                .entry(folder.to_owned())
                .or_insert_with(read)
                .matched(self.root.join(path), is_folder);
            (!rule.is_none()).then(|| rule.is_ignore())
        });
        nearest_rule.unwrap_or(false)
    }
}

fn rules_in(root: &Path, folder: &Path) -> Gitignore {
    let file = folder.join(".gitignore");
    let text = files::read_untrusted(&root.join(&file));
    let text = text.filter(|_| !files::leads_through_link(root, &file)).unwrap_or_default();
    let mut rules = GitignoreBuilder::new(root.join(folder));
    for line in String::from_utf8_lossy(&text).trim_start_matches('\u{feff}').lines() {
        // To git a brace is plain text, and a line that makes no sense matches nothing.
        let plain = line.replace(r"\{", "{").replace(r"\}", "}");
        let _ = rules.add_line(None, &plain.replace('{', r"\{").replace('}', r"\}"));
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The edits that turn the base into `workspace`. `frozen` is the base's tree, untracked files and
/// all. Nothing has been written to but the `suspects` and what is inside them.
pub fn capture(
    workspace: &Path,
    frozen: &Path,
    snapshot: &Snapshot,
    suspects: Vec<PathBuf>,
) -> Result<Vec<FileEdit>, WorkspaceError> {
    let mut ignore_rules = IgnoreRules::of(frozen);
    let mut unseen: BTreeSet<&Path> =
        suspects.iter().flat_map(|suspect| snapshot.paths_in(suspect)).collect();
    let mut edits = Vec::new();
    let mut added = Vec::new();
    let mut allowance = Allowance::default();
    let mut pending = suspects;
    pending.reverse();
    while let Some(path) = pending.pop() {
        let entry = workspace.join(&path);
        let is_known = path.as_os_str().is_empty() || snapshot.tracks(&path);
        if !is_known && (!allowance.admits(&path, added.len()) || is_never_source(&path)) {
            continue;
        }
        let metadata = match entry.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            metadata => metadata.cannot("read", &entry)?,
        };
        let is_left_out = !is_known
            && (is_tool_folder(&entry)
                || came_with_the_base(frozen, &path)
                || ignore_rules.cover(&path, metadata.is_dir()));
        if is_left_out {
            continue;
        }
        if metadata.is_dir() {
            grant_owner(&entry, 0o500)?;
            let inside = files::list(&entry)?.into_iter().rev();
            pending.extend(inside.map(|entry| path.join(entry.file_name().unwrap_or_default())));
            continue;
        }
        unseen.remove(path.as_path());
        grant_owner(&entry, 0o400)?;
        let Some(before) = snapshot.read(&path)? else {
            added.push((path, metadata.len()));
            continue;
        };
        if !allowance.take(metadata.len()) {
            continue;
        }
        let after = read_content(workspace, &path)?;
        if after.as_ref() == Some(&before) {
            allowance.give_back(metadata.len());
        } else {
            edits.push(FileEdit { path, before: Some(before), after });
        }
    }
    for path in unseen {
        let size = frozen.join(path).symlink_metadata().map_or(0, |metadata| metadata.len());
        if allowance.take(size) {
            edits.push(FileEdit {
                path: path.to_owned(),
                before: snapshot.read(path)?,
                after: None,
            });
        }
    }
    // New files come last, since they are what a runaway makes.
    if added.iter().all(|&(_, size)| allowance.take(size)) && !allowance.is_exceeded() {
        for (path, _) in added {
            edits.push(FileEdit { before: None, after: read_content(workspace, &path)?, path });
        }
    }
    edits.extend(allowance.notice());
    snapshot.restore_line_endings(&mut edits)?;
    edits.retain(|edit| edit.before != edit.after);
    edits.sort_by(|left, right| left.path.cmp(&right.path));
    Ok(edits)
}

/// The edits that lay a folder over the base. A file that equals the base's is among them.
pub fn folder_as_edits(
    folder: &Path,
    snapshot: &Snapshot,
) -> Result<Vec<FileEdit>, WorkspaceError> {
    let mut edits = Vec::new();
    for (path, _) in files::walk(folder, |path, _| !is_never_source(path))? {
        // An author may link one file into the hidden tests of several tasks.
        let target = folder.join(&path).canonicalize().ok().filter(|target| target.is_file());
        let after = match target {
            Some(target) => read_content(Path::new(""), &target)?,
            None => read_content(folder, &path)?,
        };
        if after.is_some() {
            edits.push(FileEdit { before: snapshot.read(&path)?, after, path });
        }
    }
    Ok(edits)
}

/// What git would store for this path: nothing for a folder, a pipe or a missing file.
pub fn read_content(root: &Path, path: &Path) -> Result<Option<Content>, FileError> {
    let path = root.join(path);
    let Ok(metadata) = path.symlink_metadata() else { return Ok(None) };
    Ok(if metadata.is_symlink() {
        let target = fs::read_link(&path).cannot("read", &path)?;
        Some(Content { mode: FileMode::Symlink, bytes: target.into_os_string().into_vec() })
    } else if metadata.is_file() {
        let is_executable = metadata.permissions().mode() & 0o100 != 0;
        let mode = if is_executable { FileMode::Executable } else { FileMode::Regular };
        Some(Content { mode, bytes: files::read(&path)? })
    } else {
        None
    })
}

fn is_tool_folder(path: &Path) -> bool {
    let holds_any =
        |names: &[&str]| names.iter().any(|name| path.join(name).symlink_metadata().is_ok());
    files::is_real_folder(path)
        && (path.ends_with("node_modules")
            || holds_any(TOOL_FOLDER_MARKERS)
            || BUILD_FOLDERS.iter().any(|(name, marks)| path.ends_with(name) && holds_any(marks)))
}

/// Whether `setup` made this untracked path. An empty folder is there for someone else to fill.
fn came_with_the_base(frozen: &Path, path: &Path) -> bool {
    let original = frozen.join(path);
    let is_there = if files::is_real_folder(&original) {
        fs::read_dir(original).is_ok_and(|mut entries| entries.next().is_some())
    } else {
        original.symlink_metadata().is_ok()
    };
    is_there && !files::leads_through_link(frozen, path)
}

/// Takes back the rights that the agent took from the owner, so that its work can still be read.
fn grant_owner(path: &Path, rights: u32) -> Result<(), FileError> {
    let metadata = path.symlink_metadata().cannot("read", path)?;
    let mode = metadata.permissions().mode();
    if metadata.is_symlink() || mode & rights == rights {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode | rights)).cannot("unlock", path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignore_rules_nest_as_they_do_in_git() {
        let root = tempfile::tempdir().unwrap();
        files::write(&root.path().join(".gitignore"), "*.log\n/build/\n!build/keep\n*.{a,b}\n")
            .unwrap();
        files::write(&root.path().join("data/.gitignore"), "!real.log\n").unwrap();
        let mut rules = IgnoreRules::of(root.path());
        let mut covers = |path: &str| rules.cover(Path::new(path), false);
        assert!(covers("a/b.log") && covers("data/other.log") && covers("build/keep"));
        assert!(covers("x.{a,b}") && !covers("x.a"));
        assert!(!covers("data/real.log") && !covers("src/build/a.py") && !covers("build"));
    }
}
