//! All that is specific to a language, behind one interface.

pub mod bindings;
mod braces;
pub mod breakage;
mod context;
mod deprecations;
mod escapes;
pub mod framing;
mod go;
mod heredity;
pub mod inline;
mod java;
mod javascript;
mod language;
pub mod lexer;
mod model;
pub mod notebook;
pub mod outline;
mod python;
mod rust;
pub mod text;
mod token;
mod tree;

pub use heredity::{Heredity, heredity_of, nearest_home};
pub use language::{
    Deprecation, Language, Version, is_test_data, is_test_folder, is_test_module, language_names,
    language_of, test_ids,
};
pub use model::{
    Assertion, Body, Case, Class, Collection, Definition, Excerpt, Function, Inert, Marked, Miss,
    Relation, Shortcut, Skip, Source, Suppression, Test, Use,
};
pub use token::{Token, TokenKind, atoms, contains_run, is_literal, spell};
