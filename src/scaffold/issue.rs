//! Whether someone else is on an issue already, or has come to it since the task was made.

use std::time::SystemTime;

use crate::config::IssueRecord;
use crate::github::{Address, Client, GitHubError, Issue, Timeline};
use crate::{digest, text};

/// An issue as it stands now.
pub struct Sighting {
    pub issue: Issue,
    pub timeline: Timeline,
    /// Why the timeline is empty, if it could not be read.
    gap: Option<GitHubError>,
}

impl Sighting {
    pub fn of(url: &str) -> Result<Self, GitHubError> {
        let client = Client::new(Address::parse(url)?)?;
        let issue = client.issue()?;
        let (timeline, gap) = match client.timeline(&issue) {
            Ok(timeline) => (timeline, None),
            Err(error) => (Timeline::default(), Some(error)),
        };
        Ok(Self { issue, timeline, gap })
    }

    pub fn record(&self) -> IssueRecord {
        let Self { issue, timeline, .. } = self;
        let digest = digest::sha256([issue.title.as_str(), &issue.body].join("\n"));
        IssueRecord {
            url: issue.address.url(),
            seen: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
            closed: issue.is_closed,
            assignees: issue.assignees.clone(),
            claimed_by: timeline.claims.keys().cloned().collect(),
            pull_requests: timeline.pull_requests.keys().cloned().collect(),
            linked_by_hand: timeline.linked_by_hand,
            comments: issue.comments,
            digest: Some(digest[..12].to_owned()),
        }
    }

    /// What `known` does not have, each as the end of a sentence about the issue.
    pub fn news(&self, known: &IssueRecord) -> Vec<String> {
        let (Self { issue, timeline, .. }, now) = (self, self.record());
        let mut news = Vec::new();
        if now.closed && !known.closed {
            news.push("is closed".to_owned());
        }
        let assignees = now.assignees.iter().filter(|login| !known.assignees.contains(login));
        news.extend(assignees.map(|login| format!("is assigned to @{login}")));
        for (url, state) in &timeline.pull_requests {
            if !known.pull_requests.contains(url) {
                news.push(format!("has a linked pull request, which is {state}: {url}"));
            }
        }
        if now.linked_by_hand > known.linked_by_hand.max(now.pull_requests.len()) {
            news.push("has a linked pull request: see Development on its page".to_owned());
        }
        for (login, words) in &timeline.claims {
            if !known.claimed_by.contains(login) && !issue.assignees.contains(login) {
                news.push(format!("may be claimed by @{login}, who wrote \"{words}\""));
            }
        }
        if known.digest.is_some() && known.digest != now.digest {
            news.push("has another title or text".to_owned());
        }
        let added = now.comments.zip(known.comments).map(|(now, then)| now.saturating_sub(then));
        let added = added.filter(|&added| added > 0);
        news.extend(added.map(|added| format!("has {}", text::counted(added, "new comment"))));
        news
    }

    pub fn caveat(&self) -> Option<String> {
        let gap = self.gap.as_ref()?;
        Some(format!("the issue's pull requests and comments were not looked at: {gap}"))
    }
}
