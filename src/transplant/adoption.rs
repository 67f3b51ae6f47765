//! The hidden files that it takes to make one contestant's test a hidden test.

use std::path::{Path, PathBuf};

use super::document::{Document, Item};
use super::merging::{self, squeezed};
use super::pruning::{TestPart, document_of};
use super::text_of;
use crate::patch::FileEdit;
use crate::record::TestId;
use crate::syntax::{self, text};

pub struct Adoptee<'a> {
    pub part: &'a TestPart,
    pub test: &'a TestId,
    /// As they are now.
    pub hidden: &'a [FileEdit],
    pub base_has: &'a dyn Fn(&Path) -> bool,
}

/// Hidden files to add, or to put in place of those at their paths.
pub type Placement = Vec<FileEdit>;

impl Adoptee<'_> {
    /// The hidden file that has this very test already.
    pub fn hidden_twin(&self) -> Option<String> {
        let body = |document: &Document<'_>, item: &Item| {
            squeezed(&document.text(item).replacen(document.lines[item.head], "", 1))
        };
        let own = document_of(self.own_file(&self.part.edits)?)?;
        let item = own.test(self.test)?;
        let (wanted, head) = (body(&own, item), squeezed(own.lines[item.head]));
        let has_it = |edit: &&FileEdit| {
            document_of(edit).is_some_and(|document| {
                let mut tests = document.all().filter(|it| !it.ids().is_empty());
                // A test of one line is all head.
                tests.any(|it| {
                    body(&document, it) == wanted
                        && (wanted.len() > 12 || squeezed(document.lines[it.head]) == head)
                })
            })
        };
        self.hidden.iter().find(has_it).map(FileEdit::name)
    }

    /// The ways to do it, the least intrusive first. Only a run can tell which of them work.
    pub fn placements(&self) -> Vec<Placement> {
        let lifted = self.part.lifted(self.test);
        let own = self.own_file(&lifted);
        let homes =
            own.map_or_else(|| vec![None], |own| self.homes(own).into_iter().map(Some).collect());
        let others: Vec<&FileEdit> = lifted
            .iter()
            .filter(|edit| edit.after.is_some() && own.is_none_or(|own| own.path != edit.path))
            .collect();
        let mut placements: Vec<Placement> = Vec::new();
        for support in [own.map_or_else(|| others.clone(), |own| needed_by(own, &others)), others] {
            let support: Vec<_> =
                support.into_iter().filter_map(|it| self.beside_hidden(it)).collect();
            for home in &homes {
                let placement: Placement = home.iter().chain(&support).cloned().collect();
                if !placement.is_empty() && !placements.contains(&placement) {
                    placements.push(placement);
                }
            }
        }
        placements
    }

    fn own_file<'b>(&self, edits: &'b [FileEdit]) -> Option<&'b FileEdit> {
        edits.iter().find(|edit| edit.name() == self.test.file() && edit.after.is_some())
    }

    fn hidden_at(&self, path: &Path) -> Option<&FileEdit> {
        self.hidden.iter().find(|edit| edit.path == path)
    }

    fn is_taken(&self, path: &Path) -> bool {
        (self.base_has)(path) || self.hidden_at(path).is_some()
    }

    /// The test in a file of its own, and in the hidden or old file that it was written in.
    fn homes(&self, own: &FileEdit) -> Vec<FileEdit> {
        let language = syntax::language_of(&own.name());
        // Where a folder is one namespace, a test's name must be new to all of it.
        let shares_names = language.is_some_and(syntax::Language::imports_folders);
        let alone = if shares_names { self.renamed(own, None) } else { own.clone() };
        if !self.is_taken(&own.path) {
            return vec![alone];
        }
        let is_inline = language
            .is_some_and(|it| it.inline_tests().is_some() && !it.is_test_module(&own.name()));
        // Such a file's helpers would be there twice, or its class would have the wrong name.
        let may_be_copied =
            !is_inline && !shares_names && own.path.extension().is_none_or(|it| it != "java");
        let free = (1..=usize::MAX)
            .map(|number| other_path(&own.path, number))
            .find(|it| !self.is_taken(it));
        let copy =
            free.filter(|_| may_be_copied).map(|path| FileEdit { path, before: None, ..alone });
        let host = self.hidden_at(&own.path).map_or(own.before.as_ref(), |it| it.after.as_ref());
        let renamed = self.renamed(own, text_of(host));
        copy.into_iter().chain(self.beside_hidden(&renamed)).collect()
    }

    /// With the test under a name that neither `host` nor a hidden file beside it has.
    fn renamed(&self, own: &FileEdit, host: Option<&str>) -> FileEdit {
        let beside = self.hidden.iter().filter(|edit| edit.path.parent() == own.path.parent());
        let texts: Vec<&str> =
            beside.filter_map(|it| text_of(it.after.as_ref())).chain(host).collect();
        let is_taken = |name: &str| texts.iter().any(|text| text::mentions(text, name));
        let name = self.test.name();
        let document = document_of(own).filter(|_| is_taken(name));
        let Some((document, item)) =
            document.as_ref().and_then(|it| Some((it, it.test(self.test)?)))
        else {
            return own.clone();
        };
        let joint = if name.chars().all(text::is_word_character) { '_' } else { ' ' };
        let mut names = (1..).map(|number| format!("{name}{joint}{}", mark(number)));
        let free = names.find(|name| !is_taken(name)).unwrap_or_default();
        let mut lines: Vec<String> = document.lines.iter().map(|&line| line.to_owned()).collect();
        if let Some(line) =
            lines[item.head..item.lines.end].iter_mut().find(|it| text::mentions(it, name))
        {
            let is_whole = |(at, _): &(usize, &str)| {
                !line[..*at].ends_with(text::is_word_character)
                    && !line[at + name.len()..].starts_with(text::is_word_character)
            };
            let at = line.match_indices(name).find(is_whole).map_or(0, |(at, _)| at);
            line.replace_range(at..at + name.len(), &free);
        }
        own.with_text(lines.concat())
    }

    /// The file, with all that the hidden or old file at its path has. Unset if that adds nothing.
    fn beside_hidden(&self, edit: &FileEdit) -> Option<FileEdit> {
        let hidden = self.hidden_at(&edit.path);
        let Some(host) = hidden.map_or(edit.before.as_ref(), |hidden| hidden.after.as_ref()) else {
            return hidden.is_none().then(|| edit.clone());
        };
        let documents = text_of(Some(host)).and_then(|it| Document::read(&edit.name(), it));
        let Some((host_document, donor)) = documents.zip(document_of(edit)) else {
            return hidden.is_none().then(|| edit.clone());
        };
        let merged = merging::merged(&host_document, &donor);
        (merged.as_bytes() != host.bytes).then(|| edit.with_text(merged))
    }
}

fn mark(number: usize) -> String {
    if number == 1 { "adopted".to_owned() } else { format!("adopted{number}") }
}

/// A path beside this one that runners treat alike, whether they go by a name's start or its end.
fn other_path(path: &Path, number: usize) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    let ending = ["_test", "_tests", "-test", "_spec"].into_iter().find(|it| stem.ends_with(it));
    let (start, end) = name.split_at(stem.len() - ending.map_or(0, str::len));
    path.with_file_name(format!("{start}_{}{end}", mark(number)))
}

/// The files that the test's file names or takes a helper from, and so on.
fn needed_by<'a>(own: &FileEdit, others: &[&'a FileEdit]) -> Vec<&'a FileEdit> {
    let serves = |edit: &FileEdit, user: &FileEdit| {
        let user_text = text_of(user.after.as_ref()).unwrap_or_default();
        let old = text_of(edit.before.as_ref()).unwrap_or_default();
        let is_used = |name: &String| text::mentions(user_text, name) && !text::mentions(old, name);
        let is_above = edit.path.parent().is_some_and(|folder| user.path.starts_with(folder));
        let gives_helper = || {
            let document = document_of(edit);
            let mut items = document.iter().flat_map(|document| &document.items);
            items.any(|item| item.members().is_empty() && item.name.as_ref().is_some_and(is_used))
        };
        let is_data = syntax::language_of(&edit.name()).is_none();
        let is_snapshot = is_data
            && user
                .path
                .file_stem()
                .is_some_and(|stem| edit.name().contains(&*stem.to_string_lossy()));
        (edit.before.is_none() || is_data) && (user.mentions(edit) || is_snapshot)
            || is_above && edit.before.is_none() && edit.path.ends_with("__init__.py")
            || (is_above || user.mentions(edit)) && gives_helper()
    };
    let mut needed: Vec<&FileEdit> = Vec::new();
    loop {
        let is_next = |edit: &&&FileEdit| {
            !needed.contains(*edit) && [own].iter().chain(&needed).any(|user| serves(edit, user))
        };
        match others.iter().find(is_next) {
            Some(next) => needed.push(next),
            None => return needed,
        }
    }
}
