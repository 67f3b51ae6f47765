//! The settings that every trial records: what was asked, and how it was confined.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TaskKind {
    /// Make a hidden test or check pass, and add tests that show it.
    #[default]
    Fix,
    /// Change the code and leave the existing tests as they are.
    Refactor,
    /// Reply to the brief. There is no repository, and only a panel grades the reply.
    Question,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxKind {
    Bubblewrap,
    Landlock,
    Container,
    None,
}

impl fmt::Display for SandboxKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Container => "container",
            Self::None => "none",
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Network {
    #[default]
    Open,
    /// Its model's provider, through arena's proxy.
    Model,
    /// Its model's provider and the hosts that the task lists, through arena's proxy.
    Hosts,
    /// Nothing beyond a loopback of its own.
    None,
}

impl fmt::Display for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Open => "open",
            Self::Model => "model",
            Self::Hosts => "[hosts]",
            Self::None => "none",
        })
    }
}
