//! What the languages with braces share, driven by a description of each grammar.

mod claims;
mod documentation;
mod exceptions;
mod flow;
pub mod frames;
mod grammar;
mod placeholder;
mod respelling;
mod scopes;
mod set_up;
mod shortcuts;
pub mod tokens;

pub use claims::{Reader, Values, truth};
pub use documentation::deprecation_tags;
pub use exceptions::{attempt, is_stub};
pub use flow::{Context, Reading, Walk, is_jump};
pub use grammar::{Grammar, bare, binary, negated};
pub use placeholder::is_placeholder;
pub use respelling::{join_members, respell};
pub use scopes::Scopes;
pub use set_up::prepared_values;
pub use shortcuts::shortcuts;
