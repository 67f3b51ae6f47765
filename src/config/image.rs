//! The container image that a task runs in.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::source::SourceKeys;
use super::yaml::{Document, Spanned};
use super::{ConfigError, Source, Task};
use crate::text;

/// A workspace at one of these would cover what every container needs.
const NEEDED_FOLDERS: &[&str] = &["/", "/bin", "/etc", "/lib", "/lib64", "/sbin", "/tmp", "/usr"];
/// So would one anywhere inside these.
const KERNEL_FOLDERS: &[&str] = &["/dev", "/proc", "/run", "/sys"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub name: String,
    /// Where the workspace is mounted.
    pub workdir: Option<PathBuf>,
    /// A shell line that sets up the environment, in place of the image's profile.
    pub activate: Option<String>,
    /// The only id that the name may stand for. It is set for a run that has begun.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

/// The keys of a task that describe its image.
pub(super) struct ImageKeys<'a> {
    pub image: Option<&'a Spanned<String>>,
    pub workdir: Option<&'a Spanned<String>>,
    pub activate: Option<&'a Spanned<String>>,
}

impl Image {
    pub(super) fn read(
        document: &Document,
        keys: &ImageKeys<'_>,
    ) -> Result<Option<Self>, ConfigError> {
        let Some(written) = keys.image else {
            let others = [("workdir", keys.workdir), ("activate", keys.activate)];
            return match others.into_iter().find_map(|(key, value)| Some((key, value?))) {
                Some((key, value)) => Err(document.error_at(
                    value,
                    format!("`{key}` is for a task with an `image`. Add one, or remove `{key}`."),
                )),
                None => Ok(None),
            };
        };
        let name = written.value.trim();
        // Nothing else is an image's name, and a dash in front would make it a flag.
        if !text::pattern(r"^[A-Za-z0-9][A-Za-z0-9_.:/@-]*$").is_match(name) || name.contains("//")
        {
            return Err(document.error_at(
                written,
                "`image` must be the name of an image, such as `docker.io/library/python:3.12`.",
            ));
        }
        Ok(Some(Self {
            name: name.to_owned(),
            workdir: keys.workdir.map(|written| read_workdir(document, written)).transpose()?,
            activate: keys.activate.map(|written| written.value.clone()),
            id: None,
        }))
    }

    /// The task's source. Where the task names none, it is the image's own tree.
    pub(super) fn source(
        &self,
        document: &Document,
        keys: &SourceKeys<'_>,
    ) -> Result<Source, ConfigError> {
        if keys.repo.or(keys.fetch).is_some() {
            return Source::read(document, keys);
        }
        if self.workdir.is_none() {
            return Err(document.error(
                "the task has no source. Add `repo:`, or `workdir:` with the place of the \
                 repository in the image.",
            ));
        }
        match keys.rev.or(keys.sha256) {
            Some(pin) => Err(document.error_at(
                pin,
                "the tree is the image's own, as it stands there. Remove this key, and pin the \
                 image with `image: NAME@sha256:DIGEST`.",
            )),
            None => Ok(Source::Image),
        }
    }
}

impl Task {
    /// Refuses any other image under the same name, as a run that has begun must.
    pub fn hold_to_image(&mut self, id: Option<&str>) {
        if let Some(image) = &mut self.image {
            image.id = id.map(str::to_owned);
        }
    }
}

fn read_workdir(document: &Document, written: &Spanned<String>) -> Result<PathBuf, ConfigError> {
    let path: PathBuf = Path::new(written.value.trim()).components().collect();
    let problem = if !path.is_absolute() || path.components().any(|it| it == Component::ParentDir) {
        "`workdir` must be a full path in the image, such as `/testbed`."
    } else if NEEDED_FOLDERS.iter().any(|folder| path == Path::new(folder))
        || KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder))
    {
        "the workspace cannot be mounted there, since the container needs that folder. Give \
         `workdir` another, such as `/testbed`."
    } else {
        return Ok(path);
    };
    Err(document.error_at(written, problem))
}
