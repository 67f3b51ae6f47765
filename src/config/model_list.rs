//! A hand-kept list of models: one `model` or `model|rpm|rpd` a line.

use std::collections::BTreeMap;
use std::path::Path;

use super::limits::{Limit, read_count};
use super::yaml::Document;
use super::{ConfigError, lineup};

const FORM: &str = "Write one `model` or `model|rpm|rpd` a line.";

#[derive(Debug, Default, PartialEq)]
pub struct ModelList {
    pub models: Vec<String>,
    pub limits: Vec<Limit>,
}

impl ModelList {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Self::read(&Document::read(path)?)
    }

    fn read(document: &Document) -> Result<Self, ConfigError> {
        let mut list = Self::default();
        let mut first_lines = BTreeMap::new();
        for (number, line) in (1..).zip(document.lines()) {
            let on_this_line = |problem| document.error_on_line(number, problem);
            let Some(limit) = read_line(line).map_err(on_this_line)? else { continue };
            if let Some(first) = first_lines.insert(limit.models.clone(), number) {
                return Err(on_this_line(format!(
                    "`{}` is on line {first} too. Remove one; to try a model several times, use \
                     --attempts.",
                    limit.models
                )));
            }
            list.models.push(limit.models.clone());
            list.limits.extend(Some(limit).filter(Limit::limits_anything));
        }
        if list.models.is_empty() {
            return Err(document.error(format!("it lists no model. {FORM}")));
        }
        Ok(list)
    }
}

/// Nothing for a line that names no model: a blank, a comment or the columns' titles.
fn read_line(line: &str) -> Result<Option<Limit>, String> {
    let mut fields: Vec<&str> = without_comment(line).split('|').map(unquoted).collect();
    while fields.last() == Some(&"") {
        fields.pop();
    }
    let (model, rpm, rpd) = match fields[..] {
        [] => return Ok(None),
        [model] => (model, "", ""),
        [model, rpm] => (model, rpm, ""),
        [model, rpm, rpd] => (model, rpm, rpd),
        _ => return Err(format!("this line has {} fields. {FORM}", fields.len())),
    };
    if rpm.eq_ignore_ascii_case("rpm") || model.eq_ignore_ascii_case("model") && rpm.is_empty() {
        return Ok(None);
    }
    let is_foreign = |character: char| {
        character.is_whitespace() || character.is_control() || ",;=\"'".contains(character)
    };
    if model.contains(is_foreign) || model.ends_with(':') || !lineup::can_name_model(model) {
        return Err(format!("`{model}` is not a model's name. {FORM}"));
    }
    Ok(Some(Limit {
        models: model.to_owned(),
        is_one_model: true,
        parallel: None,
        rpm: read_count("rpm", rpm)?,
        rpd: read_count("rpd", rpd)?,
    }))
}

/// Inside a word, `#` is part of a model's name. A field such as a spreadsheet's `#N/A` is no comment
/// either, or the limits after it would be lost in silence.
fn without_comment(line: &str) -> &str {
    let starts_comment = |&start: &usize| {
        let (before, after) = (&line[..start], &line[start + 1..]);
        if before.trim_end().ends_with('|') {
            after.chars().next().is_none_or(char::is_whitespace)
        } else {
            before.is_empty() || before.ends_with(char::is_whitespace)
        }
    };
    let mut marks = line.match_indices('#').map(|(start, _)| start);
    marks.find(starts_comment).map_or(line, |start| &line[..start])
}

fn unquoted(field: &str) -> &str {
    // Joining two files leaves the second one's byte order mark in the middle.
    let is_invisible =
        |character: char| character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}');
    let field = field.trim_matches(is_invisible);
    let inside = |quote| field.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(field).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<ModelList, String> {
        let document = Document::from_bytes(Path::new("models.txt"), text.as_bytes()).unwrap();
        ModelList::read(&document).map_err(|error| error.to_string())
    }

    #[test]
    fn a_list_reads_the_same_however_it_is_kept() {
        let plain = read("a/one:free|20|1000\nb/two\nc/th#ree||5\n").unwrap();
        assert_eq!(plain.models, ["a/one:free", "b/two", "c/th#ree"]);
        let limits: Vec<String> = plain.limits.iter().map(ToString::to_string).collect();
        assert_eq!(limits, ["a/one:free: 20 a minute, 1000 a day", "c/th#ree: 5 a day"]);
        for text in [
            "\u{feff}# mine\r\n\r\na/one:free | 20 | 1,000 # slow\r\nb/two|| # none\r\n  c/th#ree|0|5",
            "model|RPM|RPD\r\"a/one:free\"|20.0|1000|\r||\r\u{feff}b/two|0|0\rc/th#ree| |5\r",
        ] {
            assert_eq!(read(text).unwrap(), plain, "{text:?}");
        }
    }

    #[test]
    fn a_mistake_is_shown_on_its_line() {
        for (line, problem) in [
            ("b|fast", "`rpm` is `fast`"),
            ("b|1|-1", "`rpd` is `-1`"),
            ("b|1.000", "`rpm` is `1.000`"),
            ("b|#N/A|5", "`rpm` is `#N/A`"),
            ("sep=|", "not a model's name"),
            ("b|1|2|3", "4 fields"),
            ("b,20,50", "not a model's name"),
            ("b\t20\t50", "not a model's name"),
            ("|20|50", "not a model's name"),
            ("a|5", "on line 1 too"),
        ] {
            let error = read(&format!("a\n\n{line}\n")).unwrap_err();
            assert!(error.starts_with("models.txt:3: ") && error.contains(problem), "{error}");
        }
        assert!(read("# none yet\n").unwrap_err().contains("lists no model"));
    }
}
