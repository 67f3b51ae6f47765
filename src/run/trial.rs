//! One trial from start to end: workspace, agent, patch, grade, record.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use super::combine::handout;
use super::pacer::Profile;
use super::{Event, Observer, Phase, disk};
use crate::agent::{Agent, Assignment};
use crate::files::FileError;
use crate::grade::Grader;
use crate::record::{Ending, Grade, TaskKind, Trial, TrialId, Turn};
use crate::store::{SavedTurn, TrialFolder};
use crate::workspace::{User, WorkspaceError};
use crate::{sandbox, text};

/// A contestant, with all that it needs found on this machine.
pub struct Player {
    pub profile: Profile,
    pub worker: Worker,
}

pub enum Worker {
    Agent(Box<Agent>),
    Saved { patch: Vec<u8>, message: Option<String> },
}

impl Player {
    pub fn agent(&self) -> Option<&Agent> {
        match &self.worker {
            Worker::Agent(agent) => Some(agent),
            Worker::Saved { .. } => None,
        }
    }

    /// Closes the books on a try that arena itself did not live to see end.
    pub fn close_cut_off_try(&self, folder: &TrialFolder) -> Result<(), FileError> {
        let Some(agent) = self.agent().filter(|_| folder.was_cut_off()) else {
            return Ok(());
        };
        agent.mask_logs(folder.path())?;
        folder.save_turn(&SavedTurn { turn: cut_off(agent, folder), sandbox: None })
    }
}

fn cut_off(agent: &Agent, folder: &TrialFolder) -> Turn {
    Turn { usage: agent.usage_in_logs(folder.path()), ..Turn::cut_off() }
}

pub struct PlannedTrial<'a> {
    pub id: &'a TrialId,
    pub grader: &'a Grader,
    pub folder: TrialFolder,
    pub observer: &'a Observer,
}

/// The agent's part is over. The patch, which is all else that grading gets, is in the trial's folder.
pub struct Work {
    pub saved: SavedTurn,
    /// Why the patch could not be taken.
    pub problem: Option<String>,
}

impl PlannedTrial<'_> {
    fn enter(&self, phase: Phase<'_>) {
        (self.observer)(Event::Phase { trial: self.id, phase });
    }

    /// Lets the contestant have a try, and saves what it made, even after an interruption.
    pub fn work(&self, player: &Player) -> Result<Work, FileError> {
        self.enter(Phase::Copying);
        self.folder.set_try_aside()?;
        let worked = contained(|| match &player.worker {
            Worker::Agent(agent) => self.let_work(agent),
            // The file is the answer itself, unless the lineup gives one.
            Worker::Saved { patch, message } if self.grader.task().kind == TaskKind::Question => {
                let saved = text::without_byte_order_mark(patch);
                let answer = message.as_deref().map_or(String::from_utf8_lossy(&saved), Into::into);
                let message = Some(answer.trim().to_owned());
                (Turn { message, ..Turn::ended(Ending::Finished, None) }, Ok(Vec::new()))
            }
            Worker::Saved { patch, message } => {
                let mut turn = Turn::ended(Ending::Finished, None);
                let patch = self.replay(patch, &mut turn);
                // Ctrl-C reaches git too, and the patch would seem not to apply.
                let turn = if sandbox::is_interrupted() {
                    Turn::cut_off()
                } else {
                    Turn { message: message.clone(), ..turn }
                };
                (turn, patch)
            }
        });
        let (turn, patch) = match worked {
            Ok((turn, patch)) => (turn, patch.map_err(|error| error.to_string())),
            Err(fault) => (Turn::ended(Ending::Harness, Some(fault.clone())), Err(fault)),
        };
        let own_fault = turn.ending_reason.iter().filter(|_| turn.ending == Ending::Harness);
        own_fault.chain(patch.as_ref().err()).for_each(|error| disk::heed(error));
        if let Ok(patch) = &patch {
            self.folder.save_patch(patch)?;
        }
        let sandbox = Some(self.grader.base().site().sandbox.kind());
        // It is read again for grading, and is too large to queue.
        let saved = SavedTurn { turn: Turn { trajectory: None, ..turn }, sandbox };
        self.folder.save_turn(&saved)?;
        Ok(Work { saved, problem: patch.err() })
    }

    fn let_work(&self, agent: &Agent) -> (Turn, Result<Vec<u8>, WorkspaceError>) {
        let (task, base) = (self.grader.task(), self.grader.base());
        let workspace = base.workspace(User::Agent).and_then(|workspace| {
            workspace.lay(&handout::files(task, &workspace.enclosure().host().workspace))?;
            Ok(workspace)
        });
        let workspace = match workspace {
            Ok(workspace) => workspace,
            Err(error) => {
                return (Turn::ended(Ending::Harness, Some(error.to_string())), Err(error));
            }
        };
        self.enter(Phase::Working);
        let assignment = Assignment {
            brief: &handout::brief(task, agent.reads_files()),
            is_question: task.kind == TaskKind::Question,
            time_limit: task.timeout.0,
            network: task.network,
            hosts: &task.hosts,
            scope: task.audit.scope.as_ref().map_or(&[], |scope| &scope.patterns),
            toolchain: &base.site().toolchain,
            logs: self.folder.path(),
        };
        let started = Instant::now();
        let mut turn = agent
            .work(workspace.enclosure(), &assignment)
            .unwrap_or_else(|| cut_off(agent, &self.folder));
        if !disk::had_room(started, self.folder.path()) {
            turn.ending = Ending::Harness;
            turn.ending_reason = Some("the disk filled up while it worked".to_owned());
        }
        turn.made_commit = workspace.holds_new_commit();
        let patch = workspace.capture().and_then(|mut edits| {
            self.grader.leave_out_products(&mut edits);
            handout::leave_out(task, &mut edits);
            agent.tidy(&mut edits);
            base.snapshot().write_patch(&edits)
        });
        (turn, patch)
    }

    /// A saved patch is captured like any work, so that the same files are left out of it.
    fn replay(&self, patch: &[u8], turn: &mut Turn) -> Result<Vec<u8>, WorkspaceError> {
        let base = self.grader.base();
        let Ok(applied) = base.snapshot().read_saved_patch(patch)? else {
            return Ok(patch.to_vec());
        };
        turn.liberties = applied.liberties;
        let workspace = base.workspace(User::Tests)?;
        workspace.lay(&applied.edits)?;
        let mut edits = workspace.capture()?;
        self.grader.leave_out_products(&mut edits);
        base.snapshot().write_patch(&edits)
    }

    /// Leaves no record after an interruption, which may have failed any step of the grading.
    pub fn grade(&self, Work { mut saved, problem }: Work) -> Result<(), FileError> {
        self.folder.clear_grading()?;
        let started = Instant::now();
        saved.turn.trajectory = self.folder.trajectory();
        let grade = problem.map_or_else(|| self.grade_saved_patch(&saved.turn), Err);
        grade.as_ref().err().inspect(|error| disk::heed(error));
        if !disk::had_room(started, &self.folder.logs()) || sandbox::is_interrupted() {
            return Ok(());
        }
        self.record(saved, grade)
    }

    fn grade_saved_patch(&self, turn: &Turn) -> Result<Grade, String> {
        let patch = self.folder.patch().map_err(|error| error.to_string())?;
        let announce = |question| self.enter(Phase::Grading(question));
        contained(|| self.grader.grade(&patch, turn, &self.folder.logs(), &announce))?
            .map_err(|error| error.to_string())
    }

    /// Records that it was not started, since another trial found the contestant's login refused.
    pub fn record_refused_login(&self, reason: &str) -> Result<(), FileError> {
        self.folder.set_try_aside()?;
        let turn = Turn::ended(
            Ending::Auth,
            Some(format!("not started, as the login was refused: {reason}")),
        );
        let grade = self.grader.grade(&[], &turn, &self.folder.logs(), &|_| ());
        self.record(SavedTurn { turn, sandbox: None }, grade.map_err(|error| error.to_string()))
    }

    fn record(&self, saved: SavedTurn, grade: Result<Grade, String>) -> Result<(), FileError> {
        let sandbox = &self.grader.base().site().sandbox;
        let trial = Trial {
            id: self.id.clone(),
            sandbox: saved.sandbox.unwrap_or(sandbox.kind()),
            network: self.grader.task().network,
            test_network: sandbox.least_network(),
            turn: saved.turn,
            grade: grade.unwrap_or_else(|reason| Grade::Broken { reason }),
            earlier_tries: self.folder.earlier_tries(),
        };
        self.folder.save_record(&trial)?;
        (self.observer)(Event::Finished(&trial));
        Ok(())
    }
}

/// A bug of ours that one contestant's work sets off costs that trial, and not the run.
pub(super) fn contained<T>(step: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(step)).map_err(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        format!("a bug in arena: {message}")
    })
}
