//! One trial in the terminal, whole.

use std::path::Path;

use anstyle::{AnsiColor, Style};

use super::phrases::{dollars, duration, hidden_cell, own_cell};
use super::table::{BOLD, DIM, details, painted, painted_verdict, sections};
use super::tally::{Facts, OwnCounts, cost_of};
use super::topics;
use crate::patch::{self, FilePatch, Sign};
use crate::record::{Finding, Run, Speaker, Step, Trajectory, Trial, Verdict};
use crate::text::{self, printable};

pub fn render(run: &Run, trial: &Trial, patch: &[u8]) -> String {
    let name = painted(BOLD, &printable(&trial.id.to_string()));
    let mut blocks = vec![format!("{name}  {}", painted_verdict(Verdict::of(trial)))];
    blocks.push(figures(trial, run.manifest.jobs));
    let lines = details::lines(trial, details::Length::Whole);
    blocks.extend(
        (!lines.is_empty()).then(|| part("Findings", &format!("  {}", lines.join("\n  ")))),
    );
    let message = trial.turn.message.as_deref().filter(|message| !message.trim().is_empty());
    blocks.extend(message.map(|message| part("Final message", &indented(message, "  "))));
    blocks.extend(topics::about(run, trial).iter().map(sections::render));
    if !patch.is_empty() {
        let findings = Facts::of(trial).findings;
        let shown = match patch::read(patch) {
            Ok(files) => files.iter().map(|it| file(it, findings)).collect::<Vec<_>>().join("\n\n"),
            Err(_) => indented(&String::from_utf8_lossy(patch), "  "),
        };
        blocks.push(part("Patch", &shown));
    }
    blocks.join("\n\n") + "\n"
}

fn part(title: &str, body: &str) -> String {
    format!("{}\n{body}", painted(BOLD, title))
}

fn indented(text: &str, indent: &str) -> String {
    let line = |line: &str| format!("{indent}{}", printable(line)).trim_end().to_owned();
    text.trim_matches(['\r', '\n']).lines().map(line).collect::<Vec<_>>().join("\n")
}

fn figures(trial: &Trial, agents_at_once: usize) -> String {
    let (turn, answers) = (&trial.turn, Facts::of(trial).answers);
    let own = answers.and_then(|answers| answers.own.as_ref());
    let company = match agents_at_once {
        1 => String::new(),
        agents => format!(", with up to {agents} agents at once"),
    };
    let usage = turn.usage;
    let tokens =
        [(usage.input_tokens, "in"), (usage.cached_tokens, "cached"), (usage.output_tokens, "out")];
    let tokens = tokens.into_iter().filter_map(|(count, word)| Some(format!("{} {word}", count?)));
    let retries = trial.earlier_tries.iter().map(|turn| turn.ending.to_string());
    let joined = |first: String, second: String| format!("{first}, {second}");
    let figures = [
        ("hidden tests", answers.and_then(hidden_cell)),
        ("own tests", own.map(|own| own_cell(&OwnCounts::of(own)))),
        ("time", turn.seconds.map(|seconds| duration(seconds) + &company)),
        ("steps", turn.steps.map(|steps| steps.to_string())),
        ("tool calls", turn.tool_calls.map(|calls| calls.to_string())),
        ("tokens", tokens.reduce(joined)),
        ("cost", cost_of(trial.turns()).map(dollars)),
        ("earlier tries", retries.reduce(joined)),
        ("sandbox", Some(format!("{}, network {}", trial.sandbox, trial.network))),
    ];
    let line = |(name, figure): (&str, Option<String>)| {
        Some(format!("  {} {}", painted(DIM, &format!("{name:<14}")), figure?))
    };
    figures.into_iter().filter_map(line).collect::<Vec<_>>().join("\n")
}

/// A file's hunks, with each finding under its line.
fn file(file: &FilePatch, findings: &[Finding]) -> String {
    let is_here = |finding: &&Finding| {
        finding.path.as_ref().is_some_and(|path| file.paths().any(|own| own == Path::new(path)))
    };
    let mut unpinned: Vec<&Finding> = findings.iter().filter(is_here).collect();
    let (mut lines, mut shift) = (Vec::new(), 0_isize);
    for hunk in &file.hunks {
        let mut old = hunk.lines_before.unwrap_or(0);
        let mut new = old.saturating_add_signed(shift);
        lines.push(painted(DIM, &printable(format!("  @@ {}", hunk.heading.trim()).trim_end())));
        for line in &hunk.lines {
            let (in_old, in_new) = (line.sign != Sign::Added, line.sign != Sign::Removed);
            (old, new) = (old + usize::from(in_old), new + usize::from(in_new));
            shift += isize::from(in_new) - isize::from(in_old);
            lines.push(numbered(line.sign, if in_new { new } else { old }, &line.bytes));
            let is_pinned = |finding: &mut &Finding| {
                if finding.in_base {
                    in_old && finding.line == Some(old)
                } else {
                    in_new && finding.line == Some(new)
                }
            };
            lines.extend(unpinned.extract_if(.., is_pinned).map(pin));
        }
    }
    let heading = format!("  {}", painted(BOLD, &printable(&title(file))));
    [heading]
        .into_iter()
        .chain(unpinned.into_iter().map(pin))
        .chain(lines)
        .collect::<Vec<_>>()
        .join("\n")
}

fn title(file: &FilePatch) -> String {
    let name = match (&file.old_path, &file.new_path) {
        (Some(old), Some(new)) if old != new => format!("{} -> {}", old.display(), new.display()),
        (Some(_), Some(path)) => path.display().to_string(),
        (None, Some(path)) => format!("{} (new)", path.display()),
        (Some(path), None) => format!("{} (deleted)", path.display()),
        (None, None) => String::new(),
    };
    if file.is_binary { format!("{name} (binary)") } else { name }
}

fn numbered(sign: Sign, number: usize, bytes: &[u8]) -> String {
    let (mark, style) = match sign {
        Sign::Kept => (' ', Style::new()),
        Sign::Removed => ('-', AnsiColor::Red.on_default()),
        Sign::Added => ('+', AnsiColor::Green.on_default()),
    };
    let text = String::from_utf8_lossy(bytes);
    let text = printable(text.trim_end_matches(['\r', '\n']));
    format!(
        "{} {}",
        painted(DIM, &format!("{number:>6}")),
        painted(style, format!("{mark} {text}").trim_end())
    )
}

fn pin(finding: &Finding) -> String {
    format!("       ^ {} {}", details::tag(finding), printable(&finding.message))
}

/// What the agent said and did, step by step.
pub fn transcript(trajectory: &Trajectory) -> String {
    let mut blocks: Vec<String> = trajectory.steps.iter().map(step).collect();
    for subagent in &trajectory.subagents {
        let title = format!("Subagent {}", printable(&subagent.session_id));
        blocks.push(part(&title, transcript(subagent).trim_end()));
    }
    blocks.join("\n\n") + "\n"
}

fn step(step: &Step) -> String {
    let speaker = match step.source {
        Speaker::System => "system",
        Speaker::User => "user",
        Speaker::Agent => "agent",
    };
    let said = |text: &str, indent| (!text.trim().is_empty()).then(|| indented(text, indent));
    let mut lines = vec![painted(BOLD, speaker)];
    lines.extend(said(&step.reasoning_content, "  ").map(|thought| painted(DIM, &thought)));
    lines.extend(said(&step.message, "  "));
    for call in &step.tool_calls {
        let name = text::shorten(&printable(&call.function_name), 80);
        lines.push(format!("  {}", painted(AnsiColor::Cyan.on_default(), &name)));
        for (name, value) in &call.arguments {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            lines.push(indented(&format!("{name}: {value}"), "    "));
        }
        let results = step.observation.results.iter().filter(|it| it.source_call_id == call.id);
        let results = results.filter_map(|result| said(&result.content, "    | "));
        lines.extend(results.map(|result| painted(DIM, &result)));
    }
    lines.join("\n")
}
