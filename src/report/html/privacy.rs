//! Keeps the folders of the author's machine, and characters that disguise text, off the page.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::Included;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::record::Manifest;
use crate::text;

/// What may stand before a path, so that `src/home/a` and `</root>` are left alone.
const BEFORE: &str = r"(^|://|[^[:word:].<~/…-])";
const HOME: &str = r"/(?:var/)?(?:home|Users)/[^/[:space:]'\x22<>:;,)]+|/root";
/// The same on every machine.
const PUBLIC: [&str; 6] = ["/usr", "/bin", "/etc", "/dev", "/proc", "/run/arena"];

static ANY_HOME: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(&format!(r"{BEFORE}(?:{HOME})/")));
static HOME_ABOVE: LazyLock<Regex> = LazyLock::new(|| text::pattern(&format!(r"^({HOME})(?:/|$)")));

#[derive(Default)]
pub struct Privacy {
    /// Each path with what stands in for it.
    stand_ins: BTreeMap<String, String>,
}

impl Privacy {
    /// Hides every path that the manifest has, the run's `location` and the user's `home`.
    pub fn new(manifest: &Manifest, location: Option<PathBuf>, home: Option<PathBuf>) -> Self {
        let mut paths = BTreeSet::from_iter(location);
        let of_run = (&manifest.terms, &manifest.regrades, &manifest.skipped);
        collect_paths(&serde_json::to_value(of_run).unwrap_or_default(), &mut paths);
        for task in &manifest.tasks {
            collect_paths(&serde_json::to_value(task).unwrap_or_default(), &mut paths);
            let file = task.definition["file"].as_str().map(Path::new);
            paths.extend(file.and_then(|file| file.ancestors().nth(2)).map(Path::to_owned));
        }
        Self::hiding(&Vec::from_iter(paths), home)
    }

    fn hiding(paths: &[PathBuf], home: Option<PathBuf>) -> Self {
        let depth = |path: &Path| path.components().count() - usize::from(path.is_absolute());
        let mut homes = Vec::from_iter(home.filter(|home| depth(home) > 0));
        let mut stand_ins = BTreeMap::new();
        for path in paths.iter().filter(|path| path.is_absolute() && depth(path) > 1) {
            let written = path.to_string_lossy();
            homes.extend(HOME_ABOVE.captures(&written).map(|found| found[1].into()));
            if !PUBLIC.iter().any(|public| path.starts_with(public)) {
                let name = path.file_name().unwrap_or_default().display();
                stand_ins.insert(written.trim_end_matches('/').to_owned(), format!("…/{name}"));
            }
        }
        for home in homes {
            stand_ins.insert(home.to_string_lossy().trim_end_matches('/').to_owned(), "~".into());
        }
        Self { stand_ins }
    }

    /// Without the paths that are known to be the author's.
    pub fn hide(&self, text: &str) -> String {
        let is_in_name = |character: char| character.is_alphanumeric() || "_-".contains(character);
        let mut shown = String::with_capacity(text.len());
        let mut copied = 0;
        for (at, _) in text.match_indices('/') {
            let (before, rest) = text.split_at(at);
            let is_within = before.ends_with(is_in_name) || before.ends_with(['.', '<', '~', '…']);
            if at < copied || is_within {
                continue;
            }
            let is_here = |(path, _): &(&String, &String)| {
                rest.strip_prefix(*path).is_some_and(|after| !after.starts_with(is_in_name))
            };
            // A path sorts after those above it, so the last that fits is the longest.
            let top =
                &rest[..rest[1..].find(|it| !is_in_name(it)).map_or(rest.len(), |end| end + 1)];
            let mut candidates = self.stand_ins.range::<str, _>((Included(top), Included(rest)));
            if let Some((path, stand_in)) = candidates.rfind(is_here) {
                shown.extend([&text[copied..at], stand_in.as_str()]);
                copied = at + path.len();
            }
        }
        shown + &text[copied..]
    }

    /// A program's output also names the home of whoever ran it, which a moved run does not know.
    pub fn hide_in_output(&self, output: &str) -> String {
        let shorten = |found: &Captures<'_>| format!("{}~/", &found[1]);
        ANY_HOME.replace_all(&self.hide(output), shorten).into_owned()
    }

    /// Hidden, and with control characters spelled out, but for the ends of lines.
    pub fn fit(&self, text: &str) -> String {
        let hidden = self.hide(text);
        let mut fitted = String::with_capacity(hidden.len());
        for line in hidden.lines() {
            fitted += &text::printable(line);
            fitted.push('\n');
        }
        if !hidden.ends_with('\n') {
            fitted.pop();
        }
        fitted
    }

    /// `fit` for a text whose characters are already escaped for HTML.
    pub fn fit_markup(&self, markup: &str) -> String {
        let escaped = |text: &String| {
            let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
            escaped.to_string()
        };
        let pairs = self.stand_ins.iter().map(|(path, name)| (escaped(path), escaped(name)));
        Self { stand_ins: pairs.collect() }.fit(markup)
    }

    pub fn fit_strings(&self, value: &mut Value) {
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && byte != b'/';
        match value {
            Value::String(text) if text.bytes().all(is_plain) => {}
            Value::String(text) => *text = self.fit(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.fit_strings(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.fit_strings(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

fn collect_paths(value: &Value, paths: &mut BTreeSet<PathBuf>) {
    match value {
        Value::String(text) if text.starts_with('/') => paths.extend([text.into()]),
        Value::Array(items) => items.iter().for_each(|item| collect_paths(item, paths)),
        Value::Object(fields) => fields.values().for_each(|field| collect_paths(field, paths)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn privacy() -> Privacy {
        let paths = ["/home/ann/o'work", "/home/ann/o'work/runs/1", "/usr/bin/python3", "/tmp"];
        Privacy::hiding(&paths.map(PathBuf::from), Some("/root".into()))
    }

    #[test]
    fn the_longest_known_path_is_replaced() {
        assert_eq!(
            privacy().hide("/home/ann/o'work/runs/1/a file:///home/ann/b \"/root\""),
            "…/1/a file://~/b \"~\""
        );
        assert_eq!(privacy().fit_markup("<p>/home/ann/o&#39;work</p>"), "<p>…/o&#39;work</p>");
    }

    #[test]
    fn what_only_looks_like_a_known_path_stays() {
        let text = "</root> src/root/a /rooted /home/anna/a /usr/bin/python3 /tmp/a";
        assert_eq!(privacy().hide(text), text);
    }

    #[test]
    fn only_the_ends_of_lines_stay_unspelled() {
        for (text, fitted) in [("", ""), ("\n", "\n"), ("a\r\n\nb", "a\n\nb"), ("a\n\n", "a\n\n")] {
            assert_eq!(privacy().fit(text), fitted);
        }
        assert_eq!(privacy().fit("a\r"), text::printable("a\r"));
    }

    #[test]
    fn output_loses_any_home() {
        assert_eq!(privacy().hide_in_output("at /Users/bo/.nvm/a.js"), "at ~/.nvm/a.js");
    }
}
