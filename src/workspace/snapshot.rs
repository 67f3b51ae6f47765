//! The base's tracked files as a git repository of one commit, and patches against it.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use git2::{
    DiffFormat, DiffOptions, Index, IndexEntry, IndexTime, Oid, Repository, RepositoryInitOptions,
};

use super::git::{git, output};
use super::listing::{Listed, Listing};
use super::{WorkspaceError, capture, line_endings};
use crate::files::{self, FileContext};
use crate::patch::{self, Content, FileEdit, FilePatch};
use crate::record::{Liberty, LibertyKind};

const AUTHOR: &str = "arena";
const EMAIL: &str = "arena@localhost";
const LARGEST_DELTA_SOURCE: &str = "pack.deltaCacheSize";
const NEEDS_BINARY: &str =
    "git refuses it, and it changes a binary file; make it with `git diff --binary`";

/// What a saved patch does to the base, and what it took to apply it.
pub struct Applied {
    pub edits: Vec<FileEdit>,
    pub liberties: Vec<Liberty>,
}

pub struct Snapshot {
    /// It holds the files as they were committed, and never changes.
    root: PathBuf,
    git_folder: PathBuf,
    tree: Oid,
    files: Listing,
}

impl Snapshot {
    /// Gives `root` a new repository, whose only commit holds the `tracked` files as they are now.
    /// Git is told to overlook `untracked`, so that an agent's `git status` starts out clean.
    pub(super) fn create(
        root: &Path,
        tracked: &[PathBuf],
        untracked: &[PathBuf],
        tag: Option<&str>,
    ) -> Result<(), WorkspaceError> {
        files::remove(&root.join(".git"))?;
        let mut options = RepositoryInitOptions::new();
        let repository =
            Repository::init_opts(root, options.external_template(false).initial_head("main"))?;
        // One pack copies far faster than a file for each object.
        let objects = repository.odb()?;
        let in_memory = objects.add_new_mempack_backend(1000)?;
        let mut index = repository.index()?;
        for path in tracked {
            if let Some(content) = capture::read_content(root, path)? {
                // Without these, git's plumbing takes every file for modified.
                let metadata = root.join(path).symlink_metadata().cannot("read", path)?;
                index.add(&IndexEntry {
                    mtime: IndexTime::new(metadata.mtime().try_into().unwrap_or_default(), 0),
                    file_size: metadata.len().try_into().unwrap_or_default(),
                    ..index_entry(&repository, path, &content)?
                })?;
            }
        }
        let tree = repository.find_tree(index.write_tree()?)?;
        index.write()?;
        let author = git2::Signature::new(AUTHOR, EMAIL, &git2::Time::new(946_684_800, 0))?;
        let commit = repository.commit(Some("HEAD"), &author, &author, "Base", &tree, &[])?;
        if let Some(tag) = tag {
            repository.reference(&format!("refs/tags/{tag}"), commit, true, "")?;
        }
        // libgit2 takes this for the size above which it seeks no deltas, and one commit has few.
        let mut config = repository.config()?.open_level(git2::ConfigLevel::Local)?;
        config.set_i32(LARGEST_DELTA_SOURCE, 1)?;
        let mut pack = git2::Buf::new();
        in_memory.dump(&repository, &mut pack)?;
        let mut writer = objects.packwriter()?;
        std::io::Write::write_all(&mut writer, &pack).cannot("write", repository.path())?;
        writer.commit()?;
        config.remove(LARGEST_DELTA_SOURCE)?;

        // With no identity, a commit by an agent or a test would fail for a reason of our making.
        config.set_str("user.name", AUTHOR)?;
        config.set_str("user.email", EMAIL)?;
        // A workspace is a copy, which keeps only a file's size and time of modification.
        config.set_str("core.checkStat", "minimal")?;
        config.set_bool("core.trustctime", false)?;
        // The files were stored as they are, and would show as changed once git converted them.
        let as_they_are = "* -text -filter -ident -working-tree-encoding\n";
        files::write(&repository.path().join("info/attributes"), as_they_are)?;
        let patterns = untracked
            .iter()
            .map(|path| ["/", &globset::escape(&path.to_string_lossy()), "\n"].concat());
        Ok(files::write(&repository.path().join("info/exclude"), patterns.collect::<String>())?)
    }

    pub(super) fn open(root: &Path) -> Result<Self, WorkspaceError> {
        let git_folder = root.join(".git");
        let tree = Repository::open_bare(&git_folder)?.head()?.peel_to_tree()?.id();
        let files = Listing::read(&git_folder.join("index"))?;
        Ok(Self { root: root.to_owned(), git_folder, tree, files })
    }

    /// The git tree id, which is the same wherever the same files are the base.
    pub fn id(&self) -> String {
        self.tree.to_string()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.all().iter().map(|file| file.path.as_path())
    }

    /// The tracked file at `path`, or those inside the folder there.
    pub(super) fn paths_in(&self, path: &Path) -> impl Iterator<Item = &Path> + use<'_> {
        self.files.within(path).iter().map(|file| file.path.as_path())
    }

    /// Whether this is a tracked file, or a folder with one inside.
    pub fn tracks(&self, path: &Path) -> bool {
        !self.files.within(path).is_empty()
    }

    pub fn read(&self, path: &Path) -> Result<Option<Content>, WorkspaceError> {
        let Some(file) = self.files.get(path) else { return Ok(None) };
        // The file is quicker to read than the object, which then only stands in for a lost one.
        match capture::read_content(&self.root, path) {
            Ok(Some(Content { bytes, .. })) => Ok(Some(Content { mode: file.mode, bytes })),
            _ => content(&Repository::open_bare(&self.git_folder)?, file).map(Some),
        }
    }

    /// Undoes changes of line ending that git would not see, given the base's attributes.
    pub(super) fn restore_line_endings(
        &self,
        edits: &mut [FileEdit],
    ) -> Result<(), WorkspaceError> {
        if !edits.iter().any(line_endings::are_changed) {
            return Ok(());
        }
        let (_scratch, repository) = self.scratch_repository()?;
        let mut changed = edits.iter_mut().filter(|edit| line_endings::are_changed(edit));
        Ok(changed.try_for_each(|edit| line_endings::restore(edit, &repository))?)
    }

    /// The edits as a patch that `git apply` takes, binary files included.
    pub fn write_patch(&self, edits: &[FileEdit]) -> Result<Vec<u8>, WorkspaceError> {
        let repository = Repository::open_bare(&self.git_folder)?;
        // New objects stay in memory, so the base never changes.
        let objects = repository.odb()?;
        objects.add_new_mempack_backend(1000)?;
        let mut index = Index::new()?;
        repository.set_index(&mut index)?;
        for file in edits.iter().flat_map(|edit| self.files_around(&edit.path)) {
            index.add(&file.index_entry())?;
        }
        let before = repository.find_tree(index.write_tree()?)?;
        for edit in edits.iter().filter(|edit| edit.after.is_none()) {
            index.remove_path(&edit.path)?;
        }
        for edit in edits {
            if let Some(content) = &edit.after {
                index.add(&index_entry(&repository, &edit.path, content)?)?;
            }
        }
        let after = repository.find_tree(index.write_tree()?)?;
        let mut options = DiffOptions::new();
        options.show_binary(true).id_abbrev(40).old_prefix("a/").new_prefix("b/");
        let mut patch = Vec::new();
        let diff = repository.diff_tree_to_tree(Some(&before), Some(&after), Some(&mut options))?;
        diff.print(DiffFormat::Patch, |_, _, line| {
            if let origin @ (' ' | '+' | '-') = line.origin() {
                patch.push(origin as u8);
            }
            patch.extend(line.content());
            true
        })?;
        Ok(patch)
    }

    /// All of the base that bears on the diff of an edit at `path`: what the edit would replace, and
    /// the attributes that tell text from binary.
    fn files_around(&self, path: &Path) -> impl Iterator<Item = &Listed> {
        let above = path.ancestors().skip(1).flat_map(|folder| {
            [self.files.get(folder), self.files.get(&folder.join(".gitattributes"))]
        });
        above.flatten().chain(self.files.within(path))
    }

    /// What the patch does to the base, or why it does not apply.
    pub fn read_patch(
        &self,
        patch: &[u8],
    ) -> Result<Result<Vec<FileEdit>, String>, WorkspaceError> {
        let files = patch::read(patch);
        if let Some(edits) = self.apply_exactly(patch, files.as_deref().unwrap_or_default())? {
            return Ok(Ok(edits));
        }
        if files.iter().flatten().any(|file| file.is_binary) {
            return Ok(Err(NEEDS_BINARY.to_owned()));
        }
        let edits = files.and_then(|files| patch::apply(&files, &|path| self.read(path).ok()?));
        Ok(edits.map_err(|error| error.to_string()))
    }

    /// As [`Self::read_patch`], for a patch that was made elsewhere, perhaps against a base that
    /// differs a little. It takes all that SWE-bench's harness would.
    pub fn read_saved_patch(
        &self,
        patch: &[u8],
    ) -> Result<Result<Applied, String>, WorkspaceError> {
        let files = patch::read(patch);
        if let Some(edits) = self.apply_exactly(patch, files.as_deref().unwrap_or_default())? {
            return Ok(Ok(Applied { edits, liberties: Vec::new() }));
        }
        let mut lines = patch.split(|&byte| byte == b'\n');
        if lines.any(|line| line.trim_ascii_end() == b"GIT binary patch") {
            return Ok(Err("git refuses it, and it changes a binary file".to_owned()));
        }
        Ok(files.map_err(|error| error.to_string()).and_then(|files| self.apply_loosely(files)))
    }

    fn apply_loosely(&self, files: Vec<FilePatch>) -> Result<Applied, String> {
        let (binaries, texts): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| file.is_binary && file.new_path.is_some());
        if texts.is_empty() && !binaries.is_empty() {
            return Err(NEEDS_BINARY.to_owned());
        }
        let loosely = patch::apply_loosely(&texts, &|path| self.read(path).ok()?)
            .map_err(|error| error.to_string())?;
        let path_of = |file: &FilePatch| file.paths().last().map(Path::to_owned);
        let miscounted = texts.iter().filter(|file| is_miscounted(file));
        let kinds = [
            (LibertyKind::Recounted, miscounted.filter_map(path_of).collect()),
            (LibertyKind::ContextIgnored, loosely.context_ignored),
            (LibertyKind::AlreadyApplied, loosely.already_applied),
            (LibertyKind::BinaryLeftOut, binaries.iter().filter_map(path_of).collect()),
        ];
        let mut liberties = BTreeSet::new();
        for (kind, paths) in kinds {
            let names = paths.iter().map(|path| path.to_string_lossy().into_owned());
            liberties.extend(names.map(|name| Liberty { kind, path: Some(name) }));
        }
        if liberties.is_empty() && !texts.is_empty() {
            liberties.insert(Liberty { kind: LibertyKind::Inexact, path: None });
        }
        Ok(Applied { edits: loosely.edits, liberties: liberties.into_iter().collect() })
    }

    /// `files` are the patch as arena reads it.
    fn apply_exactly(
        &self,
        patch: &[u8],
        files: &[FilePatch],
    ) -> Result<Option<Vec<FileEdit>>, WorkspaceError> {
        // Git would take a hunk that is longer than its header says, and drop the rest in silence.
        if files.iter().any(is_miscounted) {
            return Ok(None);
        }
        self.apply_own(patch, files).map_or_else(|| self.apply_with_git(patch), |it| Ok(Some(it)))
    }

    /// A patch of arena's own names each file's content by its hash. So edits that give the same
    /// patch again are the right ones, and git need not be started.
    fn apply_own(&self, patch: &[u8], files: &[FilePatch]) -> Option<Vec<FileEdit>> {
        let edits = patch::apply(files, &|path| self.read(path).ok()?).ok()?;
        (self.write_patch(&edits).ok()? == patch).then_some(edits)
    }

    /// To an index alone, so that it can write neither outside the tree nor into `.git`.
    fn apply_with_git(&self, patch: &[u8]) -> Result<Option<Vec<FileEdit>>, WorkspaceError> {
        let (scratch, repository) = self.scratch_repository()?;
        files::write(&scratch.path().join("patch"), patch)?;
        let mut apply = git();
        apply
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(scratch.path());
        apply.args(["--git-dir=.", "apply", "--cached", "--whitespace=nowarn", "patch"]);
        output(&mut apply)?.status.success().then(|| self.edits_in(&repository)).transpose()
    }

    fn edits_in(&self, repository: &Repository) -> Result<Vec<FileEdit>, WorkspaceError> {
        let after = Listing::read(&repository.path().join("index"))?;
        let read = |file: Option<&Listed>| file.map(|file| content(repository, file)).transpose();
        let paths = self.files.all().iter().chain(after.all()).map(|file| &file.path);
        let changed: BTreeSet<_> =
            paths.filter(|path| self.files.get(path) != after.get(path)).collect();
        changed
            .into_iter()
            .map(|path| {
                Ok(FileEdit {
                    path: path.clone(),
                    before: read(self.files.get(path))?,
                    after: read(after.get(path))?,
                })
            })
            .collect()
    }

    /// A repository that borrows the base's objects and takes the new ones, so the base never changes.
    fn scratch_repository(&self) -> Result<(tempfile::TempDir, Repository), WorkspaceError> {
        let scratch = tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())?;
        Repository::init_opts(
            scratch.path(),
            RepositoryInitOptions::new().bare(true).external_template(false),
        )?;
        files::write(
            &scratch.path().join("objects/info/alternates"),
            self.git_folder.join("objects").as_os_str().as_bytes(),
        )?;
        files::write(&scratch.path().join("index"), files::read(&self.git_folder.join("index"))?)?;
        let repository = Repository::open_bare(scratch.path())?;
        Ok((scratch, repository))
    }
}

/// The files that the index of a fresh workspace lists.
pub fn tracked_paths(workspace: &Path) -> Result<Vec<PathBuf>, WorkspaceError> {
    let listing = Listing::read(&workspace.join(".git/index"))?;
    Ok(listing.all().iter().map(|file| file.path.clone()).collect())
}

fn is_miscounted(file: &FilePatch) -> bool {
    file.hunks.iter().any(|hunk| !hunk.has_true_counts)
}

fn content(repository: &Repository, file: &Listed) -> Result<Content, WorkspaceError> {
    Ok(Content { mode: file.mode, bytes: repository.find_blob(file.id)?.content().to_vec() })
}

/// Stores the bytes as they are: no attribute or filter of the tree has a say.
fn index_entry(
    repository: &Repository,
    path: &Path,
    content: &Content,
) -> Result<IndexEntry, git2::Error> {
    let id = repository.blob(&content.bytes)?;
    Ok(Listed { path: path.to_owned(), id, mode: content.mode }.index_entry())
}
