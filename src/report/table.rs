//! The report for people: a line a trial, and under the table what is wrong with each.

mod answers;
mod sections;

use std::cmp::Reverse;

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, Table, presets};

use super::caveats::caveats;
use super::tally::{Facts, HiddenCounts, OwnCounts, State, Summary, cost_of};
use crate::record::{
    Answers, Ending, Finding, HiddenResult, Run, Severity, Status, TaskKind, Trial, Verdict,
};
use crate::text::{self, printable, wrapped};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const UNKNOWN: &str = "-";
/// Columns that most runs have no use for.
const ONLY_IF_FILLED: [&str; 3] = ["steps", "tool calls", "retries"];
/// The JSON report has them all.
const MOST_UNMET_SHOWN: usize = 5;
const MOST_FINDINGS_SHOWN: usize = 40;

pub fn render(run: &Run) -> String {
    let has_attempts = run.manifest.trials.iter().any(|id| id.attempt > 1);
    let label = |trial: &Trial| {
        let attempt = if has_attempts { format!("@{}", trial.id.attempt) } else { String::new() };
        printable(&format!("{}{attempt}", trial.id.contestant))
    };
    let mut blocks = Vec::new();
    for task in &run.manifest.tasks {
        let mut trials: Vec<&Trial> =
            run.trials.iter().filter(|trial| trial.id.task == task.name).collect();
        trials.sort_by_key(|trial| Reverse(Verdict::of(trial)));
        blocks.push(format!(
            "{BOLD}{}: {}{BOLD:#}",
            printable(&task.name),
            headline(&Summary::of(trials.iter().copied()))
        ));
        if task.kind == TaskKind::Question && !trials.is_empty() {
            blocks.push(answers::render(&trials, label));
        } else if !trials.is_empty() {
            let header = [
                "contestant",
                "verdict",
                "hidden tests",
                "own tests",
                "files",
                "steps",
                "tool calls",
                "retries",
                "time",
                "cost",
            ];
            blocks.push(columns(&header, 4, trials.iter().map(|trial| row(label(trial), trial))));
        }
        blocks.extend(trials.iter().filter_map(|trial| details(&label(trial), trial)));
    }
    let has_rates = run.manifest.tasks.iter().any(|task| task.kind != TaskKind::Question);
    if has_rates && (has_attempts || run.manifest.tasks.len() > 1) {
        blocks.push(format!("{BOLD}In all: {}{BOLD:#}", headline(&Summary::of(&run.trials))));
        let header = ["contestant", "graded", "green", "clean", "retries", "cost", "errors"];
        blocks.push(columns(
            &header,
            1,
            Summary::by_contestant(&run.trials).iter().map(summary_row),
        ));
    }
    blocks.extend(super::topics::sections(run).iter().map(sections::render));
    let standing: Vec<String> = state_line(run).into_iter().chain(cost_line(run)).collect();
    blocks.extend((!standing.is_empty()).then(|| standing.join("\n")));
    let caveats: Vec<_> =
        caveats(run).iter().map(|caveat| painted(DIM, &wrapped(caveat, ""))).collect();
    blocks.extend((!caveats.is_empty()).then(|| caveats.join("\n")));
    blocks.join("\n\n") + "\n"
}

fn state_line(run: &Run) -> Option<String> {
    let count =
        format!("{} of {}", run.trials.len(), text::counted(run.manifest.trials.len(), "trial"));
    let line = match State::of(run) {
        State::Live => format!("This run is live, with results for {count} so far."),
        State::Partial => {
            format!("This run is partial, with results for {count}. `arena resume` runs the rest.")
        }
        State::Complete => return None,
    };
    Some(painted(BOLD, &line))
}

fn cost_line(run: &Run) -> Option<String> {
    let total = dollars(cost_of(run.turns())?);
    let unknown =
        run.turns().filter(|turn| turn.seconds.is_some() && turn.usage.cost_usd.is_none());
    Some(match unknown.filter(|turn| turn.ending_is_own() || turn.model_replied).count() {
        0 => format!("The run cost {total}."),
        1 => format!("The run cost at least {total}: the cost of 1 try is unknown."),
        tries => format!("The run cost at least {total}: the cost of {tries} tries is unknown."),
    })
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.1 { format!("${amount:.4}") } else { format!("${amount:.2}") }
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

/// `0.4s`, `42s`, `2m11s`, `9h05m`.
pub fn duration(seconds: f64) -> String {
    let whole = seconds.round();
    if seconds < 9.95 {
        format!("{seconds:.1}s")
    } else if whole < 60.0 {
        format!("{whole}s")
    } else if whole < 3600.0 {
        format!("{}m{:02}s", (whole / 60.0).floor(), whole % 60.0)
    } else {
        format!("{}h{:02}m", (whole / 3600.0).floor(), (whole % 3600.0 / 60.0).floor())
    }
}

fn painted(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

fn headline(summary: &Summary) -> String {
    let Summary { graded, asked, answered, errors, green, clean, .. } = summary;
    let counts = match (graded, asked) {
        (0, 0) => "nothing graded".to_owned(),
        (0, _) => format!("{answered} of {asked} answered"),
        _ => format!("{green} of {graded} green, {clean} clean"),
    };
    match errors {
        0 => counts,
        1 => format!("{counts} (1 error, not counted: {})", causes(summary)),
        _ => format!("{counts} ({errors} errors, not counted: {})", causes(summary)),
    }
}

/// `auth`, or `2 auth, 1 provider`.
fn causes(summary: &Summary) -> String {
    let causes = &summary.error_causes;
    let name = |(cause, count): (&String, &u32)| {
        if causes.len() == 1 { cause.clone() } else { format!("{count} {cause}") }
    };
    printable(&causes.iter().map(name).collect::<Vec<_>>().join(", "))
}

/// Columns from `first_number` on hold numbers.
fn columns(
    header: &[&str],
    first_number: usize,
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let rows: Vec<_> = rows.collect();
    let is_shown = |&column: &usize| {
        !ONLY_IF_FILLED.contains(&header[column]) || rows.iter().any(|row| row[column] != UNKNOWN)
    };
    let shown: Vec<usize> = (0..header.len()).filter(is_shown).collect();
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(shown.iter().map(|&column| painted(DIM, header[column])))
        .add_rows(rows.iter().map(|row| shown.iter().map(|&column| &row[column])));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= first_number {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

fn row(label: String, trial: &Trial) -> Vec<String> {
    let (verdict, facts) = (Verdict::of(trial), Facts::of(trial));
    // An agent that never got to work has not scored zero.
    let answers = facts.answers.filter(|_| verdict != Verdict::Error || !facts.files.is_empty());
    let known = [
        answers.and_then(hidden_cell),
        answers.and_then(|answers| answers.own.as_ref()).map(|own| own_cell(&OwnCounts::of(own))),
        facts.answers.map(|_| facts.files.len().to_string()),
        trial.turn.steps.map(|steps| steps.to_string()),
        trial.turn.tool_calls.map(|calls| calls.to_string()),
        retries_cell(trial.earlier_tries.len()),
        trial.turn.seconds.map(duration),
        cost_of(trial.turns()).map(dollars),
    ];
    let cells = known.into_iter().map(|cell| cell.unwrap_or_else(|| UNKNOWN.to_owned()));
    [label, painted(verdict_style(verdict), &verdict.to_string())]
        .into_iter()
        .chain(cells)
        .collect()
}

fn retries_cell(retries: usize) -> Option<String> {
    (retries > 0).then(|| retries.to_string())
}

fn hidden_cell(answers: &Answers) -> Option<String> {
    let HiddenCounts { fixed, to_fix, kept, to_keep } = HiddenCounts::of(answers);
    let kinds = [(fixed, to_fix, "fixed"), (kept, to_keep, "kept")]
        .into_iter()
        .filter(|&(_, all, _)| all > 0);
    kinds
        .map(|(met, all, word)| format!("{met}/{all} {word}"))
        .reduce(|first, second| format!("{first}, {second}"))
}

fn own_cell(
    &OwnCounts { total, passing, failing_without_fix, unloadable_without_fix }: &OwnCounts,
) -> String {
    let without_fix = match failing_without_fix {
        _ if total == 0 => return "none".to_owned(),
        None => String::new(),
        Some(failing) if failing > 0 && unloadable_without_fix == Some(failing) => {
            format!(", {failing} won't load unfixed")
        }
        Some(1) => ", 1 fails unfixed".to_owned(),
        Some(failing) => format!(", {failing} fail unfixed"),
    };
    format!("{passing}/{total} pass{without_fix}")
}

fn summary_row((contestant, summary): &(&str, Summary)) -> Vec<String> {
    let share = |count: u32, rate: Option<f64>| {
        rate.map_or(UNKNOWN.to_owned(), |rate| format!("{count} ({:.0}%)", rate * 100.0))
    };
    vec![
        printable(contestant),
        summary.graded.to_string(),
        share(summary.green, summary.green_rate),
        share(summary.clean, summary.clean_rate),
        retries_cell(summary.retries).unwrap_or_else(|| UNKNOWN.to_owned()),
        summary.cost_usd.map_or(UNKNOWN.to_owned(), dollars),
        match summary.errors {
            0 => "0".to_owned(),
            errors => format!("{errors} ({})", causes(summary)),
        },
    ]
}

/// What there is to say about a trial, if anything.
fn details(label: &str, trial: &Trial) -> Option<String> {
    let (verdict, facts) = (Verdict::of(trial), Facts::of(trial));
    let mut lines = Vec::new();
    if trial.turn.ending != Ending::Finished {
        let reason = trial
            .turn
            .ending_reason
            .as_deref()
            .map(|reason| format!(": {reason}"))
            .unwrap_or_default();
        lines.extend(
            format!("Its ending was `{}`{reason}", trial.turn.ending).lines().map(printable),
        );
    }
    lines.extend(
        facts
            .problem
            .iter()
            .filter(|_| trial.turn.ending != Ending::Harness)
            .flat_map(|problem| problem.lines())
            .map(printable),
    );
    if verdict == Verdict::NoChange {
        let message = trial
            .turn
            .message
            .as_deref()
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        lines.extend(
            (!message.is_empty())
                .then(|| format!("It said: {}", printable(&text::shorten(&message, 240)))),
        );
    }
    if let Some(answers) = facts.answers.filter(|_| !facts.files.is_empty()) {
        lines.extend(answers.missing_reports.iter().flat_map(|text| text.lines()).map(printable));
        lines.extend(at_most(MOST_UNMET_SHOWN, answers.unmet().map(unmet_line).collect()));
        lines.extend(at_most(MOST_FINDINGS_SHOWN, finding_lines(facts.findings)));
        if !answers.flaky.is_empty() {
            lines.push(format!("Excused as flaky: {}", printable(&text::some_of(&answers.flaky))));
        }
    }
    let heading =
        format!("{BOLD}{label}{BOLD:#}  {}", painted(verdict_style(verdict), &verdict.to_string()));
    (!lines.is_empty()).then(|| format!("{heading}\n  {}", lines.join("\n  ")))
}

fn at_most(most: usize, mut lines: Vec<String>) -> Vec<String> {
    let more = lines.len().saturating_sub(most);
    if more > 1 {
        lines.truncate(most);
        lines.push(format!("and {more} more; --format json lists them all"));
    }
    lines
}

fn unmet_line(hidden: &HiddenResult) -> String {
    let noun = if hidden.is_check { "check " } else { "" };
    let what = match hidden.status {
        Status::Failed | Status::Passed if hidden.to_fix => "still fails",
        Status::Failed | Status::Passed => "now fails",
        Status::Skipped => "is skipped",
        Status::LoadError => "does not load",
        Status::Unreported => "gave no result",
    };
    let reason = hidden
        .reason
        .as_deref()
        .map(|reason| format!("\n{}", painted(DIM, &wrapped(reason, "    "))))
        .unwrap_or_default();
    format!(
        "{}  {noun}{}{reason}",
        painted(verdict_style(Verdict::Failed), what),
        printable(&hidden.name)
    )
}

/// Findings that differ in nothing but their place are said once, with the places under them.
fn finding_lines(findings: &[Finding]) -> Vec<String> {
    let gist = |finding: &Finding| {
        (finding.severity, finding.rule.clone(), finding.message.clone(), finding.is_unsaid())
    };
    let groups: Vec<&[Finding]> =
        findings.chunk_by(|one, other| gist(one) == gist(other)).collect();
    let paths =
        |group: &[Finding]| group.iter().map(|finding| finding.path.clone()).collect::<Vec<_>>();
    let line = |(index, group): (usize, &&[Finding])| {
        finding_line(group, index > 0 && paths(groups[index - 1]) == paths(group))
    };
    groups.iter().enumerate().map(line).collect()
}

fn finding_line(alike: &[Finding], repeats_files: bool) -> String {
    let finding = &alike[0];
    let style = match finding.severity {
        Severity::Damage => verdict_style(Verdict::Damaged),
        Severity::Warning => verdict_style(Verdict::Review),
        Severity::Note => DIM,
    };
    let place = |finding: &Finding| {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        finding.path.as_ref().map(|path| printable(&format!("{path}{line}")))
    };
    let places: Vec<String> = alike.iter().filter_map(place).collect();
    let mut heading =
        vec![painted(style, &format!("{}[{}]", finding.severity, printable(&finding.rule)))];
    let mut body = vec![wrapped(&finding.message, "    ")];
    if places.len() > 1 && repeats_files {
        heading.push(format!("the same {}", text::counted(places.len(), "file")));
    } else if places.len() > 1 {
        heading.push(text::counted(places.len(), "place"));
        body.extend(
            at_most(MOST_FINDINGS_SHOWN, places).iter().map(|place| format!("    {place}")),
        );
    } else {
        heading.extend(places);
    }
    heading.extend(finding.is_unsaid().then(|| painted(DIM, "(not in its final message)")));
    format!("{}\n{}", heading.join("  "), body.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_round_without_showing_sixty_seconds() {
        assert_eq!([0.04, 9.96, 59.6, 131.0].map(duration), ["0.0s", "10s", "1m00s", "2m11s"]);
        assert_eq!([3599.6, 32_759.0].map(duration), ["1h00m", "9h05m"]);
    }
}
