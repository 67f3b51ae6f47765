//! `arena rules`.

use super::{CliError, Exit, console};
use crate::config::ConfigError;
use crate::{audit, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// The rule to explain [default: list them all]
    rule: Option<String>,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let explained = match &arguments.rule {
        None => audit::list_of_rules(),
        Some(rule) => audit::explanation_of(rule).ok_or_else(|| {
            ConfigError::Usage(format!(
                "unknown rule `{rule}`. {}",
                text::suggestion(rule, &audit::rule_ids())
            ))
        })?,
    };
    console::print(&explained)?;
    Ok(Exit::Done)
}
