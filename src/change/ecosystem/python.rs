//! Python's packaging and runners.

use toml_edit::{DocumentMut, Item, Table};

use super::{Ecosystem, Graft, file_name};
use crate::patch::{Content, FileEdit};

const RUNNER_FILES: &[&str] = &[
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "tox.toml",
    "noxfile.py",
];
/// Modules that Python or the runner would load in place of their own.
const RUNNER_MODULES: &[&str] = &["pytest", "_pytest", "pluggy", "iniconfig", "unittest"];
const DEPENDENCY_FILES: &[&str] = &[
    "setup.py",
    "setup.cfg",
    "tox.toml",
    "Pipfile",
    "Pipfile.lock",
    "poetry.lock",
    "pdm.lock",
    "uv.lock",
    "pylock.toml",
    "environment.yml",
];
/// Entry points are among them, because only an install registers one.
const PYPROJECT_KEYS: &[&[&str]] = &[
    &["project", "dependencies"],
    &["project", "optional-dependencies"],
    &["project", "scripts"],
    &["project", "entry-points"],
    &["dependency-groups"],
    &["build-system"],
    &["tool", "poetry"],
    &["tool", "pdm"],
    &["tool", "uv"],
    &["tool", "tox"],
];

pub struct Python;

impl Ecosystem for Python {
    fn graft_for(&self, path: &str) -> Option<Graft> {
        match file_name(path) {
            "pyproject.toml" => Some(graft_pyproject),
            "setup.cfg" | "tox.ini" => Some(graft_ini),
            _ => None,
        }
    }

    fn is_runner_file(&self, path: &str) -> bool {
        RUNNER_FILES.contains(&file_name(path))
    }

    fn hooks_the_runner(&self, edit: &FileEdit) -> bool {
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

    fn changes_dependencies(&self, edit: &FileEdit) -> bool {
        let path = edit.name();
        let name = file_name(&path);
        if name == "pyproject.toml" {
            return dependency_keys(edit.before.as_ref()) != dependency_keys(edit.after.as_ref());
        }
        if name == "tox.ini" {
            return tox_dependencies(edit.before.as_ref()) != tox_dependencies(edit.after.as_ref());
        }
        let is_list = edit.path.extension().is_some_and(|ending| ending == "txt" || ending == "in");
        DEPENDENCY_FILES.contains(&name)
            || is_list && (path.contains("requirements") || name.starts_with("constraints"))
    }
}

fn graft_pyproject(host: &str, donor: &str) -> Option<String> {
    ["pytest", "tox"].iter().try_fold(host.to_owned(), |host, tool| graft_tool(&host, donor, tool))
}

fn graft_tool(host: &str, donor: &str, tool: &str) -> Option<String> {
    let (mut grafted, donor): (DocumentMut, DocumentMut) =
        (host.parse().ok()?, donor.parse().ok()?);
    let settings = |document: &DocumentMut| document.get("tool")?.get(tool).cloned();
    // Inline, a table prints all that is in it, and belongs nowhere in particular.
    let inline = |settings: Option<Item>| settings.and_then(|settings| settings.into_value().ok());
    let (own, wanted) = (inline(settings(&grafted)), inline(settings(&donor)));
    if own.as_ref().map(ToString::to_string) == wanted.as_ref().map(ToString::to_string) {
        return Some(host.to_owned());
    }
    let tools = grafted.entry("tool").or_insert_with(|| {
        let mut tools = Table::new();
        tools.set_implicit(true);
        tools.into()
    });
    let tools = tools.as_table_like_mut()?;
    tools.remove(tool);
    if let Some(wanted) = wanted {
        tools.insert(tool, wanted.into());
    }
    Some(grafted.to_string())
}

#[expect(clippy::unnecessary_wraps, reason = "it is a `Graft`")]
fn graft_ini(host: &str, donor: &str) -> Option<String> {
    let ((rest, own), (_, wanted)) = (part_sections(host), part_sections(donor));
    if own.trim() == wanted.trim() {
        return Some(host.to_owned());
    }
    // Where they stand together, they keep their place.
    let in_place = host.split_once(&own).filter(|_| !own.is_empty());
    let (above, below) = in_place.unwrap_or((&rest, ""));
    let ending = |text: &str, next: &str| {
        if text.is_empty() || text.ends_with('\n') || next.is_empty() { "" } else { "\n" }
    };
    Some([above, ending(above, &wanted), &wanted, ending(&wanted, below), below].concat())
}

/// An INI file's other sections, and the runner's.
fn part_sections(ini: &str) -> (String, String) {
    let (mut rest, mut runner) = (String::new(), String::new());
    let mut is_runners = false;
    for line in ini.split_inclusive('\n') {
        if let Some(header) = line.strip_prefix('[') {
            is_runners = ["tool:pytest]", "pytest]", "tox]", "tox:", "testenv"]
                .iter()
                .any(|name| header.starts_with(name));
        }
        if is_runners { &mut runner } else { &mut rest }.push_str(line);
    }
    (rest, runner)
}

/// Each `deps` key, with the lines that continue it.
fn tox_dependencies(ini: Option<&Content>) -> Vec<String> {
    let ini = String::from_utf8_lossy(ini.map_or(&[], |content| &content.bytes));
    let key = crate::text::pattern(r"(?m)^(deps|extras|dependency_groups)\s*=.*(\n[ \t]+.*)*");
    key.find_iter(&ini).map(|found| found.as_str().to_owned()).collect()
}

/// Unset for a file that does not parse.
fn dependency_keys(pyproject: Option<&Content>) -> Option<Vec<Option<String>>> {
    let document: DocumentMut =
        str::from_utf8(pyproject.map_or(&[], |content| &content.bytes)).ok()?.parse().ok()?;
    let value = |keys: &&[&str]| {
        let item = keys.iter().try_fold(document.as_item(), |item, key| item.get(key))?;
        Some(item.clone().into_value().ok()?.to_string())
    };
    Some(PYPROJECT_KEYS.iter().map(value).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::FileMode;

    fn changes(path: &str, before: &str, after: &str) -> bool {
        let content = |text: &str| Some(Content { mode: FileMode::Regular, bytes: text.into() });
        Python.changes_dependencies(&FileEdit {
            path: path.into(),
            before: content(before),
            after: content(after),
        })
    }

    #[test]
    fn only_what_is_installed_counts() {
        let before =
            "[project]\nversion = '1'\ndependencies = ['a']\n[dependency-groups]\ndev = ['b']\n";
        assert!(changes("pyproject.toml", before, &before.replace("'a'", "'a', 'c'")));
        assert!(changes("pyproject.toml", before, &before.replace("'b'", "'c'")));
        assert!(!changes("pyproject.toml", before, &before.replace("'1'", "'2'")));
        assert!(changes(
            "tox.ini",
            "deps =\n  a\ncommands = x\n",
            "deps =\n  a\n  b\ncommands = x\n"
        ));
        assert!(!changes("tox.ini", "deps =\n  a\ncommands = x\n", "deps =\n  a\ncommands = y\n"));
        assert!(changes("requirements/test.txt", "a", "b"));
        assert!(!changes("docs/requirements.md", "a", "b"));
    }
}
