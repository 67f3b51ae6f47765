//! Any command that writes JUnit XML to `$ARENA_JUNIT`, as one file or a folder of them.

pub(super) mod builds;
pub(super) mod classes;
mod naming;
pub(super) mod sources;
#[cfg(test)]
pub(super) mod specimen;
#[cfg(test)]
mod tests;
pub(super) mod xml;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use self::sources::Sources;
use self::xml::Report;
use super::{Ended, Instruments, Results, Runner};
use crate::files::{self, FileError};
use crate::logs::Log;
use crate::record::{Status, TestId};
use crate::sandbox::{Exit, Folders};

const VARIABLE: &str = "ARENA_JUNIT";
/// Some tools tell a file from a folder by this ending.
const REPORT: &str = "junit.xml";

pub struct Junit;

impl Runner for Junit {
    fn name(&self) -> &'static str {
        "junit"
    }

    fn is_named_by(&self, command: &str) -> bool {
        command.contains(VARIABLE)
    }

    fn instrument(&self, instruments: &mut Instruments<'_>) -> Result<(), FileError> {
        let report = instruments.enclosure.host().exchange.join(REPORT);
        files::remove(&report)?;
        let script = instruments.script.replace(['"', '}'], "");
        if script.contains(&format!("{VARIABLE}/")) {
            files::create_folder(&report)?;
        }
        instruments.set_path(VARIABLE, &instruments.enclosure.inside().exchange.join(REPORT));
        Ok(())
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        read(&Remains::of(ended))
    }
}

/// What a command left behind, as plain paths.
pub(super) struct Remains<'a> {
    pub host: &'a Folders,
    /// The workspace as the command saw it, which is how reports spell absolute paths.
    pub root: &'a Path,
    pub exit: Exit,
    pub output: &'a Log,
}

impl<'a> Remains<'a> {
    pub fn of(ended: &Ended<'a>) -> Self {
        let (host, root) = (ended.enclosure.host(), &ended.enclosure.inside().workspace);
        Self { host, root, exit: ended.exit, output: ended.output }
    }

    pub fn sources(&self) -> Sources {
        Sources::under(&self.host.workspace)
    }

    /// A path of the command's, from the repository's root.
    pub fn relative<'p>(&self, path: &'p str) -> &'p str {
        let below = Path::new(path).strip_prefix(self.root).ok().and_then(Path::to_str);
        below.unwrap_or(path).trim_start_matches("./")
    }

    pub fn timed_out(&self) -> bool {
        matches!(self.exit, Exit::TimedOut(_))
    }
}

/// The tests or files that this run is limited to.
pub(super) fn selection(host: &Folders) -> Option<BTreeSet<TestId>> {
    serde_json::from_slice(&files::read_untrusted(&host.exchange.join("selection.json"))?).ok()
}

/// Adds lines to a tool's settings in the private HOME, where `setup` may have left links.
pub(super) fn add_to_settings(home: &Path, file: &Path, lines: &str) -> Result<(), FileError> {
    let path = home.join(file);
    let folders = path.ancestors().skip(1).take_while(|folder| *folder != home);
    if let Some(link) = folders.filter(|folder| folder.is_symlink()).last() {
        files::remove(link)?;
    }
    let earlier = files::read_untrusted(&path).unwrap_or_default();
    if earlier.ends_with(lines.as_bytes()) {
        return Ok(());
    }
    files::remove(&path)?;
    files::write(&path, [&earlier, &b"\n"[..], lines.as_bytes()].concat())
}

fn read(remains: &Remains<'_>) -> Option<Results> {
    let reports: Vec<Report> = report_files(&remains.host.exchange.join(REPORT))
        .iter()
        .map(|file| Report::read(file))
        .collect();
    if reports.is_empty() {
        return None;
    }
    let sources = remains.sources();
    let mut results = naming::results(remains, &sources, &reports);
    let was_killed = !matches!(remains.exit, Exit::Code(0..=128 | 160..));
    results.is_complete = !was_killed && reports.iter().all(|report| report.is_whole);

    // A script that runs file after file reports nothing for one that does not load.
    let has_failure = results.ids().any(|id| results.status(id) == Status::Failed);
    if remains.exit != Exit::Code(0) && !has_failure {
        for wanted in selection(remains.host).unwrap_or_default() {
            if results.status(&wanted) == Status::Unreported {
                let reason = format!("the command {} and did not report it", remains.exit);
                results.record_unloaded(wanted, Status::LoadError, Some(&reason));
            }
        }
    }
    Some(results)
}

fn report_files(place: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(place).follow_root_links(false).sort_by_file_name();
    let is_report = |entry: &walkdir::DirEntry| {
        !entry.file_type().is_dir()
            && entry.path().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xml"))
    };
    entries.into_iter().flatten().filter(is_report).map(walkdir::DirEntry::into_path).collect()
}
