//! Blind judging: who may judge whom, what a judge is shown, and how its reply is read.

mod booth;
mod identity;
mod masking;
mod prompt;
mod reply;

pub use booth::Booth;
pub use identity::{default_judges, seat};
pub use masking::Mask;
pub use prompt::Prompt;
