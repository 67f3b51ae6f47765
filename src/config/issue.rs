//! The issue that a task came from, as it stood when the task was made.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// A GitHub issue, and what was known of it. `arena apply` says what has changed since.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IssueRecord {
    /// Its page, such as `https://github.com/owner/name/issues/12`.
    pub url: String,
    /// When it was read.
    #[serde(default)]
    pub seen: Option<String>,
    #[serde(default)]
    pub closed: bool,
    /// The logins of those whom it was assigned to.
    #[serde(default)]
    pub assignees: Vec<String>,
    /// The logins of those who had said in a comment that they would work on it.
    #[serde(default)]
    pub claimed_by: Vec<String>,
    /// The pages of the open and merged pull requests that named it.
    #[serde(default)]
    pub pull_requests: Vec<String>,
    /// How many pull requests were linked to it by hand. GitHub does not say which.
    #[serde(default)]
    pub linked_by_hand: usize,
    /// How many comments it had.
    #[serde(default)]
    pub comments: Option<usize>,
    /// The start of the SHA-256 digest of its title and body.
    #[serde(default)]
    pub digest: Option<String>,
}

/// An issue's URL, or its record.
#[derive(schemars::JsonSchema)]
#[serde(untagged)]
pub(super) enum WrittenIssue {
    Url(String),
    Record(IssueRecord),
}

impl From<WrittenIssue> for IssueRecord {
    fn from(written: WrittenIssue) -> Self {
        match written {
            WrittenIssue::Url(url) => Self { url, ..Self::default() },
            WrittenIssue::Record(record) => record,
        }
    }
}

// A derived one would not say which key is wrong.
impl<'de> Deserialize<'de> for WrittenIssue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct UrlOrRecord;

        impl<'de> Visitor<'de> for UrlOrRecord {
            type Value = WrittenIssue;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an issue's URL, or keys with `url` among them")
            }

            fn visit_str<E: Error>(self, url: &str) -> Result<WrittenIssue, E> {
                Ok(WrittenIssue::Url(url.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<WrittenIssue, A::Error> {
                IssueRecord::deserialize(MapAccessDeserializer::new(keys)).map(WrittenIssue::Record)
            }
        }

        deserializer.deserialize_any(UrlOrRecord)
    }
}
