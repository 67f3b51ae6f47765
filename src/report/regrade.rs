//! What `arena regrade` prints.

use super::section::Section;
use super::table::sections;
use super::topics::regrades;
use crate::record::{Regrade, RegradedTask, Run};
use crate::text;

pub fn regraded(run: &Run, regrade: &Regrade) -> String {
    sections::render(&regrades::section(regrade, run.manifest.tasks.len() > 1)) + "\n"
}

/// `lists` each have a heading, and are left out where they are empty.
pub fn checked(headline: &str, tasks: &[RegradedTask], lists: &[(&str, &[String])]) -> String {
    let blocks = regrades::changes(tasks, tasks.len() > 1, ["recorded", "here"]);
    let mut parts = vec![sections::render(&Section { title: headline.into(), task: None, blocks })];
    for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        // An item may go on to quote a program's output, whose lines must stay as they are.
        let lines = items.iter().flat_map(|item| item.lines().enumerate()).map(|(number, line)| {
            format!("{}{}", if number == 0 { "  - " } else { "    " }, text::printable(line))
        });
        parts.push(format!("{heading}\n\n{}", lines.collect::<Vec<_>>().join("\n")));
    }
    parts.join("\n\n") + "\n"
}
