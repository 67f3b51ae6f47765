//! Code with its layout taken out.

use std::hash::{Hash, Hasher};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A name that means the same outside the function.
    Name,
    /// A parameter or local, whose spelling means nothing outside the function.
    Variable,
    /// A string in double quotes, a number, a constant or an empty collection.
    Literal,
    Symbol,
    /// Ends a statement, or opens or closes a block.
    Boundary,
    /// A comment or a documentation string.
    Comment,
}

/// Two tokens are equal when their text is, wherever they stand.
#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub text: String,
    pub line: usize,
}

impl Token {
    pub fn new(kind: TokenKind, text: impl Into<String>, line: usize) -> Self {
        Self { kind, text: text.into(), line }
    }

    pub fn is_word(&self) -> bool {
        matches!(self.kind, TokenKind::Name | TokenKind::Variable)
    }

    /// The value, if this is a string.
    pub fn string(&self) -> Option<&str> {
        self.text.strip_prefix('"')?.strip_suffix('"')
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Token {}

impl Hash for Token {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.text.hash(state);
    }
}

/// The names and literals: what is left of code once it is rearranged and its locals renamed.
pub fn atoms(tokens: &[Token]) -> impl Iterator<Item = &str> {
    let is_atom = |token: &&Token| matches!(token.kind, TokenKind::Name | TokenKind::Literal);
    tokens.iter().filter(is_atom).map(|token| token.text.as_str())
}

/// Whether the tokens spell out a value, with no name in it.
pub fn is_literal(tokens: &[Token]) -> bool {
    !tokens.iter().any(Token::is_word) && atoms(tokens).next().is_some()
}

/// Whether a name that is given this value stands for a fixed one.
pub fn is_fixed(value: &[Token], is_local: bool) -> bool {
    let has = |kind| value.iter().any(|token| token.kind == kind);
    is_literal(value) || is_local && has(TokenKind::Literal) && !has(TokenKind::Variable)
}

pub fn contains_run(tokens: &[Token], run: &[Token]) -> bool {
    !run.is_empty() && tokens.windows(run.len()).any(|window| window == run)
}

/// The tokens with nothing between them, for comparing with a short spelling such as `-1`.
pub fn spell(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect()
}
