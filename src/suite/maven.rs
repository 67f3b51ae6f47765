//! Maven, through the XML reports of Surefire and Failsafe.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::junit::classes::{Classes, Reported};
use super::junit::sources::{Sources, folder_of, stem};
use super::junit::xml::Report;
use super::junit::{self, Junit, Remains, builds};
use super::{Ended, Instruments, Results, Runner};
use crate::files::{self, FileError};
use crate::syntax::{self, text};

const FOLDER: &str = "maven";
/// The hook makes this file when Maven first starts.
const STARTED: &str = "started";
const EXCLUDES: &str = "excludes.txt";
const HOOK: &str = "arena_maven.sh";
const TESTING_GOALS: &str = "test verify package install integration-test";

pub struct Maven;

impl Runner for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn is_named_by(&self, command: &str) -> bool {
        let is_testing = |step: &str| {
            let mut words =
                super::program_words(step).skip_while(|it| !matches!(*it, "mvn" | "mvnw"));
            words.any(|it| text::is_listed(TESTING_GOALS, it.rsplit(':').next().unwrap_or(it)))
        };
        // With its tests skipped, it only builds what a later step tests.
        let is_building = |step: &str| step.contains("-DskipTests") || step.contains("test.skip");
        command.split("&&").any(|step| is_testing(step) && !is_building(step))
            && !Junit.is_named_by(command)
    }

    fn hooks(&self) -> &'static [(&'static str, &'static str)] {
        &[(HOOK, include_str!("maven/arena_maven.sh"))]
    }

    /// Every launcher reads `~/.mavenrc`, so this reaches `./mvnw` as well as `mvn`.
    fn instrument(&self, instruments: &mut Instruments<'_>) -> Result<(), FileError> {
        let (host, inside) = (instruments.enclosure.host(), instruments.enclosure.inside());
        let folder = host.exchange.join(FOLDER);
        files::remove(&folder)?;
        files::create_folder(&folder)?;
        if let Some(classes) = builds::left_out(host) {
            let patterns = classes.iter().map(|it| format!("{}.java\n", it.replace('.', "/")));
            // Any list replaces the default one, which is of the nested classes.
            files::write(&folder.join(EXCLUDES), patterns.collect::<String>() + "**/*$*\n")?;
        }
        instruments.set_path("ARENA_MAVEN", &inside.exchange.join(FOLDER));
        let line =
            format!("if [ -n \"${{ARENA_REPORT-}}\" ]; then . \"$ARENA_HOOKS/{HOOK}\"; fi\n");
        junit::add_to_settings(&host.home, Path::new(".mavenrc"), &line)
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        read(&Remains::of(ended))
    }
}

fn read(remains: &Remains<'_>) -> Option<Results> {
    let started = changed_at(&remains.host.exchange.join(FOLDER).join(STARTED))?;
    let sources = remains.sources();
    let mut results = Results::none_from(Maven.name());
    let mut classes = Classes::new(&sources);
    let mut are_whole = true;
    for path in sources.paths().filter(|path| is_report(&sources, path)) {
        let file = remains.host.workspace.join(path);
        if changed_at(&file) <= Some(started) {
            continue;
        }
        let report = Report::read(&file);
        are_whole &= report.is_whole;
        // A suffix of the build's choosing may follow the class in the file's name.
        let outer = stem(path).split('-').nth(1);
        for case in &report.cases {
            let class = case.class.split('(').next().unwrap_or_default();
            let class = Some(class).filter(|it| !it.is_empty()).or(outer).unwrap_or_default();
            let name = if case.name == case.class { class } else { &case.name };
            let (status, reason) = (case.status, &case.reason);
            classes
                .record(&mut results, &Reported { class, outer, name, near: path, status, reason });
        }
    }
    classes.finish(&mut results);
    builds::conclude(&mut results, remains, &sources, &crashed_modules(remains));
    results.is_complete &= are_whole;
    // Maven may only have built what another runner tests.
    (results.ids().next().is_some() || results.load_errors().next().is_some()).then_some(results)
}

/// Unlike the time of the last write, no program can set this one.
fn changed_at(file: &Path) -> Option<(i64, i64)> {
    file.symlink_metadata().ok().map(|metadata| (metadata.ctime(), metadata.ctime_nsec()))
}

/// Leaves out a test's own data, and the reports of any build that a test runs.
fn is_report(sources: &Sources, path: &str) -> bool {
    if !text::file_name(path).starts_with("TEST-") || path.strip_suffix(".xml").is_none() {
        return false;
    }
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    let mut is_in_output = false;
    !folders.any(|folder| {
        let name = text::file_name(folder);
        let is_project = || sources.with_stem("pom").any(|pom| folder_of(pom) == folder);
        let is_inner = is_in_output && is_project();
        is_in_output |= name == "target";
        is_inner || matches!(name, "classes" | "test-classes") || syntax::is_test_folder(folder)
    })
}

/// Surefire tells of a dead JVM only in the log, with the command that started it.
fn crashed_modules(remains: &Remains<'_>) -> BTreeSet<String> {
    let log = String::from_utf8_lossy(remains.output.whole());
    let module = |line: &str| {
        let command = line.split_once("Command was ")?.1;
        let folder = command.split_once(" cd ").and_then(|it| it.1.split_once(" && "));
        let folder = folder.map_or("", |it| remains.relative(it.0.trim_matches(['\'', '"'])));
        Some(if folder.starts_with('/') { "" } else { folder }.to_owned())
    };
    let has_crash = log.contains("SurefireBooterForkException") || log.contains("The forked VM");
    log.lines().filter(|_| has_crash).filter_map(module).collect()
}
