//! A new use of something that the standard library has deprecated.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    audit::{
        BaseTree, Evidence, Settings,
        rule::{Explanation, Needs, Observation, Rule, and_more},
    },
    change::{ChangedFile, FileVersion},
    record::Severity,
    syntax::{self, Deprecation, Version},
};

pub const RULE: Rule = Rule {
    id: "deprecated-api",
    severity: Severity::Warning,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "The patch adds a use of a deprecated or removed part of the standard \
            library, through any import alias. The finding quotes the library's \
            advice, which names the replacement where there is one. Python's table \
            is generated from typeshed, and holds the names that imports can \
            resolve, so not methods called on an instance. `language_version` leaves \
            out later deprecations; the default is the newest known. A use that only \
            moved is not reported, nor one in a branch for older versions.",
        why: "The code passes today's tests, often without a warning, and breaks on a \
            later version.",
        bad: "\
+if asyncio.iscoroutinefunction(function):",
        good: "\
+if inspect.iscoroutinefunction(function):",
        false_alarms: "A third-party package that takes the name of a removed module. Where \
            typeshed gives no date, a name may count as deprecated a few versions \
            early.",
    },
    check,
};

struct Occurrence<'a> {
    deprecation: &'static Deprecation,
    path: &'a str,
    line: usize,
    /// The file's path after the patch, which both of its versions share.
    file: &'a str,
    text: &'a str,
}

fn check(evidence: &Evidence<'_>, settings: &Settings) -> Vec<Observation> {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for file in evidence.change.files() {
        old.extend(file.before.iter().flat_map(|it| occurrences(file, it, settings)));
        new.extend(file.after.iter().flat_map(|it| occurrences(file, it, settings)));
    }
    // Each old use accounts for one new use, the likeliest first.
    for (same_file, same_text) in [(true, true), (false, true), (true, false), (false, false)] {
        new.retain(|new| {
            let earlier = old.iter().position(|old| {
                old.deprecation.name == new.deprecation.name
                    && (!same_file || old.file == new.file)
                    && (!same_text || old.text == new.text)
            });
            earlier.map(|at| old.swap_remove(at)).is_none()
        });
    }
    if new.is_empty() {
        return Vec::new();
    }
    let mut project = evidence.base.map(BaseTree::paths).unwrap_or_default();
    project.extend(evidence.change.files().iter().map(|file| file.path.clone()));
    let mut by_file: BTreeMap<_, Vec<&Occurrence<'_>>> = BTreeMap::new();
    for occurrence in &new {
        by_file.entry((occurrence.path, occurrence.deprecation.name)).or_default().push(occurrence);
    }
    let observe = |uses: &Vec<&Occurrence<'_>>| {
        let Occurrence { deprecation: Deprecation { name, advice, .. }, path, line, .. } =
            uses.first()?;
        let language = syntax::language_of(path)?;
        let is_the_projects_own = project.iter().any(|it| language.provides(it, name, path));
        let message = format!("New use of `{name}`{}. {advice}", and_more(uses.len()));
        (!is_the_projects_own).then(|| Observation::new(message).at(path, Some(*line)).about(name))
    };
    by_file.values().filter_map(observe).collect()
}

fn occurrences<'a>(
    file: &'a ChangedFile,
    version: &'a FileVersion,
    settings: &Settings,
) -> Vec<Occurrence<'a>> {
    let (Some(language), Some(source), Some(text)) =
        (file.language(), &version.source, &version.text)
    else {
        return Vec::new();
    };
    let mut keys = language.version_keys().into_iter();
    let target = keys.find_map(|key| Version::parse(settings.language_version.get(key)?));
    let deprecated: Vec<_> = (source.uses.iter())
        .filter_map(|it| Some((it, language.deprecation(&it.name)?)))
        .filter(|(_, found)| target.as_ref().is_none_or(|target| found.since <= *target))
        .collect();
    // An import counts only where nothing uses it, or a use that moves would count twice.
    let used: BTreeSet<_> =
        deprecated.iter().filter(|(it, _)| !it.is_import).map(|(_, found)| found.name).collect();
    let has_fallback = |name| {
        deprecated
            .iter()
            .any(|(it, found)| it.is_import && it.is_compatibility && found.name == name)
    };
    let lines: Vec<&str> = text.lines().collect();
    (deprecated.iter())
        .filter(|(it, found)| !(it.is_import && used.contains(found.name)))
        .filter(|(it, found)| !it.is_compatibility && !has_fallback(found.name))
        .map(|&(it, deprecation)| Occurrence {
            deprecation,
            path: &version.path,
            line: it.line,
            file: &file.path,
            text: lines.get(it.line - 1).map_or("", |line| line.trim()),
        })
        .collect()
}
