//! Reads issues and pull requests through GitHub's REST API.

mod address;
mod issue;

use std::time::{Duration, SystemTime};

use serde_json::Value;
use ureq::http::Response;
use url::Url;

pub use address::Address;
pub use issue::{Issue, Timeline};

use crate::hosts::Destination;
use crate::text;

const PUBLIC_HOST: &str = "github.com";
const PUBLIC_API: &str = "https://api.github.com";
const TIME_LIMIT: Duration = Duration::from_secs(30);
/// A rate limit that ends later than this is reported, and not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const MOST_WAITS: usize = 2;
const MOST_REDIRECTS: usize = 5;
const MOST_PAGES: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum GitHubError {
    #[error(
        "`{0}` is not the address of an issue. Write https://github.com/OWNER/NAME/issues/NUMBER, \
         or OWNER/NAME#NUMBER."
    )]
    NoAddress(String),
    #[error(
        "{0} is not github.com. If it is a GitHub Enterprise server, set \
         GITHUB_API_URL=https://{0}/api/v3."
    )]
    OtherHost(String),
    #[error("GITHUB_API_URL is not an http or https address. Correct it, or unset it.")]
    BadApi,
    #[error("GITHUB_TOKEN holds characters that no token has. Correct it, or unset it.")]
    BadToken,
    #[error("cannot read {address}: {problem}")]
    Unread { address: String, problem: String },
}

pub struct Client {
    api: Url,
    token: Option<String>,
    address: Address,
}

fn api_for(address: &Address, given: Option<String>) -> Result<Url, GitHubError> {
    let api = given.unwrap_or_else(|| PUBLIC_API.to_owned());
    let api = api.trim_end_matches('/');
    // GitHub Actions always gives the public one, whatever host a link names.
    if api == PUBLIC_API && address.host != PUBLIC_HOST {
        return Err(GitHubError::OtherHost(address.host.clone()));
    }
    Url::parse(&format!("{api}/")).ok().filter(is_web).ok_or(GitHubError::BadApi)
}

impl Client {
    /// The token goes to `GITHUB_API_URL` or to GitHub itself, and never to a host that only an
    /// address names: that may come from someone else's task.
    pub fn new(address: Address) -> Result<Self, GitHubError> {
        let variable = |name| {
            let value = std::env::var(name).ok()?;
            Some(value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let api = api_for(&address, variable("GITHUB_API_URL"))?;
        let token = variable("GITHUB_TOKEN");
        if token.iter().flat_map(|token| token.bytes()).any(|byte| !byte.is_ascii_graphic()) {
            return Err(GitHubError::BadToken);
        }
        Ok(Self { api, token, address })
    }

    pub fn issue(&self) -> Result<Issue, GitHubError> {
        let (reply, _) = self.get(self.url("issues", ""))?;
        Issue::read(&reply, &self.address)
            .ok_or_else(|| self.unread("the reply is no issue. Check GITHUB_API_URL."))
    }

    pub fn timeline(&self, issue: &Issue) -> Result<Timeline, GitHubError> {
        let mut events = Vec::new();
        let mut next = Some(self.url("issues", "/timeline?per_page=100"));
        for _ in 0..MOST_PAGES {
            let Some(url) = next else { break };
            let (Value::Array(page), after) = self.get(url)? else {
                return Err(self.unread("the reply is no list of events."));
            };
            events.extend(page);
            next = after;
        }
        if next.is_some() {
            return Err(self.unread(format!("it has over {} events.", events.len())));
        }
        Ok(Timeline::read(&events, issue))
    }

    /// The commit that a pull request is compared with, and its own last one.
    pub fn pull_request_commits(&self) -> Result<(String, String), GitHubError> {
        let (reply, _) = self.get(self.url("pulls", ""))?;
        let commit = |side: &str| reply[side]["sha"].as_str().map(str::to_owned);
        commit("base")
            .zip(commit("head"))
            .ok_or_else(|| self.unread("the reply is no pull request. Check GITHUB_API_URL."))
    }

    fn url(&self, kind: &str, rest: &str) -> Url {
        let Address { repository, number, .. } = &self.address;
        let path = format!("repos/{repository}/{kind}/{number}{rest}");
        self.api.join(&path).expect("an address holds only plain characters")
    }

    /// The reply, and the next page if there is one.
    fn get(&self, mut url: Url) -> Result<(Value, Option<Url>), GitHubError> {
        let (mut redirects, mut waits) = (0, 0);
        loop {
            let (head, body) = self.send(&url)?.into_parts();
            let header = |name: &str| head.headers.get(name)?.to_str().ok();
            let reply: Option<Value> = serde_json::from_slice(&body).ok();
            let message = reply.as_ref().and_then(|reply| reply["message"].as_str());
            let (status, message) = (head.status.as_u16(), message.unwrap_or_default());
            let follow = |link: &str| url.join(link).ok().filter(is_web);

            if head.status.is_success() {
                let next = header("link").and_then(next_page).and_then(follow);
                let problem = "the reply is not JSON. Check GITHUB_API_URL, and any proxy.";
                return Ok((reply.ok_or_else(|| self.unread(problem))?, next));
            }
            if head.status.is_redirection()
                && let Some(target) = header("location").and_then(follow)
            {
                redirects += 1;
                if redirects > MOST_REDIRECTS {
                    return Err(self.unread("it is redirected again and again."));
                }
                url = target;
                continue;
            }
            match rate_limit(status, header, message) {
                Some(wait) if wait <= LONGEST_WAIT && waits < MOST_WAITS => {
                    waits += 1;
                    std::thread::sleep(wait);
                }
                Some(wait) => return Err(self.unread(self.explain_limit(wait))),
                None => return Err(self.unread(self.explain(status, message))),
            }
        }
    }

    fn send(&self, url: &Url) -> Result<Response<Vec<u8>>, GitHubError> {
        let is_local = Destination::from_url(url).is_some_and(|server| server.is_loopback());
        let agent =
            crate::http::api_client(is_local).timeout_global(Some(TIME_LIMIT)).build().new_agent();
        // With no version named, each server answers in one that it has.
        let mut request = agent.get(url.as_str()).header("Accept", "application/vnd.github+json");
        if let Some(token) = self.token.as_ref().filter(|_| url.origin() == self.api.origin()) {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let whole = request.call().and_then(|response| {
            let (head, mut body) = response.into_parts();
            Ok(Response::from_parts(head, body.read_to_vec()?))
        });
        whole.map_err(|error| {
            let server = url.origin().ascii_serialization();
            self.unread(format!("{server} does not answer ({error}). Check your connection."))
        })
    }

    fn explain(&self, status: u16, message: &str) -> String {
        let said = format!("GitHub answers {status} {}", text::shorten(message, 200));
        let said = said.trim_end_matches([' ', '.']);
        let advice = match (status, self.token.is_some()) {
            (401, true) => "GITHUB_TOKEN is wrong or has expired. Renew it, or unset it.",
            (401 | 403, false) => "Set GITHUB_TOKEN to a token that may read its issues.",
            (403, true) => "GITHUB_TOKEN needs the right to read that repository's issues.",
            (404, false) => "Check the address. For a private repository, set GITHUB_TOKEN.",
            (404, true) => "Check the address, and that GITHUB_TOKEN may read that repository.",
            (410, _) => "It was deleted, or its repository has issues switched off.",
            (500.., _) => "Try again in a while.",
            _ => "Check the address and GITHUB_API_URL.",
        };
        format!("{said}. {advice}")
    }

    fn explain_limit(&self, wait: Duration) -> String {
        let minutes = usize::try_from(wait.as_secs().div_ceil(60).max(1)).unwrap_or(usize::MAX);
        let advice =
            if self.token.is_some() { "" } else { ", or set GITHUB_TOKEN for a higher one" };
        let wait = text::counted(minutes, "minute");
        format!("GitHub's rate limit is reached. Try again in {wait}{advice}.")
    }

    fn unread(&self, problem: impl Into<String>) -> GitHubError {
        GitHubError::Unread { address: self.address.to_string(), problem: problem.into() }
    }
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// How long GitHub's documentation says to wait, if the reply is a rate limit.
fn rate_limit<'a>(
    status: u16,
    header: impl Fn(&str) -> Option<&'a str>,
    message: &str,
) -> Option<Duration> {
    let seconds = |name| header(name)?.trim().parse().ok().map(Duration::from_secs);
    let is_spent = header("x-ratelimit-remaining") == Some("0");
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let until_reset = seconds("x-ratelimit-reset")
        .filter(|_| is_spent)
        .map(|reset| reset.saturating_sub(now).max(Duration::from_secs(1)));
    let is_limit = status == 429 || is_spent || message.to_lowercase().contains("rate limit");
    let wait = seconds("retry-after").or(until_reset);
    wait.or(is_limit.then_some(Duration::from_mins(1))).filter(|_| matches!(status, 403 | 429))
}

fn next_page(links: &str) -> Option<&str> {
    let link = links.split('<').find(|link| link.contains("rel=\"next\""))?;
    Some(link.split_once('>')?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_api_is_not_asked_about_another_hosts_issue() {
        let address = Address::parse("https://forge.example/owner/name/issues/1").unwrap();
        let api = |given: &str| api_for(&address, Some(given.to_owned()));
        assert!(matches!(api(PUBLIC_API), Err(GitHubError::OtherHost(_))));
        assert_eq!(api("https://forge.example/api/v3").unwrap().path(), "/api/v3/");
    }
}
