//! Shows an audit of many predictions, summed up by rule.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::section::{Block, Cell, Section, Table};
use super::{markdown, phrases, table};
use crate::record::{AuditedPrediction, JSON_FORMAT, PatchState, PredictionsAudit, Severity};
use crate::text::{self, counted};

const MOST_LISTED: usize = 20;

/// What `arena audit --predictions --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Predictions")]
pub struct Report<'a> {
    format: u32,
    /// The predictions that were published as resolved.
    resolved: Totals,
    /// Those that were published as unresolved, or with no result.
    rest: Totals,
    /// Every rule that was checked, the commonest first.
    rules: Vec<RuleCount<'a>>,
    unchecked: Vec<&'a str>,
    predictions: &'a [AuditedPrediction],
}

/// Counts of predictions.
#[derive(Serialize, JsonSchema)]
struct Totals {
    predictions: usize,
    audited: usize,
    empty: usize,
    unreadable: usize,
    with_damage: usize,
    with_warning_or_damage: usize,
}

/// How many patches have a finding of this rule that is above a note.
#[derive(Serialize, JsonSchema)]
struct RuleCount<'a> {
    rule: &'a str,
    resolved: usize,
    rest: usize,
}

fn is_resolved(prediction: &AuditedPrediction) -> bool {
    prediction.resolved == Some(true)
}

impl Totals {
    fn of(group: &[&AuditedPrediction]) -> Self {
        let in_state = |state| group.iter().filter(|it| it.state == state).count();
        let at_least = |severity| group.iter().filter(|it| it.heaviest() >= Some(severity)).count();
        Self {
            predictions: group.len(),
            audited: in_state(PatchState::Audited),
            empty: in_state(PatchState::Empty),
            unreadable: in_state(PatchState::Unreadable),
            with_damage: at_least(Severity::Damage),
            with_warning_or_damage: at_least(Severity::Warning),
        }
    }

    fn share(&self, count: usize) -> String {
        let [part, whole] =
            [count, self.audited].map(|it| f64::from(u32::try_from(it).unwrap_or(u32::MAX)));
        if count == 0 { "0".to_owned() } else { format!("{count} ({:.1}%)", 100.0 * part / whole) }
    }
}

impl<'a> Report<'a> {
    pub fn of(audit: &'a PredictionsAudit) -> Self {
        let (resolved, rest): (Vec<_>, Vec<_>) =
            audit.predictions.iter().partition(|it| is_resolved(it));
        let count = |&rule: &&'a str| {
            let fires = |prediction: &&&AuditedPrediction| {
                prediction.findings.iter().any(|it| it.rule == rule && it.severity > Severity::Note)
            };
            let [resolved, rest] =
                [&resolved, &rest].map(|group| group.iter().filter(fires).count());
            RuleCount { rule, resolved, rest }
        };
        let mut rules: Vec<_> = audit.checked.iter().map(count).collect();
        rules.sort_by_key(|count| Reverse(count.resolved + count.rest));
        Self {
            format: JSON_FORMAT,
            resolved: Totals::of(&resolved),
            rest: Totals::of(&rest),
            rules,
            unchecked: audit.unchecked.iter().map(|unchecked| unchecked.rule).collect(),
            predictions: &audit.predictions,
        }
    }

    pub fn json(&self) -> String {
        super::to_json(self)
    }

    pub fn text(&self) -> String {
        self.sections().iter().map(table::sections::render).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    pub fn markdown(&self) -> String {
        self.sections().iter().flat_map(markdown::section).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    fn sections(&self) -> Vec<Section> {
        let models: BTreeSet<_> = self.predictions.iter().map(|it| &it.model).collect();
        let title = format!(
            "{} by {}",
            counted(self.predictions.len(), "prediction"),
            counted(models.len(), "model")
        );
        let mut blocks = vec![Block::Table(self.table())];
        let has_no_patch =
            |it: &&AuditedPrediction| is_resolved(it) && it.state != PatchState::Audited;
        let hollow = self.predictions.iter().filter(has_no_patch);
        let hollow: Vec<_> = hollow.map(|it| format!("{}/{}", it.instance_id, it.model)).collect();
        blocks.extend((!hollow.is_empty()).then(|| {
            Block::Text(format!(
                "Published as resolved, with no patch: {}.",
                text::some_of(&hollow)
            ))
        }));
        let mut notes = vec!["Each row counts patches, and each share is of those audited. Only the hunks were read.".to_owned()];
        let unknown = self.predictions.iter().filter(|it| it.resolved.is_none()).count();
        if unknown == self.predictions.len() {
            notes.push(
                "To split them by result, give --predictions their published results too."
                    .to_owned(),
            );
        } else if unknown > 0 {
            notes.push(format!("The rest includes {unknown} with no published result."));
        }
        notes.extend(
            (!self.unchecked.is_empty())
                .then(|| format!("Not checked: {}.", self.unchecked.join(", "))),
        );
        blocks.push(Block::Note(notes.join(" ")));
        [Section { title, task: None, blocks }].into_iter().chain(self.damaged()).collect()
    }

    fn has_results(&self) -> bool {
        self.predictions.iter().any(|it| it.resolved.is_some())
    }

    fn table(&self) -> Table {
        let (resolved, rest) = (&self.resolved, &self.rest);
        let plain = |name, count: fn(&Totals) -> usize| {
            (name, [resolved, rest].map(|it| count(it).to_string()))
        };
        let shares = |name, one, other| (name, [resolved.share(one), rest.share(other)]);
        let mut rows = vec![
            plain("empty", |it| it.empty),
            plain("not a patch", |it| it.unreadable),
            plain("audited", |it| it.audited),
            shares("any damage", resolved.with_damage, rest.with_damage),
            shares(
                "any warning or damage",
                resolved.with_warning_or_damage,
                rest.with_warning_or_damage,
            ),
        ];
        rows.extend(self.rules.iter().map(|it| shares(it.rule, it.resolved, it.rest)));
        let header: &[&str] =
            if self.has_results() { &["published as resolved", "the rest"] } else { &["all"] };
        let row = |(name, cells): (&str, [String; 2])| {
            let cells = cells.into_iter().skip(2 - header.len());
            [name.to_owned()].into_iter().chain(cells).map(Cell::plain).collect()
        };
        Table {
            header: ["patches"].iter().chain(header).map(ToString::to_string).collect(),
            rows: rows.into_iter().map(row).collect(),
        }
    }

    /// Those that were published as resolved come first.
    fn damaged(&self) -> Option<Section> {
        let mut damaged: Vec<_> =
            self.predictions.iter().filter(|it| it.heaviest() == Some(Severity::Damage)).collect();
        damaged.sort_by_key(|it| !is_resolved(it));
        let line = |prediction: &&AuditedPrediction| {
            let mut findings =
                prediction.findings.iter().filter(|it| it.severity == Severity::Damage);
            let first = findings.next()?;
            let more = Some(findings.count()).filter(|&more| more > 0);
            Some(format!(
                "{}/{}{}: `{}`{}. {}{}",
                prediction.instance_id,
                prediction.model,
                if is_resolved(prediction) { ", published as resolved" } else { "" },
                first.rule,
                phrases::place(first).map(|place| format!(" in `{place}`")).unwrap_or_default(),
                text::shorten(&first.message, 240),
                more.map(|more| format!(" And {}.", counted(more, "more finding")))
                    .unwrap_or_default(),
            ))
        };
        let mut blocks =
            vec![Block::List(damaged.iter().take(MOST_LISTED).filter_map(line).collect())];
        let more = damaged.len().saturating_sub(MOST_LISTED);
        blocks
            .extend((more > 0).then(|| Block::Note(format!("`--format json` lists {more} more."))));
        (!damaged.is_empty()).then(|| Section { title: "Damage".to_owned(), task: None, blocks })
    }
}
