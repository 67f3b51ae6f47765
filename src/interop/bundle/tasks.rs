//! Makes a task's definition fit to travel: its source is pinned or packed, and it names nothing
//! of the author's machine.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::export::Export;
use super::scrub::Kind;
use super::{BundleError, SCRIPTS, SOURCES, Withheld, private, trust};
use crate::config::{ArchiveLocation, Contestant, Entrant, Source, Task};
use crate::files::{self, FileContext};
use crate::record::TaskRecord;
use crate::workspace::{self, Site, SourceFiles};

/// Grading reads none of these, or does not mind a changed word in them.
const SCRUBBED_KEYS: &[&str] = &["from_bundle", "hosts"];
/// Above this, a file that a command names is a program and no script.
const LARGEST_SCRIPT: u64 = 1 << 20;

impl Export<'_> {
    /// The source as a reader gets it.
    pub(super) fn pack_source(
        &mut self,
        task: &Task,
        record: &TaskRecord,
        site: &Site,
        withheld: &mut Withheld,
    ) -> Result<Source, BundleError> {
        let mut task = task.clone();
        record.commit.as_ref().inspect(|commit| task.source.pin(commit));
        let may_pin = !self.choices.with_remote_sources;
        match &task.source {
            Source::Image | Source::Nothing => return Ok(task.source),
            Source::GitUrl { url, .. }
            | Source::Archive { location: ArchiveLocation::Url(url), sha256: Some(_) }
                if may_pin && trust::is_public(url) =>
            {
                return Ok(task.source);
            }
            _ => {}
        }

        let source = SourceFiles::get(&task, site)
            .map_err(|cause| BundleError::Source { task: task.name.clone(), cause })?;
        let digest = source.digest()?;
        match &record.environment {
            Some(then) if then.source_sha256 != digest => {
                return Err(BundleError::OtherSource(task.name));
            }
            None if record.commit.is_none() => self.warnings.push(format!(
                "{}: the run does not say what its source was, so today's is packed. Check the \
                 bundle before you publish it.",
                task.name
            )),
            _ => {}
        }
        if let Some(pinned) = may_pin.then(|| pin_archive(&task, site, &digest)).flatten() {
            return Ok(pinned);
        }

        let with_ignored = self.choices.with_ignored;
        if !with_ignored {
            let ignored = source.ignored_paths().into_iter().map(|it| it.display().to_string());
            let ignored = ignored.map(|path| self.scrubber.scrub_text(&path, Kind::Word));
            withheld.ignored_files.extend(ignored);
        }
        let folder = self.stage.join(SOURCES);
        let mut carried = source.pack(&folder, with_ignored, |path, bytes| {
            let name = format!("the source's {}", path.display());
            self.inspect(&name, &[path.as_os_str().as_encoded_bytes(), b"\n", bytes].concat());
        })?;
        carried.archive = Path::new(SOURCES).join(carried.archive.file_name().unwrap_or_default());
        carried.origin = carried.origin.as_deref().and_then(without_login);
        Ok(Source::Carried(carried))
    }

    /// What grading reads stays as it is, unless it can be withheld whole.
    pub(super) fn clean_definition(
        &mut self,
        record: &TaskRecord,
        source: &Source,
        withheld: &mut Withheld,
    ) -> Result<Value, BundleError> {
        let Value::Object(mut keys) = record.definition.clone() else { return Ok(Value::Null) };
        keys.insert("file".into(), "".into());
        keys.insert("source".into(), serde_json::to_value(source).cannot("record", &self.stage)?);
        for (key, name) in [("hidden_tests", "hidden-tests"), ("reference", "reference")] {
            if let Some(path) = keys.get_mut(key).filter(|path| path.is_string()) {
                *path = format!("tasks/{}/{name}.patch", record.name).into();
            }
        }
        let exposed = keys.insert("expose".into(), Value::Array(Vec::new())).unwrap_or_default();
        for path in exposed.as_array().into_iter().flatten().filter_map(Value::as_str) {
            let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            withheld.exposed.push(self.scrubber.scrub_text(&name, Kind::Word));
        }
        withheld.exposed.dedup();
        if let Some(Value::Object(env)) = keys.get_mut("env") {
            env.retain(|name, value| {
                let found = self.scrubber.find(value.as_str().unwrap_or_default().as_bytes());
                let is_private = private::is_credential(name) || !found.is_empty();
                let is_kept = !is_private || self.choices.public_variables.contains(name);
                withheld.variables.extend((!is_kept).then(|| name.clone()));
                is_kept
            });
        }
        for (key, value) in &mut keys {
            if SCRUBBED_KEYS.contains(&key.as_str()) {
                self.scrubber.scrub_json(value, Kind::Word);
            } else if key != "env" {
                let name = format!("`{key}` of the task {}", record.name);
                self.inspect(&name, value.to_string().as_bytes());
            }
        }
        Ok(keys.into())
    }

    /// A command's script goes along to be read, and is never run.
    pub(super) fn pack_script(&self, contestant: &Contestant) -> Result<(), BundleError> {
        for script in scripts_of(contestant) {
            let folder = self.stage.join(SCRIPTS).join(&contestant.name);
            let text = files::read(&script)?;
            let copy = folder.join(script.file_name().unwrap_or_default());
            files::write(&copy, self.scrubber.scrub(&text, Kind::Word))?;
        }
        Ok(())
    }
}

/// The text files beside the lineup that a command starts, by themselves or with an interpreter.
pub fn scripts_of(contestant: &Contestant) -> Vec<PathBuf> {
    let Entrant::Command { command, folder } = &contestant.entrant else { return Vec::new() };
    let Ok(folder) = folder.canonicalize() else { return Vec::new() };
    let named = crate::agent::files_started_by(command, &folder).into_iter();
    let is_beside = |file: &PathBuf| {
        file.canonicalize().is_ok_and(|it| it.starts_with(folder.parent().unwrap_or(&folder)))
    };
    let is_script = |file: &PathBuf| {
        file.metadata().is_ok_and(|file| file.len() <= LARGEST_SCRIPT)
            && files::read(file).is_ok_and(|bytes| !bytes.contains(&0))
    };
    named.filter(is_beside).filter(is_script).collect()
}

/// An archive that the task left unpinned, if its address still gives the run's files.
fn pin_archive(task: &Task, site: &Site, digest: &str) -> Option<Source> {
    let Source::Archive { location: location @ ArchiveLocation::Url(url), .. } = &task.source
    else {
        return None;
    };
    let sha256 = trust::is_public(url).then(|| workspace::digest_at(url, task).ok())??;
    let source = Source::Archive { location: location.clone(), sha256: Some(sha256) };
    let today = SourceFiles::get(&Task { source: source.clone(), ..task.clone() }, site).ok()?;
    (today.digest().ok()? == digest).then_some(source)
}

/// Unset for a path, which would only tell where the author keeps things.
fn without_login(address: &str) -> Option<String> {
    match url::Url::parse(address) {
        Ok(url) => Some(format!("https://{}{}", url.host_str()?, url.path())),
        Err(_) => address
            .split('/')
            .next()?
            .contains(':')
            .then(|| address.split_once('@').map_or(address, |(_, rest)| rest).to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_keeps_its_host_and_repository_and_nothing_else() {
        for (origin, kept) in [
            ("https://me:pw@git.test/a/b.git?k=1", Some("https://git.test/a/b.git")),
            ("me@git.test:a/b.git", Some("git.test:a/b.git")),
            ("file:///code/a", None),
            ("/code/a", None),
        ] {
            assert_eq!(without_login(origin).as_deref(), kept);
        }
    }
}
