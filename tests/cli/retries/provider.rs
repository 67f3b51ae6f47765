//! A scripted provider on loopback, which gives each model its answers in turn.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::project::{Project, SOURCE};

/// A right fix with no test, for a quarter of a dollar.
pub const FIXES: &str = "200 OK";

pub struct Provider {
    pub url: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Provider {
    /// An answer is a status and any headers. A model that has had all of its own gets `FIXES`.
    pub fn start(script: &'static [(&str, &[&str])]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let provider = Self { url, asked: Arc::default() };
        let asked = Arc::clone(&provider.asked);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (mut reader, mut head) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut head).unwrap() > 2 {}
                let head = head.to_lowercase();
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                let request: Value =
                    serde_json::from_reader(reader.take(length.unwrap().parse().unwrap())).unwrap();
                let model = request["model"].as_str().unwrap();
                let mut asked = asked.lock().unwrap();
                let earlier = asked.iter().filter(|earlier| *earlier == model).count();
                asked.push(model.to_owned());
                let answers = script.iter().find(|(name, _)| *name == model);
                let status =
                    answers.and_then(|(_, answers)| answers.get(earlier)).unwrap_or(&FIXES);
                let body = body(status);
                write!(&stream, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}").unwrap();
            }
        });
        provider
    }

    pub fn contestant(&self, model: &str) -> Value {
        json!({"agent": "chat", "model": model, "base_url": self.url})
    }

    /// The model of each request, in order.
    pub fn asked(&self) -> Vec<String> {
        self.asked.lock().unwrap().clone()
    }

    pub fn requests(&self, model: &str) -> usize {
        self.asked().iter().filter(|asked| *asked == model).count()
    }
}

fn body(status: &str) -> Value {
    if status != FIXES {
        return json!({"error": {"message": format!("scripted {}", &status[..3])}});
    }
    let reply = format!("calc/__init__.py\n```python\n{}```\n", SOURCE.replace("//", "/"));
    json!({
        "choices": [{"message": {"content": reply}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.25},
    })
}

/// A project that is quick to grade, in which `FIXES` is clean, and whose agents get a dummy key.
pub fn project() -> Project {
    let mut project = Project::new();
    project.shell("rm -r hidden-tests");
    let home = project.path("home").display().to_string();
    project
        .set("test", Value::Null)
        .set("checks", json!([{"name": "divides", "run": "! grep -q // calc/__init__.py"}]))
        .set("scope", "calc")
        .env("HOME", &home)
        .env("OPENAI_API_KEY", "dummy-key")
        .env("NO_PROXY", "127.0.0.1")
        .env("no_proxy", "127.0.0.1");
    project
}
