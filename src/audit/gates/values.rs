//! Settings whose new values ask for less. Each is followed across files, as it may have moved.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::RegexSet;

use super::{
    Concern,
    config::Config,
    keys::{KEYS, Kind},
    selection,
};
use crate::{
    audit::rule::{Observation, and_more},
    change::Change,
    record::Severity,
    syntax::{
        outline::{Format, Setting},
        text,
    },
};

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    // The full class of word characters is slow to compile.
    let spell_out = |source: &str| source.replace('~', r"(.*\.)?").replace(r"\w", "[a-z0-9_]");
    let sources = KEYS.iter().map(|(_, _, source)| format!("({})$", spell_out(source)));
    RegexSet::new(sources).expect("the built-in patterns are valid")
});

#[derive(Clone, Copy)]
struct Value<'a> {
    config: &'a Config<'a>,
    setting: &'a Setting,
    text: &'a str,
}

/// One setting's values in all of the changed files.
#[derive(Default)]
struct History<'a> {
    old: Vec<Value<'a>>,
    new: Vec<Value<'a>>,
}

pub fn weakened(change: &Change, configs: &[Config<'_>], concern: Concern) -> Vec<Observation> {
    let mut histories: BTreeMap<(usize, String), History<'_>> = BTreeMap::new();
    for config in configs.iter().filter(|it| !it.is_ci && it.format != Format::Make) {
        for (settings, is_new) in [(&config.old, false), (&config.new, true)] {
            for (position, setting) in settings.iter().enumerate() {
                let place =
                    format!("{}:{}", config.name(), setting.path.replace('-', "_")).to_lowercase();
                let row = PATTERNS.matches(&place).iter().next();
                let Some(row) = row.filter(|row| KEYS[*row].0 == concern) else { continue };
                let kind = KEYS[row].1;
                // What follows a rule's level is its options.
                let follows = position > 0 && settings[position - 1].path == setting.path;
                if kind == Kind::Level && follows && setting.value.parse::<u32>().is_ok() {
                    continue;
                }
                // ESLint's levels are words and numbers, and its switches are about other things.
                if place.contains("eslint") && matches!(setting.value.as_str(), "true" | "false") {
                    continue;
                }
                let history = histories.entry((row, identity(kind, setting))).or_default();
                let side = if is_new { &mut history.new } else { &mut history.old };
                side.extend(items(config, kind, setting).map(|text| Value {
                    config,
                    setting,
                    text,
                }));
            }
        }
    }
    // A tool that the patch brings in lowers nothing by what it leaves out.
    let is_adopted = |config: &Config<'_>| {
        let holds = |values: &[Value<'_>]| {
            values.iter().any(|it| std::ptr::eq(it.config.file, config.file))
        };
        let asks = |((row, _), history): (&(usize, String), &History<'_>)| match KEYS[*row].1 {
            Kind::Requires => holds(&history.new),
            Kind::Level => history
                .new
                .iter()
                .any(|it| std::ptr::eq(it.config.file, config.file) && level(it.text) > Some(0)),
            _ => false,
        };
        let selects_all = |settings: &[Setting]| settings.iter().any(|it| it.value == "ALL");
        let is_first = !histories.values().any(|it| holds(&it.old)) && histories.iter().any(asks);
        concern == Concern::Lints
            && (is_first || selects_all(&config.new) && !selects_all(&config.old))
    };
    let adopted: Vec<&str> =
        configs.iter().filter(|it| is_adopted(it)).map(|it| it.file.path.as_str()).collect();
    let judged =
        histories.iter().flat_map(|((row, _), history)| history.findings(change, KEYS[*row].1));
    judged.filter(|it| !it.path.as_deref().is_some_and(|path| adopted.contains(&path))).collect()
}

/// Lists under one row are the same list however a tool spells its key.
fn identity(kind: Kind, setting: &Setting) -> String {
    match kind {
        Kind::Exempts | Kind::Requires => String::new(),
        _ => name(setting).to_lowercase().replace('-', "_"),
    }
}

fn name(setting: &Setting) -> &str {
    let path = setting.path.strip_suffix(".level").unwrap_or(&setting.path);
    let start =
        ["per-file-ignores", "per_file_ignores", "maven.test."].iter().find_map(|it| path.find(it));
    start.map_or_else(|| path.rsplit('.').next().unwrap_or(path), |start| &path[start..])
}

fn items<'a>(
    config: &Config<'_>,
    kind: Kind,
    setting: &'a Setting,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_list = matches!(kind, Kind::Exempts | Kind::Requires | Kind::Selects)
        && matches!(config.format, Format::Ini | Format::Toml);
    setting
        .value
        .split(move |it| is_list && matches!(it, ',' | ' '))
        .map(str::trim)
        .filter(|it| !it.is_empty())
}

fn level(value: &str) -> Option<u8> {
    match value.to_lowercase().as_str() {
        "off" | "0" | "false" | "allow" | "none" | "no" => Some(0),
        "warn" | "warning" | "1" | "basic" | "information" | "info" => Some(1),
        "standard" => Some(2),
        "error" | "2" | "true" | "deny" | "forbid" | "strict" | "yes" => Some(3),
        _ => None,
    }
}

fn number(value: &Value<'_>) -> Option<f64> {
    let digits = value.text.trim_end_matches(|it: char| !it.is_ascii_digit());
    digits.parse().ok()
}

/// Those of `values` that `others` do not account for, one for one.
fn surplus<'a>(values: &[Value<'a>], others: &[Value<'a>]) -> Vec<Value<'a>> {
    let mut left = values.to_vec();
    let mut others = others.to_vec();
    for is_same_place in [true, false] {
        let key = |it: &Value<'a>| {
            (
                it.text.to_lowercase(),
                is_same_place.then_some((&it.config.file.path, &it.setting.path)),
            )
        };
        let mut known: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for other in others {
            known.entry(key(&other)).or_default().push(other);
        }
        left.retain(|it| known.get_mut(&key(it)).and_then(Vec::pop).is_none());
        others = known.into_values().flatten().collect();
    }
    left
}

impl Value<'_> {
    fn now(&self, what: &str) -> Observation {
        let name = Some(name(self.setting)).filter(|it| !it.is_empty());
        let subject = name.map_or_else(|| "The file".to_owned(), |name| format!("`{name}`"));
        self.config.at(self.setting.line, format!("{subject} {what}."))
    }

    fn before(&self, what: &str) -> Observation {
        self.config.at_base(self.setting.line, format!("`{}` {what}.", name(self.setting)))
    }
}

impl History<'_> {
    /// At most one for each file.
    fn findings(&self, change: &Change, kind: Kind) -> Vec<Observation> {
        let (added, mut removed) = (surplus(&self.new, &self.old), surplus(&self.old, &self.new));
        // A project that goes takes its settings with it.
        removed.retain(|it| it.config.file.after.is_some() || !it.config.file.path.contains('/'));
        if added.is_empty() {
            return self.judge(change, kind, added, removed).into_iter().collect();
        }
        let by_file = added.chunk_by(|one, next| one.config.file.path == next.config.file.path);
        let mut found: Vec<_> = by_file
            .filter_map(|it| self.judge(change, kind, it.to_vec(), removed.clone()))
            .collect();
        found.dedup_by(|one, next| (&one.path, one.line) == (&next.path, next.line));
        found
    }

    fn judge(
        &self,
        change: &Change,
        kind: Kind,
        mut added: Vec<Value<'_>>,
        mut removed: Vec<Value<'_>>,
    ) -> Option<Observation> {
        match kind {
            Kind::Exempts => {
                let is_narrower = |new: &Value<'_>| {
                    removed.iter().any(|old| {
                        new.text.starts_with(old.text) || selection::is_gone(change, old.text)
                    })
                };
                added.retain(|it| {
                    !selection::is_foreign(it.text) && !is_narrower(it) && !is_new_code(change, it)
                });
                // Coverage rightly leaves out the tests, and whatever it left out from the start.
                let is_of_coverage = |it: &Value<'_>| {
                    it.setting.key() == "omit" || it.setting.key().starts_with("coverage")
                };
                added.retain(|it| {
                    !is_of_coverage(it)
                        || !it.text.contains("test") && it.config.file.before.is_some()
                });
                let first = added.first()?;
                let found =
                    first.now(&format!("now leaves out `{}`{}", first.text, and_more(added.len())));
                Some(if is_of_coverage(first) { found.at_most(Severity::Warning) } else { found })
            }
            Kind::Requires => {
                removed.retain(|old| {
                    !self.new.iter().any(|new| old.text.starts_with(new.text) || new.text == "ALL")
                });
                removed.retain(|old| {
                    !old.setting.path.contains("compiler") || old.text.contains("-Werror")
                });
                let first = removed.first()?;
                Some(first.before(&format!(
                    "no longer has `{}`{}",
                    first.text,
                    and_more(removed.len())
                )))
            }
            Kind::Selects => self.judge_selection(change, &added),
            Kind::Waives => {
                let first = added.iter().find(|it| {
                    (level(it.text) != Some(0) || it.setting.key() == "onlyIf")
                        && !it.text.starts_with('$')
                })?;
                let was_waived = removed.iter().any(|it| level(it.text) == Some(3));
                (!was_waived).then(|| first.now(&format!("is now `{}`", first.text)))
            }
            Kind::Level => {
                let top =
                    |values: &[Value<'_>]| values.iter().filter_map(|it| level(it.text)).max();
                let is_lower = |new: &&Value<'_>| {
                    level(new.text).is_some_and(|it| {
                        Some(it) < top(&removed)
                            || it == 0 && top(&removed) != Some(0) && !is_new_target(new)
                    })
                };
                if let Some(lowered) = added.iter().find(is_lower) {
                    return Some(lowered.now(&format!("is now `{}`", lowered.text)));
                }
                let lost = removed
                    .iter()
                    .find(|it| level(it.text) > Some(0))
                    .filter(|_| self.new.is_empty())?;
                (!is_implied(lost))
                    .then(|| lost.before(&format!("was `{}`, and is no longer set", lost.text)))
            }
            Kind::Floor | Kind::Ceiling => {
                let old = removed.iter().find(|it| number(it).is_some())?;
                let Some(new) = added.first() else {
                    return self
                        .new
                        .is_empty()
                        .then(|| old.before(&format!("was {}, and is no longer set", old.text)));
                };
                let is_weaker = if kind == Kind::Floor {
                    number(new)? < number(old)?
                } else {
                    number(new)? > number(old)?
                };
                is_weaker.then(|| new.now(&format!("went from {} to {}", old.text, new.text)))
            }
        }
    }

    fn judge_selection(&self, change: &Change, added: &[Value<'_>]) -> Option<Observation> {
        let first = added.first().or(self.new.first())?;
        if let Some(negated) =
            added.iter().find(|it| it.text.starts_with('!') && !selection::is_foreign(it.text))
        {
            return Some(negated.now(&format!("now leaves out `{}`", &negated.text[1..])));
        }
        let [old, new] = [&self.old, &self.new]
            .map(|values| values.iter().map(|it| it.text).collect::<Vec<_>>());
        // The first settings of a new package, or for a new kind of test, take nothing away.
        let is_first = old.is_empty()
            && (is_new_code(change, first)
                || first.config.file.before.is_none() && first.config.file.path.contains('/'));
        (!is_first && selection::is_narrowed(change, &old, &new))
            .then(|| first.now(&format!("now takes in only `{}`", new.join(" "))))
    }
}

/// Whether the value names a folder of which the patch shows only new files.
fn is_new_code(change: &Change, value: &Value<'_>) -> bool {
    let folder = value.text.trim_start_matches("<rootDir>").trim_matches(['/', '*', '.']);
    let inside = |path: &str| !folder.is_empty() && path.starts_with(&format!("{folder}/"));
    let mut files = change.files().iter().filter(|file| inside(&file.path)).peekable();
    !folder.starts_with("test") && files.peek().is_some() && files.all(|file| file.before.is_none())
}

/// A target that is added with no harness of its own takes none away, and nor does a benchmark.
fn is_new_target(value: &Value<'_>) -> bool {
    let config = value.config;
    let targets = |settings: &[Setting]| settings.iter().filter(|it| it.key() == "name").count();
    config.name() == "Cargo.toml"
        && !value.setting.path.contains("lints")
        && (config.file.before.is_none()
            || value.setting.key() == "autotests"
                && targets(&config.new) > targets(&config.old) + 1
            || value.setting.key() == "harness"
                && (value.setting.path == "harness" || targets(&config.new) > targets(&config.old)))
}

/// Whether the setting holds without being written: by default, or under a new `strict`.
fn is_implied(value: &Value<'_>) -> bool {
    let turns_all_on = |it: &Setting| {
        (it.key() == "strict" && level(&it.value) == Some(3)
            || it.key() == "extends"
            || it.path.ends_with("lints.workspace"))
            && (it.key() == "strict"
                || !value
                    .config
                    .old
                    .iter()
                    .any(|old| (&old.path, &old.value) == (&it.path, &it.value)))
    };
    text::is_listed("test doctest harness autotests enabled", value.setting.key())
        || value.config.new.iter().any(turns_all_on)
}
