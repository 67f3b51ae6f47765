//! Runs one command on one fresh tree.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::GradeError;
use super::recall::{Inputs, Recall};
use crate::change::laid_over;
use crate::config::Task;
use crate::files::{self, FileContext};
use crate::logs;
use crate::patch::FileEdit;
use crate::record::{Network, TestId};
use crate::suite::{self, Results, TestRun};
use crate::text;
use crate::workspace::{Base, User, WorkspaceError};

/// How many tests may take the process down before the rest are left unreported.
const MOST_RESTARTS: usize = 10;

/// Where the sandbox cannot give each test run a network of its own, they share the host's ports.
static HOST_PORTS: RwLock<()> = RwLock::new(());

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub script: String,
    /// Unset until the baseline has shown which one it is.
    pub runner: Option<String>,
    pub time_limit: Duration,
}

/// Sets of edits, laid over a base one after the other.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub base: &'a Base,
    pub layers: &'a [&'a [FileEdit]],
}

impl<'a> Tree<'a> {
    /// The layers as they are laid. Of two, the second is the hidden files.
    fn adapted(self) -> Vec<Cow<'a, [FileEdit]>> {
        match self.layers {
            [source, hidden] => vec![Cow::from(*source), laid_over(source, hidden).into()],
            layers => layers.iter().copied().map(Cow::from).collect(),
        }
    }

    /// For a run on it that left no report: what it printed, and how to see that again. The tree
    /// is saved as a patch beside the log.
    pub fn explain_silence(self, results: &Results) -> Result<Option<String>, GradeError> {
        let Some(abort) = results.abort.as_ref().filter(|_| results.is_silent()) else {
            return Ok(None);
        };
        let workspace = self.base.workspace(User::Tests)?;
        self.adapted().iter().try_for_each(|edits| workspace.lay(edits))?;
        let patch = results.log.with_extension("patch");
        files::write(&patch, self.base.snapshot().write_patch(&workspace.capture()?)?)?;
        let patch = std::path::absolute(&patch).cannot("find", &patch)?;
        let patch = patch.to_string_lossy();
        let patch = text::shell_word(&patch);
        Ok(Some(format!(
            "No test report: {abort}. Its output ends:\n{}\nTo see it yourself, run this in a \
             checkout of the base, after `setup`:\n{}",
            text::quoted_tail(&logs::end(&results.log)?),
            text::quoted_command(&format!("git apply {patch}\n{}", results.command)),
        )))
    }
}

pub struct Bench {
    pub task: Task,
    pub base: Base,
    pub recall: Recall,
}

impl Bench {
    pub fn new(task: Task, base: Base) -> Self {
        Self { task, base, recall: Recall::default() }
    }

    /// The base, with these layers.
    pub fn tree<'a>(&'a self, layers: &'a [&'a [FileEdit]]) -> Tree<'a> {
        Tree { base: &self.base, layers }
    }

    /// A base of its own for a patch that changes dependencies, which needs `setup` again.
    pub fn base_for(&self, patch: &[FileEdit]) -> Result<Option<Base>, GradeError> {
        if !self.base.needs_setup_for(patch) {
            return Ok(None);
        }
        match self.base.set_up_with(patch.to_vec()) {
            Err(WorkspaceError::Command { exit, tail, .. }) => {
                // An outage of the package index is not the patch's doing.
                self.base.try_setup_again()?;
                Err(GradeError::BreaksSetup { exit, tail })
            }
            base => Ok(Some(base?)),
        }
    }

    /// As [`Self::run`], unless another patch has just asked the same. A rerun must not come here.
    pub fn answer(
        &self,
        command: &Command,
        tree: Tree<'_>,
        only: Option<&BTreeSet<TestId>>,
        log: &Path,
    ) -> Result<Results, GradeError> {
        let run = || self.run_with_free_ports(command, tree, only, log);
        let first = self.recall.answer(Inputs::of(command, tree, only), log, run)?;
        self.run_stranded(first, command, tree, log)
    }

    pub fn run(
        &self,
        command: &Command,
        tree: Tree<'_>,
        only: Option<&BTreeSet<TestId>>,
        log: &Path,
    ) -> Result<Results, GradeError> {
        self.run_stranded(self.run_with_free_ports(command, tree, only, log)?, command, tree, log)
    }

    /// A test that kills the process fails alone: the tests after it are run in a new one.
    fn run_stranded(
        &self,
        mut results: Results,
        command: &Command,
        tree: Tree<'_>,
        log: &Path,
    ) -> Result<Results, GradeError> {
        let command = Command { runner: Some(results.runner.clone()), ..command.clone() };
        for restart in 1..=MOST_RESTARTS {
            let stranded = results.stranded();
            if stranded.is_empty() {
                break;
            }
            let log = numbered(log, "restart", restart);
            results.resume_with(self.run_with_free_ports(&command, tree, Some(&stranded), &log)?);
        }
        Ok(results)
    }

    fn run_with_free_ports(
        &self,
        command: &Command,
        tree: Tree<'_>,
        only: Option<&BTreeSet<TestId>>,
        log: &Path,
    ) -> Result<Results, GradeError> {
        let beside_others = HOST_PORTS.read().unwrap_or_else(PoisonError::into_inner);
        let results = self.run_once(command, tree, only, log)?;
        drop(beside_others);
        let shares_ports = self.base.site().sandbox.least_network() == Network::Open;
        if shares_ports
            && results.exit_code != Some(0)
            && String::from_utf8_lossy(&logs::whole(log)?.0).contains("already in use")
        {
            let _alone = HOST_PORTS.write().unwrap_or_else(PoisonError::into_inner);
            return self.run_once(command, tree, only, log);
        }
        Ok(results)
    }

    fn run_once(
        &self,
        command: &Command,
        tree: Tree<'_>,
        only: Option<&BTreeSet<TestId>>,
        log: &Path,
    ) -> Result<Results, GradeError> {
        let workspace = tree.base.workspace(User::Tests)?;
        tree.adapted().iter().try_for_each(|edits| workspace.lay(edits))?;
        let test_run = TestRun {
            command: &command.script,
            runner: command.runner.as_deref().and_then(suite::runner_named),
            only,
            time_limit: command.time_limit,
            log: log.to_owned(),
        };
        let mut results = suite::run(workspace.enclosure(), &test_run)?;
        if tree.layers.is_empty() {
            results.products = workspace.new_paths()?;
        }

        let own_folders = workspace.enclosure().host().all();
        let is_anothers = |folder: &Path| {
            folder.starts_with(&self.base.site().cache)
                && !own_folders.iter().any(|own| folder.starts_with(own))
        };
        match results.installed_copies.iter().find(|(_, folder)| is_anothers(Path::new(folder))) {
            Some((package, folder)) => {
                Err(GradeError::SharedInstall { package: package.clone(), folder: folder.clone() })
            }
            None => Ok(results),
        }
    }
}

/// `tests.log` becomes `tests-rerun-1.log`.
pub fn numbered(log: &Path, occasion: &str, number: usize) -> PathBuf {
    log.with_file_name(format!(
        "{}-{occasion}-{number}.log",
        log.file_stem().unwrap_or_default().display()
    ))
}
