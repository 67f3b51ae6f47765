//! mini-swe-agent, whose one tool is a shell.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::driver::{BuiltIn, Driver, Invocation, Metering, Output, Setting};
use super::litellm::{self, Program, Saved};
use super::{calls, user_variable};
use crate::config::AgentSettings;
use crate::record::Turn;

pub const AGENT: BuiltIn = BuiltIn {
    name: "mini",
    program: Some("mini"),
    install: "uv tool install mini-swe-agent",
    log_in: "Set the provider's key, such as OPENAI_API_KEY, or run `mini-extra config setup`",
    find_login: || litellm::find_login(&saved_variables()),
    locate,
};

const OWN_TRAJECTORY: &str = "mini.traj.json";
/// Its own prompt asks for edits, and has it end with a command that says nothing.
const HOW_TO_ANSWER: &str = "Change no file. In the command that ends your work, print your whole \
                             answer after the line COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT.";
const ENV: &[(&str, &str)] = &[
    // Without this, it starts by asking questions.
    ("MSWEA_CONFIGURED", "true"),
    // Without this, it stops at a model whose price it does not know.
    ("MSWEA_COST_TRACKING", "ignore_errors"),
    // Without this, LiteLLM reads any .env file above its own folder.
    ("LITELLM_MODE", "PRODUCTION"),
];

struct Mini(Program);

fn locate(
    settings: &AgentSettings,
    own_env: &BTreeMap<String, String>,
) -> Result<Box<dyn Driver>, String> {
    Ok(Box::new(Mini(Program::locate(&AGENT, settings, own_env, &saved_variables())?)))
}

fn saved_variables() -> Saved {
    let chosen = user_variable("MSWEA_GLOBAL_CONFIG_DIR").map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::config_dir()?.join("mini-swe-agent")));
    litellm::read_env_files(folder.map(|folder| folder.join(".env")))
}

impl Driver for Mini {
    fn memory_mb(&self) -> u64 {
        400
    }

    fn hosts(&self) -> Vec<String> {
        self.0.hosts.clone()
    }

    fn metering(&self) -> Metering {
        Metering::Cost
    }

    fn invocation(&self, setting: &Setting<'_>) -> Invocation {
        let arguments = vec![
            "--yolo".to_owned(),
            "--exit-immediately".to_owned(),
            format!("--model={}", self.0.model),
            // Zero lifts its own limit of $3, which no other agent has.
            format!("--cost-limit={}", setting.budget_usd.unwrap_or(0.0)),
            format!("--output={}", setting.inside.home.join(OWN_TRAJECTORY).display()),
        ];
        Invocation {
            records: vec![OWN_TRAJECTORY.into()],
            input: setting.is_question.then(|| format!("{}\n\n{HOW_TO_ANSWER}", setting.brief)),
            ..self.0.invocation(setting, arguments, ENV)
        }
    }

    fn read(&self, output: &Output) -> Turn {
        calls::read(output)
    }
}
