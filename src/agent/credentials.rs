//! The credentials that an agent was given, and masking them in all that is stored.

use std::collections::BTreeMap;

use regex::bytes::{NoExpand, Regex};
use serde_json::Value;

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
];
/// A shorter value is a placeholder or a setting, and would match innocent text.
const SHORTEST: usize = 8;

/// Each with the mask that replaces it, longest first, since one may hold another.
pub struct Credentials(Vec<(Regex, String)>);

impl Credentials {
    /// The values of the variables that are named like credentials, and of such keys in JSON.
    pub fn among(env: &BTreeMap<String, String>) -> Self {
        let mut found = Vec::new();
        for (name, value) in env {
            let value = serde_json::from_str(value)
                .ok()
                .filter(Value::is_object)
                .unwrap_or_else(|| value.as_str().into());
            collect(name, &value, &mut |secret| found.push((secret.to_owned(), name)));
        }
        found.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        let with_mask = |(secret, name): (String, _)| {
            Some((Regex::new(&regex::escape(&secret)).ok()?, format!("{CREDENTIAL_MASK}{name}")))
        };
        Self(found.into_iter().filter_map(with_mask).collect())
    }

    pub fn mask(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.mask_unless_in(bytes, &[])
    }

    /// A value that the file held already is the repository's own, and no leak.
    pub fn mask_edit(&self, edit: &mut FileEdit) {
        if let Some(after) = &mut edit.after {
            let before = edit.before.as_ref().map_or(&[][..], |before| &before.bytes);
            after.bytes = self.mask_unless_in(std::mem::take(&mut after.bytes), before);
        }
    }

    fn mask_unless_in(&self, bytes: Vec<u8>, known: &[u8]) -> Vec<u8> {
        let leaked = self.0.iter().filter(|(secret, _)| !secret.is_match(known));
        leaked.fold(bytes, |bytes, (secret, mask)| {
            secret.replace_all(&bytes, NoExpand(mask.as_bytes())).into_owned()
        })
    }
}

fn collect(name: &str, value: &Value, found: &mut impl FnMut(&str)) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                collect(name, value, found);
            }
        }
        Value::String(text) => {
            let is_named_so = name
                .to_lowercase()
                .rsplit(['_', '-'])
                .next()
                .is_some_and(|word| TELLING_WORDS.contains(&word));
            // A path to a key, and a reference to a variable, are not the key.
            if is_named_so && text.len() >= SHORTEST && !text.starts_with(['/', '{']) {
                found(text);
            }
        }
        _ => {}
    }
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
        let credentials = Credentials::among(
            &env.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        );
        let masked = credentials
            .mask(b"sk-a.b+c$1 rt-12345678 oauth-login 100000000 none /keys/id_ed25519".to_vec());
        let expected = format!(
            "{CREDENTIAL_MASK}MY_API_KEY {CREDENTIAL_MASK}LOGINS oauth-login 100000000 none /keys/id_ed25519"
        );
        assert_eq!(String::from_utf8(masked).unwrap(), expected);
    }
}
