//! How hard a provider may be pressed: the `limits` of a lineup file or of `arena.yaml`.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZero;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::yaml::{Document, Spanned};
use super::{ConfigError, values};

/// How often agents may start on some models. What is unset has no limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    /// The start of their names.
    pub models: String,
    /// Whether that is the whole name, as in a list of models.
    pub is_one_model: bool,
    pub parallel: Option<NonZero<u32>>,
    pub rpm: Option<NonZero<u32>>,
    pub rpd: Option<NonZero<u32>>,
}

impl Limit {
    pub fn covers(&self, model: &str) -> bool {
        if self.is_one_model { model == self.models } else { model.starts_with(&self.models) }
    }

    pub fn limits_anything(&self) -> bool {
        self.parallel.or(self.rpm).or(self.rpd).is_some()
    }

    /// What tells one limit from another: `openrouter` and `openrouter/` are the same.
    pub fn provider(&self) -> &str {
        self.models.trim_end_matches('/')
    }

    pub fn name(&self) -> &str {
        if self.models.is_empty() { "*" } else { &self.models }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [(self.parallel, "at once"), (self.rpm, "a minute"), (self.rpd, "a day")];
        let parts = parts.iter().filter_map(|&(most, span)| Some(format!("{} {span}", most?)));
        write!(formatter, "{}: {}", self.name(), parts.collect::<Vec<_>>().join(", "))
    }
}

pub(super) type WrittenLimits = BTreeMap<String, Option<WrittenLimit>>;
type Count = Option<Spanned<Option<String>>>;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Limit")]
pub(super) struct WrittenLimit {
    /// How many may work at once. 0 or nothing means no limit.
    parallel: Count,
    /// How many may start in a minute.
    rpm: Count,
    /// How many may start in a day.
    rpd: Count,
}

/// A prefix that is among `limits` already gets the new numbers.
pub(super) fn update(
    document: &Document,
    written: WrittenLimits,
    limits: &mut Vec<Limit>,
) -> Result<(), ConfigError> {
    for (prefix, written) in written {
        let limit = read_limit(document, &prefix, &written.unwrap_or_default())?;
        limits.retain(|old| old.is_one_model || old.provider() != limit.provider());
        limits.extend(Some(limit).filter(Limit::limits_anything));
    }
    Ok(())
}

fn read_limit(
    document: &Document,
    prefix: &str,
    written: &WrittenLimit,
) -> Result<Limit, ConfigError> {
    let count = |key: &str, written: &Count| {
        let Some(written) = written else { return Ok(None) };
        read_count(key, written.value.as_deref().unwrap_or_default())
            .map_err(|problem| document.error_at(written, problem))
    };
    Ok(Limit {
        // `openrouter/*` can only mean the prefix.
        models: prefix.trim().trim_end_matches('*').to_owned(),
        is_one_model: false,
        parallel: count("parallel", &written.parallel)?,
        rpm: count("rpm", &written.rpm)?,
        rpd: count("rpd", &written.rpd)?,
    })
}

/// 0 and an empty field both mean that there is no limit.
pub(super) fn read_count(key: &str, written: &str) -> Result<Option<NonZero<u32>>, String> {
    if written.trim().is_empty() {
        return Ok(None);
    }
    values::whole_number(written).map(NonZero::new).ok_or_else(|| {
        format!(
            "`{key}` is `{}`. Write a whole number such as 20, or 0 for no limit.",
            written.trim()
        )
    })
}
