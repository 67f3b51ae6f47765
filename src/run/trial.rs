//! One trial from start to end: workspace, agent, patch, grade, record.

use std::sync::Arc;

use super::{Event, Observer, Phase};
use crate::agent::{Agent, Assignment};
use crate::files::FileError;
use crate::grade::Grader;
use crate::record::{Ending, Grade, Trial, TrialId, Turn};
use crate::sandbox;
use crate::store::RunFolder;
use crate::workspace::WorkspaceError;

/// A contestant, with all that it needs found on this machine.
pub enum Player {
    Agent(Agent),
    Saved { patch: Vec<u8>, message: Option<String> },
}

impl Player {
    pub fn memory_mb(&self) -> u64 {
        match self {
            Self::Agent(agent) => agent.memory_mb(),
            Self::Saved { .. } => 0,
        }
    }
}

pub struct PlannedTrial {
    pub id: TrialId,
    pub player: Arc<Player>,
    pub grader: Arc<Grader>,
    pub folder: RunFolder,
    pub observer: Observer,
}

/// All that crosses from the agent to grading.
pub struct Work {
    turn: Turn,
    /// Or why it could not be taken.
    patch: Result<Vec<u8>, String>,
}

impl PlannedTrial {
    fn enter(&self, phase: Phase) {
        (self.observer)(Event::Phase { trial: &self.id, phase });
    }

    /// Lets the contestant work, and saves what it made. After an interruption there is nothing to
    /// grade, and the patch is saved all the same.
    pub fn work(&self) -> Result<Option<Work>, FileError> {
        self.enter(Phase::Copying);
        let (turn, patch) = match &*self.player {
            Player::Agent(agent) => self.let_work(agent),
            Player::Saved { patch, message } => (
                Some(Turn { message: message.clone(), ..Turn::ended(Ending::Finished, None) }),
                self.replay(patch),
            ),
        };
        if let Ok(patch) = &patch {
            self.folder.save_patch(&self.id, patch)?;
        }
        let Some(turn) = turn else { return Ok(None) };
        self.folder.save_turn(&self.id, &turn)?;
        self.enter(Phase::Queued);
        Ok(Some(Work { turn, patch: patch.map_err(|error| error.to_string()) }))
    }

    fn let_work(&self, agent: &Agent) -> (Option<Turn>, Result<Vec<u8>, WorkspaceError>) {
        let (task, base) = (self.grader.task(), self.grader.base());
        let workspace = match base.workspace() {
            Ok(workspace) => workspace,
            Err(error) => {
                return (
                    (!sandbox::is_interrupted())
                        .then(|| Turn::ended(Ending::Harness, Some(error.to_string()))),
                    Err(error),
                );
            }
        };
        self.enter(Phase::Working);
        let assignment = Assignment {
            brief: &task.brief,
            time_limit: task.timeout.0,
            network: task.network,
            hosts: &task.hosts,
            scope: task.audit.scope.as_ref().map_or(&[], |scope| &scope.patterns),
            toolchain: &base.site().toolchain,
            logs: &self.folder.trial_folder(&self.id),
        };
        let turn = agent.work(workspace.enclosure(), &assignment);
        let turn = turn.map(|turn| Turn { made_commit: workspace.holds_new_commit(), ..turn });
        let patch = workspace.capture().and_then(|mut edits| {
            agent.tidy(&mut edits);
            base.snapshot().write_patch(&edits)
        });
        (turn, patch)
    }

    /// A saved patch is captured like any work, so that the same files are left out of it.
    fn replay(&self, patch: &[u8]) -> Result<Vec<u8>, WorkspaceError> {
        let base = self.grader.base();
        let Ok(edits) = base.snapshot().read_patch(patch)? else { return Ok(patch.to_vec()) };
        let workspace = base.workspace()?;
        workspace.lay(&edits)?;
        base.snapshot().write_patch(&workspace.capture()?)
    }

    pub fn grade(&self, Work { turn, patch }: Work) -> Result<(), FileError> {
        let logs = self.folder.trial_folder(&self.id).join("logs");
        let announce = |question| self.enter(Phase::Grading(question));
        let grade = patch.and_then(|patch| {
            self.grader.grade(&patch, &turn, &logs, &announce).map_err(|error| error.to_string())
        });
        if grade.is_err() && sandbox::is_interrupted() {
            return Ok(());
        }
        let sandbox = &self.grader.base().site().sandbox;
        let trial = Trial {
            id: self.id.clone(),
            sandbox: sandbox.kind(),
            network: self.grader.task().network,
            test_network: sandbox.least_network(),
            turn,
            grade: grade.unwrap_or_else(|reason| Grade::Broken { reason }),
        };
        self.folder.save_trial(&trial)?;
        (self.observer)(Event::Finished(&trial));
        Ok(())
    }
}
