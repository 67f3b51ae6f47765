//! The credentials that an agent was given, and masking them in all that is stored.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use regex::bytes::{NoExpand, Regex};
use serde_json::Value;

use crate::files::{FileContext, FileError};
use crate::patch::FileEdit;
use crate::record::CREDENTIAL_MASK;

const TELLING_WORDS: &[&str] = &[
    "key",
    "apikey",
    "token",
    "secret",
    "password",
    "credential",
    "credentials",
    "access",
    "refresh",
    "authorization",
];
/// A shorter value is a placeholder or a setting, and would match innocent text.
const SHORTEST: usize = 8;

/// Each with the mask that replaces it, longest first, since one may hold another. It grows as
/// logins are renewed.
#[derive(Default)]
pub struct Credentials(RwLock<Vec<(Regex, String)>>);

impl Credentials {
    /// Adds the values of the variables that are named like credentials, and of such keys in JSON.
    pub fn learn(&self, env: &BTreeMap<String, String>) {
        for (name, value) in env {
            let value = serde_json::from_str(value)
                .ok()
                .filter(Value::is_object)
                .unwrap_or_else(|| value.as_str().into());
            collect(name, &value, &mut |secret| self.add(secret, name));
        }
    }

    /// Adds those in a JSON or TOML file. Their mask is named after the file.
    pub fn learn_file(&self, path: &Path, text: &str) {
        let name = path.to_string_lossy().to_uppercase();
        let words: Vec<_> = name.split(|letter: char| !letter.is_ascii_alphanumeric()).collect();
        let name = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
        if let Ok(document @ Value::Object(_)) = serde_json::from_str(text) {
            collect("", &document, &mut |secret| self.add(secret, &name));
        } else if let Ok(document) = text.parse::<toml_edit::DocumentMut>() {
            collect("", &strings_in(document.as_item()), &mut |secret| self.add(secret, &name));
        }
    }

    fn add(&self, secret: &str, name: &str) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let in_json = Value::from(secret).to_string();
        for spelling in [secret, &in_json[1..in_json.len() - 1]] {
            let pattern = regex::escape(spelling);
            if !known.iter().any(|(other, _)| other.as_str() == pattern)
                && let Ok(pattern) = Regex::new(&pattern)
            {
                known.push((pattern, format!("{CREDENTIAL_MASK}{name}")));
            }
        }
        known.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.as_str().len()));
    }

    pub fn mask_text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask(text.into())).into_owned()
    }

    pub fn mask(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.mask_unless_in(bytes, &[])
    }

    /// Replaces the file only where it holds a credential, and never holds all of it in memory.
    pub fn mask_file(&self, path: &Path) -> Result<(), FileError> {
        const PIECE: u64 = 256 << 10;
        let mask = || -> io::Result<()> {
            if self.all().is_empty() || !self.copy(File::open(path)?, io::sink(), PIECE)? {
                return Ok(());
            }
            let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            self.copy(File::open(path)?, &mut draft, PIECE)?;
            draft.as_file().set_permissions(path.metadata()?.permissions())?;
            Ok(draft.persist(path).map(drop)?)
        };
        mask().cannot("mask the credentials in", path)
    }

    /// Copies in pieces that split no credential, and says whether it masked any.
    fn copy(&self, mut from: impl Read, mut to: impl Write, piece: u64) -> io::Result<bool> {
        let (mut held, mut has_masked) = (Vec::new(), false);
        loop {
            let is_last = from.by_ref().take(piece).read_to_end(&mut held)? == 0;
            let rest = held.split_off(if is_last { held.len() } else { self.safe_cut(&held) });
            let masked = self.mask(held.clone());
            has_masked |= masked != held;
            to.write_all(&masked)?;
            if is_last {
                return Ok(has_masked);
            }
            held = rest;
        }
    }

    /// The last place that is inside no credential, whatever follows these bytes.
    fn safe_cut(&self, bytes: &[u8]) -> usize {
        let all = self.all();
        // A pattern is at least as long as what it matches.
        let longest = all.first().map_or(0, |(secret, _)| secret.as_str().len());
        let mut cut = bytes.len().saturating_sub(longest);
        let found = || all.iter().flat_map(|(secret, _)| secret.find_iter(bytes));
        while let Some(across) = found().find(|it| it.start() < cut && cut < it.end()) {
            cut = across.start();
        }
        cut
    }

    fn all(&self) -> RwLockReadGuard<'_, Vec<(Regex, String)>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// A value that the file held already is the repository's own, and no leak.
    pub fn mask_edit(&self, edit: &mut FileEdit) {
        if let Some(after) = &mut edit.after {
            let before = edit.before.as_ref().map_or(&[][..], |before| &before.bytes);
            after.bytes = self.mask_unless_in(std::mem::take(&mut after.bytes), before);
        }
    }

    fn mask_unless_in(&self, bytes: Vec<u8>, known: &[u8]) -> Vec<u8> {
        let all = self.all();
        let leaked = all.iter().filter(|(secret, _)| !secret.is_match(known));
        leaked.fold(bytes, |bytes, (secret, mask)| {
            match secret.replace_all(&bytes, NoExpand(mask.as_bytes())) {
                Cow::Owned(masked) => masked,
                Cow::Borrowed(_) => bytes,
            }
        })
    }
}

fn strings_in(item: &toml_edit::Item) -> Value {
    match item.as_table_like() {
        Some(table) => table.iter().map(|(key, item)| (key, strings_in(item))).collect(),
        None => item.as_str().into(),
    }
}

fn collect(name: &str, value: &Value, found: &mut impl FnMut(&str)) {
    match value {
        // A table of the variables that hold keys.
        Value::Object(_) if name == "env_http_headers" => {}
        Value::Object(fields) => {
            for (name, value) in fields {
                collect(name, value, found);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect(name, item, found);
            }
        }
        Value::String(text) if is_named_like_one(name) => {
            let text = text.trim().trim_start_matches("Bearer ");
            // A path to a key, and a reference to a variable, are not the key.
            let is_path = text.starts_with('/')
                && Path::new(text).components().nth(1).is_some_and(|top| {
                    !top.as_os_str().to_string_lossy().contains(char::is_uppercase)
                });
            if text.len() >= SHORTEST && !is_path && !text.starts_with('{') {
                found(text);
            }
        }
        _ => {}
    }
}

pub fn is_named_like_one(name: &str) -> bool {
    let last = name.rsplit(['_', '-']).next().unwrap_or_default();
    let last_in_camel_case = &last[last.rfind(char::is_uppercase).unwrap_or(0)..];
    let names_a_variable = ["envKey", "env_key"].contains(&name);
    let tells = |word: &str| TELLING_WORDS.contains(&word.to_lowercase().as_str());
    !names_a_variable && (tells(last) || tells(last_in_camel_case) || name.contains("BEARER_TOKEN"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_masked_and_settings_are_not() {
        let env = [
            ("MY_API_KEY", "sk-a.b+c$1"),
            ("LOGINS", r#"{"p": {"type": "oauth-login", "refresh": "rt-12345678"}}"#),
            ("MAX_TOKENS", "100000000"),
            ("LOCAL_KEY", "none"),
            ("SSH_KEY", "/keys/id_ed25519"),
        ];
        let credentials = Credentials::default();
        credentials.learn(&env.map(|(name, value)| (name.to_owned(), value.to_owned())).into());
        let masked = credentials
            .mask(b"sk-a.b+c$1 rt-12345678 oauth-login 100000000 none /keys/id_ed25519".to_vec());
        let expected = format!(
            "{CREDENTIAL_MASK}MY_API_KEY {CREDENTIAL_MASK}LOGINS oauth-login 100000000 none /keys/id_ed25519"
        );
        assert_eq!(String::from_utf8(masked).unwrap(), expected);
    }

    #[test]
    fn a_key_is_masked_wherever_a_piece_of_the_log_ends() {
        let credentials = Credentials::default();
        credentials.add("sk-12345", "SHORT");
        credentials.add("a-sk-12345-b", "LONG");
        let log = b"sk-12345sk-12345 a-sk-12345-b sk-1234 a-sk-12345- sk-12345";
        for piece in 1..=60 {
            let mut copy = Vec::new();
            assert!(credentials.copy(&log[..], &mut copy, piece).unwrap());
            assert_eq!(copy, credentials.mask(log.to_vec()), "in pieces of {piece}");
        }
        assert!(!credentials.copy(&b"sk-1234"[..], io::sink(), 3).unwrap());
    }

    #[test]
    fn keys_in_files_are_masked_and_the_names_of_their_variables_are_not() {
        let credentials = Credentials::default();
        let json = r#"{"a": [{"accessToken": "at-\"123456", "envKey": "MY_API_KEY"}]}"#;
        credentials.learn_file(Path::new(".a/b.json"), json);
        let toml =
            "[p]\nenv_key = 'MY_API_KEY'\nhttp_headers = {Authorization = 'Bearer hd-123456'}";
        credentials.learn_file(Path::new("c.toml"), toml);
        assert_eq!(
            credentials.mask_text(r#"at-"123456 at-\"123456 hd-123456 MY_API_KEY"#),
            "*A_B_JSON *A_B_JSON *C_TOML MY_API_KEY".replace('*', CREDENTIAL_MASK)
        );
    }
}
