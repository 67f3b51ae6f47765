//! One reply from a chat API. UNFILLED

use super::driver::BuiltIn;
use super::provider;

pub const AGENT: BuiltIn = BuiltIn {
    name: "chat",
    program: None,
    install: "",
    log_in: "Set the provider's key, such as OPENAI_API_KEY",
    find_login: provider::any_key,
    locate: |_, _| Err("UNFILLED".to_owned()),
};

pub fn play_part(
    _first: &str,
    _rest: impl Iterator<Item = std::ffi::OsString>,
) -> Option<std::io::Result<()>> {
    None
}
