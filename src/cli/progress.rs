//! Draws a run's events: a live line for each trial on a terminal, and plain lines elsewhere.

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{
    MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState, ProgressStyle,
};

use super::console;
use crate::record::{SandboxKind, TrialId, Verdict};
use crate::run::slurm::ClusterEvent;
use crate::run::{Event, Observer, Phase, Wait};
use crate::{report, text};

/// Beyond this many trials, a line is shown only while its trial is under way.
const MOST_STANDING_LINES: usize = 20;
/// The label of the line that counts a cluster's jobs. No trial has a space in its name.
const QUEUE: &str = "Slurm jobs";
const TICK: Duration = Duration::from_millis(120);

struct Progress {
    /// Unset where standard error is no terminal.
    screen: Option<MultiProgress>,
    lines: HashMap<String, ProgressBar>,
    /// The reasons for waiting that have had a line of their own.
    said: HashSet<String>,
    naming: Naming,
    finished: usize,
    total: usize,
}

/// A trial's label says only as much as tells it from the others.
#[derive(Default)]
struct Naming {
    with_task: bool,
    with_attempt: bool,
    width: usize,
}

/// The live lines are wiped when the last copy of this is dropped.
pub fn observer() -> Observer {
    let is_live = std::io::stderr().is_terminal() && !ProgressDrawTarget::stderr().is_hidden();
    let screen = is_live.then(MultiProgress::new);
    let progress = Mutex::new(Progress {
        screen,
        lines: HashMap::new(),
        said: HashSet::new(),
        naming: Naming::default(),
        finished: 0,
        total: 0,
    });
    Arc::new(move |event| progress.lock().unwrap_or_else(PoisonError::into_inner).draw(&event))
}

impl Progress {
    fn draw(&mut self, event: &Event<'_>) {
        match *event {
            Event::Preparing { task, step } => self.update(task, step, true),
            Event::Prepared { task } => self.remove(task),
            Event::Started { trials, all, jobs, sandbox } => {
                self.start(trials, all, &format!("{jobs} at a time"), sandbox);
            }
            Event::Phase { trial, phase } => {
                let label = self.naming.label(trial);
                if let Phase::Waiting(wait) = phase {
                    return self.wait(&label, wait);
                }
                self.update(&label, &phase.to_string(), phase.is_news());
                if matches!(phase, Phase::Copying | Phase::Working) {
                    self.lines.get(&label).map(ProgressBar::reset_elapsed);
                }
            }
            Event::Finished(trial) => {
                self.finished += 1;
                let (label, verdict) = (self.naming.label(&trial.id), Verdict::of(trial));
                let style = report::verdict_style(verdict);
                let time = trial
                    .turn
                    .seconds
                    .map(|seconds| format!(" in {}", report::duration(seconds)))
                    .unwrap_or_default();
                let cause = report::error_cause(trial)
                    .map(|cause| format!(" ({cause})"))
                    .unwrap_or_default();
                let line = format!(
                    "{label}  {style}{verdict}{style:#}{cause}{time} ({} of {})",
                    self.finished, self.total
                );
                self.finish(&label, &verdict.to_string(), Some(&line));
            }
            Event::Left(trial) => self.finish(&self.naming.label(trial), "left for resume", None),
            Event::Note(note) => self.say(&console::printable_lines(&note)),
            Event::Cluster(ref event) => self.draw_cluster(event),
        }
    }

    fn start(&mut self, trials: &[TrialId], all: &[TrialId], pace: &str, sandbox: SandboxKind) {
        let of_all = (trials.len() < all.len()).then(|| format!(" of {}", all.len()));
        let (counted, of_all) = (text::counted(trials.len(), "trial"), of_all.unwrap_or_default());
        console::say(&format!("Running {counted}{of_all}, {pace}. Sandbox: {sandbox}."));
        self.naming = Naming::of(all);
        self.total = trials.len();
        for id in trials.iter().filter(|_| trials.len() <= MOST_STANDING_LINES) {
            self.update(&self.naming.label(id), &Wait::Seat.to_string(), false);
        }
    }

    fn draw_cluster(&mut self, event: &ClusterEvent<'_>) {
        match *event {
            ClusterEvent::Started { trials, all, at_once, sandbox } => {
                let most = at_once.map_or("as many".to_owned(), |most| format!("up to {most}"));
                self.start(trials, all, &format!("{most} at a time as Slurm allows"), sandbox);
            }
            ClusterEvent::Doing { trial, doing, is_news } => {
                // Hundreds may be at work, and the line that counts them must stay in sight.
                let label = self.naming.label(trial);
                if self.lines.len() <= MOST_STANDING_LINES || self.lines.contains_key(&label) {
                    self.update(&label, &text::printable(doing), is_news);
                    self.lines.get(&label).filter(|_| is_news).map(ProgressBar::reset_elapsed);
                }
            }
            ClusterEvent::Queue { running, queued, unsubmitted } => {
                let rest = (unsubmitted > 0).then(|| format!(", {unsubmitted} still to submit"));
                let counts =
                    format!("{running} running, {queued} queued{}", rest.unwrap_or_default());
                self.update(QUEUE, &counts, false);
            }
        }
    }

    fn say(&self, line: &str) {
        match &self.screen {
            Some(screen) => screen.suspend(|| console::say(line)),
            None => console::say(line),
        }
    }

    fn wait(&mut self, label: &str, wait: Wait<'_>) {
        let doing = text::printable(&wait.to_string());
        if matches!(wait, Wait::Retry { .. }) {
            self.update(label, &doing, true);
            self.lines.get(label).map(ProgressBar::reset_elapsed);
        } else if self.lines.contains_key(label) {
            self.update(label, &doing, false);
        } else if wait != Wait::Seat && self.said.insert(doing.clone()) {
            // A thousand trials may wait for one reason, and the first speaks for them all.
            self.say(&format!("{label}  {doing}"));
        }
    }

    /// Without a terminal, only news gets a line.
    fn update(&mut self, label: &str, doing: &str, is_news: bool) {
        let Some(screen) = &self.screen else {
            if is_news {
                console::say(&format!("{label}  {doing}"));
            }
            return;
        };
        let line = self.lines.entry(label.to_owned()).or_insert_with(|| {
            let line =
                ProgressBar::new_spinner().with_style(line_style()).with_prefix(label.to_owned());
            let line = screen.add(line.with_finish(ProgressFinish::AndClear));
            line.enable_steady_tick(TICK);
            line
        });
        line.set_message(doing.to_owned());
    }

    fn finish(&mut self, label: &str, outcome: &str, line: Option<&str>) {
        match self.lines.get(label) {
            Some(standing) if self.total <= MOST_STANDING_LINES => {
                let stopped = report::duration(standing.elapsed().as_secs_f64());
                standing.set_style(style(&format!("  {{prefix}}  {stopped:>6}  {{msg}}")));
                standing.set_message(outcome.to_owned());
                standing.disable_steady_tick();
            }
            _ => {
                line.inspect(|line| self.say(line));
                self.remove(label);
            }
        }
    }

    fn remove(&mut self, label: &str) {
        if let Some(line) = self.lines.remove(label) {
            line.finish_and_clear();
        }
    }
}

impl Naming {
    fn of(trials: &[TrialId]) -> Self {
        let mut naming = Self {
            with_task: trials.windows(2).any(|pair| pair[0].task != pair[1].task),
            with_attempt: trials.iter().any(|id| id.attempt > 1),
            width: 0,
        };
        naming.width = trials.iter().map(|id| naming.label(id).chars().count()).max().unwrap_or(0);
        naming
    }

    fn label(&self, id: &TrialId) -> String {
        let task = if self.with_task { format!("{}/", id.task) } else { String::new() };
        let attempt = if self.with_attempt { format!("@{}", id.attempt) } else { String::new() };
        format!("{:width$}", format!("{task}{}{attempt}", id.contestant), width = self.width)
    }
}

fn line_style() -> ProgressStyle {
    style("{spinner} {prefix}  {time:>6}  {wide_msg}").with_key(
        "time",
        |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&report::duration(state.elapsed().as_secs_f64()));
        },
    )
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is ours")
}
