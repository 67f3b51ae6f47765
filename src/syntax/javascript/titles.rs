//! The title of a test or a suite, as a part of an id.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::nodes;
use crate::record::TestId;
use crate::syntax::{braces::binary, text, tree::Node};

/// What `.each` and `.for` fill in from a row.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"%[%sdifjoOpc#$]|\$(#|\w+(\.\w+)*)"));

/// All that is computed looks alike, since a runner's report cannot tell `${a}` from `${b}`.
pub fn id_part(title: &Node<'_>, has_table: bool) -> String {
    let mut title = spell(title);
    if has_table {
        let fill = |found: &Captures<'_>| if &found[0] == "%%" { '%' } else { TestId::COMPUTED };
        title = PLACEHOLDER.replace_all(&title, |it: &Captures<'_>| fill(it).to_string()).into();
    }
    let mut characters: Vec<char> = title.chars().collect();
    characters.dedup_by(|one, next| one == next && *one == TestId::COMPUTED);
    TestId::part(&String::from_iter(characters))
}

fn spell(title: &Node<'_>) -> String {
    let computed = TestId::COMPUTED.to_string();
    // A sum leans left, and may be longer than the stack is deep.
    let (mut first, mut terms) = (title, Vec::new());
    while let Some((left, "+", right)) = binary(first) {
        terms.push(right);
        first = left;
    }
    let term = |node: &Node<'_>| {
        let holes = node.parts().filter(|part| part.kind == "template_substitution");
        let text = holes.fold(node.text.to_owned(), |text, it| text.replace(it.text, &computed));
        nodes::string(&Node { text: &text, children: Vec::new(), ..*node })
            .unwrap_or_else(|| computed.clone())
    };
    terms.into_iter().chain([first]).rev().map(term).collect()
}
