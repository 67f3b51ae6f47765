//! The socket between a supervisor and the keeper, which is its container's first process.
//!
//! The keeper gets the command's streams and orders, supervises it, and reports. When the link
//! closes, for whatever reason, it stops the command and ends, and the kernel ends all the rest.

use std::ffi::OsString;
use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::engine;
use crate::sandbox::processes;
use crate::sandbox::proxy::door;
use crate::sandbox::supervisor::{self, Launch, Report};
use crate::{files, kernel};

/// As the first argument, it makes arena a keeper.
pub const KEEP_ARGUMENT: &str = "--keep-a-container";
pub const FOLDER: &str = "/run/arena/link";
const SOCKET: &str = "socket";
/// How long a keeper or an engine has to end, once it has every reason to.
const PATIENCE: Duration = Duration::from_secs(30);

/// A supervisor's orders for the engine.
#[derive(Debug, Serialize, Deserialize)]
pub struct Errand {
    pub start: Vec<OsString>,
    pub remove: Vec<OsString>,
    /// The user's, by which the engine finds its store or its daemon. None of it goes inside.
    pub env: Vec<(OsString, OsString)>,
    /// Where to make the socket. It lasts as long as the container.
    pub folder: PathBuf,
    pub is_root_needed: bool,
}

enum News {
    Linked(UnixStream),
    Reported(Option<Report>),
    /// arena wants the command stopped, or is gone.
    Stop,
    EngineEnded(Option<ExitStatus>),
}

impl Errand {
    /// The supervisor's side. It gives the command's exit code, and leaves no container.
    pub fn attend(&self, launch: &Launch, input: OwnedFd, orders: UnixStream) -> io::Result<i32> {
        DirBuilder::new().mode(0o700).create(&self.folder)?;
        let code = self.run(launch, input, orders);
        // What is left here goes when the workspace is next reset.
        let _ = files::remove(&self.folder);
        code
    }

    fn run(&self, launch: &Launch, input: OwnedFd, mut orders: UnixStream) -> io::Result<i32> {
        // A socket's path may have only 107 bytes.
        let folder = File::open(&self.folder)?;
        let socket = PathBuf::from(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()));
        let listener = UnixListener::bind(&socket)?;
        let mut log = tempfile::tempfile_in(&self.folder)?;
        let (tell, news) = mpsc::channel();
        self.start_engine(&self.start, &log, &tell)?;
        await_news(&tell, move || listener.accept().map_or(News::Stop, |it| News::Linked(it.0)));
        await_news(&tell, move || {
            let _ = orders.read_to_end(&mut Vec::new());
            News::Stop
        });

        let first = news.recv().map_err(io::Error::other)?;
        // Nothing else may connect, be it the command or a keeper that comes too late.
        let _ = files::remove(&socket);
        let mut ended = None;
        let report = match first {
            News::Linked(link) => match self.instruct(&link, launch, input, &tell) {
                Ok(()) => await_report(&link, &news, &mut ended),
                Err(error) => Some(Err(error.to_string())),
            },
            News::EngineEnded(status) => {
                ended = status;
                None
            }
            _ => Some(Err("its time was up before the engine had started it".to_owned())),
        };
        let ended = ended.or_else(|| await_engine(&news));
        let mut printed = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut printed))?;
        if !ended.is_some_and(|status| status.success()) {
            self.start_engine(&self.remove, &log, &tell)?;
            await_engine(&news);
        }
        let status = ended.map_or_else(|| "no status".to_owned(), |status| status.to_string());
        report
            .unwrap_or_else(|| Err(engine::complaint(&printed, &status)))
            .map_err(io::Error::other)
    }

    fn start_engine(&self, words: &[OsString], log: &File, tell: &Sender<News>) -> io::Result<()> {
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut engine = Command::new(program)
            .args(arguments)
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()?;
        await_news(tell, move || News::EngineEnded(engine.wait().ok()));
        Ok(())
    }

    fn instruct(
        &self,
        mut link: &UnixStream,
        launch: &Launch,
        input: OwnedFd,
        tell: &Sender<News>,
    ) -> io::Result<()> {
        let keeper = kernel::user_of_peer(link)?;
        if keeper != rustix::process::geteuid() && !self.is_root_needed {
            return Err(io::Error::other(format!(
                "the engine runs it as user {}, so its files would not be yours. Use podman \
                 without `sudo` or `--remote`, or Docker",
                keeper.as_raw()
            )));
        }
        for stream in [input.as_fd(), io::stdout().as_fd(), io::stderr().as_fd()] {
            door::send(link, 0, stream)?;
        }
        // The proxy must see its door's socket close, should the door fail.
        drop(input);
        link.write_all(&[serde_json::to_vec(launch)?, vec![b'\n']].concat())?;
        let link = link.try_clone()?;
        await_news(tell, move || {
            News::Reported(serde_json::from_reader(BufReader::new(link)).ok())
        });
        Ok(())
    }
}

fn await_news(tell: &Sender<News>, wait: impl FnOnce() -> News + Send + 'static) {
    let tell = tell.clone();
    thread::spawn(move || tell.send(wait()).is_ok());
}

fn await_report(
    link: &UnixStream,
    news: &Receiver<News>,
    ended: &mut Option<ExitStatus>,
) -> Option<Report> {
    let mut patience = Duration::MAX;
    loop {
        match news.recv_timeout(patience) {
            Ok(News::Reported(Some(report))) => return Some(report),
            Ok(News::Reported(None)) | Err(_) => {
                return Some(Err("its container was stopped from outside".to_owned()));
            }
            // The keeper holds on by itself, should the engine's client die.
            Ok(News::EngineEnded(status)) => *ended = status,
            Ok(News::Stop | News::Linked(_)) => {
                let _ = link.shutdown(Shutdown::Write);
                patience = PATIENCE;
            }
        }
    }
}

fn await_engine(news: &Receiver<News>) -> Option<ExitStatus> {
    loop {
        if let News::EngineEnded(status) = news.recv_timeout(PATIENCE).ok()? {
            return status;
        }
    }
}

/// The keeper's side. It is all that such a process does.
pub fn keep() -> io::Result<()> {
    // The command runs as the same user, and must not reach the link through `/proc`.
    kernel::forbid_inspection()?;
    let mut link = UnixStream::connect(Path::new(FOLDER).join(SOCKET)).map_err(|error| {
        io::Error::other(format!("the engine must run on this very machine and kernel: {error}"))
    })?;
    let (_, input) = door::receive(&link)?;
    for stream in [libc::STDOUT_FILENO, libc::STDERR_FILENO] {
        become_stream(&door::receive(&link)?.1, stream)?;
    }
    let mut orders = String::new();
    BufReader::new(&link).read_line(&mut orders)?;
    let launch: Launch = serde_json::from_str(&orders)?;
    let report: Report = supervisor::watch(&launch, input, link.try_clone()?).map_err(|error| {
        if Path::new("/bin/sh").exists() {
            error.to_string()
        } else {
            "it has no /bin/sh".to_owned()
        }
    });
    processes::kill_descendants();
    link.write_all(&serde_json::to_vec(&report)?)
}

#[expect(unsafe_code, reason = "the standard library cannot replace a standard stream")]
fn become_stream(file: &OwnedFd, stream: i32) -> io::Result<()> {
    // SAFETY: `file` is open, and nothing in this process owns a standard stream.
    let status = unsafe { libc::dup2(file.as_raw_fd(), stream) };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
