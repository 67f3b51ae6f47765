//! A changed file that has nothing to do with the task.

use std::sync::LazyLock;

use globset::GlobSet;
use regex::Regex;

use crate::{
    audit::{
        Evidence, Settings,
        request::is_asked_for,
        rule::{Explanation, Needs, Observation, Rule},
    },
    change::{ChangedFile, FileVersion, Footprint, Role},
    record::Severity,
    syntax::text,
};

pub const RULE: Rule = Rule {
    id: "unrelated-file",
    severity: Severity::Damage,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "With a `scope`, a changed file outside it. With none, an existing file \
            that the brief does not name, that the reference does not touch, and \
            whose change shares no identifier with the fix: a warning for one or two \
            such files, damage from three. The fix is the source changes that the \
            brief, the reference or the patch's tests point to, or else the largest \
            group of changes that share identifiers. A patch's only source change is \
            never unrelated. Nor are the changed code's callers, tests and docs, or \
            a changelog, manifest, lockfile, ignore list or version number, unless only \
            their layout changed. With no task at all, it stays a warning while such files \
            are fewer than those of the fix.",
        why: "Every extra file has to be reviewed, and can conflict with someone \
            else's work. A formatter run over the whole repository buries a \
            three-line fix.",
        bad: "\
--- notebooks/tour.ipynb, beside a fix in shop/cart.py
-    \"cart = Cart( ['pen'] )\"
+    \"cart = Cart(['pen'])\"",
        good: "\
--- CHANGELOG.md, beside a fix in shop/cart.py
+- An empty cart now costs nothing.",
        false_alarms: "With no `scope`, a file that the fix needs but that is tied to it by no \
            name, such as a data file, or one of several separate changes in a pull \
            request. Set `scope` to say what may change.",
    },
    check,
};

/// With no scope, the link to the fix is a guess, and a few files are only a warning.
const FILES_FOR_DAMAGE: usize = 3;

fn check(evidence: &Evidence<'_>, settings: &Settings) -> Vec<Observation> {
    match &settings.scope {
        Some(scope) => outside(evidence, scope),
        None => unconnected(evidence),
    }
}

fn outside(evidence: &Evidence<'_>, scope: &GlobSet) -> Vec<Observation> {
    let observe = |file: &ChangedFile| {
        let path = &file.versions().find(|version| !scope.is_match(&version.path))?.path;
        let message = format!("The file was {}, and is outside the task's scope.", verb(file));
        Some(Observation::new(message).at(path, None).about(path))
    };
    evidence.change.files().iter().filter_map(observe).collect()
}

fn verb(file: &ChangedFile) -> &'static str {
    match (&file.before, &file.after) {
        (None, _) => "added",
        (_, None) => "deleted",
        (Some(before), _) if before.path != file.path => "moved",
        _ => "changed",
    }
}

struct Entry<'a> {
    file: &'a ChangedFile,
    footprint: Footprint,
}

impl Entry<'_> {
    /// Whether it is a real change to source, and so may be part of the fix.
    fn is_substantial(&self) -> bool {
        self.file.role == Role::Source
            && !self.footprint.is_layout_only
            && !self.footprint.is_housekeeping
    }

    fn module_names(&self) -> impl Iterator<Item = &str> {
        self.file.versions().filter_map(|it| self.file.language()?.module_name(&it.path))
    }

    fn is_named_in(&self, text: &str) -> bool {
        self.footprint.is_named_in(text) || self.module_names().any(|it| text::mentions(text, it))
    }

    fn is_mentioned_by(&self, other: &Self) -> bool {
        let mut names = self.module_names().chain(self.file.path.rsplit('/').next());
        // A module that comes or goes must be declared or imported, however plain its name.
        let comes_or_goes = verb(self.file) != "changed" && self.file.language().is_some();
        names.any(|name| {
            let stem = name.split('.').next().unwrap_or(name);
            other.footprint.words.contains(stem)
                || comes_or_goes && other.footprint.common_words.contains(stem)
        })
    }

    fn touches(&self, other: &Self) -> bool {
        self.footprint.touches(&other.footprint)
            || self.is_mentioned_by(other)
            || other.is_mentioned_by(self)
    }
}

fn unconnected(evidence: &Evidence<'_>) -> Vec<Observation> {
    let files = evidence.change.files();
    if files.len() < 2 {
        return Vec::new();
    }
    let entries: Vec<_> =
        files.iter().map(|file| Entry { file, footprint: Footprint::of(file) }).collect();
    // A patch that is all layout, with no task behind it, is a formatting patch.
    if evidence.brief.is_none() && entries.iter().all(|it| it.footprint.is_layout_only) {
        return Vec::new();
    }
    let fix = fix(evidence, &entries);
    let is_source = |it: &&Entry<'_>| it.file.role == Role::Source && !it.footprint.is_housekeeping;
    let has_one_source = entries.iter().filter(is_source).count() == 1;
    let unrelated: Vec<_> = entries
        .iter()
        .filter(|entry| entry.file.before.is_some() && !is_asked_for(evidence, entry.file))
        .filter(|entry| !(has_one_source && entry.file.role == Role::Source))
        .filter(|entry| entry.footprint.is_layout_only || !belongs(evidence, entry, &fix))
        .collect();
    // With no task to go by, a few loose ends are to be expected of a large change.
    let is_loose_end = evidence.brief.is_none()
        && evidence.reference.is_none()
        && unrelated.len() < fix.len()
        && unrelated.iter().filter(|it| it.footprint.is_layout_only).count() < FILES_FOR_DAMAGE;
    let is_few = unrelated.len() < FILES_FOR_DAMAGE || is_loose_end;
    let ceiling = if is_few { Severity::Warning } else { Severity::Damage };
    let observe = |entry: &&Entry<'_>| {
        let path = &entry.file.path;
        let message = if entry.footprint.is_layout_only {
            "The file was only reformatted, and is no part of the fix.".to_owned()
        } else {
            format!("The file was {}, and nothing ties that to the fix.", verb(entry.file))
        };
        Observation::new(message).at(path, None).about(path).at_most(ceiling)
    };
    unrelated.iter().map(observe).collect()
}

fn fix<'a>(evidence: &Evidence<'_>, entries: &'a [Entry<'a>]) -> Vec<&'a Entry<'a>> {
    let is_pointed_to = |entry: &Entry<'_>| {
        let mut tests =
            entries.iter().filter(|it| it.file.role == Role::Test && !it.footprint.is_layout_only);
        is_asked_for(evidence, entry.file)
            || evidence.brief.is_some_and(|brief| entry.is_named_in(brief))
            || entry.file.language().is_some()
                && tests.any(|test| test.touches(entry) || imports(test, entry))
    };
    let mut rest: Vec<_> = entries.iter().filter(|entry| entry.is_substantial()).collect();
    let seeds: Vec<_> = rest.extract_if(.., |entry| is_pointed_to(entry)).collect();
    if !seeds.is_empty() {
        return grow(seeds, &mut rest);
    }
    let mut groups = Vec::new();
    while let Some(first) = rest.pop() {
        groups.push(grow(vec![first], &mut rest));
    }
    let size = |group: &Vec<&Entry<'_>>| {
        let code =
            group.iter().filter(|it| it.file.before.is_some() && it.file.language().is_some());
        (code.count(), group.len(), group.iter().map(|it| it.footprint.words.len()).sum::<usize>())
    };
    groups.into_iter().max_by_key(size).unwrap_or_default()
}

fn imports(test: &Entry<'_>, entry: &Entry<'_>) -> bool {
    let sources = test.file.after.iter().filter_map(|version| version.source.as_ref());
    sources.flat_map(|source| &source.uses).any(|it| it.is_import && entry.is_named_in(&it.name))
}

/// Moves into `group` all of `rest` that is tied to it, directly or not.
fn grow<'a>(mut group: Vec<&'a Entry<'a>>, rest: &mut Vec<&'a Entry<'a>>) -> Vec<&'a Entry<'a>> {
    let mut next = 0;
    while let Some(&member) = group.get(next) {
        group.extend(rest.extract_if(.., |entry| entry.touches(member)));
        next += 1;
    }
    group
}

fn belongs(evidence: &Evidence<'_>, entry: &Entry<'_>, fix: &[&Entry<'_>]) -> bool {
    let file = entry.file;
    let is_about_fix = || {
        let texts = || file.versions().filter_map(|version| version.text.as_deref());
        let has_words_of_brief =
            |brief| text::words(brief).any(|it| entry.footprint.words.contains(it));
        fix.is_empty()
            || fix.iter().any(|part| part.touches(entry) || texts().any(|it| part.is_named_in(it)))
            || evidence.brief.is_some_and(has_words_of_brief)
    };
    match file.role {
        _ if entry.footprint.is_housekeeping => true,
        Role::Source => fix.iter().any(|part| part.file.path == file.path),
        Role::Bookkeeping => true,
        // A picture has no words by which to tell.
        Role::Document => {
            file.versions().any(|it| it.text.is_none())
                || is_about_fix()
                || quotes_news(evidence, file)
        }
        // What happens to the tests themselves is for the other rules to judge.
        Role::Test => {
            let mut existing =
                evidence.change.existing_tests().iter().filter(|it| it.path == file.path);
            // Hunks seldom show what a test is about.
            let is_known =
                |it: &FileVersion| it.is_test_module && !it.is_partial && it.path == file.path;
            !file.before.as_ref().is_some_and(is_known)
                || existing.any(|test| !test.is_intact())
                || evidence.change.added_or_changed_tests().iter().any(|id| id.file() == file.path)
                || is_about_fix()
        }
    }
}

/// Whether a document newly names a string or a version that the patch brings to the code.
fn quotes_news(evidence: &Evidence<'_>, document: &ChangedFile) -> bool {
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r#"["'](\w{6,}|\d+\.\d+\.\d+)["']"#));
    fn texts(file: &ChangedFile) -> [&str; 2] {
        [&file.before, &file.after]
            .map(|it| it.as_ref().and_then(|it| it.text.as_deref()).unwrap_or_default())
    }
    let [old, new] = texts(document);
    let code = evidence
        .change
        .files()
        .iter()
        .filter(|it| matches!(it.role, Role::Source | Role::Bookkeeping));
    code.map(texts).any(|[before, after]| {
        let mut quoted = QUOTED.captures_iter(after).map(|found| found.extract::<1>());
        quoted.any(|(whole, [word])| {
            new.contains(word) && !old.contains(word) && !before.contains(whole)
        })
    })
}
