//! Lets the grammar read inside macros, whose arguments it otherwise takes for bare tokens.
//!
//! The text is parsed in a disguise of the same length: `assert!(a)` as the call `assert_(a)`,
//! `vec![a]` as an array, and `proptest! { fn .. }` as a block of items. The nodes keep their true
//! text. A macro whose arguments are not Rust stays as it is.

use std::ops::Range;

use tree_sitter::{Language, Node, Parser};

/// Each level of macros is parsed once more, so the deepest are left alone.
const MAX_DEPTH: usize = 24;

/// Good Rust that the grammar rejects, and something of the same length that it reads.
const GAPS: &[(&str, &str)] = &[
    ("~", "-"),
    ("str![", "stR!["),
    ("try!(", "trY!("),
    ("unsafe extern \"C\" {", "       extern \"C\" {"),
    (" safe fn ", "      fn "),
    (" safe static ", "      static "),
];

pub fn disguise(grammar: &Language, text: &str) -> String {
    let mut text = text.replace('\r', "\n");
    for (unknown, known) in GAPS {
        text = text.replace(unknown, known);
    }
    let mut parser = Parser::new();
    let Some(tree) = parser.set_language(grammar).ok().and_then(|()| parser.parse(&text, None))
    else {
        return text;
    };
    let mut dresser = Dresser { parser, text: &text, bytes: text.clone().into_bytes() };
    let mut pending = vec![tree.root_node()];
    while let Some(parent) = pending.pop() {
        for node in children(parent).into_iter().filter(|it| it.kind() != "macro_definition") {
            if node.kind() == "macro_invocation" {
                dresser.invocation(node, parent);
            } else if node.child_count() > 0 {
                pending.push(node);
            }
        }
    }
    String::from_utf8(dresser.bytes).unwrap_or(text)
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

struct Dresser<'a> {
    parser: Parser,
    text: &'a str,
    bytes: Vec<u8>,
}

impl Dresser<'_> {
    fn text(&self, node: Node<'_>) -> &str {
        self.text.get(node.byte_range()).unwrap_or("")
    }

    fn invocation(&mut self, node: Node<'_>, parent: Node<'_>) {
        let [name, bang, arguments] = children(node)[..] else { return };
        let is_item = matches!(parent.kind(), "source_file" | "declaration_list");
        let is_in = |field| parent.child_by_field_name(field) == Some(node);
        let is_no_value = || {
            ["pattern", "type"].iter().any(|word| parent.kind().contains(word))
                || ["pattern", "type", "return_type", "trait"].into_iter().any(is_in)
        };
        if is_item && self.text(arguments).starts_with('{') {
            self.items(name.start_byte()..bang.end_byte(), arguments);
        } else if !is_item && !is_no_value() {
            self.call(name, bang, arguments, 0);
        }
    }

    /// Disguises the macros among bare tokens.
    fn inside(&mut self, tokens: Node<'_>, depth: usize) {
        let tokens = if depth < MAX_DEPTH { children(tokens) } else { Vec::new() };
        for (position, &token) in tokens.iter().enumerate() {
            match tokens[..position] {
                // An inline snapshot.
                [.., comma, at] if token.kind().ends_with("string_literal") => {
                    if self.text(comma) == "," && self.text(at) == "@" {
                        self.fill(at.byte_range(), "", b' ');
                    }
                }
                _ if token.kind() != "token_tree" => {}
                [.., name, bang] if name.kind() == "identifier" && self.text(bang) == "!" => {
                    self.call(name, bang, token, depth + 1);
                }
                _ => self.inside(token, depth + 1),
            }
        }
    }

    fn call(&mut self, name: Node<'_>, bang: Node<'_>, arguments: Node<'_>, depth: usize) {
        // The second argument of these is a pattern.
        if self.text(name).ends_with("matches") || name.end_byte() != bang.start_byte() {
            return;
        }
        self.inside(arguments, depth);
        let whole = name.start_byte()..arguments.end_byte();
        let plain = self.bytes[whole.clone()].to_vec();
        match (self.text(name), self.bytes.get(arguments.start_byte())) {
            ("vec", Some(b'[')) => self.fill(name.start_byte()..bang.end_byte(), "", b' '),
            (_, Some(b'(')) => self.fill(bang.byte_range(), "", b'_'),
            _ => return,
        }
        if !self.parses(whole.clone(), ";") {
            self.bytes[whole].copy_from_slice(&plain);
        }
    }

    fn items(&mut self, name: Range<usize>, block: Node<'_>) {
        let tokens = children(block);
        if name.len() < "extern".len() || !tokens.iter().any(|it| it.kind() == "fn") {
            return;
        }
        let whole = name.start..block.end_byte();
        let plain = self.bytes[whole.clone()].to_vec();
        self.inside(block, 0);
        self.fill(name, "extern", b' ');
        for signature in tokens.windows(3).filter(|it| it[0].kind() == "fn") {
            self.strategies(signature[2]);
        }
        if !self.parses(whole.clone(), "") {
            self.bytes[whole].copy_from_slice(&plain);
        }
    }

    /// Makes a type of each strategy in proptest's `(n in 0..9)`.
    fn strategies(&mut self, parameters: Node<'_>) {
        let tokens = children(parameters);
        let inner = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
        let starts: Vec<usize> =
            (1..inner.len()).filter(|&at| self.text(inner[at]) == "in").collect();
        for (number, &start) in starts.iter().enumerate() {
            let is_comma = |at: &usize| self.text(inner[*at]) == ",";
            let end = starts.get(number + 1).and_then(|&next| (start..next).rfind(is_comma));
            let last = inner[end.unwrap_or(inner.len()) - 1];
            self.fill(inner[start].start_byte()..last.end_byte(), ":T", b' ');
        }
    }

    /// Writes `start` and then `filler` over the range, and keeps its line breaks.
    fn fill(&mut self, range: Range<usize>, start: &str, filler: u8) {
        let letters = start.bytes().chain(std::iter::repeat(filler));
        for (byte, letter) in self.bytes[range].iter_mut().filter(|it| **it != b'\n').zip(letters) {
            *byte = letter;
        }
    }

    fn parses(&mut self, range: Range<usize>, end: &str) -> bool {
        let code = [&self.bytes[range], end.as_bytes()].concat();
        self.parser.parse(code, None).is_some_and(|tree| !tree.root_node().has_error())
    }
}
