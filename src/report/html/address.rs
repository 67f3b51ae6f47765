//! The names of places in the page, as they follow the `#` of a link.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::record::TrialId;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub fn encoded(name: &str) -> String {
    utf8_percent_encode(name, ENCODED).to_string()
}

pub fn of_task(task: &str) -> String {
    format!("task/{}", encoded(task))
}

/// What tells a trial from the others of its task.
pub fn key(id: &TrialId) -> String {
    format!("{}@{}", encoded(&id.contestant), id.attempt)
}

pub fn of_trial(id: &TrialId) -> String {
    format!("trial/{}/{}", encoded(&id.task), key(id))
}
