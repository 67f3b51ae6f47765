//! One run of an agent's program: its HOME furnished, its output masked, read and stored.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::driver::{Invocation, Metering, Output, Setting};
use super::login::Login;
use super::watch::{Terms, Watch};
use super::{Agent, Assignment, budget, home, provider};
use crate::files::{self, FileContext, FileError};
use crate::record::{Ending, Network, TRAJECTORY_FILE, Turn, Usage};
use crate::sandbox::{Enclosure, Exit, Folders, Process, SandboxError, Toolchain};
use crate::{logs, text};

const BRIEF: &str = "brief.md";
const INPUT: &str = "input";
const STDOUT: &str = "transcript.txt";
const STDERR: &str = "agent.log";
const REFUSALS: &str = "refused-hosts.log";
const RECORDS: &str = "agent-records";

pub fn run(
    agent: &Agent,
    enclosure: &Enclosure,
    assignment: &Assignment<'_>,
) -> Result<Turn, SandboxError> {
    let setting = Setting {
        inside: enclosure.inside(),
        host: enclosure.host(),
        brief: assignment.brief,
        is_question: assignment.is_question,
        brief_file: &enclosure.inside().exchange.join(BRIEF),
        scope: assignment.scope,
        is_online: assignment.network == Network::Open,
        budget_usd: agent.budget_usd,
        price: agent.price,
    };
    let mut invocation = agent.driver.invocation(&setting);
    let mut loan = None;
    if let Some(login) = agent.driver.login() {
        let renew = |expired: &str| renew(agent, enclosure, assignment, login, expired);
        let Some(lent) = login.lend(assignment.time_limit, renew)? else {
            if crate::sandbox::is_interrupted() {
                return Err(SandboxError::Interrupted);
            }
            let reason = format!(
                "the login in {} has expired, and could not be renewed",
                login.file.display()
            );
            return Ok(conclude(agent, Turn::ended(Ending::Auth, Some(reason)), assignment)?);
        };
        invocation.files.push((login.copy.clone(), loan.insert(lent).text.clone()));
    }
    furnish(agent, &setting, &invocation)?;

    let (home, logs) = (&setting.host.home, assignment.logs);
    let mut process = process(agent, enclosure, assignment, &setting, &invocation);
    let metering = agent.driver.metering();
    let watch = Arc::new(Watch::new(Terms {
        driver: Arc::clone(&agent.driver),
        time_limit: assignment.time_limit,
        budget_usd: agent.budget_usd,
        needs_cost: metering != Metering::Itself,
        price: agent.price,
        stdout: logs.join(STDOUT),
        stderr: logs.join(STDERR),
        home: home.clone(),
        records: invocation.records.clone(),
    }));
    if metering != Metering::Nothing {
        let watch = Arc::clone(&watch);
        process.stop_when = Some(Box::new(move || watch.must_stop()));
    }

    let started = Instant::now();
    let exit = enclosure.run(&process);
    let seconds = Some((started.elapsed().as_secs_f64() * 1000.0).round() / 1000.0);
    drop(loan);
    // All is masked before anything is read from it, and even after an interruption.
    for (path, _) in &invocation.files {
        agent.credentials.learn_file(path, &home::read(home, path).unwrap_or_default());
        // What cannot be removed here goes when the folders are next reset.
        let _ = home::remove(home, path);
    }
    let recent_log = agent.credentials.mask_text(&watch.recent_log());
    let masked = mask_output(agent, logs);
    let mut records = home::read_all(home, &invocation.records);
    for (path, text) in &mut records {
        *text = agent.credentials.mask_text(text);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        files::write(&logs.join(RECORDS).join(agent.credentials.mask_text(&name)), text)?;
    }
    let exit = exit?;
    masked?;
    let (stdout, _permit) = if agent.driver.prints_events() {
        logs::whole(&logs.join(STDOUT)).map(|(stdout, permit)| (stdout, Some(permit)))?
    } else {
        (logs::end(&logs.join(STDOUT))?, None)
    };
    let [stdout, stderr] = [stdout, logs::end(&logs.join(STDERR))?].map(text::from_bytes);
    let output = Output { exit, stdout, stderr, records };

    let mut turn = Turn { seconds, ..agent.driver.read(&output) };
    if assignment.is_question {
        turn.message = agent.driver.whole_reply(&turn).or(turn.message);
    }
    watch.amend(&mut turn, output.exit, &recent_log);
    let refusals = text::from_bytes(files::read(&logs.join(REFUSALS)).unwrap_or_default());
    let refused: BTreeSet<_> = refusals.lines().collect();
    turn.refused_hosts = refused.into_iter().map(str::to_owned).collect();
    Ok(conclude(agent, turn, assignment)?)
}

/// Starts the program in empty folders with a login that looks expired, and stops it once it has
/// renewed that. No text or code of the task is near the refresh token.
fn renew(
    agent: &Agent,
    enclosure: &Enclosure,
    assignment: &Assignment<'_>,
    login: &Login,
    expired: &str,
) -> Option<String> {
    const TIME_LIMIT: Duration = Duration::from_mins(2);
    let [host_root, inside_root] =
        [enclosure.host(), enclosure.inside()].map(|folders| folders.tmp.join("renewal"));
    let (host, inside) = (Folders::under(&host_root), Folders::under(&inside_root));
    let brief_file = inside.exchange.join(BRIEF);
    let setting =
        Setting { brief: "Say OK, and use no tool.", ..Setting::bare(&inside, &host, &brief_file) };
    let mut invocation = agent.driver.invocation(&setting);
    invocation.files.push((login.copy.clone(), expired.to_owned()));
    let errand = Assignment { time_limit: TIME_LIMIT, hosts: &[], logs: &host_root, ..*assignment };
    let mut process = process(agent, enclosure, &errand, &setting, &invocation);
    let text = |path: &Path| path.to_string_lossy().into_owned();
    process.env.extend(
        [("HOME", &inside.home), ("PWD", &inside.workspace), ("TMPDIR", &inside.tmp)]
            .map(|(name, path)| (name.to_owned(), text(path))),
    );
    let enter = ["/bin/sh", "-c", r#"cd "$0" && exec "$@""#, &text(&inside.workspace)];
    process.arguments.splice(..0, enter.map(str::to_owned));
    process.hosts.extend(agent.driver.hosts());
    let (driver, home) = (Arc::clone(&agent.driver), host.home.clone());
    let is_renewed = move || {
        let login = driver.login()?;
        login.renewed(&home::read(&home, &login.copy)?)
    };
    process.stop_when = Some(Box::new(move || is_renewed().is_some()));

    let ready = files::remove(&host_root)
        .and_then(|()| host.create())
        .and_then(|()| furnish(agent, &setting, &invocation));
    if ready.is_ok() {
        // However it ends, it may have renewed the login first.
        let _ = enclosure.run(&process);
    }
    let left = home::read(&host.home, &login.copy);
    agent.credentials.learn_file(&login.copy, left.as_deref().unwrap_or_default());
    let _ = files::remove(&host_root);
    left
}

fn furnish(agent: &Agent, setting: &Setting<'_>, invocation: &Invocation) -> Result<(), FileError> {
    home::write(&setting.host.exchange, Path::new(BRIEF), setting.brief)?;
    let input = invocation.input.as_deref().unwrap_or(setting.brief);
    home::write(&setting.host.exchange, Path::new(INPUT), input)?;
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
        host_program: agent.built_in.as_ref().and(invocation.arguments.first()).map(Into::into),
        env,
        shown,
        network: assignment.network,
        hosts: [&own_hosts, assignment.hosts].concat(),
        refusals: Some(logs.join(REFUSALS)),
        stdin: Some(setting.host.exchange.join(INPUT)),
        stderr: Some(logs.join(STDERR)),
        ..Process::shell("", assignment.time_limit, &logs.join(STDOUT))
    }
}

pub fn mask_logs(agent: &Agent, folder: &Path) -> Result<(), FileError> {
    // A driver names its credentials only in an invocation, so one is made and not run.
    let nowhere = Folders::under(&folder.join("nowhere"));
    let invocation = agent.driver.invocation(&Setting::bare(&nowhere, &nowhere, Path::new(BRIEF)));
    learn_credentials(agent, &invocation);
    mask_output(agent, folder)
}

/// A log that cannot be masked does not keep the others from it.
fn mask_output(agent: &Agent, folder: &Path) -> Result<(), FileError> {
    let logs = [STDOUT, STDERR, REFUSALS].map(|log| folder.join(log));
    let masked =
        logs.map(|log| if log.exists() { agent.credentials.mask_file(&log) } else { Ok(()) });
    masked.into_iter().collect()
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
    if let Some(login) = agent.driver.login() {
        agent.credentials.learn_file(&login.copy, &login.saved().to_string());
    }
    for (path, text) in &invocation.files {
        agent.credentials.learn_file(path, text);
    }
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
    // A provider that the proxy kept from it looks like one that is down, or that refuses.
    if !turn.model_replied
        && !turn.refused_hosts.is_empty()
        && matches!(turn.ending, Ending::Auth | Ending::Provider)
        && let Some(reason) = &mut turn.ending_reason
    {
        let hosts = text::some_of(&turn.refused_hosts);
        *reason = format!("{reason}. If it needs {hosts}, list that under the task's `network`");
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
