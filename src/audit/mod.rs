//! Evidence in, findings out. Nothing here starts a process or touches the disk.

#[cfg(test)]
mod cases;
mod engine;
mod evidence;
mod failures;
mod gates;
mod inheritance;
mod leftovers;
mod manual;
mod notebooks;
mod request;
mod retired;
mod rule;
mod rules;
mod upstream;

pub use engine::{audit, coverage, rule_ids};
pub use evidence::{Evidence, Settings};
pub use manual::{explanation_of, list_of_rules};
pub use rule::Needs;
