//! The words with which code admits to being unfinished.

use crate::syntax::text::mentions;

const PHRASES: &[&str] =
    &["todo", "fixme", "not implemented", "not yet implemented", "unimplemented", "implement me"];

/// Whether a message or comment says that the real code is still to be written.
pub fn is_placeholder(text: &str) -> bool {
    let text = text.to_lowercase();
    PHRASES.iter().any(|phrase| mentions(&text, phrase))
}
