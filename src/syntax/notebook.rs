//! A Jupyter notebook, or the part of one that a patch shows, read as a script.

use serde_json::Value;

/// The ending that makes a notebook's path that of its script.
pub const SCRIPT_ENDING: &str = ".py";
/// Jupyter indents by one space a level, which puts the lines of a cell's source here.
const SOURCE_INDENT: usize = 4;

/// The cells in order, with prose and magic commands as comments.
#[derive(Debug, Default)]
pub struct Script {
    pub text: String,
    /// For each line of the script, the line of the notebook that holds it.
    lines: Vec<usize>,
    /// Whether the cell at hand is something other than Python.
    is_foreign: bool,
}

pub fn is_notebook(path: &str) -> bool {
    path.to_lowercase().ends_with(".ipynb")
}

impl Script {
    /// Nothing for a whole file that is not a notebook.
    pub fn of(text: &str, is_partial: bool) -> Option<Self> {
        if is_partial && !text.trim_start().starts_with("{\"") {
            return Some(Self::of_fragments(text));
        }
        let notebook: Value = serde_json::from_str(text).ok()?;
        let language = notebook.pointer("/metadata/kernelspec/language").and_then(Value::as_str);
        let is_python = language.is_none_or(|it| it.to_lowercase().starts_with("python"));
        let is_source_key = |line: &str| line.trim_start().starts_with("\"source\"");
        let mut keys = (1..).zip(text.lines()).filter(|(_, line)| is_source_key(line));
        let mut script = Self::default();
        for cell in notebook.get("cells")?.as_array()? {
            let key = keys.next();
            let first = key.map_or(1, |(number, _)| number);
            let is_spread = key.is_some_and(|(_, line)| line.trim_end().ends_with('['));
            script.is_foreign = !is_python || cell.get("cell_type").is_some_and(|it| it != "code");
            let source = cell.get("source")?;
            let pieces = source.as_array().map_or(std::slice::from_ref(source), Vec::as_slice);
            for (offset, piece) in (1..).zip(pieces.iter().filter_map(Value::as_str)) {
                script.push(piece, if is_spread { first + offset } else { first });
            }
        }
        Some(script)
    }

    fn of_fragments(text: &str) -> Self {
        let mut script = Self::default();
        // Unknown until a key shows which part of a cell this is.
        let mut is_source = None;
        for (number, line) in (1..).zip(text.lines()) {
            let item = line.trim().trim_end_matches(',');
            if item.is_empty() {
                (is_source, script.is_foreign) = (None, false);
                script.push("\n", number);
            } else if let Ok(piece) = serde_json::from_str::<String>(item) {
                if is_source.unwrap_or(line.len() - line.trim_start().len() == SOURCE_INDENT) {
                    script.push(&piece, number);
                }
            } else if let Some(value) = item.strip_prefix("\"source\":") {
                is_source = Some(value.trim() == "[");
                script.push(&serde_json::from_str::<String>(value).unwrap_or_default(), number);
            } else {
                is_source = Some(false);
                if let Some(kind) = item.strip_prefix("\"cell_type\":") {
                    script.is_foreign = kind.trim() != "\"code\"";
                }
            }
        }
        script
    }

    fn push(&mut self, piece: &str, number: usize) {
        for line in piece.lines() {
            let is_timed = line.starts_with("%%time") || line.starts_with("%%capture");
            self.is_foreign |= line.starts_with("%%") && !is_timed;
            let is_comment = self.is_foreign || line.trim_start().starts_with(['%', '!']);
            self.text.extend([if is_comment { "# " } else { "" }, line, "\n"]);
            self.lines.push(number);
        }
    }

    /// The line of the notebook that holds this line of the script.
    pub fn place(&self, line: usize) -> Option<usize> {
        self.lines.get(line.checked_sub(1)?).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTEBOOK: &str = r#"{
 "cells": [
  {
   "cell_type": "markdown",
   "source": "Tour"
  },
  {
   "cell_type": "code",
   "outputs": [{"text": [
      "3\n"
   ]}],
   "source": [
    "%load_ext shop\n",
    "total([1, 2])"
   ]
  }
 ]
}"#;

    #[test]
    fn a_whole_notebook_and_its_fragments_give_the_same_script() {
        for is_partial in [false, true] {
            let script = Script::of(NOTEBOOK, is_partial).unwrap();
            assert_eq!(script.text, "# Tour\n# %load_ext shop\ntotal([1, 2])\n");
            assert_eq!([1, 3, 4].map(|line| script.place(line)), [Some(5), Some(14), None]);
        }
    }
}
