//! What a panel made of a task's entries: the ranking, the matrix, and the judges themselves.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::Topic;
use crate::record::{Criterion, Judge, Judging, Judgment, Marks, Ruling, Run, TOP_SCORE, Trial};
use crate::report::phrases::{self, UNKNOWN, percent};
use crate::report::section::{Block, Cell, Section, Table, Tone};
use crate::report::tally::cost_of;
use crate::stats::panel::{EntryStanding, JudgeStanding, PanelSummary};
use crate::text;

pub(super) const TOPIC: Topic = Topic {
    field: "panels",
    schema: schemars::SchemaGenerator::subschema_for::<Vec<PanelReport<'_>>>,
    json: |run| super::unless_empty(&PanelReport::of_run(run)),
    sections: |run| PanelReport::of_run(run).iter().flat_map(PanelReport::sections).collect(),
};

/// One task's blind panel.
#[derive(Serialize, JsonSchema)]
pub struct PanelReport<'a> {
    task: &'a str,
    criteria: &'a [Criterion],
    #[serde(flatten)]
    summary: PanelSummary,
    /// Of every call whose cost is known, those for stale judgments too.
    cost_usd: Option<f64>,
    /// Those that are scored or have failed, and are not stale.
    judgments: Vec<JudgmentReport<'a>>,
    #[serde(skip)]
    judging: &'a Judging,
    #[serde(skip)]
    entries: Vec<&'a Trial>,
}

/// What one judge made of one entry.
#[derive(Serialize, JsonSchema)]
struct JudgmentReport<'a> {
    judge: &'a str,
    contestant: &'a str,
    attempt: u32,
    /// The weighted score, from 0 to 10. Unset where the judgment failed.
    score: Option<f64>,
    /// By criterion.
    scores: Option<&'a BTreeMap<String, f64>>,
    justification: Option<&'a str>,
    /// Why it failed.
    error: Option<&'a str>,
}

impl<'a> JudgmentReport<'a> {
    fn of(judgment: &'a Judgment) -> Option<Self> {
        let (marks, error) = match &judgment.ruling {
            Ruling::Scored(marks) => (Some(marks), None),
            Ruling::Failed { reason } => (None, Some(reason.as_str())),
            Ruling::Unfinished { .. } => return None,
        };
        Some(Self {
            judge: &judgment.judge,
            contestant: &judgment.entry.contestant,
            attempt: judgment.entry.attempt,
            score: marks.map(|marks| marks.score),
            scores: marks.map(|marks| &marks.scores).filter(|scores| !scores.is_empty()),
            justification: marks.map(|marks| marks.justification.as_str()),
            error,
        })
    }
}

fn figure(value: Option<f64>) -> Option<String> {
    value.map(|value| format!("{value:.2}"))
}

/// The outcome of a run whose one task was judged.
pub fn outcome(run: &Run) -> Option<String> {
    match (&run.manifest.tasks[..], &run.panels[..]) {
        ([_], [_]) => PanelReport::of_run(run).first()?.winners(),
        _ => None,
    }
}

pub(super) fn about(run: &Run, trial: &Trial) -> Option<Section> {
    let judging = run.panels.iter().find(|judging| judging.task == trial.id.task)?;
    PanelReport::of(judging, run).about(trial)
}

impl<'a> PanelReport<'a> {
    fn of_run(run: &'a Run) -> Vec<Self> {
        run.panels.iter().map(|judging| Self::of(judging, run)).collect()
    }

    fn of(judging: &'a Judging, run: &'a Run) -> Self {
        Self {
            task: &judging.task,
            criteria: &judging.panel.criteria,
            summary: PanelSummary::of(judging, &run.trials),
            cost_usd: cost_of(judging.turns()),
            judgments: judging.judgments.iter().filter_map(JudgmentReport::of).collect(),
            judging,
            entries: judging.entries(&run.trials),
        }
    }

    fn about(&self, trial: &Trial) -> Option<Section> {
        let line = |judgment: &Judgment| {
            let (outcome, why) = match &judgment.ruling {
                Ruling::Scored(marks) => (format!("gave {:.2}", marks.score), self.explain(marks)),
                Ruling::Failed { reason } => ("failed".to_owned(), reason.clone()),
                Ruling::Unfinished { reason, .. } => {
                    ("is still to reply".to_owned(), reason.clone())
                }
            };
            let why = why.split_whitespace().collect::<Vec<_>>().join(" ");
            format!("{} {outcome}: {why}", judgment.judge)
        };
        let own = self.judging.judgments.iter().filter(|judgment| judgment.entry == trial.id);
        let lines = Some(own.map(line).collect::<Vec<_>>()).filter(|lines| !lines.is_empty())?;
        let ranking = &self.summary.ranking;
        let row = ranking.iter().find(|row| row.contestant == trial.id.contestant)?;
        let ranked = ranking.iter().filter(|row| row.rank.is_some()).count();
        let standing = figure(row.mean).map(|mean| {
            Block::Text(format!(
                "{} has a mean of {mean} from {}, and {}.",
                row.contestant,
                text::counted(row.count, "judgment"),
                row.rank.map_or("is unranked".to_owned(), |it| format!("ranks {it} of {ranked}"))
            ))
        });
        Some(Section {
            title: "What the judges said".to_owned(),
            task: Some(self.task.to_owned()),
            blocks: standing.into_iter().chain([Block::List(lines)]).collect(),
        })
    }

    fn sections(&self) -> Vec<Section> {
        let section = |title: &str, blocks| Section {
            title: title.to_owned(),
            task: Some(self.task.to_owned()),
            blocks,
        };
        let mut sections = vec![section("The panel's ranking", self.ranking())];
        if !self.judgments.is_empty() {
            let key = "Each column is a judge, and \"own\" marks an entry of its own model.";
            let matrix = vec![Block::Text(key.to_owned()), Block::Table(self.matrix())];
            sections.push(section("Each judge's scores", matrix));
            sections.push(section("The judges", self.judges()));
        }
        sections
    }

    fn ranking(&self) -> Vec<Block> {
        let PanelSummary { ranking, count, mean, .. } = &self.summary;
        let row = |row: &EntryStanding| {
            let range = |[best, worst]: [usize; 2]| {
                if best == worst { best.to_string() } else { format!("{best}–{worst}") }
            };
            [
                Some(row.contestant.clone()),
                Some(row.rank.map_or(UNKNOWN.to_owned(), |rank| rank.to_string())),
                figure(row.mean),
                Some(row.count.to_string()),
                figure(row.min),
                figure(row.max),
                row.rank_interval.map(range),
                figure(row.corrected_mean),
                row.corrected_rank.map(|rank| rank.to_string()),
            ]
        };
        let header = [
            "contestant",
            "rank",
            "mean",
            "count",
            "min",
            "max",
            "95% of ranks",
            "corrected",
            "corrected rank",
        ];
        let judges = self.summary.judges.iter().filter(|judge| judge.count > 0).count();
        let mut blocks = vec![Block::Text(match figure(*mean) {
            Some(mean) => format!(
                "{} by {}, with an average of {mean} out of {TOP_SCORE}.{}",
                text::counted(*count, "judgment"),
                text::counted(judges, "judge"),
                self.winners().map(|winners| format!(" {winners}")).unwrap_or_default()
            ),
            None => "No entry has a score.".to_owned(),
        })];
        if *count > 0 {
            blocks.push(Block::Table(Table::of_known(
                header,
                &ranking.iter().map(row).collect::<Vec<_>>(),
            )));
        }
        let remarks = self.remarks();
        blocks.extend((!remarks.is_empty()).then_some(Block::List(remarks)));

        let weights = self.criteria.iter().map(|it| format!("{} {}", it.name, percent(it.weight)));
        let mut method =
            format!("Weights: {}. No model judged itself.", weights.collect::<Vec<_>>().join(", "));
        if ranking.iter().any(|row| row.rank_interval.is_some()) {
            method.push_str(" The ranges are from resampling the judges.");
        }
        if ranking.iter().any(|row| row.corrected_mean.is_some()) {
            method.push_str(" A corrected mean is without each judge's leniency.");
        }
        blocks.push(Block::Note(method));
        blocks
    }

    /// Who came first, and who else might have with other judges.
    fn winners(&self) -> Option<String> {
        let ranked = self.summary.ranking.iter().filter(|row| row.rank.is_some());
        let (first, others): (Vec<_>, Vec<_>) = ranked.partition(|row| row.rank == Some(1));
        if others.is_empty() || self.summary.pending > 0 {
            return None;
        }
        let names = |rows: &[&EntryStanding]| {
            let names: Vec<_> = rows.iter().map(|row| &row.contestant).collect();
            match &names[..] {
                [one, other] => format!("{one} and {other}"),
                [one, next, last] => format!("{one}, {next} and {last}"),
                _ => text::some_of(&names),
            }
        };
        let could_win = |row: &&EntryStanding| matches!(row.rank_interval, Some([1, _]));
        let doubt = match &others.into_iter().filter(could_win).collect::<Vec<_>>()[..] {
            [] => String::new(),
            rivals => format!(" The judges differ too much to rule out {}.", names(rivals)),
        };
        let mean = figure(first.first()?.mean)?;
        Some(format!("The panel puts {} first, at {mean}.{doubt}", names(&first)))
    }

    fn commonest_failure(&self) -> Option<String> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for reason in self.judgments.iter().filter_map(|judgment| judgment.error) {
            *counts.entry(reason).or_default() += 1;
        }
        let (reason, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
        let share = if count == self.summary.failed {
            String::new()
        } else {
            format!(" for {count} of them")
        };
        Some(format!("The reason{share}: {}", phrases::gist(reason)?))
    }

    fn remarks(&self) -> Vec<String> {
        let PanelSummary { ranking, failed, pending, stale, .. } = &self.summary;
        let mut remarks = Vec::new();
        let (few, empty): (Vec<_>, Vec<_>) =
            ranking.iter().filter(|row| row.rank.is_none()).partition(|row| row.count < row.needed);
        let few: Vec<_> = few
            .iter()
            .map(|row| format!("{} ({} of {})", row.contestant, row.count, row.needed))
            .collect();
        if !few.is_empty() {
            remarks.push(format!(
                "Unranked, with fewer scores than it takes: {}.",
                text::some_of(&few)
            ));
        }
        remarks.extend(
            empty
                .iter()
                .map(|row| format!("{} is unranked, as its answer is empty.", row.contestant)),
        );
        let has_judge =
            |trial: &&Trial| self.judging.panel.judges.iter().any(|it| it.may_judge(&trial.id));
        if !self.entries.iter().all(has_judge) {
            remarks.push(
                "Some entries have no judge but their own model. Add another under `panel`."
                    .to_owned(),
            );
        }
        let judgments = |count: &usize| text::counted(*count, "judgment");
        remarks.extend((*failed > 0).then(|| {
            let why = self.commonest_failure().unwrap_or_default();
            format!("Failed, and in no mean: {}. {why}", judgments(failed))
        }));
        remarks.extend(
            (*pending > 0)
                .then(|| format!("Still to come from `arena judge`: {}.", judgments(pending))),
        );
        remarks.extend((*stale > 0).then(|| {
            format!(
                "Stale, as the entry, the criteria or the judges have changed: {}.",
                judgments(stale)
            )
        }));
        remarks
    }

    fn matrix(&self) -> Table {
        // In the order of the rows, so that the judges' own entries make a diagonal.
        let mut judges: Vec<&Judge> = self.judging.panel.judges.iter().collect();
        judges.sort_by_key(|judge| {
            self.summary.ranking.iter().take_while(|it| !judge.own.contains(&it.contestant)).count()
        });
        let has_attempts = self.entries.iter().any(|trial| trial.id.attempt > 1);
        let row = |trial: &&Trial| {
            let attempt =
                if has_attempts { format!("@{}", trial.id.attempt) } else { String::new() };
            let name = Cell {
                trial: Some(trial.id.clone()),
                ..Cell::plain(format!("{}{attempt}", trial.id.contestant))
            };
            [name].into_iter().chain(judges.iter().map(|judge| self.cell(judge, trial))).collect()
        };
        let ranked = self.summary.ranking.iter();
        let entries = ranked.flat_map(|row| {
            self.entries.iter().filter(|trial| trial.id.contestant == row.contestant)
        });
        Table {
            header: ["entry".to_owned()]
                .into_iter()
                .chain(judges.iter().map(|judge| judge.name.clone()))
                .collect(),
            rows: entries.map(row).collect(),
        }
    }

    fn cell(&self, judge: &Judge, trial: &Trial) -> Cell {
        let said = |text: &str| Some(format!("{} on {}: {text}", judge.name, trial.id.contestant));
        match self.judging.judgment(&judge.name, &trial.id).map(|judgment| &judgment.ruling) {
            Some(Ruling::Scored(marks)) => Cell {
                heat: Some(self.heat(marks.score)),
                detail: said(&self.explain(marks)),
                ..Cell::plain(format!("{:.2}", marks.score))
            },
            Some(Ruling::Failed { reason }) => {
                Cell { detail: said(reason), ..Cell::toned("failed", Tone::Bad) }
            }
            Some(Ruling::Unfinished { reason, .. }) => {
                Cell { detail: said(reason), ..Cell::toned(UNKNOWN, Tone::Faint) }
            }
            None => {
                Cell::toned(if judge.may_judge(&trial.id) { UNKNOWN } else { "own" }, Tone::Faint)
            }
        }
    }

    /// Judges use little of the scale, so the shades span the scores that they gave.
    fn heat(&self, score: f64) -> f64 {
        let lowest = self.summary.ranking.iter().filter_map(|row| row.min).fold(score, f64::min);
        let highest = self.summary.ranking.iter().filter_map(|row| row.max).fold(score, f64::max);
        if highest > lowest { (score - lowest) / (highest - lowest) } else { score / TOP_SCORE }
    }

    fn explain(&self, marks: &Marks) -> String {
        let scores = self
            .criteria
            .iter()
            .filter_map(|it| Some(format!("{} {}", it.name, marks.scores.get(&it.name)?)));
        let scores =
            scores.reduce(|all, next| format!("{all}, {next}")).map(|all| format!(" ({all})"));
        format!("{}{}", marks.justification, scores.unwrap_or_default())
    }

    fn judges(&self) -> Vec<Block> {
        let PanelSummary { judges, agreement, corrected_agreement, discrimination, .. } =
            &self.summary;
        let row = |judge: &JudgeStanding| {
            [
                Some(judge.judge.clone()),
                Some(judge.count.to_string()),
                (self.summary.failed > 0).then(|| judge.failed.to_string()),
                figure(judge.mean),
                judge.leniency.map(|leniency| format!("{leniency:+.2}")),
                figure(judge.correlation),
                figure(judge.discrimination.as_ref().and_then(|it| it.auc)),
            ]
        };
        let header = [
            "judge",
            "count",
            "failed",
            "mean",
            "leniency",
            "correlation with the rest",
            "predicts the tests",
        ];
        let rows: Vec<_> = judges.iter().map(row).collect();
        let mut blocks = vec![Block::Table(Table::of_known(header, &rows))];
        if let Some(agreement) = figure(*agreement) {
            let corrected =
                figure(*corrected_agreement).map(|it| format!(", and {it} without their leniency"));
            blocks.push(Block::Text(format!(
                "The judges' agreement is {agreement}{}. That is Krippendorff's alpha: 1 is full agreement, and 0 is chance.",
                corrected.unwrap_or_default()
            )));
        }
        blocks.extend(discrimination.iter().map(|it| {
            Block::Text(match it.auc {
                Some(auc) => format!(
                    "The panel predicts the hidden tests at {auc:.2}. That is how often it puts a patch that passes them \
                     above one that does not ({} and {} here), and a coin gets 0.50.",
                    it.passing, it.failing
                ),
                None => "The judged patches fared alike in the hidden tests, so there was nothing to predict.".to_owned(),
            })
        }));
        blocks
    }
}
