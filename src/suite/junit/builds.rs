//! What Maven and Gradle share: runs limited to some classes, broken builds and dead JVMs.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::classes::{self, class_of, is_test_source};
use super::sources::Sources;
use super::{Remains, selection};
use crate::record::{Status, TestId};
use crate::sandbox::{Exit, Folders};
use crate::suite::Results;
use crate::suite::results::WHOLE_SUITE;
use crate::syntax::text;

/// As javac, kotlinc and Maven's compiler plugin print one.
static COMPILE_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"([^/\s]+\.(?:java:[0-9]+: error:|java:\[[0-9,]+\]|kt:[0-9]+:[0-9]+) .*)")
});

/// The classes that a limited run need not run. Unset for a run of everything.
///
/// To name the wanted classes instead would override the build's own choice, and so run tests that
/// it leaves out. A class with no test of its own is kept, since it may be a suite of others.
pub fn left_out(host: &Folders) -> Option<Vec<String>> {
    let selection = selection(host)?;
    let wanted: BTreeSet<&str> = selection.iter().map(TestId::file).collect();
    if !wanted.iter().any(|file| classes::is_source(file)) {
        return None;
    }
    let sources = Sources::under(&host.workspace);
    let kept: BTreeSet<String> = wanted.iter().map(|file| class_of(&sources, file)).collect();
    let holders =
        sources.paths().filter(|file| is_test_source(file) && !sources.tests(file).is_empty());
    Some(holders.map(|file| class_of(&sources, file)).filter(|it| !kept.contains(it)).collect())
}

/// Accounts for the tests that have no result. Failed tests do not fail a build that arena runs, so
/// one that fails is broken. `crashed` holds the folder of each module whose JVM died.
pub fn conclude(
    results: &mut Results,
    remains: &Remains<'_>,
    sources: &Sources,
    crashed: &BTreeSet<String>,
) {
    results.is_complete = !remains.timed_out();
    if remains.timed_out() {
        return;
    }
    let selection = selection(remains.host);
    let wanted: Option<BTreeSet<&str>> =
        selection.as_ref().map(|ids| ids.iter().map(TestId::file).collect());
    let is_wanted = |file: &&str| wanted.as_ref().is_none_or(|files| files.contains(file));
    let test_files = || sources.paths().filter(|file| is_test_source(file)).filter(is_wanted);
    let has_crashed = |file: &&str| {
        crashed.iter().any(|module| module.is_empty() || file.starts_with(&format!("{module}/")))
    };
    for file in test_files().filter(has_crashed) {
        for test in sources.tests(file).iter().filter(|test| !test.is_off) {
            if results.status(&test.id) != Status::Unreported {
                continue;
            }
            if wanted.is_some() {
                // Each class had a JVM to itself, so this one's is the one that died.
                let reason = "the JVM died while its class ran";
                results.record(test.id.clone(), Status::Failed, Some(reason));
            } else {
                results.collect(test.id.clone(), false);
                (results.is_complete, results.died_unseen) = (false, true);
            }
        }
    }

    let log = crate::text::plain_lines(remains.output.whole());
    let compile_error = log.iter().find_map(|line| COMPILE_ERROR.find(line));
    let has_failed = log.iter().any(|it| it.contains("BUILD FAIL"));
    if remains.exit == Exit::Code(0) && !has_failed {
        return;
    }
    let reason = compile_error.map(|it| it.as_str()).or_else(|| cause_in(&log));
    let reason = reason.or(Some("the build failed"));
    let ran: BTreeSet<String> = results.test_files.iter().map(|it| source_set(it).into()).collect();
    for file in test_files().filter(|it| !has_crashed(it) && !ran.contains(source_set(it))) {
        results.record_unloaded(TestId::new(file), Status::LoadError, reason);
    }
    if results.ids().next().is_none() && results.load_errors().next().is_none() {
        results.record_unloaded(TestId::new(WHOLE_SUITE), Status::LoadError, reason);
    }
}

/// The first line of the tool's own account of why the build failed.
fn cause_in(log: &[String]) -> Option<&str> {
    let of_gradle = log.iter().skip_while(|line| *line != "* What went wrong:").nth(1);
    let of_maven = || log.iter().find_map(|line| line.strip_prefix("[ERROR] "));
    of_gradle.map(String::as_str).or_else(of_maven)
}

/// The folder that is compiled as one, such as `cart/src/test`. Outside that layout, the tree.
fn source_set(file: &str) -> &str {
    let mut folders = file.match_indices('/').map(|(end, _)| &file[..end]);
    folders.find(|it| it.rsplit('/').nth(1) == Some("src")).unwrap_or_default()
}
