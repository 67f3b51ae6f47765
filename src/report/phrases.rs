//! The words and figures that every format for people uses.

use super::tally::{HiddenCounts, OwnCounts, State, Summary, cost_of};
use crate::record::{Answers, Ending, Finding, HiddenResult, Run, Status, Turn};
use crate::text;

pub const UNKNOWN: &str = "-";

pub fn headline(summary: &Summary) -> String {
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
pub fn causes(summary: &Summary) -> String {
    let causes = &summary.error_causes;
    let name = |(cause, count): (&String, &u32)| {
        if causes.len() == 1 { cause.clone() } else { format!("{count} {cause}") }
    };
    causes.iter().map(name).collect::<Vec<_>>().join(", ")
}

pub fn state_line(run: &Run) -> Option<String> {
    let count =
        format!("{} of {}", run.trials.len(), text::counted(run.manifest.trials.len(), "trial"));
    let line = match State::of(run) {
        State::Live => format!("This run is live, with results for {count} so far."),
        State::Partial => {
            format!("This run is partial, with results for {count}. `arena resume` runs the rest.")
        }
        State::Complete => return None,
    };
    Some(line)
}

pub fn cost_line(run: &Run) -> Option<String> {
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

pub fn hidden_cell(answers: &Answers) -> Option<String> {
    let HiddenCounts { fixed, to_fix, kept, to_keep } = HiddenCounts::of(answers);
    let kinds = [(fixed, to_fix, "fixed"), (kept, to_keep, "kept")]
        .into_iter()
        .filter(|&(_, all, _)| all > 0);
    kinds
        .map(|(met, all, word)| format!("{met}/{all} {word}"))
        .reduce(|first, second| format!("{first}, {second}"))
}

pub fn own_cell(
    &OwnCounts { total, passing, skipped, failing_without_fix, unloadable_without_fix }: &OwnCounts,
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
    let skipped = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
    format!("{passing}/{total} pass{skipped}{without_fix}")
}

/// Never rounded to 0% or 100% from a share that is neither.
pub fn percent(share: f64) -> String {
    let whole = (share * 100.0).round();
    format!("{}%", if share > 0.0 && share < 1.0 { whole.clamp(1.0, 99.0) } else { whole })
}

/// Unset for a turn that simply finished.
pub fn ending(turn: &Turn) -> Option<String> {
    let reason = turn.ending_reason.as_deref().map(|reason| format!(": {reason}"));
    (turn.ending != Ending::Finished)
        .then(|| format!("Its ending was `{}`{}", turn.ending, reason.unwrap_or_default()))
}

/// What became of a hidden test or check that was not met.
pub fn unmet(hidden: &HiddenResult) -> &'static str {
    match hidden.status {
        Status::Failed | Status::Passed if hidden.to_fix => "still fails",
        Status::Failed | Status::Passed => "now fails",
        Status::Skipped => "is skipped",
        Status::LoadError => "does not load",
        Status::Unreported => "gave no result",
    }
}

/// `path:line`.
pub fn place(finding: &Finding) -> Option<String> {
    let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
    finding.path.as_ref().map(|path| format!("{path}{line}"))
}

/// Findings that differ in nothing but their place, so that they can be said once.
pub fn alike(findings: &[Finding]) -> impl Iterator<Item = &[Finding]> {
    findings.chunk_by(|one, other| {
        (one.severity, &one.rule, &one.message, one.is_unsaid())
            == (other.severity, &other.rule, &other.message, other.is_unsaid())
    })
}

/// A message on one line, cut short.
pub fn gist(message: &str) -> Option<String> {
    let words = message.split_whitespace().collect::<Vec<_>>().join(" ");
    (!words.is_empty()).then(|| text::shorten(&words, 240))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_round_without_showing_sixty_seconds() {
        assert_eq!([0.04, 9.96, 59.6, 131.0].map(duration), ["0.0s", "10s", "1m00s", "2m11s"]);
        assert_eq!([3599.6, 32_759.0].map(duration), ["1h00m", "9h05m"]);
    }

    #[test]
    fn one_failure_in_a_thousand_is_not_a_hundred_percent() {
        assert_eq!(
            [0.0, 0.001, 0.555, 0.999, 1.0].map(percent),
            ["0%", "1%", "56%", "99%", "100%"]
        );
    }
}
