//! The parts of a `pom.xml` that belong to its tests.

use quick_xml::Reader;
use quick_xml::events::Event;

use super::tree::{Dialect, Node, Piece, Role};
use crate::syntax::text::is_listed;

const CONTAINERS: &str =
    "project profiles profile build pluginManagement plugins properties dependencies";
const PROPERTIES: &str = "skipTests skipITs skipUTs skipExec test it.test groups excludedGroups \
    argLine forkCount reuseForks testFailureIgnore failIfNoTests";
const PROPERTY_PREFIXES: &[&str] = &["maven.test.", "surefire.", "failsafe."];
const PLUGINS: &str = "maven-surefire-plugin maven-failsafe-plugin";
const DEEPEST: usize = 100;

pub struct Pom;

impl Dialect for Pom {
    fn parse(&self, text: &str) -> Option<Vec<Node>> {
        // The reader would drop the mark, and count its positions from after it.
        let body = text.trim_start_matches('\u{feff}');
        let mut reader = Reader::from_str(body);
        let position = |reader: &Reader<&[u8]>| {
            Some(usize::try_from(reader.buffer_position()).ok()? + text.len() - body.len())
        };
        let mut open =
            vec![Node { key: String::new(), span: 0..0, inside: None, children: vec![] }];
        loop {
            let start = position(&reader)?;
            let event = reader.read_event().ok().filter(|_| open.len() < DEEPEST)?;
            let end = position(&reader)?;
            let node = |key: &str, inside| Node {
                key: key.to_owned(),
                span: start..end,
                inside,
                children: Vec::new(),
            };
            let mut closed = match event {
                Event::Start(element) => {
                    open.push(node(element.name().into_inner(), Some(end..end)));
                    continue;
                }
                Event::Empty(element) => node(element.name().into_inner(), None),
                Event::End(_) => {
                    let node = open.pop()?;
                    let inside = Some(node.span.end..start);
                    Node { span: node.span.start..end, inside, ..node }
                }
                Event::Eof => return open.pop().filter(|_| open.is_empty()).map(|it| it.children),
                _ => continue,
            };
            if closed.key == "profile" {
                closed.key = format!("profile {}", value(text, &closed, "id"));
            }
            open.last_mut()?.children.push(closed);
        }
    }

    fn role(&self, text: &str, parent: &str, node: &Node) -> Role {
        let key = node.key.split(' ').next().unwrap_or_default();
        let is_setting = match (parent, key) {
            ("dependencies", "dependency") => {
                let name = ["groupId", "artifactId", "type", "classifier"];
                let name = name.map(|part| value(text, node, part)).join(":");
                return Role::Dependency {
                    name,
                    is_for_tests: value(text, node, "scope") == "test",
                };
            }
            ("properties", _) => {
                is_listed(PROPERTIES, key) || PROPERTY_PREFIXES.iter().any(|it| key.starts_with(it))
            }
            ("plugins", _) => is_listed(PLUGINS, value(text, node, "artifactId")),
            ("build", "testSourceDirectory" | "testResources") => true,
            _ if is_listed(CONTAINERS, key) => return Role::Container,
            _ => false,
        };
        if is_setting { Role::Setting } else { Role::Other }
    }

    fn empty(&self, key: &str) -> String {
        match key.split_once(' ') {
            Some((_, id)) => format!("<profile><id>{id}</id></profile>"),
            None => format!("<{key}></{key}>"),
        }
    }

    /// The properties that it reads, such as its version.
    fn needs(&self, piece: &Piece, host: &str, donor: &str) -> Vec<Piece> {
        let top = self.parse(donor).unwrap_or_default();
        let groups = top.iter().flat_map(|it| &it.children).filter(|it| it.key == "properties");
        let is_needed = |node: &&Node| {
            piece.text.contains(&format!("${{{}}}", node.key))
                && !host.contains(&format!("<{}>", node.key))
                && matches!(self.role(donor, "properties", node), Role::Other)
        };
        let as_piece = |node: &Node| Piece {
            place: ["project", "properties"].map(str::to_owned).into(),
            text: donor[node.span.clone()].to_owned(),
            span: node.span.clone(),
            dependency: None,
        };
        groups.flat_map(|it| &it.children).filter(is_needed).map(as_piece).collect()
    }
}

fn value<'a>(text: &'a str, node: &Node, key: &str) -> &'a str {
    let child = node.children.iter().find(|child| child.key == key);
    child.and_then(|child| child.inside.clone()).map_or("", |inside| text[inside].trim())
}
