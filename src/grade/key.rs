//! The hidden tests and the reference, read as edits to the base.

use std::path::PathBuf;

use super::GradeError;
use super::bench::Bench;
use super::soundness::Flaw;
use crate::change::{Layout, Split, changes_dependencies, laid_over};
use crate::patch::FileEdit;
use crate::workspace::{self, Base};
use crate::{files, syntax};

/// The author's side of a task, as edits to the base. No contestant sees any of it.
pub struct AnswerKey {
    pub hidden: Vec<FileEdit>,
    pub reference: Option<Vec<FileEdit>>,
    /// Set when the reference changes dependencies.
    pub(super) reference_base: Option<Base>,
    /// Set when the hidden tests bring packages of their own. Every patch is graded with those, so
    /// a test that fails only for want of them is nothing to fix.
    pub(super) hidden_base: Option<Base>,
}

impl AnswerKey {
    pub(super) fn read(bench: &Bench) -> Result<Self, GradeError> {
        let (task, snapshot) = (&bench.task, bench.base.snapshot());
        let read = |key: &'static str, path: &PathBuf| -> Result<Vec<FileEdit>, GradeError> {
            if path.is_dir() {
                return Ok(workspace::folder_as_edits(path, snapshot)?);
            }
            let edits = snapshot.read_patch(&files::read(path)?)?;
            edits.map_err(|reason| {
                GradeError::Unsound(vec![Flaw::DoesNotApply { key, path: path.clone(), reason }])
            })
        };
        let hidden =
            task.hidden_tests.as_ref().map(|path| read("hidden_tests", path)).transpose()?;
        let reference = task.reference.as_ref().map(|path| read("reference", path)).transpose()?;
        let hidden = hidden.unwrap_or_default();
        let to_set_up = reference.as_deref().map(|edits| with_dependencies_of(&hidden, edits));
        let reference_base =
            bench.base_for(&to_set_up.unwrap_or_default()).map_err(|error| match error {
                GradeError::BreaksSetup { tail, .. } => {
                    GradeError::Unsound(vec![Flaw::ReferenceBreaksSetup { tail }])
                }
                other => other,
            })?;
        let hidden_base = match bench.base_for(&with_dependencies_of(&hidden, &[])) {
            // They install only beside the fix's own changes, so they do fail without it.
            Err(GradeError::BreaksSetup { .. }) if reference.is_some() => None,
            Err(GradeError::BreaksSetup { tail, .. }) => {
                return Err(GradeError::Unsound(vec![Flaw::HiddenTestsBreakSetup { tail }]));
            }
            base => base?,
        };
        Ok(Self { hidden, reference, reference_base, hidden_base })
    }

    pub fn reference_base(&self) -> Option<&Base> {
        self.reference_base.as_ref()
    }

    /// The hidden files, less their changes to the base's code: laying those down would install
    /// the answer, or undo the contestant's.
    pub(super) fn hidden_tests(&self, layout: &Layout) -> Vec<FileEdit> {
        let Split { source, mut tests } = Split::of(&self.hidden, layout);
        let is_fixed_by_reference =
            |edit: &FileEdit| self.reference.iter().flatten().any(|fix| fix.path == edit.path);
        let is_code = |edit: &FileEdit| {
            let is_module = edit.before.is_some() && syntax::language_of(&edit.name()).is_some();
            is_module || is_fixed_by_reference(edit) || edit.before == edit.after
        };
        let others: Vec<_> = source
            .into_iter()
            .filter(|edit| !is_code(edit) && tests.iter().all(|test| test.path != edit.path))
            .collect();
        tests.extend(others);
        tests
    }
}

/// A patch as `setup` must see it: a hidden manifest may add a package that only hidden tests use.
pub(super) fn with_dependencies_of(hidden: &[FileEdit], patch: &[FileEdit]) -> Vec<FileEdit> {
    let manifests: Vec<FileEdit> = hidden
        .iter()
        .filter(|it| it.before.is_some() && changes_dependencies(it))
        .cloned()
        .collect();
    let mut manifests = Split::of(&manifests, &Layout::default()).tests;
    manifests.retain(changes_dependencies);
    let manifests = laid_over(patch, &manifests);
    let others = patch.iter().filter(|edit| manifests.iter().all(|it| it.path != edit.path));
    others.chain(&manifests).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::{Content, FileMode};

    #[test]
    fn setup_sees_the_packages_of_hidden_tests_and_not_the_tests() {
        let content = |text: &str| Some(Content { mode: FileMode::Regular, bytes: text.into() });
        let base = "[package]\nname = 'a'\n";
        let manifest = FileEdit {
            path: "Cargo.toml".into(),
            before: content(base),
            after: content(&format!("{base}[dev-dependencies]\nb = '1'\n")),
        };
        let test = FileEdit { path: "tests/a.rs".into(), before: None, after: content("") };
        let seen = with_dependencies_of(&[manifest, test], &[]);
        assert!(matches!(&seen[..], [only] if changes_dependencies(only)), "{seen:?}");
    }
}
