//! A second copy of arena that stands above each child and outlives all that the child starts.
//!
//! A process group is not enough, because `setsid` leaves it. The supervisor adopts every orphan
//! below it and kills them all when the child ends. It takes its orders on a socket, and stops the
//! child when that socket closes: at a deadline, on Ctrl-C, or because arena itself was killed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};

use super::container::link::Errand;
use super::limits::{Gauge, Limits};
use super::proxy::{Policy, door};
use super::{Exit, Folders, Process, SandboxError, landlock, output, processes};
use crate::files::{self, FileContext};
use crate::{kernel, text};

/// As the first argument, it makes arena a supervisor.
pub const SUPERVISE_ARGUMENT: &str = "--supervise-a-child";

/// How long a child has to end by itself once it is asked to.
const GRACE: Duration = Duration::from_secs(2);
const BETWEEN_MEASUREMENTS: Duration = Duration::from_millis(200);
const KILLED: i32 = 128 + Signal::KILL.as_raw();
const INTERRUPT_POLL: Duration = Duration::from_millis(100);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Stops every child, and refuses to start another.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// The supervisor's orders. They travel on its socket, so no key shows in a command line.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub arguments: Vec<OsString>,
    pub folder: PathBuf,
    pub landlock: Option<landlock::Rules>,
    pub closes_network: bool,
    pub container: Option<Errand>,
    pub env: BTreeMap<String, String>,
    pub writable: Vec<PathBuf>,
    stdin: Option<PathBuf>,
    proxy: Option<Policy>,
    limits: Limits,
}

impl Launch {
    pub fn new(
        process: &Process,
        folders: &Folders,
        env: BTreeMap<String, String>,
        limits: Limits,
    ) -> Self {
        // Without the mark, a sandbox that fails to start would look like a command that fails.
        let announce = format!(r#"printf '\{:o}' >&2 && exec "$@""#, output::STARTED_MARK);
        let shell = ["/bin/sh", "-c", &announce, "sh"].into_iter();
        let arguments =
            shell.chain(process.arguments.iter().map(String::as_str)).map(OsString::from).collect();
        Self {
            arguments,
            folder: folders.workspace.clone(),
            landlock: None,
            closes_network: false,
            container: None,
            env,
            stdin: process.stdin.clone(),
            proxy: None,
            limits,
            writable: folders.all().map(Path::to_owned).into(),
        }
    }

    /// Gives the child a proxy. This comes before the sandbox, so that the door opens inside it.
    /// `arena` is how arena is started there.
    pub fn put_behind(&mut self, policy: Policy, arena: Vec<OsString>) {
        let door = door::arguments(&policy.local_servers());
        self.arguments.splice(0..0, arena.into_iter().chain(door));
        self.proxy = Some(policy);
    }
}

/// The child's exit code, or why it could not be started.
pub type Report = Result<i32, String>;

/// Arena's side: starts a supervisor, logs the child's output, and keeps the time.
pub fn run(launch: &Launch, process: &Process) -> Result<Exit, SandboxError> {
    if is_interrupted() {
        return Err(SandboxError::Interrupted);
    }
    let failed = |error: io::Error| SandboxError::Start(error.to_string());
    let create = |log: &Path| {
        files::create_parent(log).and_then(|()| File::create(log).cannot("write", log))
    };
    let errors_path = process.stderr.as_ref().unwrap_or(&process.stdout);
    let errors_log = create(errors_path)?;
    let own_output_log = process.stderr.as_ref().map(|_| create(&process.stdout)).transpose()?;

    let (socket, its_socket) = UnixStream::pair().map_err(failed)?;
    let (errors, its_errors) = io::pipe().map_err(failed)?;
    let its_output = if own_output_log.is_some() {
        Stdio::piped()
    } else {
        its_errors.try_clone().map_err(failed)?.into()
    };
    // This name still leads to the running program after its file is replaced.
    let mut supervisor = Command::new("/proc/self/exe")
        .arg(SUPERVISE_ARGUMENT)
        .env_clear()
        .stdin(OwnedFd::from(its_socket))
        .stdout(its_output)
        .stderr(its_errors)
        .spawn()
        .map_err(failed)?;

    let own_output = supervisor.stdout.take().zip(own_output_log);
    thread::scope(|scope| {
        let output_copy =
            own_output.map(|(pipe, log)| scope.spawn(|| output::copy(pipe, log, output::LIMIT)));
        let errors_copy = scope.spawn(|| {
            let mut errors = BufReader::new(errors);
            output::await_start(&mut errors)
                .map(|()| output::copy(errors, errors_log, output::LIMIT))
        });
        let outcome = order_and_wait(socket, launch, process);
        supervisor.wait().map_err(failed)?;

        let errors_copy = errors_copy.join().expect("copying output does not panic");
        if let Some(copy) = output_copy {
            copy.join().expect("copying output does not panic").cannot("write", &process.stdout)?;
        }
        match (outcome?, errors_copy) {
            (exit, Ok(copy)) => Ok(copy.cannot("write", errors_path).map(|()| exit)?),
            (exit @ Exit::TimedOut(_), Err(_)) => Ok(exit),
            (exit, Err(printed)) => {
                let reason = text::plain_lines(&printed).pop();
                Err(SandboxError::Start(reason.unwrap_or_else(|| format!("it {exit}"))))
            }
        }
    })
}

fn order_and_wait(
    mut socket: UnixStream,
    launch: &Launch,
    process: &Process,
) -> Result<Exit, SandboxError> {
    let time_limit = process.time_limit;
    let failed = |error: io::Error| SandboxError::Start(error.to_string());
    let mut orders = serde_json::to_vec(launch).map_err(|error| failed(error.into()))?;
    orders.push(b'\n');
    socket.write_all(&orders).map_err(failed)?;
    socket.set_read_timeout(Some(INTERRUPT_POLL)).map_err(failed)?;

    let started = Instant::now();
    let mut report = Vec::new();
    let mut timed_out = false;
    while let Err(error) = socket.read_to_end(&mut report) {
        if error.kind() != io::ErrorKind::WouldBlock {
            return Err(failed(error));
        }
        timed_out |= started.elapsed() >= time_limit;
        if timed_out || is_interrupted() || process.stop_when.as_ref().is_some_and(|holds| holds())
        {
            // It fails only when the supervisor is gone already.
            let _ = socket.shutdown(Shutdown::Write);
        }
    }
    if is_interrupted() {
        return Err(SandboxError::Interrupted);
    }
    match serde_json::from_slice::<Report>(&report) {
        Ok(Ok(_)) if timed_out => Ok(Exit::TimedOut(time_limit)),
        Ok(Ok(code)) => Ok(Exit::Code(code)),
        Ok(Err(reason)) => Err(SandboxError::Start(reason)),
        Err(_) => Err(SandboxError::Start("its supervisor was killed".to_owned())),
    }
}

/// The supervisor's side. It is all that such a process does.
pub fn supervise() -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut orders = String::new();
    BufReader::new(&socket).read_line(&mut orders)?;
    let launch: Launch = serde_json::from_str(&orders)?;
    let report: Report =
        take_charge(launch, socket.try_clone()?).map_err(|error| error.to_string());
    processes::kill_descendants();
    socket.write_all(&serde_json::to_vec(&report)?)
}

fn take_charge(mut launch: Launch, socket: UnixStream) -> io::Result<i32> {
    // Its own session keeps the user's terminal, and the Ctrl-C typed there, from the child.
    rustix::process::setsid()?;
    // No sandbox governs a file that is open already, as the script that started arena may have.
    kernel::withhold_inherited_files()?;
    let input = File::open(launch.stdin.as_deref().unwrap_or(Path::new("/dev/null")))?;
    // The proxy starts first, and so stays in the host's network.
    let input: OwnedFd = match launch.proxy.take() {
        Some(policy) => policy.start(&input)?.into(),
        None => input.into(),
    };
    if launch.closes_network {
        kernel::enter_own_network()?;
    }
    match launch.container.take() {
        Some(errand) => errand.attend(&launch, input, socket),
        None => watch(&launch, input, socket),
    }
}

/// Runs the child until it ends, passes a limit, or the socket closes.
pub fn watch(launch: &Launch, input: OwnedFd, mut socket: UnixStream) -> io::Result<i32> {
    kernel::adopt_orphans()?;
    let mut gauge = Gauge::start(launch.limits, &launch.writable);
    let child = start(launch, input)?;
    // When memory runs out, the kernel is to kill this child and not arena. It may be gone already.
    let _ = fs::write(format!("/proc/{child}/oom_score_adj"), "500");

    let (ended, end) = mpsc::channel();
    let stop = ended.clone();
    thread::spawn(move || {
        let _ = socket.read_to_end(&mut Vec::new());
        stop.send(None)
    });
    thread::spawn(move || {
        // Orphans are reaped as they end, or a test that waits for its daemon to go would hang.
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::empty()) {
            if pid == child {
                let _ = ended.send(
                    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)),
                );
                break;
            }
        }
    });
    loop {
        match end.recv_timeout(BETWEEN_MEASUREMENTS) {
            Ok(Some(code)) => return Ok(code),
            Err(RecvTimeoutError::Timeout) => {}
            Ok(None) | Err(RecvTimeoutError::Disconnected) => break,
        }
        if let Some(excess) = gauge.excess() {
            let _ = rustix::process::kill_process_group(child, Signal::KILL);
            processes::kill_descendants();
            // As its last words, this becomes the reason of a trial's ending.
            return writeln!(io::stderr(), "\n{excess}").map(|()| KILLED);
        }
    }
    let _ = rustix::process::kill_process_group(child, Signal::TERM);
    Ok(end.recv_timeout(GRACE).ok().flatten().unwrap_or(KILLED))
}

fn start(launch: &Launch, stdin: OwnedFd) -> io::Result<Pid> {
    let (program, arguments) = launch.arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        .envs(&launch.env)
        .current_dir(&launch.folder)
        .stdin(stdin)
        .process_group(0);
    let Some(rules) = &launch.landlock else { return Ok(Pid::from_child(&command.spawn()?)) };
    // The rules bind a thread of their own, so that the child cannot signal the supervisor.
    let confined = || rules.restrict_this_thread().and_then(|()| command.spawn());
    let child = thread::scope(|scope| {
        scope.spawn(confined).join().expect("starting a child does not panic")
    })?;
    Ok(Pid::from_child(&child))
}
