//! Plans the judging of a run: each task's panel, and the judgments that it still lacks.

mod bench;
mod sitting;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Entry, Observer, Resumption, RunError, Terms, resume};
use crate::config::{Contestant, LineupFile, Task, Vocabulary};
use crate::panel::{Mask, Prompt};
use crate::record::{Judging, Judgment, Ruling, Run, SandboxKind, TaskKind};
use crate::store::{RunFolder, basis_of};
use crate::text;
use crate::workspace::Site;
use bench::Bench;
pub use sitting::Adjournment;

/// What `arena judge` was told.
pub struct Wishes<'a> {
    pub lineup: Option<&'a LineupFile>,
    pub vocabulary: &'a Vocabulary,
    /// Whether to ask again for the judgments that failed.
    pub retries_failed: bool,
}

/// All that is to be judged in a run.
pub struct Docket<'a> {
    folder: &'a RunFolder,
    resumption: Resumption<'a>,
    /// With the paths that must stay hidden.
    entries: Vec<Entry>,
    cases: Vec<Case>,
    spent_usd: f64,
}

/// One task's part of a docket.
struct Case {
    task: Task,
    bench: Bench,
    /// The stored judgments, as this bench sees them.
    judging: Judging,
    entries: usize,
    /// The pairs of an entry and a judge of its own model.
    recused: usize,
    hearings: Vec<Hearing>,
}

/// A judgment that is still to be asked for.
struct Hearing {
    /// An index into the bench's judges.
    judge: usize,
    prompt: Arc<Prompt>,
    judgment: Judgment,
}

impl<'a> Docket<'a> {
    /// It writes nothing, and starts nothing.
    pub fn read(folder: &'a RunFolder, run: &Run, wishes: &Wishes<'_>) -> Result<Self, RunError> {
        let resumption = Resumption::read(folder)?;
        let spent_usd = run.turns().filter_map(|turn| turn.usage.cost_usd).fold(0.0, |a, b| a + b);
        let mut docket =
            Self { folder, resumption, entries: Vec::new(), cases: Vec::new(), spent_usd };
        for record in &run.manifest.tasks {
            let mut entry = docket.resumption.entry(record)?;
            // An image would cost a pull, and would show a patch's judge its repository.
            if entry.task.kind != TaskKind::Question && entry.task.image.take().is_some() {
                entry.task.env.clear();
            }
            if run.trials.iter().any(|it| it.id.task == record.name && it.can_be_judged()) {
                let task = resume::frozen_task(&entry.task, record, &folder.task(&record.name))?;
                let bench = Bench::choose(&entry, folder, &mut docket.resumption, wishes)?;
                let case = docket.case(task, bench, &entry.lineup, run, wishes)?;
                docket.cases.push(case);
            }
            docket.entries.push(entry);
        }
        Ok(docket)
    }

    fn case(
        &self,
        task: Task,
        bench: Bench,
        lineup: &[Contestant],
        run: &Run,
        wishes: &Wishes<'_>,
    ) -> Result<Case, RunError> {
        // Loading the run has named the judgments that cannot be read. They are asked for again.
        let judging = self.folder.panel(&task.name).judging(
            bench.panel.clone(),
            &run.trials,
            &mut Vec::new(),
        );
        let mask = Mask::for_lineup(lineup);
        let criteria = &bench.panel.criteria;
        let (mut entries, mut recused, mut hearings) = (0, 0, Vec::new());
        for trial in run.trials.iter().filter(|it| it.id.task == task.name && it.can_be_judged()) {
            entries += 1;
            let text = self.folder.entry_text(trial)?;
            let prompt = Arc::new(Prompt::new(task.kind, &task.brief, &text, criteria, &mask));
            for (index, judge) in bench.panel.judges.iter().enumerate().take(bench.judges.len()) {
                if !judge.may_judge(&trial.id) {
                    recused += 1;
                    continue;
                }
                let stored = judging.judgment(&judge.name, &trial.id);
                let unasked =
                    Ruling::Unfinished { reason: "it was not asked".to_owned(), complaint: None };
                let ruling = match stored.map(|judgment| &judgment.ruling) {
                    None => unasked,
                    Some(Ruling::Failed { .. }) if wishes.retries_failed => unasked,
                    Some(Ruling::Failed { .. } | Ruling::Scored(_)) => continue,
                    Some(unfinished) => unfinished.clone(),
                };
                let judgment = Judgment {
                    judge: judge.name.clone(),
                    entry: trial.id.clone(),
                    basis: basis_of(judge, criteria, &trial.id, &text),
                    ruling,
                    turns: stored.map(|judgment| judgment.turns.clone()).unwrap_or_default(),
                };
                hearings.push(Hearing { judge: index, prompt: Arc::clone(&prompt), judgment });
            }
        }
        Ok(Case { task, bench, judging, entries, recused, hearings })
    }

    pub fn terms(&mut self) -> &mut Terms {
        &mut self.resumption.terms
    }

    /// Whether any trial left something to judge.
    pub fn has_entries(&self) -> bool {
        !self.cases.is_empty()
    }

    /// How many calls it takes if every reply can be used.
    pub fn calls(&self) -> usize {
        self.cases.iter().map(|case| case.hearings.len()).sum()
    }

    /// The number of calls, and how each task comes to its share.
    pub fn statement(&self) -> Vec<String> {
        let total = match self.calls() {
            0 => "Judging takes 0 calls.".to_owned(),
            calls => format!(
                "Judging takes {}, and one more for each reply that cannot be used.",
                text::counted(calls, "call")
            ),
        };
        [total].into_iter().chain(self.cases.iter().map(Case::statement)).collect()
    }

    /// Asks for every judgment that it can. An error means that no call was made.
    pub fn hear(
        mut self,
        sandbox: Option<SandboxKind>,
        observer: &Observer,
    ) -> Result<Adjournment, RunError> {
        for case in self.cases.iter_mut().filter(|case| !case.hearings.is_empty()) {
            case.bench.restore_env()?;
        }
        let save_panels = || {
            let save = |case: &Case| self.folder.panel(&case.task.name).save(&case.bench.panel);
            self.cases.iter().try_for_each(save)
        };
        if self.calls() == 0 {
            save_panels()?;
            return Ok(Adjournment::default());
        }
        let site = self.site(sandbox)?;
        let sitting = sitting::Sitting::prepare(&self, &site)?;
        save_panels()?;
        Ok(sitting.hold(observer))
    }

    fn site(&self, sandbox: Option<SandboxKind>) -> Result<Site, RunError> {
        let mut site = self.resumption.site(&self.entries, sandbox)?;
        // They tell who the contestants are.
        let lineups = self.cases.iter().flat_map(|case| case.bench.files.iter().cloned());
        site.secrets.extend(lineups.filter(|file| file.is_file()).collect::<BTreeSet<_>>());
        crate::store::cache::remember_run(&site.cache, self.folder.path())?;
        Ok(site)
    }
}

impl Case {
    fn statement(&self) -> String {
        let judges: Vec<&str> =
            self.bench.judges.iter().map(|it| it.contestant().name.as_str()).collect();
        let done = self.entries * judges.len() - self.recused - self.hearings.len();
        let stale = self.judging.stale.iter().filter(|judgment| judgment.is_finished()).count();
        let less = [(self.recused, "of their own models"), (done, "already judged")];
        let less = less
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, why)| format!("{count} {why}"));
        let less = less.reduce(|first, second| format!("{first} and {second}"));
        format!(
            "  {}: {} × {} {}{}. Judges: {}.{}",
            self.task.name,
            text::counted(judges.len(), "judge"),
            self.entries,
            if self.entries == 1 { "entry" } else { "entries" },
            less.map(|less| format!(", less {less}")).unwrap_or_default(),
            judges.join(", "),
            if stale > 0 {
                format!(" Set aside as stale: {}.", text::counted(stale, "judgment"))
            } else {
                String::new()
            }
        )
    }
}
