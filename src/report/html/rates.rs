//! The chart of each contestant's green and clean rates, and what can be read from it.

use askama::Template;

use super::address;
use super::blocks::{Blocks, Grid, Painter, Prose};
use crate::record::{Run, Verdict};
use crate::report::phrases::percent;
use crate::report::section::{Block, Cell, Table, Tone};
use crate::report::standings::{Comparison, Outcome, Rate, Standing, Standings};

/// More sentences on who is ahead of whom would bury the chart, so they are folded.
const MOST_SENTENCES: usize = 2;

#[derive(Template)]
#[template(path = "rates.html")]
pub struct Rates<'a> {
    rows: Vec<Row<'a>>,
    has_errors: bool,
    cautions: Option<Prose>,
    separations: Blocks,
    folded_separations: Option<Blocks>,
    /// Each with its title, to be unfolded.
    tables: Vec<(String, Vec<Grid>)>,
    method: Option<String>,
}

struct Row<'a> {
    contestant: &'a str,
    entrant: Option<String>,
    /// The address and verdict of its trial, if it has only one.
    trial: Option<(String, Verdict)>,
    /// Green, then clean. Unset where nothing was graded.
    measures: Option<[Measure; 2]>,
    errors: Vec<String>,
}

/// Its positions are in percent.
struct Measure {
    name: &'static str,
    at: f64,
    low: f64,
    high: f64,
    rate: String,
    range: String,
    count: String,
}

impl<'a> Rates<'a> {
    /// Unset where no trial counts.
    pub fn of(run: &Run, standings: &Standings<'a>, painter: &mut Painter) -> Option<Self> {
        let rows: Vec<_> = standings.contestants.iter().map(|it| Row::of(run, it)).collect();

        let mut tables = Vec::new();
        let mut add = |title: &str, parts: Vec<Table>| {
            let grids: Vec<Grid> = parts.iter().map(|table| painter.table(title, table)).collect();
            tables.extend((!grids.is_empty()).then(|| (title.to_owned(), grids)));
        };
        if standings.has_rates() {
            add("All figures, with the cost of a clean fix", vec![standings.table()]);
            let title = format!("pass@{0} and pass^{0}", standings.attempts);
            add(&title, Vec::from_iter(standings.attempts_table()));
        }
        if standings.tasks > 1 && !standings.comparisons.is_empty() {
            let outcomes = [(Outcome::Clean, "clean"), (Outcome::Green, "green")];
            let pairs = outcomes.map(|(outcome, word)| head_to_head(standings, outcome, word));
            add("Head to head: tasks won and lost", pairs.into());
        }
        let mut separations = standings.separations();
        let mut cautions = Vec::from_iter(standings.snapshot());
        let mut folded_separations = Vec::new();
        if separations.len() > MOST_SENTENCES {
            folded_separations.push(Block::List(std::mem::take(&mut separations)));
            folded_separations.extend(standings.inseparable().map(Block::Text));
            cautions.extend(inseparable_pairs(standings));
        } else {
            cautions.extend(standings.inseparable());
        }
        let separations = (!separations.is_empty()).then_some(Block::List(separations));
        (standings.tasks > 0).then(|| Self {
            has_errors: rows.iter().any(|row| !row.errors.is_empty()),
            cautions: (!cautions.is_empty()).then(|| Prose(cautions.join(" "))),
            separations: painter.blocks("", separations.as_slice()),
            folded_separations: (!folded_separations.is_empty())
                .then(|| painter.blocks("", &folded_separations)),
            method: standings.method(),
            rows,
            tables,
        })
    }
}

impl<'a> Row<'a> {
    fn of(run: &Run, standing: &Standing<'a>) -> Self {
        let summary = &standing.summary;
        let measure = |name, count: u32, rate: &Rate| {
            let (at, interval) = rate.rate.zip(rate.interval)?;
            let [low, high] = [interval.low, interval.high].map(percent);
            Some(Measure {
                name,
                at: 100.0 * at,
                low: 100.0 * interval.low,
                high: 100.0 * interval.high,
                rate: percent(at),
                range: format!("{}–{high}", low.trim_end_matches('%')),
                count: format!("{count} of {}", summary.graded),
            })
        };
        let green = measure("green", summary.green, &standing.green);
        let mut own = run.trials.iter().filter(|trial| trial.id.contestant == standing.contestant);
        let only = own.next().filter(|_| own.next().is_none());
        Self {
            contestant: standing.contestant,
            entrant: entrant(run, standing.contestant),
            trial: only.map(|trial| (address::of_trial(&trial.id), Verdict::of(trial))),
            measures: green.zip(measure("clean", summary.clean, &standing.clean)).map(Into::into),
            errors: summary
                .error_causes
                .iter()
                .map(|(cause, count)| format!("{count} {cause}"))
                .collect(),
        }
    }
}

/// The built-in agent and the model behind a name. A command may hold anything, so it is not shown.
pub fn entrant(run: &Run, contestant: &str) -> Option<String> {
    let mut lineups = run.manifest.tasks.iter().filter_map(|task| task.lineup.as_array()).flatten();
    let settings = &lineups.find(|entry| entry["name"] == contestant)?["entrant"]["agent"];
    let (agent, model) = (settings["agent"].as_str()?, settings["model"].as_str()?);
    let is_named_for_it = model.rsplit('/').next() == Some(contestant);
    Some(if is_named_for_it { agent.to_owned() } else { format!("{agent} · {model}") })
}

fn inseparable_pairs(standings: &Standings<'_>) -> Option<String> {
    let pairs = || standings.comparisons.iter().filter(|pair| pair.rate == Outcome::Clean);
    let (close, all) = (pairs().filter(|pair| !pair.separated).count(), pairs().count());
    (close > 0).then(|| format!("By clean rate, the data cannot separate {close} of the {all} pairs of contestants, so this order is not a strict ranking."))
}

fn head_to_head(standings: &Standings<'_>, outcome: Outcome, word: &str) -> Table {
    let names = || standings.contestants.iter().map(|standing| standing.contestant);
    let cell = |own: &str, other: &str| {
        let is_theirs = |pair: &&Comparison<'_>| {
            pair.rate == outcome
                && [(own, other), (other, own)].contains(&(pair.ahead, pair.behind))
        };
        let Some(pair) = standings.comparisons.iter().find(is_theirs) else {
            return Cell::default();
        };
        let Comparison { ahead, behind, wins, losses, ties, p_value, corrected_p_value, .. } = pair;
        let cell = match (own == *ahead, pair.separated) {
            (true, true) => Cell::toned(format!("{wins}–{losses} ahead"), Tone::Good),
            (false, true) => Cell::toned(format!("{losses}–{wins} behind"), Tone::Bad),
            (true, false) => Cell::toned(format!("{wins}–{losses}"), Tone::Faint),
            (false, false) => Cell::toned(format!("{losses}–{wins}"), Tone::Faint),
        };
        let detail = format!(
            "Tasks on which `{ahead}` was {word} more often: {wins}. `{behind}`: {losses}. Ties: \
             {ties}.\np = {p_value:.4}, or {corrected_p_value:.4} once corrected for all pairs."
        );
        Cell { detail: Some(detail), ..cell }
    };
    let row =
        |own| [Cell::plain(own)].into_iter().chain(names().map(|other| cell(own, other))).collect();
    let header = [format!("{word}, against")].into_iter().chain(names().map(str::to_owned));
    Table { header: header.collect(), rows: names().map(row).collect() }
}
