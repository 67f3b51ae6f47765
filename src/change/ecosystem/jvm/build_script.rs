//! The statements of a Gradle build script, in Groovy or Kotlin, that belong to its tests.
//!
//! A script is a program, so this knows only the usual spellings. Any other stays with the source,
//! where it can leave a hidden test out, but cannot make it pass.

use std::sync::LazyLock;

use regex::Regex;

use super::tree::{Dialect, Node, Role};
use crate::syntax::text;

const DEEPEST: usize = 100;

static CONTAINER: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^(allprojects|subprojects|dependencies|tasks|project ?\(.*\))$")
});
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r#"^(tasks\.)?(test($|\.|\s*\{)|withType\s*[(<]\s*Test[):>,]|(named|getByName)(<Test>)?\s*\(\s*["']test["'])"#,
    )
});
static DEPENDENCY: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?s)^(test)?(?:[Ii]mplementation|api|[Cc]ompile|[Rr]untime|[Aa]nnotationProcessor)(?:Only)?[ (](.*)",
    )
});
/// Comments and strings, which hide braces; and the signs that shape a script.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r#"(?s)//[^\n]*|/\*.*?\*/|""".*?"""|'''.*?'''|"(?:\\.|\$\{[^}\n]*\}|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[^\s"'/{}()\[\];]+|\S|\n"#,
    )
});

pub struct BuildScript;

type Tokens<'a> = std::iter::Peekable<regex::Matches<'static, 'a>>;

impl Dialect for BuildScript {
    fn parse(&self, text: &str) -> Option<Vec<Node>> {
        let mut tokens = TOKEN.find_iter(text).peekable();
        let nodes = statements(text, &mut tokens, 0)?;
        tokens.next().is_none().then_some(nodes)
    }

    fn role(&self, text: &str, parent: &str, node: &Node) -> Role {
        let statement = &text[node.span.clone()];
        if parent == "dependencies" {
            return DEPENDENCY.captures(statement).map_or(Role::Other, |found| Role::Dependency {
                name: found[2].replace(['"', '\'', '(', ')', ' '], ""),
                is_for_tests: found.get(1).is_some(),
            });
        }
        if node.inside.is_some() && CONTAINER.is_match(&node.key) {
            Role::Container
        } else if SETTING.is_match(statement) {
            Role::Setting
        } else {
            Role::Other
        }
    }

    fn empty(&self, key: &str) -> String {
        format!("{key} {{\n}}")
    }
}

/// Reads up to the brace that closes the block, and leaves that unread.
fn statements(text: &str, tokens: &mut Tokens<'_>, depth: usize) -> Option<Vec<Node>> {
    let mut nodes: Vec<Node> = Vec::new();
    let mut brackets = 0_usize;
    let mut has_ended = true;
    while let Some(token) = tokens.next_if(|token| token.as_str() != "}") {
        let word = token.as_str();
        if word.starts_with("//") || word.starts_with("/*") {
            continue;
        }
        if matches!(word, "\n" | ";") {
            let goes_on = |node: &Node| text[..node.span.end].ends_with([',', '=', '+', '.', '\\']);
            has_ended = brackets == 0 && !nodes.last().is_some_and(goes_on);
            continue;
        }
        if has_ended && (nodes.is_empty() || !word.starts_with(['.', '{'])) {
            let (key, children) = (String::new(), Vec::new());
            nodes.push(Node { key, span: token.range(), inside: None, children });
        }
        has_ended = false;
        let node = nodes.last_mut()?;
        node.span.end = token.end();
        match word {
            "(" | "[" => brackets += 1,
            ")" | "]" => brackets = brackets.checked_sub(1)?,
            "{" if depth >= DEEPEST => return None,
            "{" => {
                let children = statements(text, tokens, depth + 1)?;
                let close = tokens.next()?;
                node.span.end = close.end();
                if node.inside.is_none() {
                    text[node.span.start..token.start()].trim().clone_into(&mut node.key);
                    (node.inside, node.children) = (Some(token.end()..close.start()), children);
                }
            }
            _ => {}
        }
    }
    (brackets == 0).then_some(nodes)
}
