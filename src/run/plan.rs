//! Everything that comes before the first agent starts, and that can still refuse the run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::trial::Player;
use super::{Event, Observer, RunError, memory};
use crate::agent::Agent;
use crate::config::{Contestant, Entrant, RUNS_FOLDER, Task};
use crate::files::FileContext;
use crate::grade::{GradeError, Grader, Measure};
use crate::record::{FORMAT, Manifest, Network, SandboxKind, TaskRecord, TrialId};
use crate::sandbox::{Sandbox, Toolchain};
use crate::store::{FrozenTask, RunFolder};
use crate::workspace::{self, Site, WorkspaceError};
use crate::{audit, digest, files};

/// A task, and who attempts it.
pub struct Entry {
    pub task: Task,
    pub lineup: Vec<Contestant>,
}

pub struct Plan {
    pub(super) stages: Vec<Stage>,
    pub(super) jobs: usize,
    pub(super) sandbox: SandboxKind,
}

/// One task's part of a plan.
pub(super) struct Stage {
    pub grader: Arc<Grader>,
    pub trials: Vec<(TrialId, Arc<Player>)>,
    lineup: Vec<Contestant>,
}

/// Picks the sandbox, and lists what it must keep from the contestants of these entries.
pub fn site_for(
    entries: &[Entry],
    sandbox: Option<SandboxKind>,
    out: Option<&Path>,
) -> Result<Site, RunError> {
    let cache = workspace::cache_folder()?;
    let mut secrets = vec![cache.clone()];
    let mut repositories: Vec<PathBuf> =
        [Path::new(RUNS_FOLDER)].into_iter().chain(out).map(Path::to_owned).collect();
    for Entry { task, lineup } in entries {
        let all_hidden_tests = task
            .hidden_tests
            .iter()
            .filter_map(|path| path.parent())
            .filter(|folder| folder.ends_with("hidden-tests"));
        let patches = lineup.iter().chain(&task.contestants).filter_map(|contestant| {
            match &contestant.entrant {
                Entrant::Patch { path, .. } => Some(path),
                _ => None,
            }
        });
        secrets.extend(all_hidden_tests.map(Path::to_owned));
        secrets.extend(
            [&task.file]
                .into_iter()
                .chain(&task.hidden_tests)
                .chain(&task.reference)
                .chain(patches)
                .cloned(),
        );

        let source = task.source.local_path();
        let holders = [&task.file]
            .into_iter()
            .chain(&task.hidden_tests)
            .chain(&source)
            .flat_map(|path| path.ancestors());
        repositories.extend(holders.map(|folder| folder.join(".git")).filter(|git| git.exists()));
        repositories.extend(task.file.ancestors().nth(2).map(|project| project.join(RUNS_FOLDER)));
        repositories.extend(source);
    }
    secrets.retain(|path| path.is_absolute());
    secrets.sort();
    secrets.dedup();
    Ok(Site {
        sandbox: Sandbox::select(sandbox)?,
        toolchain: Toolchain::discover(),
        cache,
        secrets,
        repositories,
    })
}

/// Gets one task ready to grade, and says how that is going.
pub fn prepare(
    task: &Task,
    site: &Site,
    measure: Measure,
    observer: &Observer,
) -> Result<Grader, GradeError> {
    let grader = Grader::prepare(task, site, measure, &|step| {
        observer(Event::Preparing { task: &task.name, step });
    });
    observer(Event::Prepared { task: &task.name });
    grader
}

impl Plan {
    /// With no `jobs`, all trials start together, as far as memory allows.
    pub fn new(
        entries: Vec<Entry>,
        site: &Site,
        attempts: u32,
        jobs: Option<usize>,
        observer: &Observer,
    ) -> Result<Self, RunError> {
        // A missing agent is found at once, and not after an hour of setting up.
        let players =
            entries.iter().map(|entry| players(entry, site)).collect::<Result<Vec<_>, _>>()?;
        let hungriest =
            players.iter().flatten().map(|player| player.memory_mb()).max().unwrap_or(0);

        let is_alone = entries.len() == 1;
        let mut stages = Vec::new();
        for (Entry { task, lineup }, players) in entries.into_iter().zip(players) {
            let grader = prepare(&task, site, Measure::UnlessCached, observer)
                .map_err(|cause| RunError::Task { task: task.name.clone(), cause })?;
            expect_programs(&players, &grader)?;
            if !is_alone {
                grader.base().release_workspaces();
            }
            let mut trials = Vec::new();
            for attempt in 1..=attempts {
                let id = |contestant: &Contestant| TrialId {
                    task: task.name.clone(),
                    contestant: contestant.name.clone(),
                    attempt,
                };
                trials.extend(lineup.iter().map(id).zip(players.iter().cloned()));
            }
            stages.push(Stage { grader: Arc::new(grader), trials, lineup });
        }
        let trials: usize = stages.iter().map(|stage| stage.trials.len()).sum();
        let jobs = jobs.unwrap_or_else(|| memory::room_for_agents(hungriest)).min(trials);
        Ok(Self { stages, jobs, sandbox: site.sandbox.kind() })
    }

    pub(super) fn trial_ids(&self) -> Vec<TrialId> {
        self.stages.iter().flat_map(|stage| &stage.trials).map(|(id, _)| id.clone()).collect()
    }

    /// Creates the run's folder, with its manifest and the tasks' frozen files.
    pub fn save(&self, out: Option<&Path>) -> Result<RunFolder, RunError> {
        let started = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let folder = RunFolder::create(out, &started)?;
        let save_task = |stage: &Stage| {
            stage
                .save(&folder)
                .map_err(|cause| RunError::Task { task: stage.grader.task().name.clone(), cause })
        };
        folder.save_manifest(&Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            rules: audit::rule_ids().into_iter().map(str::to_owned).collect(),
            started,
            jobs: self.jobs,
            tasks: self.stages.iter().map(save_task).collect::<Result<_, _>>()?,
            trials: self.trial_ids(),
        })?;
        Ok(folder)
    }
}

impl Stage {
    fn save(&self, folder: &RunFolder) -> Result<TaskRecord, GradeError> {
        let (task, base, key) = (self.grader.task(), self.grader.base(), self.grader.key());
        let hidden_tests = base.snapshot().write_patch(&key.hidden)?;
        let reference =
            key.reference.as_ref().map(|edits| base.snapshot().write_patch(edits)).transpose()?;
        let frozen = FrozenTask {
            name: &task.name,
            brief: &task.brief,
            hidden_tests: &hidden_tests,
            reference: reference.as_deref(),
        };
        folder.save_task(&frozen)?;
        Ok(TaskRecord {
            name: task.name.clone(),
            kind: task.kind,
            commit: base.commit().map(str::to_owned),
            base: base.snapshot().id(),
            brief_sha256: digest::sha256(&task.brief),
            hidden_tests_sha256: digest::sha256(&hidden_tests),
            runner: self.grader.baseline().test_gate().and_then(|gate| gate.command.runner.clone()),
            notes: self.grader.notes(),
            definition: serde_json::to_value(task).cannot("record", &task.file)?,
            lineup: serde_json::to_value(&self.lineup).cannot("record", &task.file)?,
        })
    }
}

fn expect_programs(players: &[Arc<Player>], grader: &Grader) -> Result<(), RunError> {
    for player in players {
        if let Player::Agent(agent) = &**player
            && agent.may_be_missing()
        {
            let failed = |cause: WorkspaceError| RunError::Task {
                task: grader.task().name.clone(),
                cause: cause.into(),
            };
            agent.expect_in(grader.base().workspace().map_err(failed)?.enclosure())?;
        }
    }
    Ok(())
}

fn players(Entry { task, lineup }: &Entry, site: &Site) -> Result<Vec<Arc<Player>>, RunError> {
    if task.network == Network::None && site.sandbox.least_network() != Network::None {
        return Err(RunError::Network { task: task.name.clone(), sandbox: site.sandbox.kind() });
    }
    let search_path =
        task.env.get("PATH").or(site.toolchain.env.get("PATH")).map_or("", String::as_str);
    let player = |contestant: &Contestant| {
        Ok(Arc::new(match &contestant.entrant {
            Entrant::Patch { path, message } => {
                Player::Saved { patch: files::read(path)?, message: message.clone() }
            }
            Entrant::Command { command, folder } => {
                Player::Agent(Agent::command(contestant, command, folder, search_path)?)
            }
            Entrant::Agent(settings) => Player::Agent(Agent::built_in(contestant, settings)?),
        }))
    };
    lineup.iter().map(player).collect()
}
