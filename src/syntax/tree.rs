//! A syntax tree of bounded depth, so that its readers may recurse on any input.

use tree_sitter::{Parser, TreeCursor};

/// Below this depth, a node's leaves become its children.
const MAX_DEPTH: usize = 100;
const EXCERPT_LENGTH: usize = 70;

#[derive(Debug)]
pub struct Node<'a> {
    pub kind: &'a str,
    /// Its role in its parent, or empty.
    pub field: &'a str,
    pub text: &'a str,
    pub line: usize,
    pub end_line: usize,
    pub is_named: bool,
    pub children: Vec<Node<'a>>,
}

pub struct Tree<'a> {
    /// Without comments, and without parentheses that only group.
    pub root: Node<'a>,
    pub comments: Vec<Node<'a>>,
    pub error_lines: Vec<usize>,
}

/// Parses `text` and hands the tree to `read`. A carriage return breaks a line without counting
/// as one, which lets made-up code stand between known lines.
pub fn parse<T>(
    grammar: &tree_sitter::Language,
    text: &str,
    read: impl FnOnce(Tree<'_>) -> T,
) -> Option<T> {
    parse_disguised(grammar, text, text, read)
}

/// Parses `disguise`, which is as long as `text`, and fills the nodes from `text`.
pub fn parse_disguised<T>(
    grammar: &tree_sitter::Language,
    text: &str,
    disguise: &str,
    read: impl FnOnce(Tree<'_>) -> T,
) -> Option<T> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let breaks = text.bytes().filter(|byte| matches!(byte, b'\n' | b'\r')).enumerate();
    let uncounted = breaks.filter(|(_, byte)| *byte == b'\r').map(|(row, _)| row).collect();
    let text = &text.replace('\r', "\n");
    let parsed = parser.parse(disguise.replace('\r', "\n"), None)?;
    let mut builder = Builder { text, uncounted, comments: Vec::new(), error_lines: Vec::new() };
    let root = builder.build(&mut parsed.walk(), 0);
    if parsed.root_node().has_error() && builder.error_lines.is_empty() {
        builder.error_lines.push(1);
    }
    Some(read(Tree { root, comments: builder.comments, error_lines: builder.error_lines }))
}

struct Builder<'a> {
    text: &'a str,
    /// The rows that end in a line break that does not count.
    uncounted: Vec<usize>,
    comments: Vec<Node<'a>>,
    error_lines: Vec<usize>,
}

impl<'a> Builder<'a> {
    fn build(&mut self, cursor: &mut TreeCursor<'a>, depth: usize) -> Node<'a> {
        let mut node = self.childless(cursor);
        if depth == MAX_DEPTH {
            // An expression is still of use as a row of leaves, but statements are lost.
            if node.kind == "block" || node.kind.ends_with("statement") {
                self.error_lines.push(node.line);
            }
            node.children = self.leaves(cursor.node());
            return node;
        }
        if cursor.goto_first_child() {
            loop {
                let is_layout = cursor.node().is_extra() && !cursor.node().is_error();
                let child = self.build(cursor, depth + 1);
                if !is_layout {
                    node.children.push(child);
                } else if child.kind.ends_with("comment") {
                    self.comments.push(child);
                }
                if !cursor.goto_next_sibling() {
                    break;
                }
            }
            cursor.goto_parent();
        }
        if node.kind == "parenthesized_expression" && node.children.len() == 3 {
            return Node { field: node.field, ..node.children.swap_remove(1) };
        }
        node
    }

    fn leaves(&mut self, top: tree_sitter::Node<'a>) -> Vec<Node<'a>> {
        let mut leaves = Vec::new();
        let mut cursor = top.walk();
        if !cursor.goto_first_child() {
            return leaves;
        }
        loop {
            while cursor.goto_first_child() {}
            if !cursor.node().is_extra() {
                leaves.push(self.childless(&cursor));
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return leaves;
                }
            }
        }
    }

    fn line(&self, row: usize) -> usize {
        row + 1 - self.uncounted.partition_point(|&uncounted| uncounted < row)
    }

    fn childless(&mut self, cursor: &TreeCursor<'a>) -> Node<'a> {
        let node = cursor.node();
        let line = self.line(node.start_position().row);
        if node.is_error() || node.is_missing() {
            self.error_lines.push(line);
        }
        Node {
            kind: node.kind(),
            field: cursor.field_name().unwrap_or(""),
            text: self.text.get(node.byte_range()).unwrap_or(""),
            line,
            end_line: self.line(node.end_position().row),
            is_named: node.is_named(),
            children: Vec::new(),
        }
    }
}

impl Node<'_> {
    pub fn child(&self, field: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.field == field)
    }

    /// The children that are not punctuation or keywords.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(|child| child.is_named)
    }

    /// This node and all below it, in the order of the text.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }

    /// The text on one line, short enough to quote in a message.
    pub fn excerpt(&self) -> String {
        let words: Vec<&str> = self.text.split_whitespace().take(EXCERPT_LENGTH).collect();
        let line = words.join(" ");
        match line.char_indices().nth(EXCERPT_LENGTH) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line,
        }
    }
}
