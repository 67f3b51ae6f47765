//! The report for spreadsheets: a row a trial. Columns may be added at the end, and none ever moves.

use serde::Serialize;

use super::tally::{Facts, HiddenCounts, OwnCounts, cost_of, error_cause};
use crate::record::{
    Accuracy, Ending, Judging, Network, Run, SandboxKind, Severity, Trial, Verdict,
};
use crate::stats::panel::{PanelSummary, mean, to_hundredths};
use crate::text;

/// Excel holds 32,767 UTF-16 units in a cell, and breaks the row at a longer one.
const LONGEST_CELL: usize = 16_000;

/// Text that no spreadsheet takes for a formula, and that steers no terminal.
#[derive(Default, Serialize)]
struct Text(String);

/// An empty cell is unknown, or does not apply.
#[derive(Default, Serialize)]
struct Row {
    task: Text,
    contestant: Text,
    attempt: u32,
    verdict: Option<Verdict>,
    green: Option<u8>,
    clean: Option<u8>,
    ending: Option<Ending>,
    error_cause: Text,
    fixed: Option<usize>,
    to_fix: Option<usize>,
    kept: Option<usize>,
    to_keep: Option<usize>,
    own_tests: Option<usize>,
    own_passing: Option<usize>,
    own_failing_without_fix: Option<usize>,
    damage: Option<usize>,
    warnings: Option<usize>,
    rules: Text,
    checks_passed: Text,
    checks_failed: Text,
    unmet_tests: Text,
    files: Text,
    seconds: Option<f64>,
    agents_at_once: Option<usize>,
    input_tokens: Option<u64>,
    cached_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cost_usd: Option<f64>,
    total_cost_usd: Option<f64>,
    steps: Option<usize>,
    tool_calls: Option<usize>,
    retries: usize,
    sandbox: Option<SandboxKind>,
    network: Option<Network>,
    message: Text,
    panel_mean: Option<f64>,
    panel_count: Option<usize>,
    /// The contestant's, over all of its attempts.
    panel_rank: Option<usize>,
    dropped_fixes: Text,
    claims_right: Option<usize>,
    claims_wrong: Option<usize>,
    claims_missing: Option<usize>,
    /// The other contestants' tests that it fails.
    cross_failures: Text,
}

pub fn render(run: &Run) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    // The header comes from the first row, so a run with no results needs one to drop again.
    let blank = run.trials.is_empty().then(Row::default);
    let at_once = run.agents_at_once();
    let panels: Vec<_> =
        run.panels.iter().map(|it| (it, PanelSummary::of(it, &run.trials))).collect();
    let whole_row = |trial: &Trial| {
        let mut row = row(trial, at_once);
        row.add_lineage(trial);
        row.add_crossings(run, trial);
        if let Some((judging, summary)) = panels.iter().find(|it| it.0.task == trial.id.task) {
            row.add_panel(judging, summary, trial);
        }
        row
    };
    for row in run.trials.iter().map(whole_row).chain(blank) {
        writer.serialize(row).expect("a row is flat, and goes to memory");
    }
    let table = String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned();
    if run.trials.is_empty() { table.split_inclusive('\n').take(1).collect() } else { table }
}

fn row(trial: &Trial, jobs: usize) -> Row {
    let (verdict, turn) = (Verdict::of(trial), &trial.turn);
    let Facts { files, answers, findings, .. } = Facts::of(trial);
    let answers = answers.filter(|_| verdict != Verdict::Error || !files.is_empty());
    let hidden = answers.map(HiddenCounts::of);
    let own = answers.and_then(|answers| answers.own.as_ref()).map(OwnCounts::of);
    let names = |is_check: bool, is_met: bool| {
        Text::list(answers.into_iter().flat_map(|answers| {
            let of_kind = answers.hidden.iter().filter(move |it| it.is_check == is_check);
            of_kind.filter(move |it| answers.is_met(it) == is_met).map(|it| it.name.as_str())
        }))
    };
    let count = |severity: Severity| {
        answers.map(|_| findings.iter().filter(|finding| finding.severity == severity).count())
    };
    let rules = findings.iter().filter(|finding| finding.severity > Severity::Note);
    let rules: std::collections::BTreeSet<_> = rules.map(|it| it.rule.as_str()).collect();
    Row {
        task: Text::of(&trial.id.task),
        contestant: Text::of(&trial.id.contestant),
        attempt: trial.id.attempt,
        verdict: Some(verdict),
        green: trial.is_rated().then(|| verdict.is_green().into()),
        clean: trial.is_rated().then(|| (verdict == Verdict::Clean).into()),
        ending: Some(turn.ending),
        error_cause: Text::of(&error_cause(trial).unwrap_or_default()),
        fixed: hidden.as_ref().map(|hidden| hidden.fixed),
        to_fix: hidden.as_ref().map(|hidden| hidden.to_fix),
        kept: hidden.as_ref().map(|hidden| hidden.kept),
        to_keep: hidden.as_ref().map(|hidden| hidden.to_keep),
        own_tests: own.as_ref().map(|own| own.total),
        own_passing: own.as_ref().map(|own| own.passing),
        own_failing_without_fix: own.and_then(|own| own.failing_without_fix),
        damage: count(Severity::Damage),
        warnings: count(Severity::Warning),
        rules: Text::list(rules.into_iter()),
        checks_passed: names(true, true),
        checks_failed: names(true, false),
        unmet_tests: names(false, false),
        files: Text::list(files.iter().map(String::as_str)),
        seconds: turn.seconds,
        agents_at_once: turn.seconds.map(|_| jobs),
        input_tokens: turn.usage.input_tokens,
        cached_tokens: turn.usage.cached_tokens,
        output_tokens: turn.usage.output_tokens,
        cost_usd: turn.usage.cost_usd,
        total_cost_usd: cost_of(trial.turns()),
        steps: turn.steps,
        tool_calls: turn.tool_calls,
        retries: trial.earlier_tries.len(),
        sandbox: Some(trial.sandbox),
        network: Some(trial.network),
        message: Text::of(trial.known_message().unwrap_or_default()),
        ..Row::default()
    }
}

impl Row {
    fn add_panel(&mut self, judging: &Judging, summary: &PanelSummary, trial: &Trial) {
        let own = judging.judgments.iter().filter(|judgment| judgment.entry == trial.id);
        let scores: Vec<f64> = own.filter_map(|judgment| Some(judgment.marks()?.score)).collect();
        let standing = summary.ranking.iter().find(|it| it.contestant == trial.id.contestant);
        self.panel_mean = mean(&scores).map(to_hundredths);
        self.panel_count = self.panel_mean.map(|_| scores.len());
        self.panel_rank = standing.and_then(|standing| standing.rank);
    }

    fn add_lineage(&mut self, trial: &Trial) {
        let Some(lineage) = Facts::of(trial).answers.and_then(|it| it.lineage.as_ref()) else {
            return;
        };
        let claims = |accuracy| lineage.claims.iter().filter(|it| it.accuracy == accuracy).count();
        self.dropped_fixes = Text::list(lineage.dropped.iter().map(|fix| fix.name.as_str()));
        self.claims_right = Some(claims(Accuracy::Right));
        self.claims_wrong = Some(claims(Accuracy::Wrong));
        self.claims_missing =
            Some(lineage.hunks.iter().filter(|it| it.attribution_missing).count());
    }

    fn add_crossings(&mut self, run: &Run, trial: &Trial) {
        let crossings = run.manifest.task(&trial.id.task).map(|task| run.crossings_of(task));
        let tests = crossings.into_iter().flatten().flat_map(|crossing| &crossing.tests);
        let failed = tests.filter(|test| test.failures.iter().any(|it| it.fix == trial.id));
        self.cross_failures = Text::list(failed.map(|test| test.id.as_str()));
    }
}

impl Text {
    /// A spreadsheet that is set to split at semicolons ignores our quotes, so an apostrophe goes
    /// wherever a cell might start, and the row stays on one line.
    fn of(text: &str) -> Self {
        let line = text::printable(text).replace('\t', "\\t");
        let (mut safe, mut may_start_cell) = (String::new(), true);
        for character in text::shorten(&line, LONGEST_CELL).chars() {
            if may_start_cell && "=+-@＝＋－＠".contains(character) {
                safe.push('\'');
            }
            safe.push(character);
            may_start_cell = character == ';'
                || may_start_cell && (character.is_whitespace() || character == '"');
        }
        Self(safe)
    }

    fn list<'a>(items: impl Iterator<Item = &'a str>) -> Self {
        Self::of(&items.collect::<Vec<_>>().join(" | "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_starts_a_formula_whatever_splits_the_row() {
        for (text, safe) in [
            ("=1+1", "'=1+1"),
            (" @A1", " '@A1"),
            ("\t-2\r\n+3", r"\t-2\r\n+3"),
            ("a;=B2; \"+3", "a;'=B2; \"'+3"),
            ("x = y - 1", "x = y - 1"),
        ] {
            assert_eq!(Text::of(text).0, safe);
        }
    }
}
