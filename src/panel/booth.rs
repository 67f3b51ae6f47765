//! One call to a judge, in an empty workspace, confined as a contestant is in a trial.

use std::path::Path;

use super::{Prompt, reply};
use crate::agent::{Agent, Assignment};
use crate::config::{Source, Task};
use crate::files::{self, FileError};
use crate::record::{Ending, Judgment, Network, Ruling, Turn};
use crate::store::PanelFolder;
use crate::workspace::{Base, Site, User, WorkspaceError};

/// Where one task's judges work. It has the task's limits, and none of its files.
pub struct Booth {
    task: Task,
    base: Base,
    folder: PanelFolder,
}

impl Booth {
    pub fn open(task: &Task, site: &Site, folder: PanelFolder) -> Result<Self, WorkspaceError> {
        let bare = Task {
            source: Source::Nothing,
            setup: None,
            test: None,
            hidden_test_command: None,
            ..task.clone()
        };
        Ok(Self { base: Base::prepare(&bare, site, &|_| ())?, task: bare, folder })
    }

    pub fn base(&self) -> &Base {
        &self.base
    }

    /// Makes the judgment's next call, and saves it with that call as its last turn.
    pub fn hear(
        &self,
        judge: &Agent,
        network: Network,
        prompt: &Prompt,
        judgment: &mut Judgment,
    ) -> Result<(), FileError> {
        let cut_off = |logs: &Path| Turn { usage: judge.usage_in_logs(logs), ..Turn::cut_off() };
        let mut logs = self.folder.next_logs(judgment);
        // arena itself was killed during these calls.
        while logs.exists() {
            judge.mask_logs(&logs)?;
            judgment.turns.push(cut_off(&logs));
            logs = self.folder.next_logs(judgment);
        }
        files::create_folder(&logs)?;

        let complaint = match &judgment.ruling {
            Ruling::Unfinished { complaint, .. } => complaint.clone(),
            Ruling::Scored(_) | Ruling::Failed { .. } => None,
        };
        let assignment = Assignment {
            brief: &prompt.text(complaint.as_deref()),
            is_question: true,
            time_limit: self.task.timeout.0,
            network,
            hosts: &self.task.hosts,
            scope: &[],
            toolchain: &self.base.site().toolchain,
            logs: &logs,
        };
        let turn = match self.base.workspace(User::Agent) {
            Ok(room) => judge.work(room.enclosure(), &assignment).unwrap_or_else(|| cut_off(&logs)),
            Err(error) => Turn::ended(Ending::Harness, Some(error.to_string())),
        };
        judgment.ruling = ruling(&turn, prompt, complaint);
        judgment.turns.push(Turn { trajectory: None, ..turn });
        self.folder.save_judgment(judgment)
    }
}

fn ruling(turn: &Turn, prompt: &Prompt, complaint: Option<String>) -> Ruling {
    let ending =
        turn.ending_reason.as_ref().map(|why| format!("its ending was `{}`: {why}", turn.ending));
    if !turn.ending_is_own() {
        return Ruling::Unfinished { reason: ending.unwrap_or(turn.ending.to_string()), complaint };
    }
    let reply = turn.message.as_deref().unwrap_or_default();
    let problem = match reply::read(reply, &prompt.entry, &prompt.criteria) {
        Ok(marks) => return Ruling::Scored(marks),
        Err(problem) => problem,
    };
    let reason = ending.unwrap_or(format!("its reply could not be used: {problem}"));
    // A second call would spend the judge's budget twice.
    if complaint.is_some() || turn.ending == Ending::Budget {
        Ruling::Failed { reason }
    } else {
        Ruling::Unfinished { reason, complaint: Some(problem) }
    }
}
