//! One run of an agent's program: its HOME furnished, its output masked, read and stored.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::budget::{self, Meter};
use super::driver::{Invocation, Metering, Output, Setting};
use super::{Agent, Assignment, home, provider};
use crate::files::{self, FileContext, FileError};
use crate::record::{Ending, TRAJECTORY_FILE, Turn, Usage};
use crate::sandbox::{Enclosure, Exit, Folders, Process, SandboxError, Toolchain};

const BRIEF: &str = "brief.md";
const STDOUT: &str = "transcript.txt";
const STDERR: &str = "agent.log";
const REFUSALS: &str = "refused-hosts.log";
const RECORDS: &str = "agent-records";

pub fn run(
    agent: &Agent,
    enclosure: &Enclosure,
    assignment: &Assignment<'_>,
    budget_usd: Option<f64>,
) -> Result<Turn, SandboxError> {
    let setting = Setting {
        inside: enclosure.inside(),
        host: enclosure.host(),
        brief: assignment.brief,
        brief_file: &enclosure.inside().exchange.join(BRIEF),
        scope: assignment.scope,
        budget_usd,
        price: agent.price,
    };
    let invocation = agent.driver.invocation(&setting);
    let (home, logs) = (&setting.host.home, assignment.logs);
    furnish(agent, &setting, &invocation)?;
    let mut process = process(agent, enclosure, assignment, &setting, &invocation);
    let is_watched = matches!(agent.driver.metering(), Metering::Cost | Metering::Tokens);
    let meter = budget_usd.filter(|_| is_watched).map(|budget_usd| {
        Arc::new(Meter {
            driver: Arc::clone(&agent.driver),
            budget_usd,
            price: agent.price,
            stdout: process.stdout.clone(),
            home: home.clone(),
            records: invocation.records.clone(),
            next_reading: Mutex::new(Instant::now()),
            stop: OnceLock::new(),
        })
    });
    if let Some(meter) = meter.clone() {
        process.stop_when = Some(Box::new(move || meter.is_spent()));
    }

    let started = Instant::now();
    let exit = enclosure.run(&process);
    let seconds = Some((started.elapsed().as_secs_f64() * 1000.0).round() / 1000.0);
    // All is masked before anything is read from it, and even after an interruption.
    for (path, _) in &invocation.files {
        agent.credentials.learn_file(path, &home::read(home, path).unwrap_or_default());
        // What cannot be removed here goes when the folders are next reset.
        let _ = home::remove(home, path);
    }
    let [stdout, stderr, refusals] =
        [STDOUT, STDERR, REFUSALS].map(|log| mask_log(agent, &logs.join(log)));
    let mut records = home::read_all(home, &invocation.records);
    for (path, text) in &mut records {
        *text = agent.credentials.mask_text(text);
        let name =
            agent.credentials.mask_text(&path.file_name().unwrap_or_default().to_string_lossy());
        files::write(&logs.join(RECORDS).join(name), text)?;
    }
    let output = Output { exit: exit?, stdout: stdout?, stderr: stderr?, records };

    let mut turn = Turn { seconds, ..agent.driver.read(&output) };
    if let Some((ending, reason)) = meter.as_ref().and_then(|meter| meter.stop.get()) {
        (turn.ending, turn.ending_reason, turn.retry_after) = (*ending, Some(reason.clone()), None);
    }
    let refused: BTreeSet<_> = refusals.iter().flat_map(|log| log.lines()).collect();
    turn.refused_hosts = refused.into_iter().map(str::to_owned).collect();
    Ok(conclude(agent, turn, assignment)?)
}

fn furnish(agent: &Agent, setting: &Setting<'_>, invocation: &Invocation) -> Result<(), FileError> {
    home::write(&setting.host.exchange, Path::new(BRIEF), setting.brief)?;
    for record in &invocation.records {
        home::remove(&setting.host.home, record)?;
    }
    learn_credentials(agent, invocation);
    for (path, text) in &invocation.files {
        home::write(&setting.host.home, path, text)?;
    }
    Ok(())
}

fn process(
    agent: &Agent,
    enclosure: &Enclosure,
    assignment: &Assignment<'_>,
    setting: &Setting<'_>,
    invocation: &Invocation,
) -> Process {
    let mut env = assignment.toolchain.network_env.clone();
    env.retain(|name, _| enclosure.variable(name).is_none());
    let shown = [Toolchain::paths_named_by(&env), invocation.shown.clone()].concat();
    env.extend(invocation.env.clone());
    env.extend(agent.env.clone());
    env.insert("ARENA_BRIEF".to_owned(), setting.brief_file.to_string_lossy().into_owned());

    let base_url = agent.built_in.as_ref().and_then(|(_, settings)| settings.base_url.as_deref());
    let own_hosts = base_url
        .and_then(provider::host_of)
        .map_or_else(|| agent.driver.hosts(), |host| vec![host]);
    let logs = assignment.logs;
    Process {
        arguments: invocation.arguments.clone(),
        env,
        shown,
        network: assignment.network,
        hosts: [&own_hosts, assignment.hosts].concat(),
        refusals: Some(logs.join(REFUSALS)),
        stdin: Some(setting.host.exchange.join(BRIEF)),
        stderr: Some(logs.join(STDERR)),
        ..Process::shell("", assignment.time_limit, &logs.join(STDOUT))
    }
}

pub fn mask_logs(agent: &Agent, folder: &Path) -> Result<(), FileError> {
    // A driver names its credentials only in an invocation, so one is made and not run.
    let nowhere = Folders::under(&folder.join("nowhere"));
    let invocation = agent.driver.invocation(&Setting {
        inside: &nowhere,
        host: &nowhere,
        brief: "",
        brief_file: Path::new(BRIEF),
        scope: &[],
        budget_usd: None,
        price: None,
    });
    learn_credentials(agent, &invocation);
    let logs = [STDOUT, STDERR, REFUSALS].map(|log| folder.join(log));
    logs.iter().filter(|log| log.exists()).try_for_each(|log| mask_log(agent, log).map(drop))
}

pub fn usage_in_logs(agent: &Agent, folder: &Path) -> Usage {
    let text =
        |log: &Path| String::from_utf8_lossy(&files::read(log).unwrap_or_default()).into_owned();
    let records = files::list(&folder.join(RECORDS)).unwrap_or_default();
    let output = Output {
        exit: Exit::TimedOut(Duration::ZERO),
        stdout: text(&folder.join(STDOUT)),
        stderr: String::new(),
        records: records.iter().map(|record| (record.clone(), text(record))).collect(),
    };
    budget::priced(agent.driver.read(&output).usage, agent.price)
}

fn learn_credentials(agent: &Agent, invocation: &Invocation) {
    agent.credentials.learn(&invocation.env);
    agent.credentials.learn(&agent.env);
    for (path, text) in &invocation.files {
        agent.credentials.learn_file(path, text);
    }
}

fn mask_log(agent: &Agent, log: &Path) -> Result<String, FileError> {
    let masked = agent.credentials.mask(files::read(log)?);
    files::write(log, &masked)?;
    Ok(String::from_utf8_lossy(&masked).into_owned())
}

/// Adds what is the same for every program, and stores the trajectory.
fn conclude(agent: &Agent, mut turn: Turn, assignment: &Assignment<'_>) -> Result<Turn, FileError> {
    turn.usage = budget::priced(turn.usage, agent.price);
    let mut trajectory = turn.trajectory.take().unwrap_or_default();
    let (mut name, mut model) = (agent.contestant.as_str(), None);
    if let Some((built_in, settings)) = &agent.built_in {
        (name, model) = (built_in.name, Some(settings.model.as_str()));
        turn.steps = Some(trajectory.replies().len());
        turn.tool_calls = Some(trajectory.tool_calls().len());
        if turn.ending == Ending::Auth {
            let reason = turn.ending_reason.as_deref().unwrap_or("the login was refused");
            turn.ending_reason = Some(format!("{reason}. {}", built_in.log_in));
        }
    }
    trajectory.complete(name, model, assignment.brief, turn.usage);

    // A credential that was streamed in pieces is whole only now.
    for text in [&mut turn.message, &mut turn.ending_reason].into_iter().flatten() {
        *text = agent.credentials.mask_text(text);
    }
    let file = assignment.logs.join(TRAJECTORY_FILE);
    let masked =
        agent.credentials.mask(serde_json::to_vec_pretty(&trajectory).cannot("write", &file)?);
    files::write_whole(&file, &masked)?;
    Ok(Turn { trajectory: serde_json::from_slice(&masked).ok(), ..turn })
}
