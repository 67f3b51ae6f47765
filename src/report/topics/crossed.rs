//! What the contestants' tests say of each other's fixes.

use schemars::JsonSchema;
use serde::Serialize;

use super::Topic;
use crate::record::{CrossedTest, Run, SetAside, TaskRecord, Trial, TrialId};
use crate::report::section::{Block, Cell, Section, Table, Tone};
use crate::text;

pub(super) const TOPIC: Topic = Topic {
    field: "cross",
    schema: schemars::SchemaGenerator::subschema_for::<Vec<CrossedTask<'_>>>,
    json: |run| super::unless_empty(&CrossedTask::of_run(run)),
    sections,
};

pub fn sections(run: &Run) -> Vec<Section> {
    CrossedTask::of_run(run).iter().map(CrossedTask::section).collect()
}

/// The others' tests that a trial fails, and what its own showed.
pub(super) fn about(run: &Run, trial: &Trial) -> Option<Section> {
    let task = CrossedTask::of(run.manifest.task(&trial.id.task)?, run)?;
    let this = TrialName::from(&trial.id);
    let concerns =
        |test: &&TestAcross<'_>| test.author == this || test.fails.iter().any(|it| it.fix == this);
    let tests: Vec<_> = task.tests.iter().filter(concerns).collect();
    (!tests.is_empty()).then(|| Section {
        title: "Tests across contestants".to_owned(),
        task: Some(trial.id.task.clone()),
        blocks: vec![task.list(&tests)],
    })
}

/// The JSON has them all.
const MOST_LISTED: usize = 20;
/// A wider matrix would not be read.
const MOST_COLUMNS: usize = 10;

/// One task of a run that `arena cross` has been through.
#[derive(Serialize, JsonSchema)]
pub struct CrossedTask<'a> {
    task: &'a str,
    /// Without one, nothing says whether a test or the fix that fails it is right.
    has_reference: bool,
    /// The fixes that the tests ran against, which were green at the time.
    fixes: Vec<TrialName<'a>>,
    tests: Vec<TestAcross<'a>>,
    /// The trials whose tests have not yet met every green fix.
    pending: Vec<TrialName<'a>>,
    #[serde(skip)]
    has_attempts: bool,
}

/// A trial of the task.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
struct TrialName<'a> {
    contestant: &'a str,
    attempt: u32,
}

/// A test that a contestant added or changed, with all of its cases.
#[derive(Serialize, JsonSchema)]
struct TestAcross<'a> {
    test: &'a str,
    author: TrialName<'a>,
    outcome: CrossOutcome,
    /// The fixes that fail it, alone and on every rerun.
    fails: Vec<ExposedFix<'a>>,
    set_aside: Option<&'a SetAside>,
    #[serde(skip)]
    met: &'a [TrialId],
}

/// What a test shows.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum CrossOutcome {
    /// The reference passes it, and a green fix does not.
    Hole,
    /// Its author's green fix passes it and another does not, with no reference to decide.
    Disputed,
    /// The fixes that fail it have been graded again since, and are no longer green.
    Closed,
    /// Every green fix passes it.
    Agreed,
    SetAside,
}

/// A fix that fails another's test.
#[derive(Serialize, JsonSchema)]
struct ExposedFix<'a> {
    #[serde(flatten)]
    fix: TrialName<'a>,
    /// The runner's.
    reason: Option<&'a str>,
    still_green: bool,
}

impl<'a> From<&'a TrialId> for TrialName<'a> {
    fn from(id: &'a TrialId) -> Self {
        Self { contestant: &id.contestant, attempt: id.attempt }
    }
}

impl<'a> CrossedTask<'a> {
    fn of_run(run: &'a Run) -> Vec<Self> {
        run.manifest.tasks.iter().filter_map(|task| Self::of(task, run)).collect()
    }

    fn of(task: &'a TaskRecord, run: &'a Run) -> Option<Self> {
        let crossings = Some(run.crossings_of(task)).filter(|it| !it.is_empty())?;
        let (green, has_reference) = (run.green_fixes(task), task.reference_sha256.is_some());
        let mut tests = Vec::new();
        for crossing in &crossings {
            tests.extend(crossing.tests.iter().map(|test| {
                TestAcross {
                    test: test.id.as_str(),
                    author: (&crossing.author).into(),
                    outcome: outcome(test, &green, has_reference),
                    fails: test
                        .failures
                        .iter()
                        .map(|failure| ExposedFix {
                            fix: (&failure.fix).into(),
                            reason: failure.reason.as_deref(),
                            still_green: green.iter().any(|fix| fix.id == failure.fix),
                        })
                        .collect(),
                    set_aside: test.set_aside.as_ref(),
                    met: &crossing.fixes,
                }
            }));
        }
        let was_met = |id: &&TrialId| crossings.iter().any(|crossing| crossing.fixes.contains(id));
        Some(Self {
            task: &task.name,
            has_reference,
            fixes: run.manifest.trials.iter().filter(was_met).map(Into::into).collect(),
            tests,
            pending: run.uncrossed(task).into_iter().map(|trial| (&trial.id).into()).collect(),
            has_attempts: run.manifest.trials.iter().any(|id| id.attempt > 1),
        })
    }

    fn name(&self, TrialName { contestant, attempt }: TrialName<'_>) -> String {
        if self.has_attempts { format!("{contestant}@{attempt}") } else { contestant.to_owned() }
    }

    fn with(&self, outcomes: &[CrossOutcome]) -> Vec<&TestAcross<'a>> {
        self.tests.iter().filter(|test| outcomes.contains(&test.outcome)).collect()
    }

    fn section(&self) -> Section {
        let mut blocks = vec![Block::Text(self.headline())];
        let failing =
            self.with(&[CrossOutcome::Hole, CrossOutcome::Disputed, CrossOutcome::Closed]);
        if !failing.is_empty() {
            blocks.push(self.list(&failing));
            blocks.extend((self.fixes.len() <= MOST_COLUMNS).then(|| Block::Table(self.matrix())));
        }
        let aside = self.with(&[CrossOutcome::SetAside]);
        if !aside.is_empty() {
            blocks.push(Block::Text("Set aside, and not counted:".to_owned()));
            blocks.push(self.list(&aside));
        }
        if !self.pending.is_empty() {
            let pending: Vec<_> = self.pending.iter().map(|&it| self.name(it)).collect();
            blocks.push(Block::Text(format!(
                "The tests of {} have not met every green fix. `arena cross` goes on with them.",
                text::some_of(&pending)
            )));
        }
        let limit = if self.has_reference {
            "A hole is a test that the reference passes and a green fix fails, alone and on every \
             rerun. Read it before you adopt it: it may ask for more than the brief does."
        } else {
            "The task has no reference, so only green trials' tests were run, and nothing says \
             whether a test or the fix that fails it is right. Read both before you adopt it."
        };
        blocks.push(Block::Note(format!("{limit} No verdict depends on this.")));
        Section {
            title: format!("Contestants test each other in {}", self.task),
            task: Some(self.task.to_owned()),
            blocks,
        }
    }

    fn headline(&self) -> String {
        let count = |outcome| self.with(&[outcome]).len();
        let counted = self.tests.len() - count(CrossOutcome::SetAside);
        let exposed = self.fixes.iter().filter(|&&fix| {
            self.tests.iter().flat_map(|test| &test.fails).any(|it| it.fix == fix && it.still_green)
        });
        let exposed: Vec<_> = exposed.map(|&fix| self.name(fix)).collect();
        let (some, holes) = (text::some_of(&exposed), count(CrossOutcome::Hole));
        let finding = if holes > 0 {
            let verb = if holes == 1 { "shows" } else { "show" };
            format!("{holes} {verb} a hole in the hidden tests, which passed {some}.")
        } else if !exposed.is_empty() {
            format!("The fixes disagree on {}, which {some} failed.", count(CrossOutcome::Disputed))
        } else if count(CrossOutcome::Closed) > 0 {
            "Every fix that fails one is no longer green.".to_owned()
        } else if counted == 0 {
            "So they say nothing of the hidden tests.".to_owned()
        } else {
            "Every green fix passes them.".to_owned()
        };
        format!(
            "{counted} of {} by contestants could be held against {}. {finding}",
            text::counted(self.tests.len(), "test"),
            text::counted(self.fixes.len(), "green trial")
        )
    }

    fn fate(&self, test: &TestAcross<'_>) -> String {
        if let Some(aside) = test.set_aside {
            return aside.reason.clone();
        }
        if test.fails.is_empty() {
            return "passes with every green fix".to_owned();
        }
        let fixes: Vec<_> = test.fails.iter().map(|it| self.name(it.fix)).collect();
        let since = if test.outcome == CrossOutcome::Closed { " (no longer green)" } else { "" };
        let reason = test.fails.iter().find_map(|it| it.reason).map(|it| format!(": {it}"));
        format!("fails with {}{since}{}", text::some_of(&fixes), reason.unwrap_or_default())
    }

    fn list(&self, tests: &[&TestAcross<'_>]) -> Block {
        let line = |it: &&TestAcross<'_>| {
            format!(
                "`{}` of {} {}",
                it.test.trim_start_matches("::"),
                self.name(it.author),
                self.fate(it)
            )
        };
        let more =
            tests.len().checked_sub(MOST_LISTED + 1).map(|more| format!("and {} more", more + 1));
        Block::List(tests.iter().take(MOST_LISTED).map(line).chain(more).collect())
    }

    /// How many of each author's tests each fix passes.
    fn matrix(&self) -> Table {
        let counted: Vec<_> = self.tests.iter().filter(|test| test.set_aside.is_none()).collect();
        let row = |tests: &[&TestAcross<'_>]| {
            let author = tests[0].author;
            let cell = |fix: &TrialName<'_>| {
                if !tests[0].met.iter().any(|id| TrialName::from(id) == *fix) {
                    return Cell::toned("not run", Tone::Faint);
                }
                let failed = tests.iter().filter(|test| test.fails.iter().any(|it| it.fix == *fix));
                let failed: Vec<&str> = failed.map(|test| test.test).collect();
                let tone = if failed.is_empty() { Tone::Good } else { Tone::Bad };
                Cell {
                    detail: (!failed.is_empty()).then(|| failed.join("\n")),
                    ..Cell::toned(format!("{}/{}", tests.len() - failed.len(), tests.len()), tone)
                }
            };
            let (task, contestant) = (self.task.to_owned(), author.contestant.to_owned());
            let trial = Some(TrialId { task, contestant, attempt: author.attempt });
            let name = Cell { trial, ..Cell::plain(self.name(author)) };
            [name].into_iter().chain(self.fixes.iter().map(cell)).collect()
        };
        let fixes = self.fixes.iter().map(|&fix| self.name(fix));
        Table {
            header: ["tests of".to_owned()].into_iter().chain(fixes).collect(),
            rows: counted.chunk_by(|one, next| one.author == next.author).map(row).collect(),
        }
    }
}

fn outcome(test: &CrossedTest, green: &[&Trial], has_reference: bool) -> CrossOutcome {
    let is_open = test.failures.iter().any(|failure| green.iter().any(|fix| fix.id == failure.fix));
    match (&test.set_aside, &test.failures[..]) {
        (Some(_), _) => CrossOutcome::SetAside,
        (None, []) => CrossOutcome::Agreed,
        _ if !is_open => CrossOutcome::Closed,
        _ if has_reference => CrossOutcome::Hole,
        _ => CrossOutcome::Disputed,
    }
}
