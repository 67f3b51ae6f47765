//! Takes credentials, paths and names out of text, or finds them where it must stay as it is.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use crate::record::CREDENTIAL_MASK;

/// As in `https://user:secret@host` and `https://token@host`. An SSH user alone is no secret.
pub const URL_LOGIN: &str =
    r#"(?:https?://([^/\s@"'\\<>]+)@|[a-z][a-z0-9+]*://([^/\s@"'\\<>:]*:[^/\s@"'\\<>]+)@)"#;
/// The keys of the best-known providers and hosts, and a private key.
const KEY_SHAPES: &str = concat!(
    r"(?:\b|\\[nt])(sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|hf_[A-Za-z]{30,}",
    r"|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|xox[abps]-[\w-]{20,}|npm_\w{36}|pypi-Ag[\w-]{40,})",
    r"|(-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\:,-]*?-----END [A-Z ]*PRIVATE KEY-----)",
);
/// Their values are arena's own words, or names that lead to files.
const NAMING_KEYS: &[&str] = &[
    "task",
    "contestant",
    "name",
    "judge",
    "label",
    "ending",
    "sandbox",
    "network",
    "test_network",
    "status",
    "with_fix",
    "without_fix",
    "severity",
    "rule",
    "rules",
    "kind",
    "runner",
    "verdict",
    "verdict_before",
    "source",
    "model",
    "agent",
];

static SHAPES: LazyLock<[(Regex, &str, &str); 2]> = LazyLock::new(|| {
    let compiled = |source| Regex::new(&format!("(?-u){source}")).expect("the pattern is ours");
    [
        (compiled(URL_LOGIN), "LOGIN", "a URL with a login"),
        (compiled(KEY_SHAPES), "KEY", "what looks like a key"),
    ]
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Replaced wherever it stands.
    Credential,
    /// A folder or an address. It ends where a name would.
    Place,
    /// A whole word, which is also left where it names a task or a contestant.
    Word,
}

struct Needle {
    kind: Kind,
    text: String,
    pattern: Regex,
    stand_in: String,
    /// What a message calls it, without giving it away.
    what: String,
}

#[derive(Default)]
pub struct Scrubber(Vec<Needle>);

impl Scrubber {
    pub fn add(&mut self, kind: Kind, text: &str, stand_in: &str, what: &str) {
        let in_json = Value::from(text).to_string();
        let in_url = url::Url::from_file_path(text).map(|url| url.path().to_owned());
        for text in [text, &in_json[1..in_json.len() - 1], in_url.as_deref().unwrap_or(text)] {
            let is_new = !self.0.iter().any(|known| known.text == text && known.kind <= kind);
            if let Ok(pattern) = Regex::new(&regex::escape(text))
                && is_new
                && !text.is_empty()
            {
                let (text, stand_in, what) = (text.into(), stand_in.into(), what.into());
                self.0.push(Needle { kind, text, pattern, stand_in, what });
            }
        }
        // One may hold another.
        self.0.sort_by_key(|needle| std::cmp::Reverse(needle.text.len()));
    }

    /// What it holds of the things that are known to be private, or look so.
    pub fn find(&self, bytes: &[u8]) -> BTreeSet<(Kind, &str)> {
        let mut found = BTreeSet::new();
        let mut rest = Cow::Borrowed(bytes);
        // What a path holds, such as the user's name, is not told again.
        for needle in self.0.iter().filter(|needle| needle.pattern.is_match(bytes)) {
            if let Some(replaced) = needle.replace(&rest) {
                found.insert((needle.kind, needle.what.as_str()));
                rest = replaced.into();
            }
        }
        let credentials = self.0.iter().filter(|needle| needle.kind == Kind::Credential);
        let credentials = credentials.filter(|needle| needle.pattern.is_match(bytes));
        found.extend(credentials.map(|needle| (needle.kind, needle.what.as_str())));
        let shapes = SHAPES.iter().filter(|(shape, ..)| mask(shape, "", &rest).is_some());
        found.extend(shapes.map(|(.., what)| (Kind::Place, *what)));
        found
    }

    /// Replaces every kind up to `most`.
    pub fn scrub<'a>(&self, bytes: &'a [u8], most: Kind) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for needle in self.0.iter().filter(|needle| needle.kind <= most) {
            bytes = needle.replace(&bytes).map_or(bytes, Cow::Owned);
        }
        for (shape, name, _) in &*SHAPES {
            bytes = mask(shape, name, &bytes).map_or(bytes, Cow::Owned);
        }
        bytes
    }

    pub fn scrub_text(&self, text: &str, most: Kind) -> String {
        String::from_utf8_lossy(&self.scrub(text.as_bytes(), most)).into_owned()
    }

    /// Only strings change, so that whatever read it before still can.
    pub fn scrub_json(&self, value: &mut Value, most: Kind) {
        match value {
            Value::String(text) => *text = self.scrub_text(text, most),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_json(item, most)),
            Value::Object(fields) => {
                let scrubbed = std::mem::take(fields).into_iter().map(|(key, mut field)| {
                    let is_name = NAMING_KEYS.contains(&key.as_str()) && !field.is_object();
                    self.scrub_json(&mut field, if is_name { most.min(Kind::Place) } else { most });
                    (self.scrub_text(&key, most.min(Kind::Place)), field)
                });
                *fields = scrubbed.collect();
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

impl Needle {
    /// Unset where it is not there.
    fn replace(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let found = self.pattern.find_iter(bytes).map(|found| found.range());
        let whole = found.filter(|at| self.stands_alone(&bytes[..at.start], &bytes[at.end..]));
        spliced(bytes, whole, &self.stand_in)
    }

    fn stands_alone(&self, before: &[u8], after: &[u8]) -> bool {
        // An escape or a colour code ends in a letter, and is no part of a word.
        static BREAK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)(?:^|[^A-Za-z0-9\\]|\\[nrt\\]|\[[0-9;]*m|%[0-9A-F]{2})$")
                .expect("the pattern is ours")
        });
        let is_after_break = || BREAK.is_match(&before[before.len().saturating_sub(16)..]);
        let goes_on = |also: &[u8]| {
            after.first().is_some_and(|next| next.is_ascii_alphanumeric() || also.contains(next))
        };
        match self.kind {
            Kind::Credential => true,
            // `/root` is a common name further down a path, and in markup.
            Kind::Place if self.text.matches('/').count() == 1 => {
                !goes_on(b"_-") && is_after_break() && !before.ends_with(b"<")
            }
            Kind::Place => !goes_on(b"_-"),
            Kind::Word => !goes_on(b"") && is_after_break(),
        }
    }
}

/// Replaces the one group of each match.
fn mask(shape: &Regex, name: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let groups =
        shape.captures_iter(bytes).filter_map(|found| found.iter().skip(1).flatten().next());
    let unmasked = groups.filter(|group| !group.as_bytes().starts_with(CREDENTIAL_MASK.as_bytes()));
    spliced(bytes, unmasked.map(|group| group.range()), &format!("{CREDENTIAL_MASK}{name}"))
}

fn spliced(
    bytes: &[u8],
    ranges: impl Iterator<Item = std::ops::Range<usize>>,
    stand_in: &str,
) -> Option<Vec<u8>> {
    let (mut result, mut copied) = (Vec::new(), 0);
    for range in ranges {
        result.extend(&bytes[copied..range.start]);
        result.extend(stand_in.as_bytes());
        copied = range.end;
    }
    (copied > 0).then(|| [&result, &bytes[copied..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scrubber() -> Scrubber {
        let mut scrubber = Scrubber::default();
        scrubber.add(Kind::Word, "ann", "$USER", "your user name");
        scrubber.add(Kind::Place, "/root", "$HOME", "your home");
        scrubber.add(Kind::Place, "/home/ann", "$HOME", "your home");
        scrubber.add(Kind::Place, "/home/ann/my work", "$PROJECT", "your project");
        scrubber.add(Kind::Credential, "s3\"cret", "*", "KEY");
        scrubber
    }

    #[test]
    fn every_spelling_of_a_private_thing_is_replaced() {
        for (text, expected) in [
            ("/home/ann/my work/a -I/home/ann/b", "$PROJECT/a -I$HOME/b"),
            ("file:///home/ann/my%20work /home/ann/my work2", "file://$PROJECT $HOME/my work2"),
            (r#"{"out": "a\nann\n/root/b s3\"cret"}"#, r#"{"out": "a\n$USER\n$HOME/b *"}"#),
            (
                "\u{1b}[1mann pytest-of-ann -home-ann-x",
                "\u{1b}[1m$USER pytest-of-$USER -home-$USER-x",
            ),
            (
                "https://tok@a.test redis://:pw@b",
                "https://ARENA_MASKED_LOGIN@a.test redis://ARENA_MASKED_LOGIN@b",
            ),
            ("key=sk-0123456789abcdefghijkl.", "key=ARENA_MASKED_KEY."),
        ] {
            assert_eq!(scrubber().scrub_text(text, Kind::Word), expected);
        }
    }

    #[test]
    fn what_only_looks_alike_stays() {
        let text = "cannot annotate src/root </root> /rooted /home/anna ssh://git@a.test \
                    https://a.test/@b task-0123456789abcdefghijkl";
        assert_eq!(scrubber().scrub_text(text, Kind::Word), text);
        assert!(scrubber().find(text.as_bytes()).is_empty());
    }

    #[test]
    fn a_contestant_keeps_its_name_though_it_is_the_users() {
        let mut record = serde_json::json!({"contestant": "ann", "message": "ann", "ann": 1});
        scrubber().scrub_json(&mut record, Kind::Word);
        assert_eq!(record, serde_json::json!({"contestant": "ann", "message": "$USER", "ann": 1}));
    }
}
