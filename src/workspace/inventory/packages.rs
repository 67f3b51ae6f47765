//! The packages that `setup` resolved, read from the files that each installer leaves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::files::{self, FileError};
use crate::record::Versions;
use crate::sandbox::Folders;
use crate::workspace::Snapshot;

/// Its ecosystem, name and version.
type Package = (&'static str, String, String);

/// They hold copies and builds, which say nothing of what is installed.
const SKIPPED: &[&str] = &[".git", ".cache", ".cargo", ".npm", "target", "__pycache__"];

pub fn installed(
    folders: &Folders,
    snapshot: &Snapshot,
) -> Result<BTreeMap<String, Versions>, FileError> {
    let mut found = BTreeSet::new();
    for root in [&folders.workspace, &folders.home] {
        let is_entered = |path: &Path, _| !SKIPPED.iter().any(|name| path.ends_with(name));
        for (path, _) in files::walk(root, is_entered)? {
            if path == Path::new("Cargo.lock") || !snapshot.tracks(&path) {
                let read = || files::read_untrusted(&root.join(&path)).unwrap_or_default();
                found.extend(packages_at(&path.to_string_lossy(), read).unwrap_or_default());
            }
        }
    }
    let mut all: BTreeMap<String, Versions> = BTreeMap::new();
    for (ecosystem, name, version) in found {
        let versions = all.entry(ecosystem.to_owned()).or_default().entry(name).or_default();
        *versions = if versions.is_empty() { version } else { format!("{versions}, {version}") };
    }
    Ok(all)
}

fn packages_at(path: &str, read: impl Fn() -> Vec<u8>) -> Option<Vec<Package>> {
    let one = |ecosystem, name: &str, version: &str| {
        Some(vec![(ecosystem, name.to_owned(), version.to_owned())])
    };
    let parts: Vec<&str> = path.split('/').collect();
    match parts[..] {
        ["Cargo.lock"] => locked_crates(&String::from_utf8_lossy(&read())),
        [.., "site-packages" | "dist-packages", folder] => {
            let (name, version) = folder.strip_suffix(".dist-info")?.split_once('-')?;
            one("python", &name.to_lowercase().replace(['_', '.'], "-"), version)
        }
        [.., "node_modules", _, "package.json"] => npm_package(&read()),
        [.., "node_modules", scope, _, "package.json"] if scope.starts_with('@') => {
            npm_package(&read())
        }
        [.., "@v", file] => {
            let module = path.split_once("mod/cache/download/")?.1.split_once("/@v/")?.0;
            one("go", module, file.strip_suffix(".zip")?)
        }
        [".m2", "repository", ref group @ .., artifact, version, file]
            if file.strip_suffix(".jar").is_some() =>
        {
            one("maven", &format!("{}:{artifact}", group.join(".")), version)
        }
        [".gradle", .., "files-2.1", group, artifact, version] => {
            one("maven", &format!("{group}:{artifact}"), version)
        }
        _ => None,
    }
}

fn npm_package(manifest: &[u8]) -> Option<Vec<Package>> {
    let manifest: serde_json::Value = serde_json::from_slice(manifest).ok()?;
    let text = |key: &str| manifest[key].as_str().map(str::to_owned);
    Some(vec![("npm", text("name")?, text("version")?)])
}

/// The workspace's own crates have no `source`.
fn locked_crates(lockfile: &str) -> Option<Vec<Package>> {
    let lockfile: toml_edit::DocumentMut = lockfile.parse().ok()?;
    let package = |table: &toml_edit::Table| {
        let text = |key| table.get(key)?.as_str().map(str::to_owned);
        text("source").and(Some(("cargo", text("name")?, text("version")?)))
    };
    Some(lockfile.get("package")?.as_array_of_tables()?.iter().filter_map(package).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_installers_files_name_their_package() {
        let npm = r#"{"name": "@a/b", "version": "2.0.0"}"#;
        let lock = "[[package]]\nname = 'own'\nversion = '1'\n\
                    [[package]]\nname = 'itoa'\nversion = '1.0.1'\nsource = 'registry'";
        for (path, content, expected) in [
            (".venv/lib/python3.13/site-packages/Py_Y-6.0.dist-info", "", "python py-y 6.0"),
            (".venv/lib/python3.13/site-packages/pip/_vendor/a-1.dist-info", "", ""),
            ("node_modules/@a/b/package.json", npm, "npm @a/b 2.0.0"),
            ("node_modules/c/dist/package.json", npm, ""),
            ("Cargo.lock", lock, "cargo itoa 1.0.1"),
            ("go/pkg/mod/cache/download/x.test/m/@v/v1.2.0.zip", "", "go x.test/m v1.2.0"),
            ("go/pkg/mod/cache/download/x.test/m/@v/v1.1.0.mod", "", ""),
            (".m2/repository/org/x/y/4.1/y-4.1.jar", "", "maven org.x:y 4.1"),
            (".gradle/caches/modules-2/files-2.1/org.x/y/4.1", "", "maven org.x:y 4.1"),
        ] {
            let found = packages_at(path, || content.into()).unwrap_or_default().into_iter();
            let found: Vec<_> = found.map(|(a, b, c)| format!("{a} {b} {c}")).collect();
            assert_eq!(found.join("; "), expected, "{path}");
        }
    }
}
