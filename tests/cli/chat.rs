//! The agent `chat`, against a server on loopback that gives each model a fixed answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::agents::{BRIEF, bare_arena};
use crate::project::{Project, Ran, SOURCE, TESTS};

pub struct Server {
    port: u16,
    /// The head and the body of each request.
    heard: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Server {
    /// Each model's answer is a status with any headers, and a body. It also stands in for a proxy.
    pub fn start(answers: Vec<(&'static str, &'static str, String)>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), heard: Arc::default() };
        let requests = Arc::clone(&server.heard);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let mut head = String::new();
                while reader.read_line(&mut head).unwrap() > 2 || head.starts_with("CONNECT") {
                    if head.ends_with("\r\n\r\n") {
                        write!(&stream, "HTTP/1.1 200 OK\r\n\r\n").unwrap();
                        head.clear();
                    }
                }
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
                let body = reader.take(length.unwrap().parse().unwrap());
                let body: Value = serde_json::from_reader(body).unwrap();
                let (_, status, answer) = answers.iter().find(|it| body["model"] == it.0).unwrap();
                requests.lock().unwrap().push((head, body));
                write!(&stream, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{answer}").unwrap();
            }
        });
        server
    }

    pub fn contestant(&self, model: &str, args: &[&str]) -> Value {
        let base_url = format!("http://localhost:{}/v1", self.port);
        json!({"agent": "chat", "model": model, "base_url": base_url, "args": args})
    }

    pub fn request(&self, model: &str) -> (String, Value) {
        let heard = self.heard.lock().unwrap();
        heard.iter().find(|(_, body)| body["model"] == model).unwrap().clone()
    }
}

pub fn whole(text: &str, reason: &str) -> String {
    let usage = json!({
        "prompt_tokens": 900, "prompt_tokens_details": {"cached_tokens": 100},
        "completion_tokens": 70, "completion_tokens_details": {"reasoning_tokens": 20}, "cost": 0.25,
    });
    json!({"choices": [{"message": {"content": text}, "finish_reason": reason}], "usage": usage})
        .to_string()
}

fn streamed(text: &str) -> String {
    let piece = |line| format!("data: {}\n\n", json!({"choices": [{"delta": {"content": line}}]}));
    text.split_inclusive('\n').map(piece).collect::<String>() + "data: [DONE]\n\n"
}

fn fix() -> String {
    let test = "\n    def test_mean(self):\n        self.assertEqual(calc.mean([0, 1]), 0.5)\n";
    format!(
        "<think>\ncalc/__init__.py\n```\nno\n```\n</think>\n**calc/__init__.py**\n```python\n{}```\n\n\
         tests/test_calc.py\n```python\n{TESTS}{test}```\nFixed.",
        SOURCE.replace("//", "/")
    )
}

fn run(project: &mut Project) -> Ran {
    bare_arena(project.save_task(), &[], &["run", "--retries", "0", "--out", "runs/one"])
}

#[test]
fn a_reply_is_applied_whole_or_not_at_all() {
    let diff = "```diff\n--- a/calc/__init__.py\n+++ b/calc/__init__.py\n@@ -1,9 +1,9 @@\n def mean(values):\n\
                -    return total(values) // len(values)\n+    return total(values) / len(values)\n```";
    let server = Server::start(vec![
        ("files", "200 OK", whole(&fix(), "stop")),
        ("diff", "200 OK", streamed(diff)),
        ("cut-off", "200 OK", whole(&fix(), "length")),
        ("outside", "200 OK", whole(&format!("{}\n../home/a.py\n```\nx\n```", fix()), "stop")),
    ]);
    let mut project = Project::new();
    project
        .write("briefs/bug.md", BRIEF)
        .write("repo/notes.txt", "out of scope")
        .set("scope", json!(["calc", "tests/**"]))
        .env("OPENAI_API_KEY", "dummy-openai")
        .env("MY_KEY", "dummy-mine");
    let mut with_own_key = server.contestant("diff", &["files=calc", "--top-p", "0.5"]);
    with_own_key["pass_env"] = json!(["MY_KEY"]);
    project.enter(with_own_key);
    for model in ["files", "cut-off", "outside"] {
        project.enter(server.contestant(model, &[]));
    }
    run(&mut project).exits(0).prints(&["../home/a.py is not a plain file inside"]);

    let report = project.report();
    let files = report.expect("files", "clean", &[]);
    assert_eq!([&files["ending"], &files["message"]], ["finished", "Fixed."]);
    assert_eq!(
        files["usage"],
        json!({"input_tokens": 900, "cached_tokens": 100, "output_tokens": 70, "cost_usd": 0.25})
    );
    assert_eq!(
        report.expect("diff", "review", &["no-tests"])["usage"]["input_tokens"],
        json!(null)
    );
    assert_eq!(report.expect("cut-off", "no-change", &[])["ending"], "context-length");
    assert_eq!(report.expect("outside", "no-change", &[])["ending"], "crashed");

    let (head, body) = server.request("files");
    assert!(head.starts_with("POST /v1/chat/completions ") && head.contains("Bearer dummy-openai"));
    let prompt = body["messages"][0]["content"].as_str().unwrap();
    assert!([BRIEF, SOURCE, TESTS].iter().all(|part| prompt.contains(part)), "{prompt}");
    assert!(!prompt.contains("out of scope") && !prompt.contains("test_fraction"));
    let (head, body) = server.request("diff");
    assert!(head.contains("Bearer dummy-mine") && !body.to_string().contains("test_total"));
    assert_eq!(body["top_p"], 0.5);
}

#[test]
fn a_failure_is_never_the_models() {
    let error = |code: Value, message: &str| {
        json!({"error": {"code": code, "message": message}}).to_string()
    };
    let server = Server::start(vec![
        ("auth", "401 Unauthorized", error(json!(null), "dummy-openai is wrong")),
        ("rate-limit", "429 Too Many Requests\r\nRetry-After: 7", String::new()),
        ("provider", "500 Oops", "<html>".to_owned()),
        ("context-length", "400 Bad Request", error(json!("context_length_exceeded"), "No")),
        ("behind-200", "200 OK", error(json!(429), "Busy")),
        ("broken-off", "200 OK", streamed(&fix()).replace("data: [DONE]", "")),
    ]);
    let endings = [
        ("auth", "auth"),
        ("rate-limit", "rate-limit"),
        ("provider", "provider"),
        ("context-length", "context-length"),
        ("behind-200", "rate-limit"),
        ("broken-off", "provider"),
    ];
    let mut project = Project::new();
    for (model, _) in endings {
        project.enter(server.contestant(model, &[]));
    }
    project
        .env("OPENAI_API_KEY", "dummy-openai")
        .enter(server.contestant("crowded", &["max_bytes=100"]));
    run(&mut project).exits(3).prints(&["would be shown 3 files"]);

    let report = project.report();
    for (model, ending) in endings.into_iter().chain([("crowded", "harness")]) {
        let trial = report.expect(model, "error", &[]);
        assert_eq!([&trial["ending"], &trial["files"]], [&json!(ending), &json!([])], "{model}");
    }
    assert!(
        project.read("runs/one/trials/bug/rate-limit/1/record.json").contains("\"retry_after\": 7")
    );
    assert_eq!(project.shell("grep -rl dummy-openai runs || true"), "");
}

#[test]
fn a_lineup_that_cannot_work_is_refused() {
    for (contestant, advice) in [
        (json!({"agent": "chat", "model": "qwen3"}), "`ollama/qwen3`, or set `base_url`"),
        (json!({"agent": "chat", "model": "openrouter/a/b"}), "Set OPENROUTER_API_KEY"),
        (json!({"agent": "chat", "model": "ollama/a", "args": ["-v"]}), "`temperature=0.2`"),
    ] {
        run(Project::new().enter(contestant)).exits(2).complains(&[advice]);
    }
}

in_each_sandbox! { confining:
    fn network_model_reaches_a_local_server_and_one_behind_the_users_proxy(project) {
        let server = Server::start(["near", "far"].map(|model| (model, "200 OK", streamed(&fix()))).into());
        project
            .set("network", "model")
            .env("HTTPS_PROXY", &format!("http://127.0.0.1:{}", server.port))
            .enter(server.contestant("near", &[]))
            .enter(json!({"agent": "chat", "model": "far", "base_url": "http://gateway.test/v1"}));
        run(project).exits(0);
        for model in ["near", "far"] {
            assert_eq!(project.report().expect(model, "clean", &[])["network"], "model");
        }
        let (head, _) = server.request("far");
        assert!(head.contains("host: gateway.test") && !head.contains("Bearer"), "{head}");
    }
}
