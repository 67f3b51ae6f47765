//! The edits that a reply stands for. Either all of them can be made, or none is.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use super::blocks::{self, Block, SEARCH};
use super::prompt::Shown;
use crate::files;
use crate::patch::{self, Content, FileEdit, FileMode, PatchError};

/// Blocks in these are what to type or what is printed, and no file.
const TERMINALS: &[&str] = &["bash", "sh", "shell", "console", "text", "output"];
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub fn read(reply: &str, root: &Path, shown: &Shown) -> Result<Vec<FileEdit>, String> {
    let mut draft = Draft { root, shown, changes: BTreeMap::new() };
    let (diffs, others): (Vec<_>, Vec<_>) = blocks::read(reply)
        .into_iter()
        .partition(|block| block.is_diff() && !block.content.contains(SEARCH));
    let mut whole = BTreeSet::new();
    for mut block in others {
        if block.content.contains(SEARCH) && !draft.is_about_searches(&block) {
            draft.replace_in(&block)?;
        } else if let Some(path) = draft.whole_file(&mut block) {
            draft.put(Path::new(&path), &block.content)?;
            whole.insert(PathBuf::from(path));
        }
    }
    for block in &diffs {
        let file = block.title.as_ref().or(block.mentioned.last()).cloned();
        let file =
            file.map(|path| draft.known_as(path)).or_else(|| draft.only_file_with(&block.content));
        draft.patch(&block.content, file.as_deref(), &whole)?;
    }
    if draft.changes.is_empty() && diffs.is_empty() {
        draft.patch(reply, None, &whole)?;
    }
    let is_above_another = |path: &&PathBuf| {
        draft.changes.keys().any(|other| other != *path && other.starts_with(path))
    };
    if let Some(path) = draft.changes.keys().find(is_above_another) {
        return Err(format!("{} is both a file and a folder", path.display()));
    }
    let changes = std::mem::take(&mut draft.changes).into_iter();
    Ok(changes
        .map(|(path, after)| FileEdit { before: draft.content(&path), path, after })
        .collect())
}

struct Draft<'a> {
    root: &'a Path,
    shown: &'a Shown,
    /// What each path is to hold. Nothing means that it goes.
    changes: BTreeMap<PathBuf, Option<Content>>,
}

impl Draft<'_> {
    /// Whether the path is inside the tree, and leads through real folders to a file or to nothing.
    fn is_plain(&self, path: &Path) -> bool {
        let is_name = |part| matches!(part, Component::Normal(it) if !it.eq_ignore_ascii_case(".git") && it.len() < 256);
        let is_fit = |(depth, place): (usize, &Path)| {
            let found = self.root.join(place).symlink_metadata();
            found.map_or(true, |it| if depth == 0 { it.is_file() } else { it.is_dir() })
        };
        path.components().all(is_name) && path.ancestors().enumerate().all(is_fit)
    }

    fn content(&self, path: &Path) -> Option<Content> {
        if let Some(changed) = self.changes.get(path) {
            return changed.clone();
        }
        let file = self.is_plain(path).then(|| self.root.join(path))?;
        let is_program = file.metadata().ok()?.permissions().mode() & 0o100 != 0;
        let mode = if is_program { FileMode::Executable } else { FileMode::Regular };
        Some(Content { mode, bytes: files::read_untrusted(&file)? })
    }

    fn text(&self, path: &Path) -> Option<String> {
        self.content(path).map(|content| String::from_utf8_lossy(&content.bytes).into_owned())
    }

    fn set(&mut self, path: &Path, content: Option<Content>) -> Result<(), String> {
        if !self.is_plain(path) || content.as_ref().is_some_and(|it| it.mode == FileMode::Symlink) {
            return Err(format!("{} is not a plain file inside the repository", path.display()));
        }
        self.changes.insert(path.to_owned(), content);
        Ok(())
    }

    /// A file keeps its mode, and the line ends and byte order mark that a model cannot see.
    fn put(&mut self, path: &Path, text: &str) -> Result<(), String> {
        let old = self.text(path).unwrap_or_default();
        let is_crlf = old.matches("\r\n").count() * 2 > old.matches('\n').count();
        let mark = if old.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let text = text
            .trim_start_matches(BYTE_ORDER_MARK)
            .replace('\n', if is_crlf { "\r\n" } else { "\n" });
        let text = format!("{mark}{text}");
        // A file that was only repeated must not gain a last line end.
        let text = if text.trim_end() == old.trim_end() && !old.is_empty() { old } else { text };
        let mode = self.content(path).map_or(FileMode::Regular, |content| content.mode);
        self.set(path, Some(Content { mode, bytes: text.into_bytes() }))
    }

    /// The shown file that a short or a prefixed name means, or else the name as it is.
    fn known_as(&self, name: String) -> String {
        if self.content(Path::new(&name)).is_some() {
            return name;
        }
        let unprefixed = name.strip_prefix("b/").or(name.strip_prefix('/'));
        let is_meant = |path: &&String| {
            path.ends_with(&format!("/{name}")) || Some(path.as_str()) == unprefixed
        };
        only(self.shown.keys().filter(is_meant)).cloned().unwrap_or(name)
    }

    /// The file that a block is the whole of. With no title, it must hold most of that file, or
    /// a snippet in an explanation would replace the file that it is from.
    fn whole_file(&self, block: &mut Block) -> Option<String> {
        let (first, rest) = block.content.split_once('\n')?;
        let inner_title = blocks::title_in(first).map(|path| self.known_as(path));
        let title = block.title.clone().map(|path| self.known_as(path));
        let is_terminal = TERMINALS.contains(&block.language.as_str());
        let resembled = |content: &str| {
            let likeness = self.shown.iter().map(|(path, old)| (percent_kept(old, content), path));
            likeness.max().filter(|(percent, _)| *percent >= 50).map(|(_, path)| path.clone())
        };
        let is_believable = |path: &String| match self.text(Path::new(path)) {
            Some(old) => percent_kept(&old, &block.content) >= 50,
            None => {
                !is_terminal
                    && (path.contains('/') || block.mentioned.len() == 1 && self.has_kin(path))
            }
        };
        let path = title
            .or_else(|| {
                inner_title
                    .clone()
                    .filter(|it| !is_terminal && (it.contains('/') || self.has_kin(it)))
            })
            .or_else(|| {
                let mentioned = block.mentioned.iter().map(|path| self.known_as(path.clone()));
                only(mentioned.filter(is_believable).filter(|path| self.has_kin(path)))
            });
        let path = path.or_else(|| resembled(&block.content))?;
        let had_that_line =
            self.text(Path::new(&path)).is_some_and(|old| old.lines().next() == Some(first));
        if inner_title.as_ref() == Some(&path) && !had_that_line {
            block.content = rest.trim_start_matches('\n').to_owned();
        }
        Some(path)
    }

    /// Whether a shown file ends as this name does, which `math.floor` and `and/or` do not.
    fn has_kin(&self, name: &str) -> bool {
        let ending = Path::new(name).extension();
        self.shown.contains_key(name)
            || ending.is_some()
                && self.shown.keys().any(|path| Path::new(path).extension() == ending)
    }

    /// Whether the block's file has such markers of its own.
    fn is_about_searches(&self, block: &Block) -> bool {
        block
            .title
            .as_ref()
            .and_then(|path| self.text(Path::new(path)))
            .is_some_and(|old| old.contains(SEARCH))
    }

    /// Makes the edits of a block in the form of SEARCH and REPLACE.
    fn replace_in(&mut self, block: &Block) -> Result<(), String> {
        let mut pieces = block.content.split(SEARCH);
        let mut named = block.title.clone().or(block.mentioned.last().cloned());
        let mut before = pieces.next().unwrap_or_default();
        for piece in pieces {
            named = before.lines().rev().find_map(blocks::title_in).or(named);
            let parts = piece
                .split_once("\n=======\n")
                .and_then(|(old, rest)| Some((old, rest.split_once(">>>>>>> REPLACE")?)));
            let (old, (new, after)) = parts.ok_or("a SEARCH has no REPLACE")?;
            let old =
                old.split_once('\n').map(|(_, lines)| format!("{lines}\n")).unwrap_or_default();
            let holders =
                self.shown.iter().filter(|(_, text)| text.contains(&old)).map(|(path, _)| path);
            let path =
                named.clone().map(|path| self.known_as(path)).or_else(|| only(holders).cloned());
            let path = PathBuf::from(path.ok_or("a SEARCH does not say which file it is for")?);
            let text = self.text(&path).unwrap_or_default().replace("\r\n", "\n");
            let text = if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" };
            let changed = match text.split_once(&old) {
                _ if old.is_empty() => text + new,
                Some((start, end)) => [start, new, end].concat(),
                None => return Err(format!("a SEARCH does not match {}", path.display())),
            };
            self.put(&path, &changed)?;
            before = after;
        }
        Ok(())
    }

    /// The one shown file that has every line that a diff removes.
    fn only_file_with(&self, diff: &str) -> Option<String> {
        let removed: Vec<_> =
            diff.lines().filter_map(|line| line.strip_prefix('-')).map(str::trim).collect();
        let has_all =
            |text: &str| !removed.is_empty() && removed.iter().all(|line| text.contains(line));
        only(self.shown.iter().filter(|(_, text)| has_all(text))).map(|(path, _)| path.clone())
    }

    /// Applies a diff. `file` is for one that names none, and a file given `whole` needs no diff.
    fn patch(
        &mut self,
        diff: &str,
        file: Option<&str>,
        whole: &BTreeSet<PathBuf>,
    ) -> Result<(), String> {
        let diff = unified(diff);
        let patches = match (patch::read(diff.as_bytes()), file) {
            (Err(PatchError::NotAPatch | PatchError::NoFile { .. }), Some(file)) => {
                let hunk = if diff.trim_start().starts_with("@@") { "" } else { "@@\n" };
                patch::read(format!("--- a/{file}\n+++ b/{file}\n{hunk}{diff}").as_bytes())
            }
            (Err(PatchError::NotAPatch), None) => return Ok(()),
            (read, _) => read,
        };
        let mut patches = patches.map_err(|error| error.to_string())?;
        patches.retain(|patch| !patch.paths().any(|path| whole.contains(path)));
        if patches.iter().any(|patch| patch.is_binary) {
            return Err("it has a binary patch".to_owned());
        }
        let edits = patch::apply(&patches, &|path| self.content(path))
            .map_err(|error| error.to_string())?;
        edits.into_iter().try_for_each(|edit| self.set(&edit.path, edit.after))
    }
}

/// Rewrites the `*** Begin Patch` form, which some models are trained on, as a unified diff.
fn unified(diff: &str) -> String {
    if !diff.contains("*** Begin Patch") {
        return diff.to_owned();
    }
    let rewritten = |line: &str| match line.strip_prefix("*** ").map(|rest| rest.split_once(": ")) {
        Some(Some(("Update File", path))) => format!("--- a/{path}\n+++ b/{path}\n@@\n"),
        Some(Some(("Add File", path))) => format!("--- /dev/null\n+++ b/{path}\n@@\n"),
        Some(Some(("Delete File", path))) => {
            format!("diff --git a/{path} b/{path}\ndeleted file mode 100644\n")
        }
        Some(_) => "```\n".to_owned(),
        None => format!("{line}\n"),
    };
    diff.lines().map(rewritten).collect()
}

/// How much of a file's lines a new text still has.
fn percent_kept(old: &str, new: &str) -> usize {
    fn lines(text: &str) -> BTreeSet<&str> {
        text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
    }
    let old = lines(old);
    (old.intersection(&lines(new)).count() * 100).checked_div(old.len()).unwrap_or(0)
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

#[cfg(test)]
mod tests;
