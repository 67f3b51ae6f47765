//! Which issue or pull request a link means.

use std::fmt;

use super::{GitHubError, PUBLIC_HOST};
use crate::text;

const REPOSITORY: &str =
    "(?<repository>[A-Za-z0-9][A-Za-z0-9_.-]*/[.]*[A-Za-z0-9_-][A-Za-z0-9_.-]*)";

#[derive(Clone, Debug)]
pub struct Address {
    pub host: String,
    /// As `owner/name`.
    pub repository: String,
    pub number: u64,
    pub is_pull_request: bool,
}

impl Address {
    /// Reads a link as a browser shows it, one to the API, or `owner/name#12`.
    pub fn parse(written: &str) -> Result<Self, GitHubError> {
        let link = format!(
            "(?i)^(?:https?://)?(?:www[.]|api[.])?(?<host>[a-z0-9.:-]+)/(?:(?:api/v3/)?repos/)?\
             {REPOSITORY}/(?<kind>issues|pulls?)/(?<number>[0-9]+)(?:[/?#].*)?$"
        );
        let short = format!("^{REPOSITORY}#(?<number>[0-9]+)$");
        let read = |form: String| {
            let parts = text::pattern(&form).captures(written.trim().trim_matches(['<', '>']))?;
            let part = |name| parts.name(name).map(|part| part.as_str().to_lowercase());
            Some(Self {
                host: part("host").unwrap_or_else(|| PUBLIC_HOST.to_owned()),
                repository: parts["repository"].to_owned(),
                number: parts["number"].parse().ok()?,
                is_pull_request: part("kind").is_some_and(|kind| kind != "issues"),
            })
        };
        read(link).or_else(|| read(short)).ok_or_else(|| GitHubError::NoAddress(written.to_owned()))
    }

    pub fn url(&self) -> String {
        let kind = if self.is_pull_request { "pull" } else { "issues" };
        format!("https://{}/{}/{kind}/{}", self.host, self.repository, self.number)
    }

    pub fn shares_repository_with(&self, other: &Self) -> bool {
        self.repository.eq_ignore_ascii_case(&other.repository)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}#{}", self.repository, self.number)
    }
}
