//! Where a task's repository comes from.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ConfigError;
use super::yaml::{Document, Spanned};

const ARCHIVE_ENDINGS: &[&str] =
    &[".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz", ".zip", ".crate", ".whl"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    GitUrl {
        url: String,
        rev: String,
    },
    /// A repository on this machine, or a folder inside one.
    GitPath {
        path: PathBuf,
        rev: String,
    },
    Folder {
        path: PathBuf,
    },
    Archive {
        location: ArchiveLocation,
        sha256: Option<String>,
    },
    /// A command that leaves a tree, or one archive.
    Fetch {
        command: String,
        sha256: Option<String>,
    },
    /// The files that came with a bundle.
    Carried(super::Carried),
    /// The tree that the task's image holds at its `workdir`.
    Image,
    /// An empty tree, for a question.
    Nothing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ArchiveLocation {
    Path(PathBuf),
    Url(String),
}

/// The keys of a task that describe its source.
pub(super) struct SourceKeys<'a> {
    pub repo: Option<&'a Spanned<String>>,
    pub rev: Option<&'a Spanned<String>>,
    pub fetch: Option<&'a Spanned<String>>,
    pub sha256: Option<&'a Spanned<String>>,
}

impl Source {
    pub(super) fn read(document: &Document, keys: &SourceKeys<'_>) -> Result<Self, ConfigError> {
        let sha256 = keys.sha256.map(|written| read_sha256(document, written)).transpose()?;
        let source = match (keys.repo, keys.fetch) {
            (Some(repo), None) => Self::from_repo(document, repo, keys.rev, sha256)?,
            (None, Some(fetch)) => Self::Fetch { command: fetch.value.clone(), sha256 },
            (Some(_), Some(fetch)) => {
                return Err(document
                    .error_at(fetch, "`fetch` stands in place of `repo`. Keep one of them."));
            }
            (None, None) => {
                return Err(document.error(
                    "the task has no source. Add `repo:` with a git URL, a folder or an archive, \
                     or `fetch:` with a command.",
                ));
            }
        };
        let is_git = matches!(source, Self::GitUrl { .. } | Self::GitPath { .. });
        let is_archive = matches!(source, Self::Archive { .. } | Self::Fetch { .. });
        match (keys.rev, keys.sha256) {
            (Some(rev), _) if !is_git => {
                Err(document.error_at(rev, "`rev` needs a git repository, and this source is not one. Remove `rev`."))
            }
            (_, Some(sha256)) if !is_archive => Err(document.error_at(
                sha256,
                "`sha256` pins an archive, and this source is not one. Pin a git repository with `rev`.",
            )),
            _ => Ok(source),
        }
    }

    fn from_repo(
        document: &Document,
        repo: &Spanned<String>,
        rev: Option<&Spanned<String>>,
        sha256: Option<String>,
    ) -> Result<Self, ConfigError> {
        let written = repo.value.trim();
        let rev_or_head = rev.map_or("HEAD", |rev| rev.value.trim()).to_owned();
        let file_url = url::Url::parse(written).ok().and_then(|url| url.to_file_path().ok());
        if let Some(path) = file_url.filter(|path| written.starts_with("file:") && path.is_file()) {
            return Ok(Self::Archive { location: ArchiveLocation::Path(path), sha256 });
        }
        if is_url(written) && !document.host_path(written).exists() {
            let url = written.to_owned();
            return Ok(
                if is_archive_url(written)
                    || sha256.is_some() && written.starts_with("http") && rev.is_none()
                {
                    Self::Archive { location: ArchiveLocation::Url(url), sha256 }
                } else {
                    Self::GitUrl { url, rev: rev_or_head }
                },
            );
        }
        let path = document.existing_path("repo", repo)?;
        Ok(if path.is_file() {
            Self::Archive { location: ArchiveLocation::Path(path), sha256 }
        } else if is_repository(&path) || rev.is_some() && path.ancestors().any(is_repository) {
            Self::GitPath { path, rev: rev_or_head }
        } else {
            Self::Folder { path }
        })
    }

    /// The source that `--repo` names. With a `rev`, a folder inside a repository is a git source.
    pub fn from_flag(repo: &str, rev: Option<&str>) -> Result<Self, ConfigError> {
        let (url, at) = (repo.trim().to_owned(), rev.unwrap_or("HEAD").to_owned());
        let archive = |location| Self::Archive { location, sha256: None };
        Ok(match super::with_home(&url).canonicalize() {
            Ok(path) if path.is_file() => archive(ArchiveLocation::Path(path)),
            Ok(path)
                if is_repository(&path) || rev.is_some() && path.ancestors().any(is_repository) =>
            {
                Self::GitPath { path, rev: at }
            }
            Ok(path) => Self::Folder { path },
            Err(_) if is_archive_url(&url) => archive(ArchiveLocation::Url(url)),
            Err(_) if is_url(&url) => Self::GitUrl { url, rev: at },
            Err(_) => {
                return Err(ConfigError::Usage(format!(
                    "--repo names `{url}`, which does not exist. Give a path, or a whole URL such \
                     as https://github.com/OWNER/NAME."
                )));
            }
        })
    }

    /// Holds a git source to one commit, wherever its `rev` has moved since.
    pub fn pin(&mut self, commit: &str) {
        if let Self::GitUrl { rev, .. } | Self::GitPath { rev, .. } = self {
            commit.clone_into(rev);
        }
    }

    /// The source's own place on this machine, if it has one.
    pub fn local_path(&self) -> Option<PathBuf> {
        match self {
            Self::GitPath { path, .. }
            | Self::Folder { path }
            | Self::Archive { location: ArchiveLocation::Path(path), .. } => Some(path.clone()),
            Self::Carried(carried) => Some(carried.archive.clone()),
            Self::GitUrl { url, .. } if url.starts_with("file:") => {
                url::Url::parse(url).ok()?.to_file_path().ok()?.canonicalize().ok()
            }
            Self::GitUrl { .. }
            | Self::Archive { .. }
            | Self::Fetch { .. }
            | Self::Image
            | Self::Nothing => None,
        }
    }
}

fn read_sha256(document: &Document, written: &Spanned<String>) -> Result<String, ConfigError> {
    let digest = written.value.trim().trim_start_matches("sha256:").to_lowercase();
    if digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(digest);
    }
    Err(document
        .error_at(written, "`sha256` must be 64 hexadecimal digits, as `sha256sum` prints them."))
}

/// Git reads a colon before the first slash as `host:path`, and that covers `https://` too.
fn is_url(written: &str) -> bool {
    written.split('/').next().is_some_and(|start| start.contains(':'))
}

fn is_archive_url(url: &str) -> bool {
    let path = url.split(['?', '#']).next().unwrap_or(url).to_lowercase();
    url.starts_with("http") && ARCHIVE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

fn is_repository(path: &Path) -> bool {
    path.join(".git").exists() || path.join("HEAD").is_file() && path.join("objects").is_dir()
}
