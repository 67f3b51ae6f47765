//! Makes a run of many tasks and many saved patches as cheap to plan as a run of a few.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Entry, Event, Observer, RunError};
use crate::config::{ConfigError, PatchSets};
use crate::{files, text};

/// Gives each contestant its own patch for each task. One that has none does not attempt the task,
/// and a task that nobody attempts is dropped.
pub fn deal(entries: Vec<Entry>, observer: &Observer) -> Result<Vec<Entry>, ConfigError> {
    let mut sets = PatchSets::default();
    let mut lacking: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut dealt = Vec::new();
    for mut entry in entries {
        let written = std::mem::take(&mut entry.lineup);
        let had_contestants = !written.is_empty();
        for contestant in written {
            let name = contestant.name.clone();
            match sets.for_task(contestant, &entry.task.name)? {
                Some(contestant) => entry.lineup.push(contestant),
                None => lacking.entry(name).or_default().push(entry.task.name.clone()),
            }
        }
        if !entry.lineup.is_empty() || !had_contestants {
            dealt.push(entry);
        }
    }
    if let Some(tasks) = lacking.values().next().filter(|_| dealt.is_empty()) {
        return Err(ConfigError::Usage(format!(
            "no contestant has a patch for {}. A `patches` folder holds a file named for each task, \
             such as {}.patch.",
            text::some_of(tasks),
            tasks[0]
        )));
    }
    for (contestant, tasks) in lacking {
        observer(Event::Note(&format!(
            "{contestant} has no patch, and so no trial, for {}.",
            text::some_of(&tasks)
        )));
    }
    Ok(dealt)
}

/// Puts a folder in place of its many secret files, where it holds nothing but files of their
/// kind. Every sandbox that starts looks at every secret.
pub fn condense(secrets: &mut Vec<PathBuf>) {
    const MANY: usize = 32;
    let mut siblings: BTreeMap<&Path, BTreeSet<&Path>> = BTreeMap::new();
    for secret in secrets.iter() {
        siblings.entry(secret.parent().unwrap_or(secret)).or_default().insert(secret);
    }
    let mut condensed = BTreeSet::new();
    for (folder, paths) in siblings {
        let ending = paths.first().and_then(|path| path.extension());
        let is_alike = |other: &PathBuf| other.extension() == ending && other.is_file();
        if paths.len() >= MANY && files::list(folder).is_ok_and(|all| all.iter().all(is_alike)) {
            condensed.insert(folder.to_owned());
        } else {
            condensed.extend(paths.into_iter().map(Path::to_owned));
        }
    }
    *secrets = condensed.into_iter().collect();
}

/// Saving a file is mostly waiting for the disk, which serves many such waits as one.
pub fn save_side_by_side<T: Sync, R: Send>(
    items: &[T],
    save: impl Fn(&T) -> Result<R, RunError> + Sync,
) -> Result<Vec<R>, RunError> {
    const THREADS: usize = 32;
    super::side_by_side(items, THREADS, save).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_of_nothing_but_secrets_kind_stands_for_them() {
        let scratch = tempfile::tempdir().unwrap();
        let fill = |folder: &str| -> Vec<PathBuf> {
            let name = |number| scratch.path().join(format!("{folder}/{number}.yaml"));
            (10..50).map(name).inspect(|file| files::write(file, "").unwrap()).collect()
        };
        let (plain, mixed) = (fill("a"), fill("b"));
        files::write(&scratch.path().join("b/source.zip"), "").unwrap();
        let mut secrets = [plain, mixed.clone()].concat();
        condense(&mut secrets);
        assert_eq!(secrets, [vec![scratch.path().join("a")], mixed].concat());
    }
}
