//! Build constraints, which keep a whole file of tests from being compiled.

use crate::syntax::{Skip, Token, TokenKind, text, tree::Tree};

/// By convention, no build sets these.
const NEVER_SET: &[&str] = &["ignore", "never", "false", "skip", "disabled", "exclude", "none"];
/// A file whose name ends in one of these is built only there.
const PLATFORMS: &str = "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd \
    plan9 solaris wasip1 windows 386 amd64 arm arm64 loong64 mips mips64 ppc64 ppc64le riscv64 \
    s390x wasm";

pub fn of_file(path: &str, tree: &Tree<'_>) -> Option<Skip> {
    let header_end = tree.root.parts().next().map_or(0, |first| first.line);
    let header = || tree.comments.iter().take_while(|comment| comment.line < header_end);
    let find = |prefix| header().find_map(|it| Some((it, it.text.strip_prefix(prefix)?)));
    let Some((comment, formula)) = find("//go:build ").or_else(|| find("// +build ")) else {
        let platform = path.strip_suffix("_test.go")?.rsplit_once('_')?.1;
        let condition = vec![Token::new(TokenKind::Name, platform, 1)];
        let skip = Skip {
            line: 1,
            text: format!("_{platform}_test.go"),
            condition,
            is_early_return: false,
        };
        return PLATFORMS.split(' ').any(|it| it == platform).then_some(skip);
    };
    let terms: Vec<&str> = formula.split("&&").map(str::trim).collect();
    let is_false =
        |term: &&str| NEVER_SET.contains(term) || terms.contains(&format!("!{term}").as_str());
    // A release that is out already is no condition.
    if terms.iter().all(|term| term.starts_with("go1.") && !term.contains(' ')) {
        return None;
    }
    let mut condition = Vec::new();
    if formula.contains("||") || !terms.iter().any(is_false) {
        condition
            .extend(text::words(formula).map(|tag| Token::new(TokenKind::Name, tag, comment.line)));
    }
    Some(Skip { line: comment.line, text: comment.excerpt(), condition, is_early_return: false })
}
