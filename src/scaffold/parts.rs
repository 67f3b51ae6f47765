//! A fix, parted into the hidden tests and the reference.

use std::collections::BTreeSet;

use crate::change::{Layout, Split, changes_dependencies};
use crate::patch::{Content, FileEdit};
use crate::syntax::text::{decode, file_name};
use crate::text;
use crate::workspace::{self, Fix, Snapshot, WorkspaceError};

const LOCK_FILES: &[&str] = &["Cargo.lock", "package-lock.json", "npm-shrinkwrap.json"];

#[derive(Default)]
pub struct Parts {
    pub hidden: Vec<FileEdit>,
    pub reference: Vec<FileEdit>,
}

impl Parts {
    pub fn of(fix: &Fix) -> Self {
        let mut split = Split::of(&fix.edits, &Layout::default());
        // Their tools write a new version into these by themselves.
        split.source.retain(|edit| {
            !LOCK_FILES.contains(&file_name(&edit.name())) || changes_dependencies(edit)
        });
        let Split { source, tests } = split.with_data_of_tests();
        let changes = |part: Vec<FileEdit>| part.into_iter().filter(|it| it.before != it.after);
        Self { hidden: changes(tests).collect(), reference: changes(source).collect() }
    }

    /// Drops the edits to files that `setup` rewrites, such as a generated `_version.py`, where
    /// they no longer apply. Gives their names.
    pub fn fit(&mut self, base: &Snapshot) -> Result<Vec<String>, WorkspaceError> {
        let mut dropped = BTreeSet::new();
        for part in [&mut self.hidden, &mut self.reference] {
            let mut unfit = BTreeSet::new();
            for edit in part.iter() {
                if base.read(&edit.path)? != edit.before
                    && base.read_patch(&workspace::patch_of(std::slice::from_ref(edit))?)?.is_err()
                {
                    unfit.insert(edit.name());
                }
            }
            // With nothing left, it is for `check` to say what is wrong.
            if unfit.len() < part.len() {
                part.retain(|edit| !unfit.contains(&edit.name()));
                dropped.append(&mut unfit);
            }
        }
        Ok(dropped.into_iter().collect())
    }

    /// What only the task's author can settle.
    pub fn chores(&self, fix: &Fix) -> Vec<String> {
        let mut chores = Vec::new();
        if let Some((version, file)) = self.expected_version() {
            chores.push(format!(
                "The fix raises the version to {version}, and the hidden {file} names that. If a \
                 test expects it, take that test out: no contestant will guess it."
            ));
        }
        let is_pointer = |edit: &&FileEdit| {
            edit.after.as_ref().is_some_and(|it| it.bytes.starts_with(b"version https://git-lfs"))
        };
        let all = self.hidden.iter().chain(&self.reference);
        let pointers: Vec<_> = all.filter(is_pointer).map(FileEdit::name).collect();
        if !pointers.is_empty() {
            chores.push(format!(
                "The patches hold only the Git LFS pointers of {}. If the tests read them, make \
                 the hidden tests a folder with the files themselves.",
                text::some_of(&pointers)
            ));
        }
        if !fix.submodules.is_empty() {
            chores.push(format!(
                "The fix also moves the submodule {}, which the reference leaves out. If the fix \
                 is in there, make the task from that repository.",
                text::some_of(&fix.submodules)
            ));
        }
        chores
    }

    fn expected_version(&self) -> Option<(String, String)> {
        let statement = text::pattern(r"(?i)^\W*(?:const |var )?_*version_*\W+(\d+\.\d+[\w.+-]*)");
        let stated = |line: String| Some(statement.captures(&line)?[1].to_owned());
        self.reference.iter().flat_map(added_lines).filter_map(stated).find_map(|version| {
            let quoted = ['"', '\''].map(|quote| format!("{version}{quote}"));
            let names_it = |line: &String| {
                line.to_lowercase().contains("version") && quoted.iter().any(|it| line.contains(it))
            };
            // In a manifest, the version is another package's.
            let mut tests = self.hidden.iter().filter(|edit| !changes_dependencies(edit));
            let file = tests.find(|edit| added_lines(edit).iter().any(names_it))?;
            Some((version, file.name()))
        })
    }
}

/// Empty for a binary file, and for none.
pub fn text_of(content: Option<&Content>) -> String {
    content.and_then(|content| decode(&content.bytes)).unwrap_or_default()
}

/// The lines that the file did not have anywhere before, without their indentation.
pub fn added_lines(edit: &FileEdit) -> Vec<String> {
    let (before, after) = (text_of(edit.before.as_ref()), text_of(edit.after.as_ref()));
    let old: BTreeSet<&str> = before.lines().map(str::trim).collect();
    after.lines().map(str::trim).filter(|line| !old.contains(line)).map(str::to_owned).collect()
}
