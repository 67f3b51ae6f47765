//! Aider. UNFILLED

use super::driver::BuiltIn;
use super::provider;

pub const AGENT: BuiltIn = BuiltIn {
    name: "aider",
    program: Some("aider"),
    install: "pipx install aider-chat",
    log_in: "Set the provider's key, such as OPENAI_API_KEY",
    find_login: provider::any_key,
    locate: |_, _| Err("UNFILLED".to_owned()),
};
