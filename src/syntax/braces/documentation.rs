//! Reads `@deprecated` from comments in the style of Javadoc.

use std::collections::BTreeMap;

use super::tokens::comment_lines;
use crate::syntax::tree::Node;

/// The text of each tag, by the line on which its comment ends.
pub fn deprecation_tags(comments: &[Node<'_>]) -> BTreeMap<usize, String> {
    let read = |comment: &Node<'_>| {
        let lines = comment_lines(comment).map(|(_, text)| text);
        let mut lines = lines.skip_while(|line| !line.starts_with("@deprecated"));
        let first = lines.next()?.trim_start_matches("@deprecated");
        let rest = lines.take_while(|line| !line.is_empty() && !line.starts_with('@'));
        let words = std::iter::once(first).chain(rest).flat_map(str::split_whitespace);
        Some((comment.end_line, without_links(&words.collect::<Vec<_>>().join(" "))))
    };
    comments.iter().filter(|it| it.text.starts_with("/**")).filter_map(read).collect()
}

/// Writes `{@link #total}` and the like as code in backticks.
fn without_links(text: &str) -> String {
    let mut pieces = text.split("{@");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (inside, after) = piece.split_once('}').unwrap_or((piece, ""));
        let code = inside.split_once(' ').map_or(inside, |(_, code)| code);
        plain.extend(["`", code.trim_start_matches('#'), "`", after]);
    }
    plain
}
