//! The trials of a question, which has no tests and no files to show.

use super::{UNKNOWN, columns, dollars, duration, painted, retries_cell, verdict_style};
use crate::record::{Trial, Verdict};
use crate::report::tally::cost_of;

pub fn render(trials: &[&Trial], label: impl Fn(&Trial) -> String) -> String {
    let row = |trial: &&Trial| {
        let verdict = Verdict::of(trial);
        let known = [
            trial.answer().map(|answer| answer.split_whitespace().count().to_string()),
            trial.turn.tool_calls.filter(|&calls| calls > 0).map(|calls| calls.to_string()),
            retries_cell(trial.earlier_tries.len()),
            trial.turn.seconds.map(duration),
            cost_of(trial.turns()).map(dollars),
        ];
        let cells = known.into_iter().map(|cell| cell.unwrap_or_else(|| UNKNOWN.to_owned()));
        let names = [label(trial), painted(verdict_style(verdict), &verdict.to_string())];
        names.into_iter().chain(cells).collect()
    };
    let header = ["contestant", "verdict", "words", "tool calls", "retries", "time", "cost"];
    columns(&header, 2, trials.iter().map(row))
}
