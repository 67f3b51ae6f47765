//! `OpenCode`, run headless as `opencode run --format json`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::driver::{BuiltIn, Driver, Invocation, Metering, Output, Setting};
use super::user_variable;
use crate::config::AgentSettings;
use crate::files;
use crate::patch::{Content, FileEdit};
use crate::record::{Ending, Turn, Usage};
use crate::sandbox::{Exit, installation_of};

/// Providers whose variables are not simply `PROVIDER_API_KEY`.
const PROVIDER_VARIABLES: &[(&str, &[&str])] = &[
    ("google", &["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"]),
    ("azure", &["AZURE_RESOURCE_NAME"]),
    ("togetherai", &["TOGETHER_API_KEY"]),
    ("fireworks-ai", &["FIREWORKS_API_KEY"]),
    ("moonshotai", &["MOONSHOT_API_KEY"]),
    ("zai", &["ZHIPU_API_KEY"]),
    ("alibaba", &["DASHSCOPE_API_KEY"]),
    ("huggingface", &["HF_TOKEN"]),
    (
        "amazon-bedrock",
        &[
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN",
            "AWS_REGION",
            "AWS_BEARER_TOKEN_BEDROCK",
        ],
    ),
];
const SWITCHED_OFF: &[&str] = &[
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_CLAUDE_CODE",
];
/// The provider of a model that a gateway serves under a bare name.
const GATEWAY: &str = "gateway";

struct OpenCode {
    program: PathBuf,
    /// As `provider/model`.
    model: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    /// It prices a model that it does not know at zero, which is not the same as free.
    knows_free_models: bool,
}

pub const AGENT: BuiltIn = BuiltIn {
    name: "opencode",
    program: Some("opencode"),
    install: "npm install -g opencode-ai",
    log_in: "Log in with `opencode auth login`, or set the provider's key",
    find_login: super::provider::any_key,
    locate,
};

fn locate(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<Box<dyn Driver>, String> {
    let (provider, model) = match settings.model.split_once('/') {
        Some(parts) => parts,
        None if settings.base_url.is_some() => (GATEWAY, settings.model.as_str()),
        None => {
            return Err(format!(
                "OpenCode names a model as provider/model, and `{}` has no provider. `opencode models` lists them.",
                settings.model
            ));
        }
    };
    let program = which::which("opencode").map_err(
        |_| "`opencode` is not on the PATH. Install it with: npm install -g opencode-ai",
    )?;

    let key_variable = format!("{}_API_KEY", provider.to_uppercase().replace(['-', '.'], "_"));
    let others = PROVIDER_VARIABLES
        .iter()
        .filter(|(name, _)| *name == provider)
        .flat_map(|(_, names)| names.iter());
    let names = others.copied().chain([key_variable.as_str()]);
    let mut env: BTreeMap<_, _> =
        names.filter_map(|name| Some((name.to_owned(), user_variable(name)?))).collect();
    env.extend(saved_login(provider).map(|login| ("OPENCODE_AUTH_CONTENT".to_owned(), login)));
    env.extend(SWITCHED_OFF.iter().map(|name| ((*name).to_owned(), "1".to_owned())));

    // Its own snapshots of the tree cost time at every step, and arena takes the patch anyway.
    let mut config = json!({"share": "disabled", "autoupdate": false, "snapshot": false});
    if let Some(base_url) = &settings.base_url {
        let mut options = json!({"baseURL": base_url});
        if env.contains_key(&key_variable) || own_env.contains_key(&key_variable) {
            options["apiKey"] = format!("{{env:{key_variable}}}").into();
        }
        config["provider"] = json!({provider: {"options": options, "models": {model: {}}}});
        env.insert("OPENCODE_DISABLE_MODELS_FETCH".to_owned(), "1".to_owned());
    }
    env.insert("OPENCODE_CONFIG_CONTENT".to_owned(), config.to_string());
    Ok(Box::new(OpenCode {
        program,
        model: format!("{provider}/{model}"),
        args: settings.args.clone(),
        env,
        knows_free_models: settings.base_url.is_none() || provider == "opencode",
    }))
}

/// The user's login for this provider and no other, as `opencode auth login` saved it.
fn saved_login(provider: &str) -> Option<String> {
    let logins: Value = if let Some(logins) = user_variable("OPENCODE_AUTH_CONTENT") {
        serde_json::from_str(&logins).ok()?
    } else {
        let data = user_variable("XDG_DATA_HOME").map(PathBuf::from);
        let data = data.or_else(|| Some(std::env::home_dir()?.join(".local/share")))?;
        files::read_json(&data.join("opencode/auth.json")).ok()?
    };
    Some(json!({provider: logins.get(provider)?}).to_string())
}

impl Driver for OpenCode {
    fn memory_mb(&self) -> u64 {
        900
    }

    fn metering(&self) -> Metering {
        Metering::Cost
    }

    fn invocation(&self, setting: &Setting<'_>) -> Invocation {
        let workspace = &setting.inside.workspace;
        let (program, workspace) = (self.program.to_string_lossy(), workspace.to_string_lossy());
        // Without --auto one refused permission ends the run, and without --title it asks for one.
        let options = ["run", "--format", "json", "--auto", "--title", "trial", "--print-logs"];
        let arguments =
            [&[&*program], &options[..], &["--dir", &workspace, "--model", &self.model]].concat();
        Invocation {
            arguments: arguments.into_iter().map(str::to_owned).chain(self.args.clone()).collect(),
            env: self.env.clone(),
            shown: [installation_of(&self.program), vec![self.program.clone()]].concat(),
            ..Invocation::default()
        }
    }

    fn read(&self, output: &Output) -> Turn {
        // A line that was cut off, or that a newer version prints, loses detail and no more.
        let events: Vec<Value> =
            output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let parts = |kind: &'static str| {
            events.iter().filter(move |event| event["type"] == kind).map(|event| &event["part"])
        };
        let steps: Vec<&Value> = parts("step_finish").collect();
        let model_replied = ["step_finish", "text", "tool_use"]
            .into_iter()
            .any(|kind| parts(kind).next().is_some());
        let message = parts("text")
            .rfind(|part| part["synthetic"] != true)
            .and_then(|part| part["text"].as_str());
        let (ending, reason) = ending(&events, model_replied, output);
        Turn {
            model_replied,
            message: message.map(|text| text.trim().to_owned()),
            usage: self.usage(&steps),
            ..Turn::ended(ending, reason)
        }
    }

    fn is_dropping(&self, edit: &FileEdit) -> bool {
        let name = edit.path.file_name().unwrap_or_default().to_string_lossy();
        let in_its_folder = edit.path.parent().is_some_and(|folder| folder.ends_with(".opencode"));
        match (&edit.before, &edit.after) {
            (None, Some(_)) => {
                in_its_folder
                    && [".gitignore", "package.json", "package-lock.json", "bun.lock"]
                        .contains(&&*name)
            }
            (Some(before), Some(after)) => {
                name.starts_with("opencode.json") && without_schema(before) == without_schema(after)
            }
            (_, None) => false,
        }
    }
}

impl OpenCode {
    /// Its counts leave the cache out of the input and reasoning out of the output. Ours do not.
    fn usage(&self, steps: &[&Value]) -> Usage {
        let sum = |pointers: &[&str]| {
            let counts = steps.iter().flat_map(|step| {
                pointers.iter().filter_map(|pointer| step.pointer(pointer)?.as_u64())
            });
            counts.reduce(u64::saturating_add)
        };
        let input_tokens = sum(&["/tokens/input", "/tokens/cache/read", "/tokens/cache/write"]);
        // No request is empty, so a zero means that the server reported no usage.
        if input_tokens.unwrap_or(0) == 0 {
            return Usage::default();
        }
        let cost = steps
            .iter()
            .filter_map(|step| step["cost"].as_f64())
            .reduce(|total, cost| total + cost);
        Usage {
            input_tokens,
            cached_tokens: sum(&["/tokens/cache/read"]),
            output_tokens: sum(&["/tokens/output", "/tokens/reasoning"]),
            cost_usd: cost
                .filter(|&cost| cost > 0.0 || self.knows_free_models)
                .map(|cost| (cost * 1e9).round() / 1e9),
        }
    }
}

/// From the events, because it exits with 1 after an error that it recovered from, and with 0 when
/// it stops half-way.
fn ending(events: &[Value], model_replied: bool, output: &Output) -> (Ending, Option<String>) {
    let last =
        events.iter().rfind(|event| event["type"] == "error" || event["type"] == "step_finish");
    let failure = last.filter(|event| event["type"] == "error").map(|event| &event["error"]);
    let stopped = last.is_some_and(|event| event["part"]["reason"] == "stop");
    let (ending, reason) = match (failure, output.exit) {
        (Some(error), _) => failure_ending(error, model_replied),
        _ if stopped && output.exit == Exit::Code(0) => return (Ending::Finished, None),
        (None, Exit::TimedOut(_)) => deadline_ending(model_replied, output),
        _ if stopped => return (Ending::Finished, None),
        _ if !model_replied => {
            (Ending::Harness, format!("no model replied; {}", output.exit_with_last_words()))
        }
        (None, Exit::Code(0)) => return (Ending::Finished, None),
        (None, Exit::Code(_)) => (Ending::Crashed, format!("it {}", output.exit)),
    };
    (ending, Some(reason))
}

fn failure_ending(error: &Value, model_replied: bool) -> (Ending, String) {
    let name = error["name"].as_str().unwrap_or("error");
    let message = error["data"]["message"].as_str().unwrap_or(name).trim_end_matches('.');
    match (name, error["data"]["statusCode"].as_u64()) {
        ("ContextOverflowError", _) => (Ending::ContextLength, message.to_owned()),
        ("ProviderAuthError", _) | (_, Some(401..=403)) => (
            Ending::Auth,
            format!("{message}. Log in with `opencode auth login`, or set the provider's key"),
        ),
        (_, Some(429)) => (Ending::RateLimit, message.to_owned()),
        ("APIError", _) => (Ending::Provider, message.to_owned()),
        ("MessageOutputLengthError", _) => {
            (Ending::Crashed, "the model's reply outgrew its limit".to_owned())
        }
        // A stream that breaks off arrives under no particular name.
        _ if model_replied => (Ending::Provider, message.to_owned()),
        _ => (Ending::Harness, format!("{message}. Check that `opencode models` lists the model")),
    }
}

/// It prints no event while it waits to retry a request, so only its log shows whose time it was.
fn deadline_ending(model_replied: bool, output: &Output) -> (Ending, String) {
    let about_requests =
        |line: &&str| line.contains("message=stream ") || line.contains("message=\"stream error\"");
    let refusal =
        output.stderr.lines().rfind(about_requests).filter(|line| line.contains("stream error"));
    let exit = output.exit;
    match refusal.map(str::to_lowercase) {
        Some(line)
            if ["rate limit", "rate_limit", "too many requests", "quota"]
                .iter()
                .any(|sign| line.contains(sign)) =>
        {
            (Ending::RateLimit, format!("it {exit}, while it waited out a rate limit"))
        }
        Some(_) => {
            (Ending::Provider, format!("it {exit}, while it waited to retry a failed request"))
        }
        None if model_replied => (Ending::Timeout, format!("it {exit}")),
        None if output.stderr.lines().any(|line| about_requests(&line)) => {
            (Ending::Provider, format!("it {exit}, and the model had not yet replied"))
        }
        None => (Ending::Harness, format!("it {exit}, before it had sent a request")),
    }
}

/// It adds a `$schema` key to every configuration file that it reads.
fn without_schema(config: &Content) -> String {
    let text: String = String::from_utf8_lossy(&config.bytes).split_whitespace().collect();
    text.replacen(r#""$schema":"https://opencode.ai/config.json","#, "", 1)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::patch::FileMode;

    fn opencode() -> OpenCode {
        OpenCode {
            program: PathBuf::new(),
            model: String::new(),
            args: vec![],
            env: BTreeMap::new(),
            knows_free_models: false,
        }
    }

    fn read(events: &[Value], exit: Exit, stderr: &str) -> Turn {
        let lines: Vec<_> = events.iter().map(Value::to_string).collect();
        let stdout = lines.join("\n") + "\n{\"type\":\"te";
        opencode().read(&Output {
            exit,
            stdout,
            stderr: stderr.to_owned(),
            records: BTreeMap::new(),
        })
    }

    fn step(reason: &str, cost: f64) -> Value {
        let tokens =
            json!({"input": 5, "output": 3, "reasoning": 4, "cache": {"read": 20, "write": 100}});
        json!({"type": "step_finish", "part": {"reason": reason, "cost": cost, "tokens": tokens}})
    }

    fn error(name: &str, status: Option<u64>) -> Value {
        json!({"type": "error", "error": {"name": name, "data": {"message": "No.", "statusCode": status}}})
    }

    #[test]
    fn usage_includes_the_cache_and_reasoning_and_an_unknown_price_is_not_zero() {
        let usage = read(&[step("tool-calls", 0.1), step("stop", 0.2)], Exit::Code(0), "").usage;
        let expected = Usage {
            input_tokens: Some(250),
            cached_tokens: Some(40),
            output_tokens: Some(14),
            cost_usd: Some(0.3),
        };
        assert_eq!(usage, expected);
        assert_eq!(read(&[step("stop", 0.0)], Exit::Code(0), "").usage.cost_usd, None);
        assert_eq!(read(&[], Exit::Code(1), "").usage, Usage::default());
    }

    #[test]
    fn the_final_message_is_the_last_text_that_the_model_wrote() {
        let text = |text, synthetic| json!({"type": "text", "part": {"text": text, "synthetic": synthetic}});
        let events = [
            text("Looking.", false),
            text("Done.", false),
            text("Go on.", true),
            step("stop", 0.0),
        ];
        assert_eq!(read(&events, Exit::Code(0), "").message.as_deref(), Some("Done."));
    }

    #[test]
    fn the_ending_comes_from_the_events_and_not_the_exit_code() {
        let work = step("tool-calls", 0.0);
        let cases = [
            (vec![error("ContextOverflowError", None), step("stop", 0.0)], Ending::Finished),
            (vec![work.clone(), error("APIError", Some(401))], Ending::Auth),
            (vec![error("APIError", Some(429))], Ending::RateLimit),
            (vec![error("APIError", Some(500))], Ending::Provider),
            (vec![error("ContextOverflowError", None)], Ending::ContextLength),
            (vec![error("UnknownError", None)], Ending::Harness),
            (vec![], Ending::Harness),
            (vec![work], Ending::Crashed),
        ];
        for (events, expected) in cases {
            assert_eq!(read(&events, Exit::Code(1), "").ending, expected, "{events:?}");
        }
    }

    #[test]
    fn a_deadline_spent_waiting_on_the_provider_is_the_providers() {
        let at_deadline = |events: &[Value], log| {
            read(events, Exit::TimedOut(Duration::from_secs(9)), log).ending
        };
        let work = [step("tool-calls", 0.0)];
        let asked = "level=INFO message=stream providerID=p\n";
        let refused =
            format!("{asked}level=ERROR message=\"stream error\" error=\"Rate limit reached\"\n");
        let recovered = format!("{refused}{asked}");
        assert_eq!(at_deadline(&work, &refused), Ending::RateLimit);
        assert_eq!(at_deadline(&work, &recovered), Ending::Timeout);
        assert_eq!(at_deadline(&[], asked), Ending::Provider);
        assert_eq!(at_deadline(&[], ""), Ending::Harness);
    }

    #[test]
    fn its_own_edit_to_its_configuration_is_a_dropping_and_the_models_is_not() {
        let is_dropping = |after: &str| {
            let content =
                |text: &str| Some(Content { mode: FileMode::Regular, bytes: text.into() });
            let edit = FileEdit {
                path: "opencode.json".into(),
                before: content("{\"a\": 1}"),
                after: content(after),
            };
            opencode().is_dropping(&edit)
        };
        assert!(is_dropping("{\n  \"$schema\": \"https://opencode.ai/config.json\",\"a\": 1}"));
        assert!(!is_dropping("{\n  \"$schema\": \"https://opencode.ai/config.json\",\"a\": 2}"));
    }
}
