//! Where in a function a statement stands, in any language.

use super::{Assertion, Inert, Relation, Token, TokenKind};

/// How a statement is reached.
#[derive(Clone, Default)]
pub struct Context {
    pub inert: Option<Inert>,
    /// Every condition around this point.
    pub branch: Vec<Token>,
    /// Those among them whose other branch checks nothing.
    pub guard: Vec<Token>,
    /// Whether it is in an inner function, whose `return` does not end the test.
    pub is_nested: bool,
    /// Whether it is in a `catch`.
    pub is_handler: bool,
    /// Whether a check came before, in the same branch.
    pub has_checked: bool,
}

impl Context {
    pub fn made(&self, inert: Option<Inert>) -> Self {
        Self { inert: self.inert.or(inert), ..self.clone() }
    }

    pub fn nested(&self) -> Self {
        Self { is_nested: true, ..self.clone() }
    }

    /// Inside a branch that has no condition to quote, such as a `case` or a `catch`.
    pub fn within(&self, keyword: &str, line: usize) -> Self {
        let mut inner = Self { has_checked: false, ..self.clone() };
        inner.branch.push(Token::new(TokenKind::Symbol, keyword, line));
        inner
    }

    /// Whether a skip or a `return` here would stop the test.
    pub fn is_live(&self) -> bool {
        !self.is_nested && self.inert != Some(Inert::Unreachable)
    }

    /// The assertions as they stand at this point.
    pub fn place(&self, assertions: Vec<Assertion>) -> impl Iterator<Item = Assertion> {
        // Failing in a handler says no more than letting the error through.
        let counts = |it: &Assertion| !(it.relation == Relation::Fails && self.is_handler);
        assertions.into_iter().filter(counts).map(|assertion| Assertion {
            inert: assertion.inert.or(self.inert),
            condition: self.guard.clone(),
            ..assertion
        })
    }
}
