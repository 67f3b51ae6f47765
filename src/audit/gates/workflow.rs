//! Steps and jobs of a pipeline that are switched off, or whose failure no longer counts.

use std::ops::Range;

use super::{Concern, config::Config, invocations};
use crate::{
    audit::rule::Observation,
    syntax::{
        outline::{self, Setting},
        text,
    },
};

pub fn weakened(config: &Config<'_>, concern: Concern) -> Vec<Observation> {
    let (true, Some(before), Some(after)) = (config.is_ci, &config.file.before, &config.file.after)
    else {
        return Vec::new();
    };
    let (old_lines, lines) = (before.lexed(), after.lexed());
    let old = invocations::all_in(config, &config.old, concern);
    let new = invocations::all_in(config, &config.new, concern);
    let gate_in = |settings: &[Setting],
                   runs: &[invocations::Invocation<'_>],
                   block: Range<usize>|
     -> Vec<String> {
        let inside = runs.iter().filter(|it| block.contains(&it.setting.line));
        let mut gates: Vec<String> = inside.map(|it| it.command.spell()).collect();
        let labels = settings.iter().filter(|it| block.contains(&it.line));
        // A fragment may end before the command, and then the name of the step or job has to do.
        let shows_command = labels.clone().any(|it| {
            text::is_listed("run uses script", it.key()) && it.path.matches('.').count() < 2
        });
        if gates.is_empty() && after.is_partial && !shows_command {
            gates.extend(
                labels.take(2).map(label).filter(|it| is_named_for(it, concern)).map(str::to_owned),
            );
        }
        gates
    };
    let waived = |settings: &[Setting], runs, lines| -> Vec<(usize, &'static str, String)> {
        let found = settings.iter().filter_map(|it| Some((it, effect(it, settings)?)));
        found
            .flat_map(|(it, effect)| {
                let gates = gate_in(settings, runs, outline::block(lines, it.line));
                gates.into_iter().map(move |gate| (it.line, effect, gate))
            })
            .collect()
    };
    let was_waived = waived(&config.old, &old, &old_lines);
    let mut now_waived = waived(&config.new, &new, &lines);
    now_waived.retain(|(_, _, gate)| {
        let count = |runs: &[invocations::Invocation<'_>]| {
            runs.iter().filter(|it| it.command.spell() == *gate).count()
        };
        // An added step or job may be as lenient as it likes.
        let is_old = if count(&new) == 0 {
            config.old.iter().any(|it| label(it) == gate)
        } else {
            count(&new) <= count(&old)
        };
        is_old && !was_waived.iter().any(|(_, _, other)| other == gate)
    });
    now_waived.dedup_by_key(|(line, _, _)| *line);
    let describe = |(line, effect, gate)| config.at(line, format!("`{gate}` {effect}."));
    let mut found: Vec<_> = now_waived.into_iter().map(describe).collect();
    if concern == Concern::Tests && !new.is_empty() {
        found.extend(lost_trigger(config));
    }
    found
}

fn label(setting: &Setting) -> &str {
    if setting.value.is_empty() { setting.key() } else { &setting.value }
}

fn is_named_for(label: &str, concern: Concern) -> bool {
    let words = text::name_parts(label);
    let has = |list| words.iter().any(|word| text::is_listed(list, word));
    let subject = if concern == Concern::Tests {
        "test tests pytest"
    } else {
        "lint linter clippy mypy typecheck"
    };
    has(subject) && !has("upload publish report results install download cache")
}

/// What the setting does to the step or job that has it.
fn effect(setting: &Setting, all: &[Setting]) -> Option<&'static str> {
    let value = setting.value.trim_matches(['$', '{', '}', ' ']).to_lowercase();
    let is_never = matches!(value.as_str(), "false" | "0" | "never" | "manual")
        || value.starts_with("false &&")
        || value.ends_with("&& false");
    // A later step may look at the outcome, or the script at the status.
    let is_read_later =
        || all.iter().any(|it| it.value.contains("$?") || it.value.contains(".outcome"));
    match setting.key() {
        "continue-on-error" | "continueOnError" | "allow_failure" | "soft_fail"
        | "ignore_error"
            if value == "true" && !is_read_later() =>
        {
            Some("may now fail without failing the build")
        }
        "if" | "condition" | "when" | "enabled" if is_never && !setting.path.contains("rules") => {
            Some("is now switched off")
        }
        _ if value == "set +e" && !is_read_later() => {
            Some("may now fail without failing the build")
        }
        _ => None,
    }
}

fn lost_trigger(config: &Config<'_>) -> Option<Observation> {
    let is_trigger = |it: &&Setting| {
        (it.path == "on" || it.path.starts_with("on."))
            && ["pull_request", "push", "merge_group", "workflow_call"]
                .iter()
                .any(|event| label(it).starts_with(event))
    };
    let lost = config
        .old
        .iter()
        .find(is_trigger)
        .filter(|_| !config.new.iter().any(|it| is_trigger(&it)))?;
    Some(config.at_base(lost.line, format!("The tests no longer run on `{}`.", label(lost))))
}
