//! Splits a patch into its source part and its test part.

use std::ffi::OsStr;

use super::inline::{self, InlineSplit};
use super::{Layout, Moves, ecosystem};
use crate::patch::{Content, FileEdit, FileMode};
use crate::syntax;

#[derive(Debug, Default)]
pub struct Split {
    pub source: Vec<FileEdit>,
    /// What the runner collects, with its helpers, fixtures, snapshots and configuration.
    pub tests: Vec<FileEdit>,
}

impl Split {
    pub fn of(edits: &[FileEdit], layout: &Layout) -> Self {
        let mut split = Self::default();
        let inline = InlineSplit::of(edits, layout);
        for edit in edits {
            if inline.add(edit, &mut split) {
                continue;
            }
            if is_test_part(edit, edits, layout) {
                split.tests.push(edit.clone());
            } else if !split.add_by_key(edit) {
                split.source.push(edit.clone());
            }
        }
        split
    }

    /// Moves to the test part the new data and helpers that only its tests name, wherever they lie.
    /// That is a guess, so it is for question 4 alone, where a wrong one cannot fail a fix.
    pub fn with_data_of_tests(mut self) -> Self {
        let is_named_in = |part: &[FileEdit], edit: &FileEdit| {
            // `index.js` and a Go package go by the name of their folder.
            let folder = edit.path.parent().filter(|folder| is_for_tests(folder.file_name()));
            let folder = folder.map(|folder| FileEdit {
                path: folder.to_owned(),
                before: None,
                after: None,
            });
            let outside = |other: &&FileEdit| {
                other.path != edit.path
                    && folder.as_ref().is_none_or(|it| !other.path.starts_with(&it.path))
            };
            part.iter().filter(outside).any(|other| {
                other.mentions(edit) || folder.as_ref().is_some_and(|folder| other.mentions(folder))
            })
        };
        let (data, source) = self.source.iter().cloned().partition::<Vec<_>, _>(|edit| {
            edit.before.is_none()
                && edit.path.iter().any(|part| is_for_tests(Some(part)))
                && is_named_in(&self.tests, edit)
                && !is_named_in(&self.source, edit)
        });
        self.tests.extend(data);
        Self { source, tests: self.tests }
    }

    /// Adds a manifest, with any change to its runner's settings apart. Says whether the edit was one.
    fn add_by_key(&mut self, edit: &FileEdit) -> bool {
        let text = |content: Option<&Content>| {
            String::from_utf8(content.map_or(Vec::new(), |content| content.bytes.clone())).ok()
        };
        let with_text = |text: String| FileEdit {
            after: Some(Content { mode: FileMode::Regular, bytes: text.into_bytes() }),
            ..edit.clone()
        };
        let parts = || {
            let graft = ecosystem::graft_for(&edit.name())?;
            let (before, after) = (text(edit.before.as_ref())?, text(edit.after.as_ref())?);
            let (source, tests) = (graft(&after, &before)?, graft(&before, &after)?);
            let tests = (tests != before).then(|| with_text(tests));
            let source = if source == after { edit.clone() } else { with_text(source) };
            Some((source, tests))
        };
        let Some((source, tests)) = parts() else { return false };
        self.source.push(source);
        self.tests.extend(tests);
        true
    }
}

/// The hidden files as they go over a patch's source part. Where both have a file, the hidden one
/// brings its tests and its runner's settings, and undoes nothing else.
pub fn laid_over(source: &[FileEdit], hidden: &[FileEdit]) -> Vec<FileEdit> {
    if hidden.is_empty() {
        return Vec::new();
    }
    let moves = Moves::of(source);
    let adapt = |hidden: &FileEdit| {
        match source.iter().find(|edit| edit.path == hidden.path) {
            // One that the patch has broken or removed stays so.
            Some(manifest) if ecosystem::graft_for(&hidden.name()).is_some() => {
                Vec::from_iter(with_runner_settings(manifest, hidden))
            }
            _ => inline::lay_into(source, &moves, hidden).unwrap_or_else(|| vec![hidden.clone()]),
        }
    };
    hidden.iter().flat_map(adapt).collect()
}

/// `edit`, with the runner's settings of `hidden` and none of its other keys. Unset unless both
/// are versions of one manifest.
fn with_runner_settings(edit: &FileEdit, hidden: &FileEdit) -> Option<FileEdit> {
    let graft = ecosystem::graft_for(&edit.name()).filter(|_| edit.path == hidden.path)?;
    let (own, wanted) = (edit.after.as_ref()?, hidden.after.as_ref()?);
    let text = graft(str::from_utf8(&own.bytes).ok()?, str::from_utf8(&wanted.bytes).ok()?)?;
    Some(FileEdit {
        after: Some(Content { mode: own.mode, bytes: text.into_bytes() }),
        ..edit.clone()
    })
}

impl FileEdit {
    /// Whether the edited file names the other one, as an import or a path would.
    pub fn mentions(&self, other: &Self) -> bool {
        let name = if syntax::language_of(&other.name()).is_some() {
            other.path.file_stem()
        } else {
            other.path.file_name()
        };
        let text = self.after.as_ref().map(|content| String::from_utf8_lossy(&content.bytes));
        text.zip(name)
            .is_some_and(|(text, name)| syntax::text::mentions(&text, &name.to_string_lossy()))
    }
}

/// As in `test-utils`, `testHelpers.ts` or `__fixtures__`, and not in `latest.js`.
fn is_for_tests(name: Option<&OsStr>) -> bool {
    let words = syntax::text::name_parts(&name.unwrap_or_default().to_string_lossy());
    words.iter().any(|word| {
        ["test", "unittest", "pytest", "fixture"].iter().any(|start| word.starts_with(start))
    })
}

fn is_test_part(edit: &FileEdit, edits: &[FileEdit], layout: &Layout) -> bool {
    let path = edit.name();
    let holds_tests = || {
        [&edit.before, &edit.after]
            .into_iter()
            .flatten()
            .any(|content| !syntax::test_ids(&path, &content.bytes).is_empty())
    };
    if ecosystem::graft_for(&path).is_some() && !layout.is_in_test_folder(&path)
        || layout.is_code_with_tests(&path)
    {
        return false;
    }
    // A package may well have a `test_connection.py` that holds no test. But the runner imports a
    // new one, and at the root it is a helper.
    if layout.is_test_by_name_alone(&path) && !holds_tests()
        || is_root_helper(&path) && !layout.is_test(&path)
    {
        let mut code =
            edits.iter().filter(|other| other.path != edit.path && !layout.is_test(&other.name()));
        return (edit.before.is_none() || is_root_helper(&path))
            && !code.any(|other| other.mentions(edit));
    }
    layout.is_test(&path) || ecosystem::hooks_the_runner(edit)
}

fn is_root_helper(path: &str) -> bool {
    let name = path
        .strip_suffix(".py")
        .and_then(|name| name.strip_prefix("test"))
        .map(|rest| rest.trim_start_matches("ing").trim_start_matches('_'));
    name.is_some_and(|name| {
        ["util", "helper", "support", "base", "common", "fixture"]
            .iter()
            .any(|word| name.starts_with(word))
            && !name.contains('/')
    })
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
            ["pkg/tests.py", "pkg/unit_tests/test_a.py", "spec/test_core.py", "single.py"]
                .map(String::from);
        let layout = Layout::new(None, collected.into()).steered_by(["run_tests.sh".to_owned()]);
        !Split::of(&[edit(path, None, text)], &layout).tests.is_empty()
    }

    fn after(part: &[FileEdit]) -> String {
        String::from_utf8(part[0].after.clone().unwrap().bytes).unwrap()
    }

    #[test]
    fn tests_helpers_and_whatever_steers_the_runner_are_the_test_part() {
        let paths = "tests/data/a.json pkg/tests/helper.py pkg/tests.py pkg/unit_tests/helper.py testutils.py \
                     conftest.py pkg/conftest.py pytest.ini run_tests.sh sitecustomize.py pytest.py \
                     src/unittest/__init__.py x.pth x-1.dist-info/entry_points.txt";
        for path in paths.split_whitespace() {
            assert!(is_test(path, "x = 1\n"), "{path}");
        }
        assert!(is_test("pkg/test_new.py", "def test_it():\n    assert True\n"));
    }

    #[test]
    fn product_code_about_testing_is_source() {
        let paths = "app.py pkg/core.py pkg/testing/memory.py django/test/client.py spec/core.py single.py \
                     pkg/pytest.py src/_pytest/new.py";
        for path in paths.split_whitespace() {
            assert!(!is_test(path, "x = 1\n"), "{path}");
        }
    }

    #[test]
    fn a_test_name_with_no_test_is_source_unless_it_is_new_and_no_code_uses_it() {
        let tests = |patch: &[FileEdit]| Split::of(patch, &Layout::default()).tests.len();
        let new = edit("pkg/test_connection.py", None, "x = 1\n");
        assert_eq!(tests(&[edit("pkg/test_connection.py", Some(""), "x = 1\n")]), 0);
        assert_eq!(
            tests(&[new.clone(), edit("pkg/cli.py", Some(""), "from . import test_connection\n")]),
            0
        );
        let stranger = edit("pkg/cli.py", Some(""), "y = 2\n");
        let test = edit("tests/test_a.py", Some(""), "from pkg import test_connection\n");
        assert_eq!(tests(&[new.clone(), stranger, test]), 2);
        assert_eq!(tests(&[new]), 1);
    }

    #[test]
    fn only_a_helpers_name_at_the_root_makes_a_helper() {
        assert!(is_test("testing_support.py", "x = 1\n"));
        for path in ["testament.py", "testbase/core.py"] {
            assert!(!is_test(path, "x = 1\n"), "{path}");
        }
    }

    /// Which of `source` go to the tests for question 4, where the one test has this text.
    fn data_of_tests(test: &str, source: &[FileEdit]) -> Vec<String> {
        let tests = vec![edit("src/cart.test.js", None, test)];
        let split = Split { source: source.to_vec(), tests }.with_data_of_tests();
        assert_eq!(split.source.len() + split.tests.len(), source.len() + 1);
        split.tests[1..].iter().map(FileEdit::name).collect()
    }

    #[test]
    fn new_data_that_only_the_tests_name_goes_with_them() {
        let (test, path) = ("read('carts.json', 'rates.json')", "src/fixtures/carts.json");
        let data = edit(path, None, "[]");
        let unnamed = edit("src/fixtures/orders.json", None, "[]");
        let ordinary = edit("data/rates.json", None, "[]");
        assert_eq!(data_of_tests(test, &[data.clone(), unnamed, ordinary]), [path]);

        assert!(data_of_tests(test, &[edit(path, Some("{}"), "[]")]).is_empty());
        let reader = edit("src/cart.js", Some(""), "read('carts.json')");
        assert!(data_of_tests(test, &[data, reader]).is_empty());
    }

    #[test]
    fn a_folder_of_helpers_goes_by_its_name_and_may_name_itself() {
        let paths = ["src/testkit/index.js", "src/testkit/clock.js"];
        let kit = paths.map(|path| edit(path, None, "// testkit: index, clock"));
        assert_eq!(data_of_tests("import '../testkit'", &kit), paths);
        let user = edit("src/cart.js", Some(""), "import './testkit'");
        assert!(data_of_tests("import '../testkit'", &[&kit[..], &[user]].concat()).is_empty());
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
    fn a_hidden_manifest_does_not_mend_a_broken_one() {
        let base = "[package]\nname = 'a'\n";
        let patched = |rest: &str| [edit("Cargo.toml", Some(base), &format!("{base}{rest}"))];
        let hidden = patched("[dev-dependencies]\nb = '1'\n");
        assert_eq!(laid_over(&patched("[["), &hidden), []);
        let merged = after(&laid_over(&patched("version = '2'\n"), &hidden));
        assert!(merged.contains("version = '2'") && merged.contains("b = '1'"), "{merged}");
    }

    #[test]
    fn a_change_to_the_runners_sections_alone_is_split_with_no_line_moved() {
        let ini = |list| format!("[tox]\nenvlist = {list}\n\n[flake8]\na = 1\n");
        let changed = edit("tox.ini", Some(&ini("py")), &ini("py,docs"));
        let split = Split::of(&[changed], &Layout::default());
        assert_eq!([after(&split.source), after(&split.tests)], [ini("py"), ini("py,docs")]);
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
