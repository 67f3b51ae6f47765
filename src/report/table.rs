//! The report for people: a line a trial, and under the table what is wrong with each.

pub mod details;
pub mod sections;

use anstyle::{AnsiColor, Style};

use super::caveats::caveats;
use super::listing::Listing;
use super::phrases::{cost_line, headline, state_line};
use super::section::Section;
use super::standings::Standings;
use super::tally::Summary;
use super::topics;
use crate::record::{Run, Verdict};
use crate::text::{printable, wrapped};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn render(run: &Run) -> String {
    let (standings, topics) = (Standings::of(run), topics::sections(run));
    let topics_of = |task: Option<&str>| -> Vec<String> {
        topics.iter().filter(|topic| topic.task.as_deref() == task).map(sections::render).collect()
    };
    let mut blocks = Vec::new();
    for listing in Listing::of(run) {
        let headline = headline(&Summary::of(listing.trials.iter().copied()));
        blocks.push(painted(BOLD, &printable(&format!("{}: {headline}", listing.task))));
        blocks.extend((!listing.trials.is_empty()).then(|| trial_table(&listing)));
        for trial in &listing.trials {
            let lines = details::lines(trial, details::Length::Short);
            let (label, verdict) = (printable(&listing.label(trial)), Verdict::of(trial));
            let heading = format!("{}  {}", painted(BOLD, &label), painted_verdict(verdict));
            blocks.extend(
                (!lines.is_empty()).then(|| format!("{heading}\n  {}", lines.join("\n  "))),
            );
        }
        blocks.extend(topics_of(Some(listing.task)));
    }
    let mut small_print = Vec::new();
    if standings.has_rates() {
        let title = format!("In all: {}", headline(&Summary::of(&run.trials)));
        blocks.push(sections::render(&Section { title, task: None, blocks: standings.blocks() }));
    } else {
        small_print.extend(standings.snapshot());
    }
    blocks.extend(topics_of(None));
    let state = state_line(run).map(|line| painted(BOLD, &line));
    let standing: Vec<String> = state.into_iter().chain(cost_line(run)).collect();
    blocks.extend((!standing.is_empty()).then(|| standing.join("\n")));
    small_print.extend(standings.timing().into_iter().chain(caveats(run)));
    let small_print: Vec<_> =
        small_print.iter().map(|line| painted(DIM, &wrapped(line, ""))).collect();
    blocks.extend((!small_print.is_empty()).then(|| small_print.join("\n")));
    blocks.join("\n\n") + "\n"
}

fn trial_table(listing: &Listing<'_>) -> String {
    sections::columns(&listing.table(), |row, column| {
        (column == 1).then(|| verdict_style(Verdict::of(listing.trials[row])))
    })
}

pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Clean => AnsiColor::Green.on_default(),
        Verdict::Review => AnsiColor::Yellow.on_default(),
        Verdict::Damaged => AnsiColor::Magenta.on_default(),
        Verdict::Failed => AnsiColor::Red.on_default(),
        Verdict::Answered => AnsiColor::Blue.on_default(),
        Verdict::NoChange => Style::new(),
        Verdict::Error => AnsiColor::Cyan.on_default(),
    }
}

pub fn painted_verdict(verdict: Verdict) -> String {
    painted(verdict_style(verdict), &verdict.to_string())
}

pub fn painted(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}
