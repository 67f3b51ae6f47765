//! A new use of something that is deprecated.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, BTreeSet},
};

use crate::{
    audit::{
        Evidence, Settings, notebooks,
        retired::{self, Retired},
        rule::{Explanation, Needs, Observation, Rule, and_more},
    },
    change::{BaseTree, ChangedFile, FileVersion},
    record::Severity,
    syntax::{self, Source, Use, Version, text},
};

pub const RULE: Rule = Rule {
    id: "deprecated-api",
    severity: Severity::Warning,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "The patch adds a use of something deprecated, through any import alias, in a \
            source file or a notebook. That is a deprecated or removed part of the standard \
            library, what the repository itself marks as deprecated, or a name or module in \
            your own `deprecated` list. The finding quotes the advice, which names the \
            replacement where there is one. Only names that imports can resolve are seen, so \
            not methods called on an instance. `language_version` leaves out later \
            deprecations; the default is the newest known. A use that only moved is not \
            reported, nor one in a branch for older versions. Nor is a use of the repository's \
            own in a test of that deprecation, or in the patch that deprecates it.",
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

/// Who says that a name is deprecated, and what to do about it.
#[derive(Clone)]
struct Notice {
    name: String,
    advice: String,
    is_standard: bool,
}

struct Occurrence<'a> {
    notice: Notice,
    path: &'a str,
    line: usize,
    /// The file's path after the patch, which both of its versions share.
    file: &'a str,
    text: &'a str,
}

/// Words with which a test shows that the deprecation is its subject.
const EXPECTS_WARNING: &[&str] = &["eprecat", "RemovedIn", "assertWarns", "pytest.warns", "SA1019"];

fn check(evidence: &Evidence<'_>, settings: &Settings) -> Vec<Observation> {
    notebooks::by_cell(evidence, |files| {
        let own = own_notices(evidence, files);
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for file in files {
            old.extend(file.before.iter().flat_map(|it| occurrences(file, it, settings, &own)));
            new.extend(file.after.iter().flat_map(|it| occurrences(file, it, settings, &own)));
        }
        leave_out_moved(old, &mut new);
        report(evidence, &new)
    })
}

/// Each old use accounts for one new use, the likeliest first.
fn leave_out_moved<'a>(mut old: Vec<Occurrence<'a>>, new: &mut Vec<Occurrence<'a>>) {
    for (same_file, same_text) in [(true, true), (false, true), (true, false), (false, false)] {
        let key = |it: &Occurrence<'a>| {
            (it.notice.name.clone(), same_file.then_some(it.file), same_text.then_some(it.text))
        };
        let mut earlier: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for occurrence in old {
            earlier.entry(key(&occurrence)).or_default().push(occurrence);
        }
        new.retain(|it| earlier.get_mut(&key(it)).and_then(Vec::pop).is_none());
        old = earlier.into_values().flatten().collect();
    }
}

fn report(evidence: &Evidence<'_>, new: &[Occurrence<'_>]) -> Vec<Observation> {
    let project = LazyCell::new(|| {
        let mut paths = evidence.base.map(BaseTree::paths).unwrap_or_default();
        paths.extend(evidence.change.files().iter().map(|file| file.path.clone()));
        paths
    });
    let mut by_file: BTreeMap<_, Vec<&Occurrence<'_>>> = BTreeMap::new();
    for occurrence in new {
        by_file.entry((occurrence.path, &occurrence.notice.name)).or_default().push(occurrence);
    }
    let observe = |uses: &Vec<&Occurrence<'_>>| {
        let Occurrence { notice: Notice { name, advice, is_standard }, path, line, .. } =
            uses.first()?;
        let language = syntax::language_of(path)?;
        let is_look_alike =
            *is_standard && project.iter().any(|it| language.provides(it, name, path));
        let message = format!("New use of `{name}`{}. {advice}", and_more(uses.len()));
        (!is_look_alike)
            .then(|| Observation::new(message.trim_end()).at(path, Some(*line)).about(name))
    };
    by_file.values().filter_map(observe).collect()
}

fn uses(version: Option<&FileVersion>) -> impl Iterator<Item = &Use> {
    version.into_iter().flat_map(|it| &it.source).flat_map(|source| &source.uses)
}

/// What the repository says of each name that the patch uses more often than before. Only the
/// base's marks count, so the change that deprecates a name may go on using it.
fn own_notices(evidence: &Evidence<'_>, files: &[&ChangedFile]) -> BTreeMap<String, Notice> {
    let mut retired = Retired::new(evidence);
    let mut notices = BTreeMap::new();
    let in_patch: Vec<_> = files
        .iter()
        .flat_map(|it| &it.before)
        .flat_map(|it| &it.source)
        .flat_map(|it| &it.deprecated)
        .collect();
    for file in files {
        let Some(language) = file.language() else { continue };
        let mut growth: BTreeMap<&str, isize> = BTreeMap::new();
        for (version, step) in [(&file.before, -1), (&file.after, 1)] {
            uses(version.as_ref()).for_each(|it| *growth.entry(&it.name).or_default() += step);
        }
        for (name, _) in growth.into_iter().filter(|(_, growth)| *growth > 0) {
            let marked = in_patch.iter().find(|it| retired::is_within(name, &it.name));
            let found = marked
                .map(|it| (it.name.clone(), it.advice.clone()))
                .or_else(|| retired.find(language, name));
            if let Some((marked, advice)) = found.filter(|(marked, _)| !is_revived(files, marked)) {
                notices.insert(name.to_owned(), own_notice(marked, &advice));
            }
        }
    }
    notices
}

fn own_notice(name: String, advice: &str) -> Notice {
    Notice {
        name,
        advice: format!("The repository marks it as deprecated. {advice}"),
        is_standard: false,
    }
}

/// Whether the patch takes the mark away.
fn is_revived(files: &[&ChangedFile], name: &str) -> bool {
    let marks = |version: &Option<FileVersion>| {
        version
            .iter()
            .flat_map(|it| &it.source)
            .flat_map(|it| &it.deprecated)
            .any(|it| it.name == name)
    };
    files.iter().any(|file| marks(&file.before) && !marks(&file.after))
}

fn listed(settings: &Settings, name: &str) -> Option<Notice> {
    let (name, advice) =
        settings.deprecated.iter().rfind(|(it, _)| retired::is_within(name, it))?;
    let advice = match advice.trim() {
        "" => "The audit's settings list it as deprecated.".to_owned(),
        replacement if !replacement.contains(' ') => format!("Use `{replacement}` instead."),
        advice => advice.to_owned(),
    };
    Some(Notice { name: name.clone(), advice, is_standard: false })
}

fn occurrences<'a>(
    file: &'a ChangedFile,
    version: &'a FileVersion,
    settings: &Settings,
    own: &BTreeMap<String, Notice>,
) -> Vec<Occurrence<'a>> {
    let (Some(language), Some(source), Some(text)) =
        (file.language(), &version.source, &version.text)
    else {
        return Vec::new();
    };
    let mut keys = language.version_keys().into_iter();
    let target = keys.find_map(|key| Version::parse(settings.language_version.get(key)?));
    let standard = |name: &str| {
        let found = language.deprecation(name)?;
        let notice = Notice {
            name: found.name.to_owned(),
            advice: found.advice.to_owned(),
            is_standard: true,
        };
        target.as_ref().is_none_or(|target| found.since <= *target).then_some(notice)
    };
    let notice = |name: &str| {
        listed(settings, name).or_else(|| standard(name)).or_else(|| own.get(name).cloned())
    };
    let deprecated: Vec<_> =
        source.uses.iter().filter_map(|it| Some((it, notice(&it.name)?))).collect();
    // An import counts only where nothing uses it, or a use that moves would count twice.
    let names_of = |is_wanted: fn(&Use) -> bool| -> BTreeSet<&str> {
        deprecated
            .iter()
            .filter(|(it, _)| is_wanted(it))
            .map(|(_, found)| found.name.as_str())
            .collect()
    };
    let (used, with_fallback) =
        (names_of(|it| !it.is_import), names_of(|it| it.is_import && it.is_compatibility));
    let mut found: Vec<(usize, Notice)> = (deprecated.iter())
        .filter(|(it, found)| !(it.is_import && used.contains(found.name.as_str())))
        .filter(|(it, found)| !it.is_compatibility && !with_fallback.contains(found.name.as_str()))
        .map(|(it, notice)| (it.line, notice.clone()))
        .collect();
    let local: Vec<_> = local_calls(file, source)
        .filter(|(line, it)| !found.iter().any(|(at, other)| at == line && other.name == it.name))
        .collect();
    found.extend(local);
    let lines: Vec<&str> = text.lines().collect();
    found.retain(|(line, notice)| {
        notice.is_standard || !is_about_deprecation(version, source, &lines, *line)
    });
    let place = |(line, notice): (usize, Notice)| {
        let text = lines.get(line - 1).map_or("", |line| line.trim());
        Occurrence { notice, path: &version.path, line, file: &file.path, text }
    };
    found.into_iter().map(place).collect()
}

/// Calls of what the file itself marks, and marked before the patch, which need no import.
fn local_calls<'a>(
    file: &'a ChangedFile,
    source: &'a Source,
) -> impl Iterator<Item = (usize, Notice)> {
    let marked_before = |name: &str| {
        file.before
            .iter()
            .flat_map(|it| &it.source)
            .flat_map(|it| &it.deprecated)
            .any(|it| it.name == name)
    };
    // Where overloads or classes share a name, a call may mean the other one.
    let is_sole = |name: &str| source.definitions.iter().filter(|it| it.name == name).count() == 1;
    let marks: BTreeMap<&str, _> = (source.deprecated.iter())
        .map(|it| (retired::last_part(&it.name), it))
        .filter(|(name, it)| marked_before(&it.name) && is_sole(name))
        .collect();
    source.tokens.windows(4).filter_map(move |run| {
        let [receiver, before, name, after] = run else { return None };
        let marked =
            marks.get(name.text.as_str()).filter(|_| name.is_word() && after.text == "(")?;
        let is_member = matches!(before.text.as_str(), "." | "::");
        let is_own = !is_member || text::is_listed("self this cls Self", &receiver.text);
        is_own.then(|| (name.line, own_notice(marked.name.clone(), &marked.advice)))
    })
}

/// Whether the use is in something deprecated itself, or in a test of the deprecation.
fn is_about_deprecation(
    version: &FileVersion,
    source: &Source,
    lines: &[&str],
    line: usize,
) -> bool {
    let around: Vec<_> = source.definitions.iter().filter(|it| it.lines.contains(&line)).collect();
    let is_marked =
        |name: &str| source.deprecated.iter().any(|it| retired::last_part(&it.name) == name);
    if !version.is_test_code(line) {
        return around.iter().any(|it| is_marked(&it.name));
    }
    let mut starts: Vec<usize> = source.tests.iter().map(|it| it.function.line).collect();
    starts.sort_unstable();
    let next = starts.partition_point(|start| *start <= line);
    // Attributes stand just above a test, and an import serves the whole file.
    let first = next.checked_sub(1).map_or(0, |at| starts[at].saturating_sub(3));
    let last = starts.get(next).filter(|_| next > 0).map_or(lines.len(), |it| it - 1);
    let mut texts =
        lines.get(first..last).unwrap_or_default().iter().copied().chain([version.path.as_str()]);
    texts.any(|text| EXPECTS_WARNING.iter().any(|it| text.contains(it)))
}
