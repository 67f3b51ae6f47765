//! What a bundle's task may ask of the machine that reads it. It is a stranger's, so it names no
//! path there, and runs nothing outside the sandbox.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::{SOURCES, Withheld};
use crate::config::{ArchiveLocation, Carried, FromBundle, Image, Source, Task};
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
    expect_safe_source(record)?;
    if let Source::Carried(carried) = &mut task.source {
        carried.archive = bundle.path().join(&carried.archive);
    }
    task.image.as_ref().map(admit_image).transpose()?;
    // Held to some id, it may share a run with tasks that have no image.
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
        // `apply` would ask its server, with the user's token.
        issue: None,
        hidden_tests: task.hidden_tests.map(|_| frozen.key_part(KeyPart::HiddenTests)),
        reference: task.reference.map(|_| frozen.key_part(KeyPart::Reference)),
        expose: grants.expose.clone(),
        from_bundle: Some(FromBundle { environment, lacks }),
        ..task
    })
}

/// Every reader of a bundle relies on this, since even `apply` looks at a task's source.
pub fn expect_safe_source(record: &TaskRecord) -> Result<(), String> {
    let is_hex = |text: &str, lengths: &[usize]| {
        lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let is_safe = match Source::deserialize(&record.definition["source"]) {
        Ok(Source::Carried(Carried { archive, sha256, .. })) => {
            is_hex(&sha256, &[64]) && archive == Path::new(SOURCES).join(format!("{sha256}.tar"))
        }
        // Only someone who already has a repository can name one of its commits.
        Ok(Source::GitUrl { url, rev }) => {
            is_public(&url) && is_hex(&rev, &[40, 64]) && record.commit == Some(rev)
        }
        Ok(Source::Archive { location: ArchiveLocation::Url(url), sha256 }) => {
            is_public(&url) && sha256.is_some()
        }
        Ok(Source::Image | Source::Nothing) => true,
        _ => false,
    };
    let why = "its source is neither in the bundle nor pinned at a public address";
    if is_safe { Ok(()) } else { Err(why.to_owned()) }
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
