//! podman and Docker: which one to use, its images, and its command lines.
//!
//! Nothing starts an engine until a task has an image.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::mounts::Mounts;
use crate::record::SandboxKind;
use crate::sandbox::{SandboxError, is_interrupted};
use crate::{files, text};

const ENGINE: &str = "ARENA_CONTAINER_ENGINE";
const PULL: &str = "ARENA_PULL";
const TIME_TO_ANSWER: Duration = Duration::from_mins(2);
const POLL: Duration = Duration::from_millis(10);

/// The two capabilities let root read and write as it does in any container. Without those to
/// change user or owner, every file stays the user's. arena counts processes itself.
const WALLS: &str = "run --rm --pull=never --read-only --userns=host --ipc=private --init=false \
    --cap-drop=ALL --cap-add=DAC_OVERRIDE --cap-add=FOWNER --security-opt=no-new-privileges \
    --security-opt=label=disable --pids-limit=-1 --shm-size=2g --log-driver=none --no-healthcheck \
    --workdir=/ --env=LD_PRELOAD=";
/// What Docker does unasked.
const PODMAN_WALLS: &str =
    "--pid=private --http-proxy=false --sdnotify=ignore --image-volume=ignore";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Make {
    Podman,
    Docker,
}

pub struct Engine {
    /// The program, and the user's own options for it.
    words: Vec<OsString>,
    make: Make,
    pub version: String,
    /// Whether root in a container is the user outside.
    pub is_rootless: bool,
}

pub struct Image {
    pub id: String,
    pub env: Vec<String>,
    pub user: String,
}

pub struct Run<'a> {
    pub name: &'a str,
    pub image: &'a str,
    pub has_network: bool,
    pub is_root_needed: bool,
    pub mounts: &'a Mounts,
    pub command: Vec<OsString>,
}

/// The engine's program and its options, found without starting it.
pub fn find() -> Result<(PathBuf, Vec<String>), SandboxError> {
    let chosen = std::env::var(ENGINE).unwrap_or_default();
    if chosen.trim().is_empty() {
        let found = ["podman", "docker"].into_iter().find_map(|name| which::which(name).ok());
        return found.map(|program| (program, Vec::new())).ok_or_else(|| {
            unavailable("neither `podman` nor `docker` is on the PATH. Install one.".to_owned())
        });
    }
    let words = shlex::split(&chosen).unwrap_or_default();
    let found = words.split_first().and_then(|(program, options)| {
        Some((std::path::absolute(which::which(program).ok()?).ok()?, options.to_vec()))
    });
    found.ok_or_else(|| {
        unavailable(format!(
            "{ENGINE} is `{chosen}`, and there is no such program. Set it to `podman`, `docker` or \
             the path of one."
        ))
    })
}

fn unavailable(reason: String) -> SandboxError {
    SandboxError::Unavailable { kind: SandboxKind::Container, reason }
}

impl Engine {
    pub fn connect() -> Result<&'static Self, SandboxError> {
        static CONNECTED: OnceLock<Engine> = OnceLock::new();
        if let Some(engine) = CONNECTED.get() {
            return Ok(engine);
        }
        let (program, options) = find()?;
        let words = [program.into()].into_iter().chain(options.into_iter().map(OsString::from));
        let mut engine = Self {
            words: words.collect(),
            make: Make::Docker,
            version: String::new(),
            is_rootless: !rustix::process::geteuid().is_root(),
        };
        // A program called `docker` is often podman.
        let version = engine.ask(&["--version"]).map_err(unavailable)?;
        let number = version.split([' ', ',', '\n']).find(|word| word.contains('.'));
        number.unwrap_or_default().clone_into(&mut engine.version);
        if version.to_lowercase().contains("podman") {
            engine.make = Make::Podman;
        } else {
            let security = engine.ask(&["info", "--format", "{{json .SecurityOptions}}"]);
            engine.is_rootless = security.map_err(unavailable)?.contains("name=rootless");
        }
        Ok(CONNECTED.get_or_init(|| engine))
    }

    pub fn name(&self) -> &'static str {
        match self.make {
            Make::Podman => "podman",
            Make::Docker => "docker",
        }
    }

    /// The image of that name, pulled if the engine does not have it.
    pub(super) fn image(
        &self,
        name: &str,
        time_to_pull: Duration,
        announce: &dyn Fn(&str),
    ) -> Result<Image, SandboxError> {
        let refuse = |problem| SandboxError::Image { name: name.to_owned(), problem };
        let may_pull = match std::env::var(PULL).unwrap_or_default().as_str() {
            "" | "missing" => true,
            "never" => false,
            other => {
                let reason = format!("{PULL} is `{other}`. Set it to `missing` or `never`.");
                return Err(unavailable(reason));
            }
        };
        if let Some(image) = self.inspect(name)? {
            return Ok(image);
        }
        let (engine, full_name) = (self.name(), with_registry(name));
        if !may_pull {
            return Err(refuse(format!(
                "{engine} does not have it, and {PULL} is `never`. Get it with:\n  {engine} pull {full_name}"
            )));
        }
        announce(&format!("pulling {full_name}"));
        let relay = |line: &str| announce(&format!("pulling: {}", text::shorten(line, 60)));
        self.follow(&["pull", "--", &full_name], time_to_pull, &relay).map_err(|problem| {
            refuse(format!(
                "it could not be pulled: {problem}\nCheck its name and your connection. A private \
                 image needs `{engine} login`, and a large one may need more `setup_timeout`."
            ))
        })?;
        self.inspect(&full_name)?
            .ok_or_else(|| refuse(format!("{engine} pulled it, and lacks it.")))
    }

    fn inspect(&self, name: &str) -> Result<Option<Image>, SandboxError> {
        let printed = match self.ask(&["image", "inspect", "--", name]) {
            Ok(printed) => printed,
            Err(problem)
                if text::pattern("(?i)image not known|no such image").is_match(&problem) =>
            {
                return Ok(None);
            }
            Err(problem) => return Err(unavailable(problem)),
        };
        let described = &serde_json::from_str::<Value>(&printed).unwrap_or_default()[0];
        let id = described["Id"].as_str().ok_or_else(|| {
            unavailable(format!("`{} image inspect {name}` printed no id.", self.name()))
        })?;
        let env = described["Config"]["Env"].as_array().into_iter().flatten();
        Ok(Some(Image {
            // podman leaves the algorithm out, and a run may go on under the other engine.
            id: format!("sha256:{}", id.trim_start_matches("sha256:")),
            env: env.filter_map(Value::as_str).map(str::to_owned).collect(),
            user: described["Config"]["User"].as_str().unwrap_or_default().to_owned(),
        }))
    }

    fn ask(&self, arguments: &[&str]) -> Result<String, String> {
        self.follow(arguments, TIME_TO_ANSWER, &|_| ())
    }

    /// What the command prints, or else its complaint. `relay` hears its latest line as it goes.
    fn follow(
        &self,
        arguments: &[&str],
        time_limit: Duration,
        relay: &dyn Fn(&str),
    ) -> Result<String, String> {
        let run = || -> io::Result<Result<String, String>> {
            // Files, since what an engine leaves running would hold a pipe open.
            let logs = [tempfile::NamedTempFile::new()?, tempfile::NamedTempFile::new()?];
            let printed = || logs.each_ref().map(|log| files::read(log.path()).unwrap_or_default());
            let mut child = Command::new(&self.words[0])
                .args(&self.words[1..])
                .args(arguments)
                .stdin(Stdio::null())
                .stdout(logs[0].reopen()?)
                .stderr(logs[1].reopen()?)
                .spawn()?;
            let (started, mut relayed) = (Instant::now(), [None, None]);
            loop {
                let status = child.try_wait()?;
                let [output, errors] = printed();
                for (printed, relayed) in [&output, &errors].into_iter().zip(&mut relayed) {
                    let latest = text::plain_lines(printed).pop();
                    latest.iter().filter(|_| latest != *relayed).for_each(|line| relay(line));
                    *relayed = latest;
                }
                match status {
                    Some(status) if status.success() => {
                        return Ok(Ok(String::from_utf8_lossy(&output).into_owned()));
                    }
                    Some(status) => return Ok(Err(complaint(&errors, &status.to_string()))),
                    None if is_interrupted() || started.elapsed() > time_limit => {
                        child.kill().and_then(|()| child.wait())?;
                        let limit = humantime::format_duration(time_limit);
                        return Ok(Err(format!("the engine was stopped after {limit}.")));
                    }
                    None => std::thread::sleep(POLL.max(started.elapsed() / 20).min(POLL * 50)),
                }
            }
        };
        run().map_err(|error| format!("cannot run {}: {error}", self.words[0].display()))?
    }

    pub(super) fn to_run(&self, run: &Run<'_>) -> Vec<OsString> {
        let (own_walls, blank) = match self.make {
            // Left to itself, podman fills such a folder with what it covers.
            Make::Podman => (PODMAN_WALLS, "type=tmpfs,notmpcopyup"),
            Make::Docker => ("", "type=tmpfs"),
        };
        let user = if self.is_rootless || run.is_root_needed {
            (0, 0)
        } else {
            (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw())
        };
        let mut options: Vec<String> = [WALLS, own_walls]
            .iter()
            .flat_map(|it| it.split_whitespace())
            .map(Into::into)
            .collect();
        options.extend([
            format!("--name={}", run.name),
            format!("--user={}:{}", user.0, user.1),
            format!("--network={}", if run.has_network { "host" } else { "none" }),
            format!("--entrypoint={}", run.command[0].display()),
        ]);
        options.extend(run.mounts.values(blank).map(|mount| format!("--mount={mount}")));
        options.push(run.image.to_owned());
        let options = options.into_iter().map(OsString::from);
        self.words.iter().cloned().chain(options).chain(run.command[1..].to_vec()).collect()
    }

    pub(super) fn to_remove(&self, name: &str) -> Vec<OsString> {
        let at_once = (self.make == Make::Podman).then_some("--time=0");
        let arguments = ["rm", "--force", "--volumes"].into_iter().chain(at_once).chain([name]);
        self.words.iter().cloned().chain(arguments.map(OsString::from)).collect()
    }
}

/// The line that says why an engine failed. Docker's last is only where to find help.
pub(super) fn complaint(printed: &[u8], status: &str) -> String {
    let mut lines = text::plain_lines(printed);
    lines.retain(|line| !line.contains(" --help'") && !line.contains("cgroups V1"));
    lines.pop().unwrap_or_else(|| format!("the engine ended with {status}"))
}

/// Docker takes a short name to be on its own registry, and podman would ask or refuse.
fn with_registry(name: &str) -> String {
    match name.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => name.to_owned(),
        Some(_) => format!("docker.io/{name}"),
        None => format!("docker.io/library/{name}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_name_gets_a_registry() {
        assert_eq!(with_registry("python:3.12"), "docker.io/library/python:3.12");
        assert_eq!(with_registry("lab/a.b:1"), "docker.io/lab/a.b:1");
        for name in ["localhost/a", "images.test/a", "host:5000/a"] {
            assert_eq!(with_registry(name), name);
        }
    }
}
