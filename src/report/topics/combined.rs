//! Round two against round one: who kept what, and who said truly where it came from.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::Topic;
use crate::record::{
    Accuracy, Answers, Attribution, Grade, HunkOrigin, Input, Run, TaskRecord, TracedHunk, Trial,
    TrialId, Verdict,
};
use crate::report::section::{Block, Cell, Section, Table, Tone};
use crate::text;

pub(super) const TOPIC: Topic = Topic {
    field: "combined",
    schema: schemars::SchemaGenerator::subschema_for::<Vec<CombinedTask>>,
    json: |run| super::unless_empty(&combined_tasks(run)),
    sections: |run| combined_tasks(run).iter().map(CombinedTask::section).collect(),
};

/// Of one kind of remark on one combiner. The JSON has them all.
const MOST_REMARKS: usize = 5;

/// One task of a run of `arena combine`.
#[derive(Serialize, JsonSchema)]
pub struct CombinedTask {
    task: String,
    /// How many hidden tests and checks both rounds had to fix. The counts below are of these.
    to_fix: usize,
    /// The most that one input fixed.
    best_input: usize,
    /// How many were fixed by some input.
    union: usize,
    inputs: Vec<UnmaskedInput>,
    /// Without the trials that are an `error`.
    combiners: Vec<Combiner>,
}

/// A patch of round one.
#[derive(Serialize, JsonSchema)]
struct UnmaskedInput {
    /// All that the combiners knew it by.
    label: String,
    contestant: String,
    attempt: u32,
    /// In round one.
    verdict: String,
    /// The hidden tests and checks that it fixed.
    fixed: Vec<String>,
}

/// A trial of round two.
#[derive(Serialize, JsonSchema)]
struct Combiner {
    contestant: String,
    attempt: u32,
    /// The hidden tests and checks that it fixed.
    fixed: Vec<String>,
    /// Those that an input fixed and it did not, as reruns confirmed.
    dropped: Vec<String>,
    /// Those that it fixed and no input did.
    beyond: Vec<String>,
    hunks: Vec<TracedHunk>,
    /// The rows of its table.
    claims: Vec<Attribution>,
    attribution: AttributionCounts,
}

/// How a combiner's table stands to its patch.
#[derive(Serialize, JsonSchema)]
struct AttributionCounts {
    /// Rows that the patch bears out.
    right: usize,
    /// Rows that it refutes.
    wrong: usize,
    /// Rows that cannot be tied to a change.
    untied: usize,
    /// Hunks from an input that no row accounts for.
    missing: usize,
}

fn combined_tasks(run: &Run) -> Vec<CombinedTask> {
    run.manifest.tasks.iter().filter_map(|task| CombinedTask::of(task, run)).collect()
}

/// Where each of a combiner's hunks came from.
pub(super) fn about(run: &Run, trial: &Trial) -> Option<Section> {
    let TrialId { task, contestant, attempt } = &trial.id;
    let round = CombinedTask::of(run.manifest.task(task)?, run)?;
    let is_this = |it: &&Combiner| it.contestant == *contestant && it.attempt == *attempt;
    let combiner = round.combiners.iter().find(is_this).filter(|it| !it.hunks.is_empty())?;
    let row = |hunk: &TracedHunk| {
        let place = format!("{}:{}", hunk.path, hunk.line);
        let cells = [place, word_for(hunk.origin).to_owned(), round.unmasked(&hunk.inputs)];
        cells.map(Cell::plain).into()
    };
    let header = ["hunk", "origin", "from"].map(String::from).into();
    let mut blocks = vec![
        Block::Table(Table { header, rows: combiner.hunks.iter().map(row).collect() }),
        Block::Text(format!("Its attribution: {}.", combiner.attribution_cell().text)),
    ];
    let remarks = round.remarks(combiner);
    blocks.extend((!remarks.is_empty()).then_some(Block::List(remarks)));
    Some(Section {
        title: "Where its changes came from".to_owned(),
        task: Some(task.clone()),
        blocks,
    })
}

fn word_for(origin: HunkOrigin) -> &'static str {
    match origin {
        HunkOrigin::Taken => "taken",
        HunkOrigin::Merged => "merged",
        HunkOrigin::Adapted => "adapted",
        HunkOrigin::New => "new",
    }
}

fn answers_of(trial: &Trial) -> Option<&Answers> {
    if let Grade::Graded { answers, .. } = &trial.grade { Some(answers) } else { None }
}

impl CombinedTask {
    fn of(task: &TaskRecord, run: &Run) -> Option<Self> {
        let inputs = Some(task.inputs()).filter(|inputs| !inputs.is_empty())?;
        let is_graded = |it: &&Trial| it.id.task == task.name && Verdict::of(it) != Verdict::Error;
        let trials: Vec<&Trial> = run.trials.iter().filter(is_graded).collect();
        let mut to_fix: BTreeSet<&String> =
            inputs.iter().flat_map(|input| input.fixed.iter().chain(&input.unfixed)).collect();
        // A regrade may have changed the hidden tests.
        let hidden = trials.iter().filter_map(|it| answers_of(it)).flat_map(|it| &it.hidden);
        let today: BTreeSet<&String> = hidden.filter(|it| it.to_fix).map(|it| &it.name).collect();
        to_fix.retain(|name| today.is_empty() || today.contains(name));

        let unmask = |input: &Input| UnmaskedInput {
            label: input.label.clone(),
            contestant: input.trial.contestant.clone(),
            attempt: input.trial.attempt,
            verdict: input.verdict.clone(),
            fixed: input.fixed.iter().filter(|name| to_fix.contains(name)).cloned().collect(),
        };
        let inputs: Vec<_> = inputs.iter().map(unmask).collect();
        let union: BTreeSet<&String> = inputs.iter().flat_map(|input| &input.fixed).collect();
        Some(Self {
            task: task.name.clone(),
            to_fix: to_fix.len(),
            best_input: inputs.iter().map(|input| input.fixed.len()).max().unwrap_or(0),
            union: union.len(),
            combiners: trials.iter().map(|trial| Combiner::of(trial, &to_fix, &union)).collect(),
            inputs,
        })
    }

    fn section(&self) -> Section {
        let mut blocks = vec![Block::Text(self.headline()), Block::Table(self.table_of_inputs())];
        if !self.combiners.is_empty() {
            blocks.push(Block::Table(self.table_of_combiners()));
        }
        let remarks: Vec<_> = self.combiners.iter().flat_map(|it| self.remarks(it)).collect();
        blocks.extend((!remarks.is_empty()).then_some(Block::List(remarks)));
        blocks.push(Block::Note(
            "Hunks are traced by their text, whatever their layout and the names of their locals. \
             A claim is wrong only where it points at a change that its input does not hold, and \
             untied where that cannot be told. Missing counts the hunks from an input that no \
             claim accounts for. Attribution never changes a verdict."
                .to_owned(),
        ));
        Section {
            title: format!("Who kept what in {}", self.task),
            task: Some(self.task.clone()),
            blocks,
        }
    }

    fn headline(&self) -> String {
        let Self { to_fix, best_input, union, .. } = *self;
        if to_fix == 0 {
            return "No hidden test or check was to fix, so only attribution is compared.".into();
        }
        let best = self.inputs.iter().filter(|input| input.fixed.len() == best_input);
        let best: Vec<_> = best.map(|input| self.input_name(input)).collect();
        let count = |holds: &dyn Fn(&Combiner) -> bool| {
            self.combiners.iter().filter(|combiner| holds(combiner)).count()
        };
        format!(
            "In round one, the best patch fixed {best_input} of {to_fix} ({}), and all together \
             fixed {union}. Of {}, {} beat the best patch and {} kept every fix.",
            text::some_of(&best),
            text::counted(self.combiners.len(), "combiner"),
            count(&|it| it.fixed.len() > best_input),
            count(&|it| it.fixed.len() - it.beyond.len() == union),
        )
    }

    fn input_name(&self, input: &UnmaskedInput) -> String {
        name(&input.contestant, input.attempt, self.inputs.iter().any(|it| it.attempt > 1))
    }

    fn combiner_name(&self, combiner: &Combiner) -> String {
        name(&combiner.contestant, combiner.attempt, self.combiners.iter().any(|it| it.attempt > 1))
    }

    /// Labels, each with its contestant.
    fn unmasked(&self, labels: &[String]) -> String {
        let inputs = self.inputs.iter().filter(|input| labels.contains(&input.label));
        let inputs = inputs.map(|input| format!("{} ({})", input.label, self.input_name(input)));
        text::some_of(&inputs.collect::<Vec<_>>())
    }

    fn holders(&self, fix: &String) -> Vec<String> {
        let holders = self.inputs.iter().filter(|input| input.fixed.contains(fix));
        holders.map(|input| input.label.clone()).collect()
    }

    fn table_of_inputs(&self) -> Table {
        let row = |input: &UnmaskedInput| {
            let alone = input.fixed.iter().filter(|fix| self.holders(fix).len() == 1);
            let alone: Vec<_> = alone.map(|fix| format!("`{fix}`")).collect();
            vec![
                Cell::plain(&input.label),
                Cell::plain(self.input_name(input)),
                Cell::plain(&input.verdict),
                Cell::plain(format!("{}/{}", input.fixed.len(), self.to_fix)),
                Cell::plain(text::some_of(&alone)),
            ]
        };
        Table {
            header: ["input", "contestant", "verdict", "fixed", "only it fixed"]
                .map(String::from)
                .into(),
            rows: self.inputs.iter().map(row).collect(),
        }
    }

    fn table_of_combiners(&self) -> Table {
        let row = |combiner: &Combiner| {
            let fixed = combiner.fixed.len();
            let trial = TrialId {
                task: self.task.clone(),
                contestant: combiner.contestant.clone(),
                attempt: combiner.attempt,
            };
            vec![
                Cell { trial: Some(trial), ..Cell::plain(self.combiner_name(combiner)) },
                Cell::plain(format!("{fixed}/{}", self.to_fix)),
                lead(fixed, self.best_input),
                lead(fixed, self.union),
                self.hunks_cell(combiner),
                combiner.attribution_cell(),
            ]
        };
        let header = ["combiner", "fixed", "vs best", "vs union", "hunks", "attribution"];
        Table {
            header: header.map(String::from).into(),
            rows: self.combiners.iter().map(row).collect(),
        }
    }

    fn hunks_cell(&self, combiner: &Combiner) -> Cell {
        let origins = [HunkOrigin::Taken, HunkOrigin::Merged, HunkOrigin::Adapted, HunkOrigin::New];
        let counts = origins.map(|origin| {
            (combiner.hunks.iter().filter(|hunk| hunk.origin == origin).count(), word_for(origin))
        });
        let describe = |hunk: &TracedHunk| match &hunk.inputs[..] {
            [] => format!("{}:{} is new", hunk.path, hunk.line),
            inputs => format!("{}:{} is from {}", hunk.path, hunk.line, self.unmasked(inputs)),
        };
        let detail: Vec<_> = combiner.hunks.iter().take(50).map(describe).collect();
        Cell {
            detail: (!detail.is_empty()).then(|| detail.join("\n")),
            ..Cell::plain(listed(&counts))
        }
    }

    fn remarks(&self, combiner: &Combiner) -> Vec<String> {
        let who = self.combiner_name(combiner);
        let dropped = combiner.dropped.iter().map(|fix| {
            let holders = self.holders(fix);
            let only = if holders.len() == 1 { "only " } else { "" };
            format!("{who} dropped `{fix}`, which {only}{} had fixed.", self.unmasked(&holders))
        });
        let beyond =
            combiner.beyond.iter().map(|fix| format!("{who} fixed `{fix}`, which no input had."));
        let with = |accuracy| combiner.claims.iter().filter(move |it| it.accuracy == accuracy);
        let source = |labels: &[String], otherwise: &str| match labels {
            [] => otherwise.to_owned(),
            labels => self.unmasked(labels),
        };
        let wrong = with(Accuracy::Wrong).map(|claim| {
            let hunks: Vec<_> =
                claim.hunks.iter().filter_map(|&at| combiner.hunks.get(at)).collect();
            let places: Vec<_> =
                hunks.iter().map(|it| format!("`{}:{}`", it.path, it.line)).collect();
            format!(
                "{who} credits \"{}\" to {}, but that change at {} is from {}.",
                claim.fix,
                source(&claim.inputs, "itself"),
                text::some_of(&places),
                source(&claim.held_by, "no input")
            )
        });
        let untied = with(Accuracy::Untied).map(|claim| {
            let source = source(&claim.inputs, "itself");
            format!(
                "{who} credits \"{}\" to {source}, which cannot be tied to a change.",
                claim.fix
            )
        });
        // With no table at all, every hunk would have its line.
        let missing = combiner
            .hunks
            .iter()
            .filter(|it| it.attribution_missing && !combiner.claims.is_empty());
        let missing = missing.map(|hunk| {
            let source = self.unmasked(&hunk.inputs);
            format!("{who} does not say that `{}:{}` is from {source}.", hunk.path, hunk.line)
        });
        let kinds: [Vec<String>; 5] = [
            dropped.collect(),
            beyond.collect(),
            wrong.collect(),
            missing.collect(),
            untied.collect(),
        ];
        let cut = |mut remarks: Vec<String>| {
            if let more @ 2.. = remarks.len().saturating_sub(MOST_REMARKS) {
                remarks.truncate(MOST_REMARKS);
                remarks.push(format!("{who} has {more} more like that."));
            }
            remarks
        };
        kinds.into_iter().flat_map(cut).collect()
    }
}

impl Combiner {
    fn of(trial: &Trial, to_fix: &BTreeSet<&String>, union: &BTreeSet<&String>) -> Self {
        let answers = answers_of(trial);
        let met = answers.iter().flat_map(|all| all.hidden.iter().filter(|it| all.is_met(it)));
        let fixed: Vec<String> =
            met.filter(|it| to_fix.contains(&it.name)).map(|it| it.name.clone()).collect();
        let lineage = answers.and_then(|answers| answers.lineage.clone()).unwrap_or_default();
        let count = |accuracy| lineage.claims.iter().filter(|it| it.accuracy == accuracy).count();
        Self {
            contestant: trial.id.contestant.clone(),
            attempt: trial.id.attempt,
            beyond: fixed.iter().filter(|name| !union.contains(name)).cloned().collect(),
            fixed,
            attribution: AttributionCounts {
                right: count(Accuracy::Right),
                wrong: count(Accuracy::Wrong),
                untied: count(Accuracy::Untied),
                missing: lineage.hunks.iter().filter(|hunk| hunk.attribution_missing).count(),
            },
            dropped: lineage.dropped.into_iter().map(|fix| fix.name).collect(),
            hunks: lineage.hunks,
            claims: lineage.claims,
        }
    }

    fn attribution_cell(&self) -> Cell {
        let AttributionCounts { right, wrong, untied, missing } = self.attribution;
        let text =
            listed(&[(right, "right"), (wrong, "wrong"), (missing, "missing"), (untied, "untied")]);
        if self.hunks.is_empty() {
            Cell::toned(text, Tone::Faint)
        } else if self.claims.is_empty() {
            Cell::toned(format!("no table, {missing} missing"), Tone::Doubtful)
        } else if wrong > 0 {
            Cell::toned(text, Tone::Bad)
        } else {
            Cell::toned(text, if missing + untied > 0 { Tone::Doubtful } else { Tone::Good })
        }
    }
}

fn name(contestant: &str, attempt: u32, with_attempt: bool) -> String {
    if with_attempt { format!("{contestant}@{attempt}") } else { contestant.to_owned() }
}

fn lead(own: usize, other: usize) -> Cell {
    match own.cmp(&other) {
        std::cmp::Ordering::Greater => Cell::toned(format!("+{}", own - other), Tone::Good),
        std::cmp::Ordering::Equal => Cell::plain("same"),
        std::cmp::Ordering::Less => Cell::toned(format!("-{}", other - own), Tone::Bad),
    }
}

/// `2 right, 1 wrong`, without what there is none of.
fn listed(counts: &[(usize, &str)]) -> String {
    let present = counts.iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = present.map(|(count, word)| format!("{count} {word}")).collect();
    if parts.is_empty() { "none".to_owned() } else { parts.join(", ") }
}
