//! Import statements as lists of names, from which some can be taken.

use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::text::{pattern, words};

static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s*(?:import[\s(]|from\s+\S+\s+import\b|use\s|(?:const|let|var)\s[^=]*=\s*require\()",
    )
});
/// Each captures the list of one form of statement, whose pieces this character parts.
static LISTS: LazyLock<[(Regex, char); 6]> = LazyLock::new(|| {
    [
        (r"(?s)^\s*import\s*\((.*?)\s*\)\s*$", '\n'),
        (r"(?s)^\s*from\s+\S+\s+import\s*\((.*?)\s*\)", ','),
        (r"^\s*from\s+\S+\s+import ([^#\r\n]*?)\s*(?:#|$)", ','),
        (r"(?s)^[^{]*\{([^{}]*?)\s*\}[^}]*$", ','),
        (r"^\s*(?:import|const|let|var) ([^{]*?)\s*(?:=|\bfrom\b)", ','),
        (r"^\s*(?:import|use) ([^{#\r\n]*?)\s*(?:[;#]|$)", ','),
    ]
    .map(|(form, separator)| (pattern(form), separator))
});

pub fn is_import(statement: &str) -> bool {
    IMPORT.is_match(statement)
}

/// The statement with only the names to keep. It is empty once none is left.
pub fn keeping(statement: &str, keep: &dyn Fn(&str) -> bool) -> String {
    let found = LISTS.iter().find_map(|(form, it)| Some((form.captures(statement)?.get(1)?, *it)));
    let Some((list, separator)) = found else { return statement.to_owned() };
    let (before, after) = (&statement[..list.start()], &statement[list.end()..]);
    // Python's `import a.b` gives the name `a`, and Java's gives `b`.
    let gives_first = before.trim() == "import" && separator == ',' && !after.starts_with(';');
    let is_kept = |piece: &&str| {
        let is_aliased_path = piece.contains('"') && !piece.trim_start().starts_with('"');
        let is_first =
            is_aliased_path || gives_first && !piece.contains(['"']) && !piece.contains(" as ");
        let name = if is_first { words(piece).next() } else { words(piece).last() };
        piece.trim_end().ends_with('*')
            || name.is_none_or(|it| ["_", "self"].contains(&it) || keep(it))
    };
    let pieces: Vec<&str> = list.as_str().split(separator).filter(is_kept).collect();
    let has_default = before.contains(',');
    if pieces.iter().all(|piece| piece.trim().is_empty()) && !has_default {
        return String::new();
    }
    let mut kept = pieces.join(&separator.to_string());
    if !list.as_str().starts_with(char::is_whitespace) {
        kept = kept.trim_start().to_owned();
    }
    [before, &kept, after].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_taken_from_every_form_of_import() {
        let forms = [
            ("from calc import gone, mean\n", "from calc import mean\n"),
            ("from calc import (\n    a as gone,\n    b,\n)\n", "from calc import (\n    b,\n)\n"),
            ("import gone.path\n", ""),
            ("import os.gone  # why\n", "import os.gone  # why\n"),
            ("import static org.a.B.gone;\n", ""),
            ("import gone.a.*;\n", "import gone.a.*;\n"),
            ("import { a, gone } from './a';\n", "import { a } from './a';\n"),
            ("import a, { gone } from './a';\n", "import a, { } from './a';\n"),
            ("import * as gone from 'a';\n", ""),
            ("const { a: gone, b } = require('./a');\n", "const { b } = require('./a');\n"),
            ("const gone = require('./a');\n", ""),
            ("    use super::{gone, mean};\n", "    use super::{mean};\n"),
            ("use gone::*;\n", "use gone::*;\n"),
            (
                "import (\n\t\"a/gone\"\n\t\"testing\"\n\tgone \"b\"\n)\n",
                "import (\n\t\"testing\"\n)\n",
            ),
            ("import \"math/gone\"\n", ""),
        ];
        for (statement, expected) in forms {
            assert!(is_import(statement), "{statement}");
            assert_eq!(keeping(statement, &|name| name != "gone"), expected);
        }
    }
}
