//! `arena new --issue`, against a scripted API.

use serde_json::{Value, json};

use super::github::{GitHub, ISSUE, PATH, TIMELINE, comment, issue, pull_request};
use super::{draft, fixed, new, unfixed};
use crate::project::{Project, Ran};

fn from_issue(project: &Project, name: &str) -> Ran {
    new(project, name, &["--no-check", "--issue", ISSUE])
}

#[test]
fn the_brief_is_the_issue_and_the_standing_orders() {
    let mut project = unfixed();
    super::commit(
        project.write("repo/AGENTS.md", "").write("repo/docs/contributing.rst", ""),
        "Guide",
    );
    let github = GitHub::of(&mut project);
    let body = "<!-- Fill this in -->\r\nIt is 1, not $1.5.\r\n```html\r\n<!-- kept -->\r\n```";
    github.serve(PATH, issue(&json!({"body": body})));
    let ran = from_issue(&project, "a").exits(0);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    let brief = project.read("briefs/a.md");
    let start =
        "# `mean` drops the fraction\n\nIt is 1, not $1.5.\n```html\n<!-- kept -->\n```\n\n## How";
    assert!(brief.starts_with(start) && !brief.contains(ISSUE), "{brief}");
    assert!(brief.contains("guidelines: `AGENTS.md`, `docs/contributing.rst`."), "{brief}");
    assert!(github.heads().iter().all(|head| head.contains("authorization: bearer dummy-token")));

    github.serve(PATH, issue(&json!({"body": null})));
    let spellings = ["owner/calc#7", "github.example/owner/calc/issues/7/#issuecomment-1"];
    for (name, address) in ["b", "c"].into_iter().zip(spellings) {
        new(&project, name, &["--no-check", "--issue", address]).exits(0).prints(&["only a title"]);
    }
    assert!(project.read("briefs/b.md").starts_with("# `mean` drops the fraction\n\n## How"));
    new(&project, "d", &["--issue", "owner/calc"])
        .exits(2)
        .complains(&["not the address of an issue"]);
}

#[test]
fn an_issue_that_someone_is_on_gets_warnings_and_mere_mentions_get_none() {
    let mut project = unfixed();
    let github = GitHub::of(&mut project);
    let mentions = [
        pull_request("owner/calc/pull/1", "closed"),
        pull_request("other/app/pull/2", "open"),
        json!({"event": "cross-referenced", "source": {"issue": {"state": "open", "number": 3}}}),
        json!({"event": "connected"}),
        json!({"event": "disconnected"}),
        comment("a", "Is anyone working on this? I can reproduce it."),
        comment("b", "> I'll take this\n\nThanks!"),
        comment("c", "I can fix it locally by passing floats."),
    ];
    github.serve(TIMELINE, json!(mentions));
    assert!(!from_issue(&project, "a").exits(0).stderr.contains("warning"));

    let next =
        format!("200 OK\r\nLink: <{0}/p2>; rel=\"next\", <{0}/p9>; rel=\"last\"", github.url);
    github
        .serve(PATH, issue(&json!({"state": "closed", "assignees": [{"login": "d"}]})))
        .script(
            TIMELINE,
            vec![(&next, json!([comment("e", "Hi, I’d like to work on this\u{1b}[2J")]))],
        )
        .serve("/p2", json!([pull_request("owner/calc/pull/8", "merged")]));
    let ran = from_issue(&project, "b").exits(0);
    ran.complains(&["#7 is closed", "assigned to @d", "merged: https", "claimed by @e", "\\u{1b}"]);
    ran.prints(&["--fix https://github.example/owner/calc/pull/8"]);

    github.script(TIMELINE, vec![("502 Bad Gateway", Value::Null)]);
    from_issue(&project, "c").exits(0).complains(&["were not looked at", "502"]);
}

#[test]
fn a_redirect_is_followed_and_the_token_stays_with_the_api() {
    let mut project = unfixed();
    let (github, elsewhere) = (GitHub::of(&mut project), GitHub::start());
    let away = format!("307 Temporary Redirect\r\nLocation: {}/issue", elsewhere.url);
    github
        .script(PATH, vec![("301 Moved Permanently\r\nLocation: /moved", Value::Null)])
        .script("/moved", vec![(&away, Value::Null)]);
    let moved = "https://github.example/owner/maths/issues/1";
    elsewhere.serve("/issue", issue(&json!({"html_url": moved})));
    from_issue(&project, "a").exits(0);
    assert!(project.read("tasks/a.yaml").contains(moved));
    assert!(
        github.heads()[1].starts_with("get /moved") && github.heads()[1].contains("dummy-token")
    );
    assert!(matches!(&elsewhere.heads()[..], [only] if !only.contains("dummy-token")));
}

#[test]
fn a_refusal_says_what_to_do_and_only_a_short_limit_is_waited_out() {
    let mut project = unfixed();
    let github = GitHub::of(&mut project);
    let reset = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 7200;
    let spent = format!("403 Forbidden\r\nx-ratelimit-remaining: 0\r\nx-ratelimit-reset: {reset}");
    for (status, message, advice) in [
        ("404 Not Found", "Not Found", "Check the address"),
        ("410 Gone", "This issue was deleted", "It was deleted"),
        ("401 Unauthorized", "Bad credentials", "GITHUB_TOKEN is wrong"),
        ("403 Forbidden", "Resource not accessible", "needs the right"),
        (&spent, "API rate limit exceeded", "Try again in 1"),
        ("403 Forbidden", "You have exceeded a secondary rate limit", "in 1 minute."),
        ("429 Too Many Requests\r\nRetry-After: 120", "", "in 2 minutes"),
        ("200 OK", "", "is no issue"),
    ] {
        let asked = github.heads().len();
        github.script(PATH, vec![(status, json!({"message": message}))]);
        from_issue(&project, "a").exits(2).complains(&["owner/calc#7", advice]);
        assert_eq!(github.heads().len(), asked + 1, "{status}");
    }
    github.script(PATH, vec![(&format!("301 Moved\r\nLocation: {PATH}"), Value::Null)]);
    from_issue(&project, "a").exits(2).complains(&["redirected again and again"]);
    assert_eq!(project.shell("ls"), "repo");

    let limit = ("429 Too Many Requests\r\nRetry-After: 0", Value::Null);
    github.script(PATH, vec![limit, ("200 OK", issue(&json!({})))]);
    from_issue(&project, "a").exits(0);
}

#[test]
fn a_link_to_a_pull_request_is_a_fix() {
    let mut project = fixed();
    let github = GitHub::of(&mut project);
    let [base, head] =
        ["HEAD^", "HEAD"].map(|it| project.shell(&format!("git -C repo rev-parse {it}")));
    github
        .serve("/repos/owner/calc/pulls/8", json!({"base": {"sha": base}, "head": {"sha": head}}));
    let ran = draft(&project, "a", "https://github.example/owner/calc/pull/8/files").exits(0);
    ran.prints(&["a.patch (tests/test_mean.py)", "fix.patch (calc/__init__.py)"]);
}
