//! One request to an OpenAI-compatible chat API, and its reply, streamed or whole.

use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use crate::hosts::Destination;

/// A streamed token takes some 300 bytes, so this is far beyond any model's longest reply.
const LARGEST_BODY: u64 = 256 << 20;
const LARGEST_ERROR: u64 = 16 << 10;
const TIME_TO_CONNECT: Duration = Duration::from_mins(1);
const PATH: &str = "/chat/completions";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// With or without `/chat/completions`.
    pub base_url: String,
    pub model: String,
    /// Further fields of the body, such as `temperature`. They override arena's own.
    pub fields: Map<String, Value>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    /// Without its reasoning.
    pub text: String,
    pub reasoning: String,
    pub finish_reason: Option<String>,
    /// As the server wrote it.
    pub usage: Value,
}

#[derive(Debug, Default, PartialEq)]
pub struct Failure {
    pub status: Option<u64>,
    pub message: String,
    /// The value of the `Retry-After` header.
    pub retry_after: Option<String>,
}

impl Request {
    /// `progress` is called as each piece of the reply comes in.
    pub fn send(
        &self,
        key: Option<&str>,
        messages: &Value,
        time_limit: Option<Duration>,
        progress: &mut dyn FnMut(),
    ) -> Result<Reply, Failure> {
        let url = self.url()?;
        let mut request =
            client(&url, time_limit).post(url.as_str()).content_type("application/json");
        if let Some(key) = key.map(str::trim).filter(|key| !key.is_empty()) {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let place = Destination::from_url(&url).map(|place| place.to_string()).unwrap_or_default();
        let response = request
            .send(self.body(messages).to_string())
            .map_err(|error| Failure::saying(format!("cannot reach {place}: {error}")))?;

        let status = response.status();
        let header = response.headers().get("Retry-After");
        let retry_after = header.and_then(|value| value.to_str().ok()).map(str::to_owned);
        let body = response.into_body().into_reader();
        let reply = if status.is_success() {
            read_reply(BufReader::new(body.take(LARGEST_BODY)), progress)
        } else {
            let mut bytes = Vec::new();
            // The status says enough, even if the rest is lost.
            let _ = body.take(LARGEST_ERROR).read_to_end(&mut bytes);
            let error = serde_json::from_slice(&bytes);
            let error = error.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
            Err(Failure { status: Some(status.as_u16().into()), ..Failure::from_error(&error) })
        };
        reply.map_err(|failure| Failure { retry_after, ..failure })
    }

    fn url(&self) -> Result<Url, Failure> {
        let mut url = Url::parse(&self.base_url)
            .map_err(|error| Failure::saying(format!("`base_url` is no URL: {error}")))?;
        let base = url.path().trim_end_matches('/').trim_end_matches(PATH);
        // A bare host is how Ollama, llama.cpp and vLLM announce themselves.
        let base = if url.path() == "/" { "/v1" } else { base };
        url.set_path(&format!("{base}{PATH}"));
        Ok(url)
    }

    fn body(&self, messages: &Value) -> Value {
        // Gateways hang up on a request that is silent for long, which a whole reply would be.
        let mut body = json!({"model": self.model, "messages": messages, "stream": true});
        if self.fields.get("stream") != Some(&Value::Bool(false)) {
            body["stream_options"] = json!({"include_usage": true});
        }
        for (name, value) in &self.fields {
            body[name] = value.clone();
        }
        if let Value::Object(fields) = &mut body {
            fields.retain(|_, value| !value.is_null());
        }
        body
    }
}

fn client(url: &Url, time_limit: Option<Duration>) -> ureq::Agent {
    /// A sandbox offers a local server on a lower port only through its proxy.
    const FIRST_OPEN_PORT: u16 = 1024;
    let is_local = Destination::from_url(url)
        .is_some_and(|server| server.is_loopback() && server.port >= FIRST_OPEN_PORT);
    let client = crate::http::api_client(is_local).timeout_connect(Some(TIME_TO_CONNECT));
    client.timeout_global(time_limit).build().new_agent()
}

/// Servers that ignore `stream`, or that misname their content, are common, so the body decides.
fn read_reply(body: impl BufRead, progress: &mut dyn FnMut()) -> Result<Reply, Failure> {
    let mut reply = Reply::default();
    let (mut other_lines, mut is_stream, mut is_done) = (String::new(), false, false);
    for line in body.split(b'\n') {
        let line = match line {
            Ok(line) => line,
            Err(_) if reply.finish_reason.is_some() => break,
            Err(error) => return Err(Failure::saying(format!("the reply broke off: {error}"))),
        };
        let line = String::from_utf8_lossy(&line);
        let data = ["data:", "error:"].iter().find_map(|field| line.strip_prefix(field));
        let Some(data) = data.map(str::trim).filter(|data| !data.is_empty()) else {
            other_lines.push_str(&line);
            continue;
        };
        (is_stream, is_done) = (true, data == "[DONE]");
        if is_done {
            break;
        }
        let piece = parse(data)?;
        if line.starts_with("error:") {
            return Err(Failure::from_error(&piece));
        }
        if reply.add(&piece)? {
            progress();
        }
    }
    if !is_stream {
        reply.add(&parse(&other_lines)?)?;
    }
    let (reasoning, text) = split_reasoning(&reply.text);
    (reply.reasoning, reply.text) = (reply.reasoning.clone() + reasoning, text.to_owned());
    match reply.finish_reason.as_deref() {
        None if is_stream && !is_done => Err(Failure::saying("the reply broke off")),
        None if reply.text.is_empty() => Err(Failure::saying("the server's answer holds no reply")),
        Some(reason @ ("error" | "content_filter" | "abort" | "insufficient_system_resource")) => {
            Err(Failure::saying(format!("the provider ended the reply with `{reason}`")))
        }
        _ => Ok(reply),
    }
}

fn parse(json: &str) -> Result<Value, Failure> {
    serde_json::from_str(json).map_err(|_| {
        Failure::saying(format!(
            "the server's answer is not JSON: {}",
            crate::text::shorten(json.trim(), 200)
        ))
    })
}

impl Reply {
    /// Whether the model was stopped at a limit on tokens, before it had finished.
    pub fn is_cut_off(&self) -> bool {
        matches!(self.finish_reason.as_deref(), Some("length" | "max_tokens" | "model_length"))
    }

    /// Takes in a whole answer or one piece of a stream, and says whether the model wrote more.
    fn add(&mut self, answer: &Value) -> Result<bool, Failure> {
        let choice = &answer["choices"][0];
        if let Some(error) = [&answer["error"], &choice["error"]].iter().find(|it| !it.is_null()) {
            return Err(Failure::from_error(error));
        }
        if answer["usage"].is_object() {
            self.usage = answer["usage"].clone();
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|it| !it.is_empty()) {
            self.finish_reason = Some(reason.to_lowercase());
        }
        let before = self.text.len() + self.reasoning.len();
        let message = choice.get("delta").filter(|it| it.is_object()).unwrap_or(&choice["message"]);
        let parts = message["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        let texts = parts.chain([&message["content"], &message["refusal"]]);
        self.text.extend(texts.filter_map(Value::as_str));
        self.reasoning
            .extend(message["reasoning_content"].as_str().or(message["reasoning"].as_str()));
        Ok(self.text.len() + self.reasoning.len() > before)
    }
}

impl Failure {
    fn saying(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Reads an error in any of the shapes that servers give it.
    fn from_error(error: &Value) -> Self {
        let error = error.get(0).unwrap_or(error);
        let error = error.get("error").unwrap_or(error);
        let said = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str);
        let mut message = said.map_or_else(|| error.to_string(), str::to_owned);
        // OpenRouter keeps the provider's own words apart.
        for detail in
            [&error["code"], &error["metadata"]["raw"]].into_iter().filter_map(Value::as_str)
        {
            message = format!("{message} ({detail})");
        }
        let status = [&error["code"], &error["status"]].into_iter().find_map(Value::as_u64);
        Self {
            status: status.filter(|status| (400..600).contains(status)),
            message,
            retry_after: None,
        }
    }
}

/// The reasoning that a model wrote before its answer, and the answer.
pub fn split_reasoning(text: &str) -> (&str, &str) {
    for tag in ["think", "thinking", "reasoning"] {
        let (opening, closing) = (format!("<{tag}>"), format!("</{tag}>"));
        if let Some(rest) = text.trim_start().strip_prefix(&opening) {
            return rest.split_once(&closing).unwrap_or((rest, ""));
        }
    }
    // Some chat templates write the opening tag themselves.
    text.split_once("\n</think>\n")
        .filter(|(before, _)| !before.contains("<think>"))
        .unwrap_or(("", text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(body: &str) -> Result<Reply, Failure> {
        read_reply(body.as_bytes(), &mut || ())
    }

    #[test]
    fn a_stream_and_a_whole_answer_give_the_same_reply() {
        let whole = r#"
            {"choices": [{"finish_reason": "stop", "message":
              {"content": [{"type": "text", "text": "Hello"}], "reasoning": "Hm."}}], "usage": {"cost": 1}}"#;
        let stream = concat!(
            ": still working\r\n\r\n",
            "data: {\"choices\": [{\"delta\": {\"content\": null, \"reasoning_content\": \"Hm.\"}}]}\r\n\r\n",
            "data:{\"choices\": [{\"delta\": {\"content\": \"Hel\"}}], \"usage\": null}\n\n",
            "data: {\"choices\": [{\"delta\": {\"content\": \"lo\"}, \"finish_reason\": \"stop\"}]}\n\n",
            "data: {\"choices\": [], \"usage\": {\"cost\": 1}}\n\ndata: [DONE]\n\n",
        );
        let reply = read(whole).unwrap();
        assert_eq!(
            (&*reply.text, &*reply.reasoning, &reply.usage),
            ("Hello", "Hm.", &json!({"cost": 1}))
        );
        assert_eq!(read(stream).unwrap(), reply);
    }

    #[test]
    fn null_content_is_an_empty_reply_only_if_the_model_stopped() {
        let answer = |reason| {
            json!({"choices": [{"message": {"content": null}, "finish_reason": reason}]})
                .to_string()
        };
        assert_eq!(read(&answer(Some("stop"))).unwrap().text, "");
        assert!(read(&answer(Some("length"))).unwrap().is_cut_off());
        assert!(read(&answer(None)).unwrap_err().message.contains("holds no reply"));
    }

    #[test]
    fn a_failure_behind_the_status_200_is_no_reply() {
        let begun = "data: {\"choices\": [{\"delta\": {\"content\": \"Hel\"}}]}\n\n";
        let cases = [
            (
                r#"{"error": {"code": 429, "message": "No", "metadata": {"raw": "busy"}}}"#
                    .to_owned(),
                Some(429),
                "No (busy)",
            ),
            (r#"{"error": "model is loading"}"#.to_owned(), None, "model is loading"),
            (
                format!(
                    "{begun}data: {{\"choices\": [{{\"error\": {{\"code\": 502, \"message\": \"Gone\"}}}}]}}"
                ),
                Some(502),
                "Gone",
            ),
            (
                format!("{begun}error: {{\"code\": 400, \"message\": \"Too long\"}}"),
                Some(400),
                "Too long",
            ),
            (
                format!("{begun}data: {{\"choices\": [{{\"finish_reason\": \"error\"}}]}}"),
                None,
                "the provider ended the reply with `error`",
            ),
            (begun.to_owned(), None, "the reply broke off"),
            ("<html>".to_owned(), None, "the server's answer is not JSON: <html>"),
        ];
        for (body, status, message) in cases {
            let failure = read(&body).unwrap_err();
            assert_eq!((failure.status, &*failure.message), (status, message));
        }
    }

    #[test]
    fn reasoning_is_what_comes_before_the_answer() {
        assert_eq!(split_reasoning("\n<think>a</think>b <think>"), ("a", "b <think>"));
        assert_eq!(split_reasoning("<think>never done"), ("never done", ""));
        assert_eq!(split_reasoning("a\n</think>\nb"), ("a", "b"));
        let quoted = "It strips\n<think>\n</think>\ntags.";
        assert_eq!(split_reasoning(quoted), ("", quoted));
    }

    #[test]
    fn the_address_may_be_written_in_any_usual_way() {
        let url = |base_url: &str| {
            let request =
                Request { base_url: base_url.into(), model: String::new(), fields: Map::new() };
            request.url().unwrap().to_string()
        };
        for base in ["", "/", "/v1", "/v1/", "/v1/chat/completions"] {
            assert_eq!(url(&format!("http://a.test{base}")), "http://a.test/v1/chat/completions");
        }
        assert_eq!(url("http://a.test/x?v=1"), "http://a.test/x/chat/completions?v=1");
    }
}
