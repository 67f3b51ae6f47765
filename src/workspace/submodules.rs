//! Finds each submodule of a revision, at the commit that the revision records.

use std::path::{Component, Path, PathBuf};

use super::WorkspaceError;
use super::git_source::Revision;

/// Submodules may form a circle.
const DEEPEST: usize = 8;

/// The revision and its submodules at any depth, each with its path, outermost first. One that
/// cannot be had is noted and left empty, since it may be a private one that no test needs.
pub fn with_submodules(revision: Revision, cache: &Path) -> Vec<(PathBuf, Revision)> {
    let mut parts = vec![(PathBuf::new(), revision)];
    let mut level = 0..1;
    for _ in 0..DEEPEST {
        for index in level.clone() {
            for submodule in listed_in(&parts[index].1) {
                let path = parts[index].0.join(&submodule.path);
                match submodule.find(&parts[index].1, cache) {
                    Ok(revision) => parts.push((path, revision)),
                    Err(error) => parts[index].1.notes.push(format!(
                        "The submodule {} is left empty: {}",
                        path.display(),
                        error.to_string().lines().next().unwrap_or_default()
                    )),
                }
            }
        }
        level = level.end..parts.len();
    }
    parts
}

struct Submodule {
    name: String,
    /// From the revision's own folder.
    path: PathBuf,
    commit: String,
    url: String,
}

fn listed_in(revision: &Revision) -> Vec<Submodule> {
    let blob = format!("{}:.gitmodules", revision.commit);
    let settings = revision.ask(&["config", "--blob", &blob, "--list", "-z"]).unwrap_or_default();
    let settings: Vec<_> =
        settings.split('\0').filter_map(|entry| entry.split_once('\n')).collect();
    let setting = |name: &str, key: &str| {
        let key = format!("submodule.{name}.{key}");
        settings.iter().rev().find(|(other, _)| *other == key).map(|&(_, value)| value)
    };
    let submodule = |&(key, path): &(&str, &str)| {
        let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
        let is_inside = |path: &&str| {
            Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let own_path = path.strip_prefix(&revision.prefix).filter(is_inside)?;
        let entry = revision.ask(&[
            "--literal-pathspecs",
            "ls-tree",
            "--full-tree",
            &revision.commit,
            "--",
            path,
        ])?;
        let commit = entry.strip_prefix("160000 commit ")?.split('\t').next()?;
        (setting(name, "update") != Some("none") && is_inside(&name)).then_some(Submodule {
            name: name.to_owned(),
            path: own_path.into(),
            commit: commit.to_owned(),
            url: setting(name, "url")?.to_owned(),
        })
    };
    settings.iter().filter_map(submodule).collect()
}

impl Submodule {
    /// In the user's checkout if it is there, and else at its address.
    fn find(&self, parent: &Revision, cache: &Path) -> Result<Revision, WorkspaceError> {
        let stored = parent.ask(&[
            "rev-parse",
            "--path-format=absolute",
            "--git-path",
            &format!("modules/{}", self.name),
        ]);
        let checked_out =
            Some(parent.folder.join(&self.path)).filter(|it| it.join(".git").exists());
        let mut at_hand =
            checked_out.into_iter().chain(stored.map(PathBuf::from)).filter(|it| it.is_dir());
        if let Some(revision) =
            at_hand.find_map(|folder| Revision::in_folder(&folder, &self.commit).ok())
        {
            return Ok(revision);
        }
        let origin = parent.origin().unwrap_or_else(|| {
            parent
                .ask(&["rev-parse", "--show-toplevel"])
                .unwrap_or_else(|| parent.folder.display().to_string())
        });
        let url = resolve(&self.url, &origin);
        // A stranger's repository must not bring one of the user's own before an agent.
        if is_local(&url) && parent.url.as_deref().is_some_and(|url| !is_local(url)) {
            return Err(WorkspaceError::LocalSubmodule { url });
        }
        Revision::at_url(&url, &self.commit, cache)
    }
}

fn is_local(url: &str) -> bool {
    url.starts_with("file:") || !url.split('/').next().is_some_and(|start| start.contains(':'))
}

/// As git reads `../other.git`: from the parent's address, taken as a folder.
fn resolve(url: &str, origin: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let mut base = format!("{}/", origin.trim_end_matches('/'));
    let mut rest = url;
    while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
        if step == ".." {
            base.pop();
            base.truncate(base.rfind(['/', ':']).map_or(0, |end| end + 1));
        }
        rest = after;
    }
    base + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_address_starts_from_the_parents() {
        assert_eq!(resolve("../b.git", "https://git.test/me/a.git"), "https://git.test/me/b.git");
        assert_eq!(resolve("../../you/b", "git@git.test:me/a.git"), "git@git.test:you/b");
        assert_eq!(resolve("./b", "/code/a/"), "/code/a/b");
        assert_eq!(resolve("https://git.test/b", "/code/a"), "https://git.test/b");
    }

    #[test]
    fn paths_and_file_urls_are_local() {
        assert!(is_local("/code/a") && is_local("file:///code/a") && is_local("code/a:b"));
        assert!(!is_local("https://git.test/a") && !is_local("git@git.test:a"));
    }
}
