//! A scripted GitHub API on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::project::Project;

pub const ISSUE: &str = "https://github.example/owner/calc/issues/7";
pub const PATH: &str = "/repos/owner/calc/issues/7";
pub const TIMELINE: &str = "/repos/owner/calc/issues/7/timeline";

#[derive(Default)]
struct Script {
    /// By path. The last of each is given again and again.
    replies: HashMap<String, Vec<(String, Value)>>,
    heads: Vec<String>,
}

pub struct GitHub {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl GitHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, script: Arc::default() };
        let script = Arc::clone(&server.script);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (mut reader, mut head) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut head).unwrap() > 2 {}
                let mut script = script.lock().unwrap();
                let path = head.split([' ', '?']).nth(1).unwrap();
                let (status, body) = match script.replies.get_mut(path) {
                    Some(replies) if replies.len() > 1 => replies.remove(0),
                    Some(replies) => replies[0].clone(),
                    None => ("404 Not Found".to_owned(), json!({"message": "Not Found"})),
                };
                script.heads.push(head.to_lowercase());
                let reply = format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}");
                (&stream).write_all(reply.as_bytes()).unwrap();
            }
        });
        server
    }

    /// The project's API, with one open issue that nobody has touched.
    pub fn of(project: &mut Project) -> Self {
        let server = Self::start();
        project.env("GITHUB_API_URL", &server.url).env("GITHUB_TOKEN", "dummy-token");
        server.serve(PATH, issue(&json!({}))).serve(TIMELINE, json!([]));
        server
    }

    pub fn serve(&self, path: &str, body: Value) -> &Self {
        self.script(path, vec![("200 OK", body)])
    }

    /// A reply is a status with any headers, and a body.
    pub fn script(&self, path: &str, replies: Vec<(&str, Value)>) -> &Self {
        let replies = replies.into_iter().map(|(status, body)| (status.to_owned(), body));
        self.script.lock().unwrap().replies.insert(path.to_owned(), replies.collect());
        self
    }

    /// The head of each request so far, in lower case.
    pub fn heads(&self) -> Vec<String> {
        self.script.lock().unwrap().heads.clone()
    }
}

pub fn issue(changes: &Value) -> Value {
    let mut issue = json!({
        "html_url": ISSUE, "title": "`mean` drops the fraction", "body": "`mean([1, 2])` is 1.",
        "state": "open", "assignee": null, "assignees": [], "comments": 0,
    });
    issue.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    issue
}

pub fn pull_request(page: &str, state: &str) -> Value {
    let merged_at = (state == "merged").then_some("2026-01-01T00:00:00Z");
    json!({"event": "cross-referenced", "source": {"type": "issue", "issue": {
        "html_url": format!("https://github.example/{page}"),
        "state": if state == "open" { "open" } else { "closed" },
        "pull_request": {"merged_at": merged_at},
    }}})
}

pub fn comment(login: &str, body: &str) -> Value {
    json!({"event": "commented", "user": {"login": login, "type": "User"}, "body": body})
}
