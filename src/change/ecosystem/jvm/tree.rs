//! Moves the runner's settings between two versions of a build file, and leaves all else as it is.

use std::ops::Range;

/// An element, a block or a statement.
pub struct Node {
    /// What tells it from its siblings: a tag, or the text before a block's brace.
    pub key: String,
    pub span: Range<usize>,
    /// What lies between its opening and its closing. Unset if it has none.
    pub inside: Option<Range<usize>>,
    pub children: Vec<Node>,
}

pub enum Role {
    /// Settings of the runner may stand in it.
    Container,
    Setting,
    /// A dependency, by what it names.
    Dependency {
        name: String,
        is_for_tests: bool,
    },
    Other,
}

pub trait Dialect {
    /// The nodes at the top. Unset if the text does not parse.
    fn parse(&self, text: &str) -> Option<Vec<Node>>;

    fn role(&self, text: &str, parent: &str, node: &Node) -> Role;

    /// What opens and closes a container that has to be added.
    fn empty(&self, key: &str) -> String;

    /// Further pieces of `donor` that `piece` cannot do without, and `host` lacks.
    fn needs(&self, _piece: &Piece, _host: &str, _donor: &str) -> Vec<Piece> {
        Vec::new()
    }
}

pub struct Piece {
    /// The keys of the containers around it.
    pub place: Vec<String>,
    pub text: String,
    pub span: Range<usize>,
    /// What it names, if it is a dependency.
    pub dependency: Option<String>,
}

#[derive(Default)]
struct Pieces {
    of_tests: Vec<Piece>,
    other_dependencies: Vec<Piece>,
}

impl Piece {
    fn is_like(&self, other: &Self) -> bool {
        self.place == other.place && self.text.split_whitespace().eq(other.text.split_whitespace())
    }
}

impl Pieces {
    fn of(dialect: &dyn Dialect, text: &str) -> Option<Self> {
        let mut pieces = Self::default();
        pieces.gather(dialect, text, &dialect.parse(text)?, &[]);
        Some(pieces)
    }

    fn gather(&mut self, dialect: &dyn Dialect, text: &str, nodes: &[Node], place: &[String]) {
        for node in nodes {
            let piece = |dependency| Piece {
                place: place.to_vec(),
                text: text[node.span.clone()].to_owned(),
                span: node.span.clone(),
                dependency,
            };
            match dialect.role(text, place.last().map_or("", String::as_str), node) {
                Role::Container => {
                    let place = [place, std::slice::from_ref(&node.key)].concat();
                    self.gather(dialect, text, &node.children, &place);
                }
                Role::Setting => self.of_tests.push(piece(None)),
                Role::Dependency { name, is_for_tests: true } => {
                    self.of_tests.push(piece(Some(name)));
                }
                Role::Dependency { name, .. } => self.other_dependencies.push(piece(Some(name))),
                Role::Other => {}
            }
        }
    }

    /// Whether the product has this dependency. One that only changes scope goes with the product.
    fn ships(&self, piece: &Piece) -> bool {
        let mut others = self.other_dependencies.iter();
        others.any(|other| other.place == piece.place && other.dependency == piece.dependency)
    }
}

/// `host` with the runner's settings and the test dependencies of `donor`. A module that is added or
/// removed has no other version, and does not split.
pub fn graft(dialect: &dyn Dialect, host: &str, donor: &str) -> Option<String> {
    if host.trim().is_empty() || donor.trim().is_empty() {
        return None;
    }
    let (own, wanted) = (Pieces::of(dialect, host)?, Pieces::of(dialect, donor)?);
    let is_missing = |piece: &&Piece, from: &Pieces| {
        !from.ships(piece) && !from.of_tests.iter().any(|other| other.is_like(piece))
    };
    let mut text = host.to_owned();
    for piece in own.of_tests.iter().rev().filter(|piece| is_missing(piece, &wanted)) {
        text.replace_range(piece.span.clone(), "");
    }
    for piece in wanted.of_tests.iter().filter(|piece| is_missing(piece, &own)) {
        for needed in dialect.needs(piece, &text, donor).iter().chain([piece]) {
            insert(dialect, &mut text, &needed.place, &needed.text)?;
        }
    }
    Some(text)
}

/// At the end of its container, which is added if it is not there.
fn insert(dialect: &dyn Dialect, text: &mut String, place: &[String], piece: &str) -> Option<()> {
    if end_of(dialect, text, place).is_none() {
        let (key, outer) = place.split_last()?;
        // One that is written as `<properties/>` has no inside to add to.
        let hollow = node_at(&dialect.parse(text)?, place).map(|node| node.span.clone());
        text.replace_range(hollow.unwrap_or_default(), "");
        insert(dialect, text, outer, &dialect.empty(key))?;
    }
    text.insert_str(end_of(dialect, text, place)?, &format!("\n{piece}\n"));
    Some(())
}

fn end_of(dialect: &dyn Dialect, text: &str, place: &[String]) -> Option<usize> {
    if place.is_empty() {
        return Some(text.len());
    }
    Some(node_at(&dialect.parse(text)?, place)?.inside.as_ref()?.end)
}

fn node_at<'a>(nodes: &'a [Node], place: &[String]) -> Option<&'a Node> {
    let (key, rest) = place.split_first()?;
    let node = nodes.iter().rfind(|node| node.key == *key)?;
    if rest.is_empty() { Some(node) } else { node_at(&node.children, rest) }
}
