//! The report for a post or a pull request.

use super::caveats::caveats;
use super::listing::Listing;
use super::markup::{cell, code, escaped, paragraph, prose};
use super::phrases::{self, cost_line, headline, state_line};
use super::section::{Block, Section, Table};
use super::standings::Standings;
use super::tally::{Facts, Summary};
use super::topics;
use crate::record::{Ending, Finding, Run, Trial, Verdict};
use crate::text::{self, shorten};

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST: usize = 60_000;
const MOST_LINES_OF_A_TRIAL: usize = 8;

pub fn render(run: &Run) -> String {
    let (standings, topics, listings) =
        (Standings::of(run), topics::sections(run), Listing::of(run));
    let topics_of = |task: Option<&str>| -> Vec<String> {
        topics.iter().filter(|topic| topic.task.as_deref() == task).flat_map(section).collect()
    };
    let subject = match &*listings {
        [only] => only.task.to_owned(),
        all => text::counted(all.len(), "task"),
    };
    let mut opening = vec![format!(
        "## {}",
        escaped(&format!("{subject}: {}", headline(&Summary::of(&run.trials))))
    )];
    opening.extend(state_line(run).map(|line| format!("**{}**", prose(&line))));
    let mut small_print = Vec::new();
    if standings.tasks > 0 {
        opening.push(
            "*Green* passed the hidden tests and broke no existing one. *Clean* is green, with \
             nothing to object to in the diff or the agent's own tests."
                .to_owned(),
        );
    }
    if standings.has_rates() {
        opening.extend(standings.blocks().iter().map(block));
    } else {
        small_print.extend(standings.snapshot());
    }
    small_print.extend(cost_line(run).into_iter().chain(standings.timing()).chain(caveats(run)));

    let is_folded = standings.has_rates() || listings.len() > 1;
    let task = |listing: &Listing<'_>| {
        let body = [trials(listing), topics_of(Some(listing.task))].concat().join("\n\n");
        if is_folded { folded(listing, &body) } else { body }
    };
    let mut parts: Vec<String> = listings.iter().map(task).collect();
    let of_the_run = topics.iter().filter(|topic| topic.task.is_none());
    let at = if is_folded { 0 } else { parts.len() };
    parts.splice(at..at, of_the_run.map(|topic| section(topic).join("\n\n")));
    let closing = (!small_print.is_empty()).then(|| small(&small_print));
    let room = LONGEST.saturating_sub(opening.iter().chain(&closing).map(String::len).sum());
    let blocks = opening.into_iter().chain(as_many_as_fit(parts, room)).chain(closing);
    blocks.filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn as_many_as_fit(mut parts: Vec<String>, mut room: usize) -> Vec<String> {
    let all = parts.len();
    parts.retain(|part| room.checked_sub(part.len() + 2).inspect(|&left| room = left).is_some());
    if parts.len() < all {
        parts.push(format!(
            "{} would not fit in a comment. `arena report --format html` has everything.",
            text::counted(all - parts.len(), "more section")
        ));
    }
    parts
}

fn folded(listing: &Listing<'_>, body: &str) -> String {
    let headline = headline(&Summary::of(listing.trials.iter().copied()));
    // This line is HTML, where a backslash is no escape.
    let summary = text::printable(&format!("{}: {headline}", listing.task));
    let summary = quick_xml::escape::escape(summary);
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

fn trials(listing: &Listing<'_>) -> Vec<String> {
    if listing.trials.is_empty() {
        return Vec::new();
    }
    let item = |trial: &&Trial| {
        let lines = remarks(trial);
        let heading = format!("- **{}** ({})", escaped(&listing.label(trial)), Verdict::of(trial));
        (!lines.is_empty()).then(|| format!("{heading}\n  - {}", lines.join("\n  - ")))
    };
    let items: Vec<String> = listing.trials.iter().filter_map(item).collect();
    [table(&listing.table())]
        .into_iter()
        .chain((!items.is_empty()).then(|| items.join("\n")))
        .collect()
}

/// What there is to say about a trial.
fn remarks(trial: &Trial) -> Vec<String> {
    let facts = Facts::of(trial);
    let problem = facts.problem.filter(|_| trial.turn.ending != Ending::Harness);
    let said = trial.turn.message.as_deref().filter(|_| Verdict::of(trial) == Verdict::NoChange);
    let said = said.and_then(phrases::gist).map(|message| format!("It said: {message}"));
    let texts = phrases::ending(&trial.turn).into_iter().chain(problem);
    let texts = texts.filter_map(|text| phrases::gist(&text)).chain(said);
    let mut lines: Vec<String> = texts.map(|text| paragraph(&text)).collect();
    if let Some(answers) = facts.answers.filter(|_| !facts.files.is_empty()) {
        let unmet = answers.unmet();
        lines.extend(unmet.map(|it| format!("{} {}", code(&it.name), phrases::unmet(it))));
        lines.extend(phrases::alike(facts.findings).map(finding));
    }
    let more = lines.len().saturating_sub(MOST_LINES_OF_A_TRIAL);
    if more > 1 {
        lines.truncate(MOST_LINES_OF_A_TRIAL);
        lines.push(format!("and {more} more"));
    }
    lines
}

fn finding(alike: &[Finding]) -> String {
    let finding = &alike[0];
    let places: Vec<_> = alike.iter().filter_map(phrases::place).map(|it| code(&it)).collect();
    let place = (!places.is_empty()).then(|| format!(" in {}", text::some_of(&places)));
    format!(
        "{} {}{}: {}{}",
        finding.severity,
        code(&finding.rule),
        place.unwrap_or_default(),
        prose(&shorten(&finding.message, 500)),
        if finding.is_unsaid() { " *Not in its final message.*" } else { "" }
    )
}

pub fn section(section: &Section) -> Vec<String> {
    [format!("### {}", prose(&section.title))]
        .into_iter()
        .chain(section.blocks.iter().map(block))
        .collect()
}

fn block(block: &Block) -> String {
    match block {
        Block::Text(text) => paragraph(text),
        Block::Note(text) => small(std::slice::from_ref(text)),
        Block::List(items) => {
            items.iter().map(|item| format!("- {}", paragraph(item))).collect::<Vec<_>>().join("\n")
        }
        Block::Table(rows) => table(rows),
    }
}

fn small(lines: &[String]) -> String {
    format!("<sub>{}</sub>", lines.iter().map(|line| prose(line)).collect::<Vec<_>>().join("<br>"))
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let rule = |column| if table.holds_figures(column) { "--:" } else { "---" }.to_owned();
    let mut lines = vec![
        line(table.header.iter().map(|name| cell(name)).collect()),
        line((0..table.header.len()).map(rule).collect()),
    ];
    lines.extend(table.rows.iter().map(|row| line(row.iter().map(|it| cell(&it.text)).collect())));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_is_counted() {
        let parts = ["aaaa", "bbbbbbbb", "c"].map(str::to_owned).to_vec();
        let kept = as_many_as_fit(parts, 9);
        assert_eq!(kept[..2], ["aaaa", "c"]);
        assert!(kept[2].starts_with("1 more section would not fit"));
    }
}
