//! The packages that the user has downloaded already.
//!
//! A cache may hold a later release of the task's own project, which is the answer. So no agent sees
//! one: `setup` copies what the project needs into its private HOME.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use toml_edit::DocumentMut;

use super::settings;
use crate::files::{self, FileError};

/// Files and folders in the user's home that hold keys, for when a task exposes a folder above them.
const PRIVATE: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".git-credentials",
    ".pypirc",
    ".npmrc",
    ".yarnrc.yml",
    ".condarc",
    ".m2",
    ".gradle",
    ".config/gh",
    ".config/gcloud",
    ".config/pypoetry",
    ".local/share/uv/credentials",
    ".env",
    ".aider",
    ".aider.conf.yml",
    ".claude",
    ".claude.json",
    ".codex",
    ".gemini",
    ".qwen",
    ".config/mini-swe-agent",
    ".config/opencode",
    ".local/share/opencode",
];
const PRIVATE_TO_CARGO: &[&str] =
    &["credentials", "credentials.toml", "config", "config.toml", "registry", "git"];
/// The same, inside the prefix of a Node, a conda or a virtual environment.
const PRIVATE_TO_A_PREFIX: &[&str] = &["etc/npmrc", ".condarc", "condarc", "pip.conf", "pkgs"];

/// Where the user's package managers keep things.
#[derive(Clone, Debug)]
pub struct Places {
    pub home: PathBuf,
    pub cargo: PathBuf,
    pub maven: PathBuf,
    go_modules: PathBuf,
}

impl Places {
    pub fn discover(home: PathBuf) -> Self {
        let go_path = go_setting(&home, "GOPATH").and_then(|list| env::split_paths(&list).next());
        let maven_settings = settings::read(&home.join(".m2/settings.xml")).unwrap_or_default();
        let maven =
            settings::elements("localRepository", &maven_settings).pop().and_then(|element| {
                let folder = element.split(['<', '>']).nth(2)?.trim();
                Some(folder.replace("${user.home}", &home.to_string_lossy()).into())
            });
        Self {
            cargo: env::var_os("CARGO_HOME").map_or_else(|| home.join(".cargo"), PathBuf::from),
            maven: maven.unwrap_or_else(|| home.join(".m2/repository")),
            go_modules: go_setting(&home, "GOMODCACHE").map_or_else(
                || go_path.unwrap_or_else(|| home.join("go")).join("pkg/mod"),
                PathBuf::from,
            ),
            home,
        }
    }

    /// What no sandbox shows, though it lies in one of these prefixes or in another shown folder.
    pub fn private(&self, prefixes: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let below = |folder: &Path, names: &[&str]| -> Vec<PathBuf> {
            names.iter().map(|name| folder.join(name)).collect()
        };
        let mut private =
            [below(&self.home, PRIVATE), below(&self.cargo, PRIVATE_TO_CARGO)].concat();
        private.extend(prefixes.iter().flat_map(|prefix| below(prefix, PRIVATE_TO_A_PREFIX)));
        private.push(self.go_modules.clone());
        private.retain(|path| path.exists());
        private
    }

    /// The caches that `setup` may read. The settings in its HOME and environment lead there.
    pub fn for_setup(&self) -> [PathBuf; 2] {
        [self.maven.clone(), self.go_downloads()]
    }

    /// Go's own cache has the layout of a proxy, and so can stand in front of the user's.
    pub fn go_proxy(&self) -> Option<String> {
        let cache = Some(self.go_downloads()).filter(|cache| cache.is_dir());
        let cache = cache.and_then(|cache| url::Url::from_file_path(cache).ok());
        match (cache, go_setting(&self.home, "GOPROXY")) {
            (Some(cache), Some(own)) => Some(format!("{cache},{own}")),
            (Some(cache), None) => Some(format!("{cache},https://proxy.golang.org,direct")),
            (None, own) => own,
        }
    }

    fn go_downloads(&self) -> PathBuf {
        self.go_modules.join("cache/download")
    }

    /// Copies the crates that a `Cargo.lock` names, with their entries in the registry's index.
    pub fn copy_crates(&self, lockfile: &[u8], private_home: &Path) -> Result<(), FileError> {
        let Ok(lock) = String::from_utf8_lossy(lockfile).parse::<DocumentMut>() else {
            return Ok(());
        };
        let packages = lock.get("package").and_then(|packages| packages.as_array_of_tables());
        let (from, to) = (self.cargo.join("registry"), private_home.join(".cargo/registry"));
        let copy = |path: PathBuf| {
            files::read(&from.join(&path))
                .map_or(Ok(()), |bytes| files::write(&to.join(path), bytes))
        };
        for registry in files::list(&from.join("cache")).unwrap_or_default() {
            let registry = registry.file_name().unwrap_or_default();
            let (cache, index) =
                (Path::new("cache").join(registry), Path::new("index").join(registry));
            for package in packages.into_iter().flatten().filter(|it| it.contains_key("checksum")) {
                let word = |key| package.get(key)?.as_str().filter(|word| is_plain(word));
                let Some((name, version)) = word("name").zip(word("version")) else { continue };
                copy(cache.join(format!("{name}-{version}.crate")))?;
                copy(index.join(".cache").join(index_entry(&name.to_lowercase())))?;
            }
            copy(index.join("config.json"))?;
        }
        Ok(())
    }
}

/// A lockfile is a repository's or a patch's, and must not lead out of the cache.
fn is_plain(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphanumeric())
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_+.".contains(letter))
        && !word.contains("..")
}

fn index_entry(name: &str) -> String {
    match name.len() {
        length @ (1 | 2) => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}

/// From the environment, or else as `go env -w` has stored it.
fn go_setting(home: &Path, name: &str) -> Option<String> {
    let stored = || {
        let file = settings::read(&home.join(".config/go/env"))?;
        file.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    };
    env::var(name).ok().or_else(stored).filter(|value| !value.is_empty())
}
