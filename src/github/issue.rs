//! An issue and its timeline, read from the API's replies.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Address;
use crate::text;

/// How people say that they will work on an issue.
static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?imx)
          \b(i(’|')?ll|i\ will|i\ can|i\ could|can\ i|could\ i|may\ i|let\ me|i(’|')?m\ going\ to
             |(i(’|')?d|i\ would)\ (like|love|be\ happy)\ to|i\ want\ to|happy\ to)
          \ (please\ |try\ to\ |try\ and\ )?
          ( (take|tackle|claim|grab|handle|work\ on|pick\ up)\ (this|it|the\ issue)\b
          | (fix|take\ care\ of)\ (this|it)\s*([.!,]|$|if\b|soon|today|tomorrow)
          | pick\ (this|it)(\ one)?\ up | give\ (this|it)\ a\ (go|shot|try) | take\ a\ (stab|crack)
          | (open|send|submit|raise|make|put\ up)\ an?\ (pr|pull\ request|fix|patch)\b )
        | (\bi(’|')?m\ (already\ )?|\bi\ am\ (already\ )?|^\s*)(working\ on|taking|claiming)\ (this|it|a\ fix|a\ pr)\b
        | \bassign\ (this\ |it\ |(this|the)\ issue\ )?(to\ )?me\b
        | ^\s*[/.]?(take|assign|claim)\s*$ | ^\s*@\S+\ claim\s*$",
    )
});

pub struct Issue {
    /// Where it is now, which a transfer or a rename may have changed.
    pub address: Address,
    pub title: String,
    pub body: String,
    pub is_closed: bool,
    pub assignees: Vec<String>,
    pub comments: Option<usize>,
}

/// What has happened around an issue.
#[derive(Default)]
pub struct Timeline {
    /// The page of each open or merged pull request that names the issue, and which of these it is.
    pub pull_requests: BTreeMap<String, &'static str>,
    /// The events for these do not say which pull request they are about.
    pub linked_by_hand: usize,
    /// Who has said that they would work on it, and their words.
    pub claims: BTreeMap<String, String>,
    pub closing_commit: Option<String>,
}

impl Issue {
    pub(super) fn read(reply: &Value, asked: &Address) -> Option<Self> {
        let stated = reply["html_url"].as_str().and_then(|url| Address::parse(url).ok());
        let assignees = reply["assignees"].as_array().into_iter().flatten();
        let logins =
            assignees.chain([&reply["assignee"]]).filter_map(|user| user["login"].as_str());
        Some(Self {
            address: Address {
                is_pull_request: reply["pull_request"].is_object(),
                ..stated.unwrap_or_else(|| asked.clone())
            },
            title: reply["title"].as_str()?.trim().to_owned(),
            body: reply["body"].as_str().unwrap_or_default().to_owned(),
            is_closed: reply["state"] == "closed",
            assignees: logins.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect(),
            comments: reply["comments"].as_u64().and_then(|count| count.try_into().ok()),
        })
    }
}

impl Timeline {
    pub(super) fn read(events: &[Value], issue: &Issue) -> Self {
        let mut timeline = Self::default();
        for event in events {
            match event["event"].as_str().unwrap_or_default() {
                "cross-referenced" => {
                    timeline.pull_requests.extend(pull_request(&event["source"]["issue"], issue));
                }
                "connected" => timeline.linked_by_hand += 1,
                "disconnected" => {
                    timeline.linked_by_hand = timeline.linked_by_hand.saturating_sub(1)
                }
                "commented" => timeline.claims.extend(claim(event)),
                "closed" => {
                    timeline.closing_commit = event["commit_id"].as_str().map(str::to_owned)
                }
                "reopened" => timeline.closing_commit = None,
                _ => {}
            }
        }
        timeline
    }
}

fn pull_request(source: &Value, issue: &Issue) -> Option<(String, &'static str)> {
    let details = Some(&source["pull_request"]).filter(|details| details.is_object())?;
    let state = match (details["merged_at"].is_string(), source["state"] == "closed") {
        (true, _) => "merged",
        (false, false) => "open",
        (false, true) => return None,
    };
    let url = match source["html_url"].as_str().or(details["html_url"].as_str()) {
        Some(url) => url.to_owned(),
        None => {
            let number = source["number"].as_u64()?;
            Address { number, is_pull_request: true, ..issue.address.clone() }.url()
        }
    };
    // Another project's pull request mostly names an issue that it works around.
    let is_elsewhere =
        Address::parse(&url).is_ok_and(|it| !it.shares_repository_with(&issue.address));
    let closes = || {
        let (repository, number) = (regex::escape(&issue.address.repository), issue.address.number);
        let words = r"(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+\S*";
        text::pattern(&format!(r"{words}{repository}(#|/issues/){number}\b"))
            .is_match(source["body"].as_str().unwrap_or_default())
    };
    (!is_elsewhere || closes()).then_some((url, state))
}

fn claim(comment: &Value) -> Option<(String, String)> {
    let user = if comment["user"].is_object() { &comment["user"] } else { &comment["actor"] };
    let mut own_words = comment["body"].as_str()?.lines().filter(|line| !line.starts_with('>'));
    let words = own_words.find(|line| CLAIM.is_match(line)).filter(|_| user["type"] != "Bot")?;
    Some((user["login"].as_str()?.to_owned(), text::shorten(words.trim(), 100)))
}
