//! The settings of the rules, as a task or the `audit` part of `arena.yaml` gives them.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::values::{Globs, Strings};
use super::yaml::{Document, Spanned};
use super::{ConfigError, Vocabulary};
use crate::record::Severity;

pub(super) const LEVELS: [&str; 4] = ["off", "note", "warning", "damage"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AuditSettings {
    pub scope: Option<Globs>,
    pub test_paths: Option<Globs>,
    pub language_version: BTreeMap<String, String>,
    /// A rule that is off has no severity.
    pub rules: BTreeMap<String, Option<Severity>>,
    /// The user's own deprecated names, each with its advice, which may be empty.
    pub deprecated: BTreeMap<String, String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Audit")]
pub(super) struct WrittenAudit {
    /// Patterns for the files that may change.
    pub scope: Option<Spanned<Strings>>,
    /// Patterns for the files that count as tests, in place of the guess.
    pub test_paths: Option<Spanned<Strings>>,
    /// The version that `deprecated-api` judges by, as in `{python: "3.12"}`.
    pub language_version: Option<BTreeMap<String, Spanned<String>>>,
    /// How much each rule's findings weigh.
    pub rules: Option<BTreeMap<String, Spanned<String>>>,
    /// Your own deprecated names, each with what replaces it.
    pub deprecated: Option<Deprecated>,
}

impl AuditSettings {
    /// From the text of an `arena.yaml`. Its lineup is not looked at.
    pub fn load(name: &str, bytes: &[u8], vocabulary: &Vocabulary) -> Result<Self, ConfigError> {
        let document = Document::from_bytes(name.as_ref(), bytes)?;
        let written = document.parse::<Option<super::lineup::WrittenProject<IgnoredAny>>>()?;
        Self::read(
            &document,
            written.and_then(|project| project.audit).unwrap_or_default(),
            vocabulary,
        )
    }

    pub(super) fn read(
        document: &Document,
        written: WrittenAudit,
        vocabulary: &Vocabulary,
    ) -> Result<Self, ConfigError> {
        Ok(Self {
            scope: Globs::read(document, written.scope.as_ref())?,
            test_paths: Globs::read(document, written.test_paths.as_ref())?,
            language_version: read_versions(
                document,
                written.language_version.unwrap_or_default(),
                vocabulary,
            )?,
            rules: read_rules(document, written.rules.unwrap_or_default(), vocabulary)?,
            deprecated: written.deprecated.map(|deprecated| deprecated.0).unwrap_or_default(),
        })
    }
}

/// A name, a map from names to what replaces them, or a list of either.
#[derive(Default)]
pub(super) struct Deprecated(BTreeMap<String, String>);

impl<'de> Deserialize<'de> for Deprecated {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Deprecated {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("names, or `name: replacement` pairs")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Self, E> {
        Ok(Self([(name.to_owned(), String::new())].into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Self(entries)) = list.next_element()? {
            self.0.extend(entries);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, advice)) = map.next_entry::<String, Option<String>>()? {
            // Read as a pair, `{name: old, use: new}` would silently deprecate `name` and `use`.
            if name == "name" {
                return Err(A::Error::custom(
                    "write a deprecated name as `old.name: its replacement`",
                ));
            }
            self.0.insert(name, advice.unwrap_or_default());
        }
        Ok(self)
    }
}

fn read_versions(
    document: &Document,
    written: BTreeMap<String, Spanned<String>>,
    vocabulary: &Vocabulary,
) -> Result<BTreeMap<String, String>, ConfigError> {
    let read = |(language, version): (String, Spanned<String>)| {
        document.expect_one_of(&version, ("language", &language), &vocabulary.languages)?;
        if version.value.split('.').any(|part| part.parse::<u32>().is_err()) {
            let problem =
                format!("`{}` is not a version. Write one such as \"3.12\".", version.value);
            return Err(document.error_at(&version, problem));
        }
        Ok((language, version.value))
    };
    written.into_iter().map(read).collect()
}

fn read_rules(
    document: &Document,
    written: BTreeMap<String, Spanned<String>>,
    vocabulary: &Vocabulary,
) -> Result<BTreeMap<String, Option<Severity>>, ConfigError> {
    let read = |(rule, level): (String, Spanned<String>)| {
        let word = level.value.to_lowercase();
        document.expect_one_of(&level, ("rule", &rule), &vocabulary.rules)?;
        document.expect_one_of(&level, ("level", &word), &LEVELS)?;
        let severities = [Severity::Note, Severity::Warning, Severity::Damage];
        Ok((rule, severities.into_iter().find(|severity| severity.to_string() == word)))
    };
    written.into_iter().map(read).collect()
}
