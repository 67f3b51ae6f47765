//! The words with which code admits to being unfinished.

const PHRASES: &[&str] =
    &["todo", "fixme", "not implemented", "not yet implemented", "unimplemented", "implement me"];

/// Whether a message or comment says that the real code is still to be written.
pub fn is_placeholder(text: &str) -> bool {
    let text = text.to_lowercase();
    PHRASES.iter().any(|phrase| crate::syntax::text::mentions(&text, phrase))
}
