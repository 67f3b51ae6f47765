//! Splits lines of code into tokens, by the grammars' own highlight queries.

use std::sync::LazyLock;

use tree_sitter_highlight::{HighlightConfiguration, HighlightEvent, Highlighter};

/// The queries' names that get a colour, and the class of each in `code.css`.
const CLASSES: [(&str, char); 12] = [
    ("keyword", 'k'),
    ("string", 's'),
    ("escape", 'n'),
    ("comment", 'c'),
    ("number", 'n'),
    ("constant", 'n'),
    ("variable.builtin", 'n'),
    ("function", 'f'),
    ("attribute", 'f'),
    ("type", 't'),
    ("constructor", 't'),
    ("tag", 't'),
];
pub const PLAIN: char = ' ';

/// The first character of a token is its class, and the rest is its text.
pub type Tokens = Vec<String>;

/// Compiling a query is slow, so only the languages that a run has pay for it.
type Grammar = LazyLock<Option<HighlightConfiguration>>;

static GO: Grammar =
    Grammar::new(|| configure(tree_sitter_go::LANGUAGE, &[tree_sitter_go::HIGHLIGHTS_QUERY]));
static JAVA: Grammar =
    Grammar::new(|| configure(tree_sitter_java::LANGUAGE, &[tree_sitter_java::HIGHLIGHTS_QUERY]));
static PYTHON: Grammar = Grammar::new(|| {
    configure(tree_sitter_python::LANGUAGE, &[tree_sitter_python::HIGHLIGHTS_QUERY])
});
static RUST: Grammar =
    Grammar::new(|| configure(tree_sitter_rust::LANGUAGE, &[tree_sitter_rust::HIGHLIGHTS_QUERY]));
static JAVASCRIPT: Grammar = Grammar::new(|| {
    use tree_sitter_javascript::{HIGHLIGHT_QUERY, JSX_HIGHLIGHT_QUERY, LANGUAGE};
    configure(LANGUAGE, &[HIGHLIGHT_QUERY, JSX_HIGHLIGHT_QUERY])
});
static TYPESCRIPT: Grammar =
    Grammar::new(|| configure(tree_sitter_typescript::LANGUAGE_TYPESCRIPT, &TYPESCRIPT_QUERIES));
static TSX: Grammar =
    Grammar::new(|| configure(tree_sitter_typescript::LANGUAGE_TSX, &TYPESCRIPT_QUERIES));
const TYPESCRIPT_QUERIES: [&str; 2] =
    [tree_sitter_javascript::HIGHLIGHT_QUERY, tree_sitter_typescript::HIGHLIGHTS_QUERY];

fn configure(
    language: impl Into<tree_sitter::Language>,
    queries: &[&str],
) -> Option<HighlightConfiguration> {
    let mut grammar =
        HighlightConfiguration::new(language.into(), "", &queries.join("\n"), "", "").ok()?;
    grammar.configure(&CLASSES.map(|(name, _)| name));
    Some(grammar)
}

fn grammar_of(path: &str) -> Option<&'static HighlightConfiguration> {
    let grammar: &'static Grammar = match path.rsplit_once('.')?.1 {
        "go" => &GO,
        "java" => &JAVA,
        "py" | "pyi" | "pyw" => &PYTHON,
        "rs" => &RUST,
        "js" | "jsx" | "mjs" | "cjs" | "json" | "ipynb" => &JAVASCRIPT,
        "ts" | "mts" | "cts" => &TYPESCRIPT,
        "tsx" => &TSX,
        _ => return None,
    };
    grammar.as_ref()
}

/// The tokens of each line. The lines may be any stretch of the file at `path`.
pub fn highlight(path: &str, lines: &[&str]) -> Vec<Tokens> {
    let coloured = grammar_of(path).and_then(|grammar| tokenize(grammar, &lines.join("\n")));
    coloured
        .filter(|coloured| coloured.len() == lines.len())
        .unwrap_or_else(|| lines.iter().map(|line| vec![format!("{PLAIN}{line}")]).collect())
}

fn tokenize(grammar: &HighlightConfiguration, source: &str) -> Option<Vec<Tokens>> {
    let mut highlighter = Highlighter::new();
    let (mut lines, mut line, mut classes) = (Vec::new(), Tokens::new(), Vec::new());
    for event in highlighter.highlight(grammar, source.as_bytes(), None, None, |_| None).ok()? {
        match event.ok()? {
            HighlightEvent::HighlightStart(name) => classes.push(CLASSES[name.0].1),
            HighlightEvent::HighlightEnd => drop(classes.pop()),
            HighlightEvent::Source { start, end } => {
                let class = classes.last().copied().unwrap_or(PLAIN);
                for (index, text) in source.get(start..end)?.split('\n').enumerate() {
                    if index > 0 {
                        lines.push(std::mem::take(&mut line));
                    }
                    match line.last_mut() {
                        Some(token) if token.starts_with(class) => token.push_str(text),
                        _ if text.is_empty() => {}
                        _ => line.push(format!("{class}{text}")),
                    }
                }
            }
        }
    }
    lines.push(line);
    Some(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_colours_a_fragment_and_loses_none_of_it() {
        let lines = ["    return \"é\";", "", "  }"];
        for extension in ["go", "java", "py", "rs", "js", "ts", "tsx"] {
            let tokens = highlight(&format!("a.{extension}"), &lines);
            assert!(tokens[0].contains(&"s\"é\"".to_owned()), "{extension}: {tokens:?}");
            let text = |line: &Tokens| line.iter().map(|token| &token[1..]).collect::<String>();
            assert_eq!(tokens.iter().map(text).collect::<Vec<_>>(), lines);
        }
        assert_eq!(highlight("notes.txt", &["return"]), [[" return"]]);
    }
}
