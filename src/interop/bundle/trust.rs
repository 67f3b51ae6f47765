//! What a bundle's task may ask of the machine that reads it. It is a stranger's, so it names no
//! path there, and runs nothing outside the sandbox.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use super::{SOURCES, Withheld};
use crate::config::{ArchiveLocation, FromBundle, Image, Source, Task};
use crate::record::TaskRecord;
use crate::store::{KeyPart, RunFolder};
use crate::text;

/// The sandbox's own program starts with the task's variables, and would obey these on the host.
const LOADER_VARIABLES: &str = r"^(LD_|MALLOC_|GLIBC_|GCONV_PATH$|LOCPATH$|NLSPATH$)";
/// With one of these in front, podman reads an image from a path.
const TRANSPORTS: &str = r"^(dir|oci|sif|tarball|ostree|[a-z]+-(archive|daemon|storage)):";

/// What the reader chooses to give a bundle's tasks.
#[derive(Default)]
pub struct Grants {
    pub expose: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
}

/// Whether anyone can get what is at this address, with no login of the author's or the reader's.
pub fn is_public(address: &str) -> bool {
    url::Url::parse(address).is_ok_and(|url| {
        ["https", "http", "git"].iter().any(|it| address.starts_with(&format!("{it}://")))
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
    })
}

/// The task, or why it is refused.
pub fn admit(
    record: &TaskRecord,
    bundle: &RunFolder,
    mut withheld: Withheld,
    grants: &Grants,
) -> Result<Task, String> {
    let mut task: Task = serde_json::from_value(record.definition.clone())
        .map_err(|error| format!("its definition cannot be read ({error})"))?;
    if task.kind != record.kind {
        return Err("it is of two kinds".to_owned());
    }
    if !task.expose.is_empty() {
        return Err("it asks to `expose` paths of this machine".to_owned());
    }
    task.source = admit_source(task.source, record, bundle.path())?;
    task.image.as_ref().map(admit_image).transpose()?;
    task.hold_to_image(record.image_id.as_deref().or(Some("")));

    let loader = text::pattern(LOADER_VARIABLES);
    let is_unsafe = |name: &String| loader.is_match(name) || name.contains(['=', '\0']);
    let dropped = task.env.extract_if(.., |name, _| is_unsafe(name));
    withheld.variables.extend(dropped.map(|(name, _)| name));
    withheld.variables.retain(|name| !grants.env.contains_key(name));
    if !grants.expose.is_empty() {
        withheld.exposed.clear();
    }
    task.env.extend(grants.env.clone());
    let frozen = bundle.task(&record.name);
    let (environment, lacks) = (record.environment.clone(), withheld.describe());
    Ok(Task {
        name: record.name.clone(),
        file: PathBuf::new(),
        hidden_tests: task.hidden_tests.map(|_| frozen.key_part(KeyPart::HiddenTests)),
        reference: task.reference.map(|_| frozen.key_part(KeyPart::Reference)),
        expose: grants.expose.clone(),
        from_bundle: Some(FromBundle { environment, lacks }),
        ..task
    })
}

fn admit_source(source: Source, record: &TaskRecord, root: &Path) -> Result<Source, String> {
    let is_hex = |text: &str, lengths: &[usize]| {
        lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    match source {
        Source::Carried(mut carried) if is_hex(&carried.sha256, &[64]) => {
            carried.archive = root.join(SOURCES).join(format!("{}.tar", carried.sha256));
            Ok(Source::Carried(carried))
        }
        // Only someone who already has a repository can name one of its commits.
        Source::GitUrl { ref url, ref rev }
            if is_public(url) && is_hex(rev, &[40, 64]) && record.commit.as_ref() == Some(rev) =>
        {
            Ok(source)
        }
        Source::Archive { location: ArchiveLocation::Url(ref url), sha256: Some(_) }
            if is_public(url) =>
        {
            Ok(source)
        }
        Source::Image | Source::Nothing => Ok(source),
        _ => Err("its source is neither in the bundle nor pinned at a public address".to_owned()),
    }
}

fn admit_image(image: &Image) -> Result<(), String> {
    let is_name = text::pattern(r"^[A-Za-z0-9][\w.:/@-]*$").is_match(&image.name)
        && !image.name.contains(":/")
        && !text::pattern(TRANSPORTS).is_match(&image.name);
    let is_plain = |workdir: &Path| {
        text::pattern(r"^/[\w./ +-]+$").is_match(&workdir.to_string_lossy())
            && workdir.components().all(|part| part != Component::ParentDir)
    };
    if is_name && image.workdir.as_deref().is_none_or(is_plain) {
        Ok(())
    } else {
        Err("its `image` or `workdir` could lead to a path of this machine".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_address_that_needs_no_login_is_public() {
        assert!(is_public("https://git.test/a.git") && is_public("git://git.test/a"));
        for address in [
            "https://me:pw@git.test/a",
            "https://git.test/a.zip?token=1",
            "git@git.test:a",
            "ssh://git.test/a",
            "file:///code/a",
            "/code/a",
            "ext::sh",
        ] {
            assert!(!is_public(address), "{address}");
        }
    }

    #[test]
    fn an_image_is_a_name_and_never_a_path() {
        let admits = |name: &str, workdir: &str| {
            let workdir = Some(workdir.into());
            admit_image(&Image { name: name.into(), workdir, activate: None, id: None }).is_ok()
        };
        assert!(admits("localhost:5000/a/b:1", "/testbed") && admits("python:3.12", "/a b"));
        for name in ["dir:/code", "oci-archive:a.tar", "--privileged", "dir:code"] {
            assert!(!admits(name, "/testbed"), "{name}");
        }
        assert!(!admits("a", "/a,source=/code") && !admits("a", "/a/../etc") && !admits("a", "a"));
    }
}
