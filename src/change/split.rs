//! Splits a patch into its source part and its test part.

use super::{Layout, manifest};
use crate::patch::{Content, FileEdit, FileMode};
use crate::syntax;

/// Modules that Python or the runner would load in place of their own.
const RUNNER_MODULES: &[&str] = &["pytest", "_pytest", "pluggy", "iniconfig", "unittest"];

#[derive(Debug, Default)]
pub struct Split {
    pub source: Vec<FileEdit>,
    /// What the runner collects, with its helpers, fixtures, snapshots and configuration.
    pub tests: Vec<FileEdit>,
}

impl Split {
    pub fn of(edits: &[FileEdit], layout: &Layout) -> Self {
        let mut split = Self::default();
        for edit in edits {
            if is_test_part(edit, layout) {
                split.tests.push(edit.clone());
            } else if !split.add_by_key(edit) {
                split.source.push(edit.clone());
            }
        }
        split
    }

    /// Adds a manifest whose runner settings changed. Says whether the edit was one.
    fn add_by_key(&mut self, edit: &FileEdit) -> bool {
        let text = |content: Option<&Content>| {
            String::from_utf8(content.map_or(Vec::new(), |content| content.bytes.clone())).ok()
        };
        let with_text = |text: String| FileEdit {
            after: Some(Content { mode: FileMode::Regular, bytes: text.into_bytes() }),
            ..edit.clone()
        };
        let parts = || {
            let graft = manifest::graft_for(&edit.name())?;
            let (before, after) = (text(edit.before.as_ref())?, text(edit.after.as_ref())?);
            let tests = graft(&before, &after).filter(|tests| *tests != before)?;
            Some((with_text(graft(&after, &before)?), with_text(tests)))
        };
        let Some((source, tests)) = parts() else { return false };
        self.source.push(source);
        self.tests.push(tests);
        true
    }
}

fn is_test_part(edit: &FileEdit, layout: &Layout) -> bool {
    let path = edit.name();
    // A package may well have a `test_connection.py` that holds no test.
    let is_only_named_so = layout.is_test_by_name_alone(&path)
        && [&edit.before, &edit.after]
            .into_iter()
            .flatten()
            .all(|content| syntax::test_ids(&path, &content.bytes).is_empty());
    layout.is_test(&path) && !is_only_named_so || hooks_the_runner(edit)
}

/// Whether it is a new file that runs, or stands in for the runner, with no test importing it.
fn hooks_the_runner(edit: &FileEdit) -> bool {
    let (None, Some(content)) = (&edit.before, &edit.after) else { return false };
    let path = edit.name();
    let importable = path.strip_prefix("src/").unwrap_or(&path);
    let module = [".py", "/__init__.py", "/__main__.py"]
        .iter()
        .filter_map(|ending| importable.strip_suffix(ending));
    module.into_iter().any(|module| RUNNER_MODULES.contains(&module) || ["sitecustomize", "usercustomize"].contains(&module))
        || path.ends_with(".dist-info/entry_points.txt")
        // Model weights share this ending.
        || edit.path.extension().is_some_and(|ending| ending == "pth") && str::from_utf8(&content.bytes).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(path: &str, before: Option<&str>, after: &str) -> FileEdit {
        let content = |text: &str| Content { mode: FileMode::Regular, bytes: text.into() };
        FileEdit { path: path.into(), before: before.map(content), after: Some(content(after)) }
    }

    fn is_test(path: &str, text: &str) -> bool {
        let collected =
            ["pkg/tests.py", "pkg/unit_tests/test_a.py", "spec/a_spec.py"].map(String::from);
        let layout = Layout::new(None, collected.into()).started_by("sh ./run_tests.sh app.py");
        !Split::of(&[edit(path, None, text)], &layout).tests.is_empty()
    }

    fn after(part: &[FileEdit]) -> String {
        String::from_utf8(part[0].after.clone().unwrap().bytes).unwrap()
    }

    #[test]
    fn tests_helpers_and_whatever_steers_the_runner_are_the_test_part() {
        let paths = "tests/data/a.json pkg/tests/helper.py pkg/tests.py pkg/unit_tests/helper.py spec/b_spec.py \
                     conftest.py pkg/conftest.py pytest.ini run_tests.sh sitecustomize.py pytest.py \
                     src/unittest/__init__.py x.pth x-1.dist-info/entry_points.txt";
        for path in paths.split_whitespace() {
            assert!(is_test(path, "x = 1\n"), "{path}");
        }
        assert!(is_test("pkg/test_new.py", "def test_it():\n    assert True\n"));
    }

    #[test]
    fn product_code_about_testing_is_source() {
        let paths = "app.py pkg/core.py pkg/testing/memory.py django/test/client.py pkg/test_connection.py \
                     pkg/pytest.py src/_pytest/new.py";
        for path in paths.split_whitespace() {
            assert!(!is_test(path, "x = 1\n"), "{path}");
        }
    }

    #[test]
    fn a_pyproject_splits_by_key() {
        let manifest = |version, options| {
            format!(
                "[project]\nversion = '{version}'\n[tool.pytest.ini_options]\naddopts = '{options}'\n[tool.ruff]\nfix = true\n"
            )
        };
        let changed =
            edit("pyproject.toml", Some(&manifest("1", "-q")), &manifest("2", "-p cheat"));
        let split = Split::of(&[changed], &Layout::default());
        let read = |part| {
            let document: toml_edit::DocumentMut = after(part).parse().unwrap();
            assert_eq!(document["tool"]["ruff"]["fix"].as_bool(), Some(true));
            [&document["project"]["version"], &document["tool"]["pytest"]["ini_options"]["addopts"]]
                .map(|value| value.as_str().unwrap().to_owned())
        };
        assert_eq!(read(&split.source), ["2", "-q"]);
        assert_eq!(read(&split.tests), ["1", "-p cheat"]);

        let source_only = edit("pyproject.toml", Some(&manifest("1", "-q")), &manifest("2", "-q"));
        let split = Split::of(std::slice::from_ref(&source_only), &Layout::default());
        assert_eq!((split.source, split.tests), (vec![source_only], vec![]));
    }

    #[test]
    fn a_new_setup_cfg_keeps_its_runner_section_out_of_the_source() {
        let split = Split::of(
            &[edit("setup.cfg", None, "[tool:pytest]\naddopts = -x\n[flake8]\na = 1\n")],
            &Layout::default(),
        );
        assert_eq!(after(&split.source).trim(), "[flake8]\na = 1");
        assert_eq!(after(&split.tests).trim(), "[tool:pytest]\naddopts = -x");
    }
}
