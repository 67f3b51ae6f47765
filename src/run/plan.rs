//! Everything that comes before the first agent starts, and that can still refuse the run.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::pacer::Profile;
use super::terms::Origin;
use super::trial::{Player, Worker};
use super::unsound::Unsound;
use super::{Event, Observer, RunError, Terms, disk, images, patch_sets, regrade, resume};
use crate::agent::Agent;
use crate::config::{Carried, Contestant, Entrant, RUNS_FOLDER, Source, Task};
use crate::files::{FileContext, FileError};
use crate::grade::{GradeError, Grader, Measure};
use crate::patch::FileEdit;
use crate::record::{
    Environment, FORMAT, Manifest, Network, SandboxKind, SkippedTask, TaskRecord, TrialId,
};
use crate::sandbox::{Sandbox, Toolchain};
use crate::store::{FrozenTask, KeyPart, RunFolder, RunLock, SavedTurn, cache};
use crate::workspace::{self, Base, Site, User, WorkspaceError};
use crate::{audit, digest, files};

/// A task, and who attempts it.
pub struct Entry {
    pub task: Task,
    pub lineup: Vec<Contestant>,
}

/// What is to be done for one task.
pub(super) struct Order {
    pub task: Task,
    /// The contestants that have a try to come.
    pub lineup: Vec<Contestant>,
    /// A trial with a saved turn needs only grading.
    pub trials: Vec<(TrialId, Option<Box<SavedTurn>>)>,
    /// What a run that is resumed knows of the task.
    pub recorded: Option<TaskRecord>,
}

pub struct Plan {
    pub(super) stages: Vec<Stage>,
    /// Those too that an earlier start has finished.
    pub(super) all_trials: Vec<TrialId>,
    pub(super) jobs: usize,
    pub(super) site: Site,
    pub(super) terms: Terms,
    skipped: Vec<SkippedTask>,
}

/// One task's part of a plan.
pub(super) struct Stage {
    pub grader: Grader,
    pub trials: Vec<(TrialId, Step)>,
    lineup: Vec<Contestant>,
    players: Vec<Arc<Player>>,
    environment: Option<Environment>,
}

/// Where a trial begins.
pub(super) enum Step {
    Play(Arc<Player>),
    Grade(Box<SavedTurn>),
}

/// Picks the sandbox, and lists what it must keep from the contestants of these entries.
pub fn site_for(
    entries: &[Entry],
    sandbox: Option<SandboxKind>,
    out: Option<&Path>,
) -> Result<Site, RunError> {
    let cache = workspace::cache_folder()?;
    cache::sweep(&cache);
    let mut secrets = vec![cache.clone()];
    let mut repositories: Vec<PathBuf> =
        [Path::new(RUNS_FOLDER)].into_iter().chain(out).map(Path::to_owned).collect();
    repositories.extend(cache::known_runs(&cache));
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
    patch_sets::condense(&mut secrets);
    repositories.sort();
    repositories.dedup();
    let mut toolchain = Toolchain::discover();
    if entries.iter().any(|entry| entry.task.from_bundle.is_some()) {
        toolchain.drop_credentials();
        toolchain.network_env.retain(|_, proxy| !proxy.contains('@'));
    }
    Ok(Site {
        sandbox: Sandbox::select(images::sandbox_for(entries, sandbox)?)?,
        toolchain,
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
    pub fn new(
        entries: Vec<Entry>,
        site: Site,
        attempts: u32,
        terms: Terms,
        out: Option<&Path>,
        observer: &Observer,
    ) -> Result<Self, RunError> {
        let order = |Entry { task, lineup }| {
            let mut trials = Vec::new();
            for attempt in 1..=attempts {
                trials.extend(lineup.iter().map(|contestant: &Contestant| {
                    let (task, contestant) = (task.name.clone(), contestant.name.clone());
                    (TrialId { task, contestant, attempt }, None)
                }));
            }
            Order { task, lineup, trials, recorded: None }
        };
        let entries = patch_sets::deal(entries, observer)?;
        let orders: Vec<Order> = entries.into_iter().map(order).collect();
        let all = orders.iter().flat_map(|order| &order.trials).map(|(id, _)| id.clone()).collect();
        note_idle_limits(&orders, &terms, observer);
        Self::from_orders(orders, all, site, terms, out, observer)
    }

    pub(super) fn from_orders(
        orders: Vec<Order>,
        mut all_trials: Vec<TrialId>,
        site: Site,
        terms: Terms,
        out: Option<&Path>,
        observer: &Observer,
    ) -> Result<Self, RunError> {
        // A missing agent is found at once, and not after an hour of setting up.
        let players =
            orders.iter().map(|order| players(order, &site)).collect::<Result<Vec<_>, _>>()?;
        let agents = players.iter().flatten().filter_map(|player| player.agent());
        let hungriest = agents.map(Agent::memory_mb).max().unwrap_or(0);
        disk::watch(&[&site.cache, out.unwrap_or(Path::new(RUNS_FOLDER)), &std::env::temp_dir()])?;

        images::note_mixture(&orders, &site, observer);
        let is_alone = orders.len() == 1;
        let (mut stages, mut unsound) = (Vec::new(), Unsound::default());
        for (order, players) in orders.into_iter().zip(players) {
            let is_new = order.recorded.is_none();
            let stage = match Stage::prepare(order, players, &site, observer) {
                Err(error) if is_new && !is_alone => {
                    unsound.add(error, observer)?;
                    continue;
                }
                stage => stage?,
            };
            if !is_alone {
                stage.grader.release();
            }
            stages.push(stage);
        }
        let skipped = unsound.settle(stages.len(), terms.skips_unsound)?;
        all_trials.retain(|id| skipped.iter().all(|it| it.task != id.task));
        let trials: usize = stages.iter().map(|stage| stage.trials.len()).sum();
        let jobs = terms.seats(hungriest);
        Ok(Self { stages, all_trials, jobs: jobs.min(trials).max(1), site, terms, skipped })
    }

    pub(super) fn trial_ids(&self) -> Vec<TrialId> {
        self.stages.iter().flat_map(|stage| &stage.trials).map(|(id, _)| id.clone()).collect()
    }

    /// Creates the run's folder, with the tasks' frozen files and, last, its manifest.
    pub fn save(&self, out: Option<&Path>) -> Result<(RunFolder, RunLock), RunError> {
        let started = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let (folder, lock) = RunFolder::create(out, &started)?;
        self.remember(&folder)?;
        let origin = Origin {
            folder: folder.path().canonicalize().cannot("find", folder.path())?,
            sandbox: Some(self.site.sandbox.kind()),
            secrets: self.site.secrets.clone(),
        };
        let terms = Terms { origin, ..self.terms.clone() };
        let save_task = |stage: &Stage| {
            stage.save(&folder).map_err(|cause| RunError::in_task(stage.grader.task(), cause))
        };
        folder.save_manifest(&Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            rules: audit::rule_ids().into_iter().map(str::to_owned).collect(),
            started,
            jobs: self.jobs,
            tasks: patch_sets::save_side_by_side(&self.stages, save_task)?,
            trials: self.all_trials.clone(),
            terms: serde_json::to_value(terms).cannot("record", folder.path())?,
            regrades: Vec::new(),
            skipped: self.skipped.clone(),
        })?;
        Ok((folder, lock))
    }

    pub(super) fn remember(&self, folder: &RunFolder) -> Result<(), FileError> {
        cache::remember_run(&self.site.cache, folder.path())
    }
}

impl Stage {
    fn prepare(
        Order { task, lineup, trials, recorded }: Order,
        players: Vec<Arc<Player>>,
        site: &Site,
        observer: &Observer,
    ) -> Result<Self, RunError> {
        if let Some(record) = &recorded {
            resume::expect_same_base(&task, record, site, observer)?;
        }
        let grader = prepare(&task, site, Measure::UnlessCached, observer)
            .map_err(|cause| RunError::in_task(&task, cause))?;
        if let Some(record) = &recorded {
            resume::expect_same_key(&grader, record)?;
        }
        for note in grader.base().notes() {
            observer(Event::Note(&format!("{}: {note}", task.name)));
        }
        expect_programs(&players, &grader)?;

        let with_step = |(id, saved): (TrialId, Option<Box<SavedTurn>>)| {
            let place = lineup.iter().position(|contestant| contestant.name == id.contestant);
            match (saved, place) {
                (Some(saved), _) => Ok((id, Step::Grade(saved))),
                (None, Some(place)) => Ok((id, Step::Play(Arc::clone(&players[place])))),
                (None, None) => Err(RunError::NoContestant(id)),
            }
        };
        let trials = trials.into_iter().map(with_step).collect::<Result<_, _>>()?;
        // It is only for readers, and a run can do without it.
        let environment = workspace::environment_of(&task, grader.base()).ok();
        regrade::note_differences(&task, recorded.as_ref(), environment.as_ref(), observer);
        Ok(Self { grader, trials, lineup, players, environment })
    }

    fn save(&self, folder: &RunFolder) -> Result<TaskRecord, GradeError> {
        let task = self.grader.task();
        let frozen = folder.task(&task.name);
        frozen.save_brief(&task.brief)?;
        frozen.save_inputs(&task.inputs)?;
        for (contestant, player) in self.lineup.iter().zip(&self.players) {
            if let Worker::Saved { patch, .. } = &player.worker {
                frozen.save_entry(&contestant.name, patch)?;
            }
        }
        let lineup = serde_json::to_value(&self.lineup).cannot("record", &task.file)?;
        let mut record = freeze(&self.grader, &frozen, lineup, self.environment.clone())?;
        // The bundle that it came in is unpacked only for now.
        if let Source::Carried(carried) = &task.source {
            let archive = frozen.save_source(&carried.archive)?;
            let source = Source::Carried(Carried { archive, ..carried.clone() });
            record.definition["source"] =
                serde_json::to_value(source).cannot("record", &task.file)?;
        }
        Ok(record)
    }
}

/// Saves the hidden tests and the reference, and gives the task's record.
pub(super) fn freeze(
    grader: &Grader,
    frozen: &FrozenTask,
    lineup: serde_json::Value,
    environment: Option<Environment>,
) -> Result<TaskRecord, GradeError> {
    let (task, base, key) = (grader.task(), grader.base(), grader.key());
    let save_part = |part, edits: &[FileEdit]| -> Result<String, GradeError> {
        let patch = base.snapshot().write_patch(edits)?;
        frozen.save_key_part(part, edits, &patch)?;
        Ok(digest::sha256(patch))
    };
    let reference = key.reference.as_ref().map(|edits| save_part(KeyPart::Reference, edits));
    Ok(TaskRecord {
        name: task.name.clone(),
        kind: task.kind,
        commit: base.commit().map(str::to_owned),
        image_id: base.site().sandbox.image_id().map(str::to_owned),
        base: base.snapshot().id(),
        brief_sha256: digest::sha256(&task.brief),
        hidden_tests_sha256: save_part(KeyPart::HiddenTests, &key.hidden)?,
        reference_sha256: reference.transpose()?,
        runner: grader.baseline().test_gate().and_then(|gate| gate.command.runner.clone()),
        notes: grader.notes(),
        definition: serde_json::to_value(task).cannot("record", &task.file)?,
        lineup,
        environment,
    })
}

/// A mistyped prefix would otherwise limit nothing, in silence.
fn note_idle_limits(orders: &[Order], terms: &Terms, observer: &Observer) {
    let contestants = orders.iter().flat_map(|order| &order.lineup);
    let models: Vec<&str> = contestants.filter_map(Contestant::model).collect();
    for limit in &terms.limits {
        if !models.is_empty() && !models.iter().any(|model| limit.covers(model)) {
            let name = limit.name();
            observer(Event::Note(&format!(
                "No model starts with `{name}`, so its limits are unused."
            )));
        }
    }
}

/// The base alone, with no baseline.
pub fn prepare_base(task: &Task, site: &Site, observer: &Observer) -> Result<Base, WorkspaceError> {
    let announce = |step: &str| observer(Event::Preparing { task: &task.name, step });
    let base = Base::prepare(task, site, &announce);
    observer(Event::Prepared { task: &task.name });
    base
}

fn expect_programs(players: &[Arc<Player>], grader: &Grader) -> Result<(), RunError> {
    let agents = players.iter().filter_map(|player| player.agent());
    if grader.task().image.is_some() {
        return images::expect_to_start(agents, grader);
    }
    for agent in agents.filter(|agent| agent.may_be_missing()) {
        let workspace = grader.base().workspace(User::Nobody);
        agent.expect_in(
            workspace.map_err(|cause| RunError::in_task(grader.task(), cause))?.enclosure(),
        )?;
    }
    Ok(())
}

fn players(Order { task, lineup, .. }: &Order, site: &Site) -> Result<Vec<Arc<Player>>, RunError> {
    let (name, network) = (task.name.clone(), task.network);
    if !lineup.is_empty() && task.image.is_none() && !site.sandbox.can_enforce(network) {
        return Err(RunError::Network { task: name, network, sandbox: site.sandbox.kind() });
    }
    if network == Network::None
        && let Some(contestant) = lineup.iter().find(|contestant| contestant.model().is_some())
    {
        return Err(RunError::NoModel { task: name, contestant: contestant.name.clone() });
    }
    lineup.iter().map(|contestant| player(contestant, task, site).map(Arc::new)).collect()
}

pub(super) fn player(
    contestant: &Contestant,
    task: &Task,
    site: &Site,
) -> Result<Player, RunError> {
    let search_path = task.env.get("PATH").or(site.toolchain.env.get("PATH"));
    // What an image has on its PATH is seen only from inside.
    let search_path = search_path.filter(|_| task.image.is_none()).map_or("", String::as_str);
    let Contestant { name, entrant, env, pass_env, budget_usd, .. } = contestant;
    let worker = match entrant {
        Entrant::Patch { path, message } => {
            Worker::Saved { patch: files::read(path)?, message: message.clone() }
        }
        Entrant::Command { command, folder } => {
            Worker::Agent(Agent::command(contestant, command, folder, search_path)?.into())
        }
        Entrant::Agent(settings) => Worker::Agent(Agent::built_in(contestant, settings)?.into()),
    };
    let profile = Profile {
        // Two tasks may each list a contestant of one name, with different logins.
        identity: digest::cache_key(&(name, entrant, env, pass_env)),
        model: contestant.model().map(str::to_owned),
        budget_usd: *budget_usd,
        is_free: matches!(worker, Worker::Saved { .. }),
    };
    Ok(Player { profile, worker })
}
