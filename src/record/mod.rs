//! The stored types, and the verdict that follows from them.

mod answers;
mod finding;
mod kind;
mod test_id;

pub use answers::{Answers, HiddenResult, OwnAnswers, OwnTest, Status, TestResult};
pub use finding::{Finding, Severity};
pub use kind::TaskKind;
pub use test_id::TestId;
