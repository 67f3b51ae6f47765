//! Whether an edit changes what `setup` would install.

use toml_edit::DocumentMut;

use crate::patch::{Content, FileEdit};

const DEPENDENCY_FILES: &[&str] = &[
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "Pipfile.lock",
    "poetry.lock",
    "pdm.lock",
    "uv.lock",
    "pylock.toml",
    "environment.yml",
    "package.json",
    "package-lock.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "Cargo.toml",
    "Cargo.lock",
    "go.mod",
    "go.sum",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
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
];

pub fn changes_dependencies(edit: &FileEdit) -> bool {
    let path = edit.name();
    let name = path.rsplit('/').next().unwrap_or_default();
    if name == "pyproject.toml" {
        return dependency_keys(edit.before.as_ref()) != dependency_keys(edit.after.as_ref());
    }
    let is_list = edit.path.extension().is_some_and(|ending| ending == "txt" || ending == "in");
    DEPENDENCY_FILES.contains(&name)
        || is_list && (path.contains("requirements") || name.starts_with("constraints"))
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
        changes_dependencies(&FileEdit {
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
        assert!(changes("requirements/test.txt", "a", "b"));
        assert!(!changes("docs/requirements.md", "a", "b"));
    }
}
