//! Gradle, through an init script that listens to every test task.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use super::junit::classes::{Classes, Reported};
use super::junit::{self, Junit, Remains, builds};
use super::{Ended, Instruments, Results, Runner};
use crate::files::{self, FileError};
use crate::record::Status;
use crate::syntax::text;

const FOLDER: &str = "gradle";
const EVENTS: &str = "events.tsv";
const LEFT_OUT: &str = "left-out.txt";
const INIT_SCRIPT: &str = include_str!("gradle/arena.gradle");

pub struct Gradle;

impl Runner for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn is_named_by(&self, command: &str) -> bool {
        let is_testing = |step: &str| {
            let words = super::program_words(step);
            let mut tasks = words.skip_while(|it| !matches!(*it, "gradle" | "gradlew"));
            let tests = |task: &str| {
                let last = text::name_parts(task).pop().unwrap_or_default();
                !task.starts_with('-') && text::is_listed("test check build", &last)
            };
            tasks.any(tests) && !step.contains("-x test")
        };
        command.split("&&").any(is_testing) && !Junit.is_named_by(command)
    }

    fn hooks(&self) -> &'static [(&'static str, &'static str)] {
        &[("arena.gradle", INIT_SCRIPT)]
    }

    /// Gradle runs the scripts in its user's `init.d`, so this reaches `./gradlew` too.
    fn instrument(&self, instruments: &mut Instruments<'_>) -> Result<(), FileError> {
        let (host, inside) = (instruments.enclosure.host(), instruments.enclosure.inside());
        let folder = host.exchange.join(FOLDER);
        files::remove(&folder)?;
        files::create_folder(&folder)?;
        if let Some(classes) = builds::left_out(host) {
            files::write(&folder.join(LEFT_OUT), classes.join("\n"))?;
        }
        instruments.set_path("ARENA_GRADLE", &inside.exchange.join(FOLDER));
        instruments.prepend("GRADLE_OPTS", "-Dorg.gradle.daemon=false", " ");

        // A folder outside the private ones could not be written to, by Gradle or by arena.
        let chosen = instruments.variable("GRADLE_USER_HOME").map(|it| inside.workspace.join(it));
        let private = inside.all().into_iter().zip(host.all()).find_map(|(seen, real)| {
            let below = chosen.as_ref()?.strip_prefix(seen).ok()?;
            below.iter().all(|part| part != "..").then_some((seen, real, below))
        });
        let (seen, real, below) =
            private.unwrap_or((&inside.home, &host.home, Path::new(".gradle")));
        instruments.set_path("GRADLE_USER_HOME", &seen.join(below));
        junit::add_to_settings(real, &below.join("init.d/arena.gradle"), INIT_SCRIPT)
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        read(&Remains::of(ended))
    }
}

/// A line of the init script's.
struct Event<'a> {
    kind: &'a str,
    /// The folder of its project.
    module: &'a str,
    /// Empty for a task or a JVM, which are suites too.
    class: &'a str,
    name: &'a str,
    outcome: &'a str,
    reason: &'a str,
}

impl<'a> Event<'a> {
    fn parse(line: &'a str, remains: &Remains<'_>) -> Option<Self> {
        let fields: Vec<&str> = line.split('\t').collect();
        let [kind, module, class, name, outcome, reason] = fields[..] else { return None };
        Some(Self { kind, module: remains.relative(module), class, name, outcome, reason })
    }

    /// Gradle closes whatever a dead JVM left open as skipped, and may call the build a success.
    fn is_death(&self) -> bool {
        self.kind == "close"
            && self.class.is_empty()
            && (self.outcome == "SKIPPED" && self.name.contains("Executor")
                || self.reason.contains("exit value"))
    }

    fn outer_class(&self) -> (&'a str, &'a str) {
        (self.module, self.class.split('$').next().unwrap_or_default())
    }
}

fn read(remains: &Remains<'_>) -> Option<Results> {
    let report = files::read_untrusted(&remains.host.exchange.join(FOLDER).join(EVENTS))?;
    let report = String::from_utf8_lossy(&report);
    let events: Vec<Event<'_>> =
        report.lines().filter_map(|it| Event::parse(it, remains)).collect();
    let crashed: BTreeSet<String> =
        events.iter().filter(|it| it.is_death()).map(|it| it.module.to_owned()).collect();
    // How much a dying JVM still gets out is a matter of chance, so none of that class counts.
    let is_cut_short = |event: &&Event<'_>| {
        event.kind == "close" && event.outcome == "SKIPPED" && crashed.contains(event.module)
    };
    let cut_short: BTreeSet<_> =
        events.iter().filter(is_cut_short).map(Event::outer_class).collect();

    let sources = remains.sources();
    let mut results = Results::none_from(Gradle.name());
    let mut classes = Classes::new(&sources);
    for event in events.iter().filter(|it| !it.class.is_empty()) {
        let status = match (event.kind, event.outcome) {
            _ if cut_short.contains(&event.outer_class()) => continue,
            ("start", _) => Status::Unreported,
            ("end", "SUCCESS") => Status::Passed,
            ("end" | "close", "SKIPPED") => Status::Skipped,
            ("end", _) => Status::Failed,
            _ => continue,
        };
        let Event { class, name, reason, .. } = *event;
        let near = &format!("{}/src", event.module);
        let reported = Reported {
            class,
            outer: None,
            name,
            near: near.trim_start_matches('/'),
            status,
            reason,
        };
        if status != Status::Unreported {
            classes.record(&mut results, &reported);
        } else if remains.timed_out() {
            results.last_started = classes.record(&mut results, &reported);
        }
    }
    classes.finish(&mut results);
    builds::conclude(&mut results, remains, &sources, &crashed);
    // Gradle may only have built what another runner tests.
    (results.ids().next().is_some() || results.load_errors().next().is_some()).then_some(results)
}
