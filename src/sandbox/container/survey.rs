//! What an image holds: its environment once its profile has run, its programs, and its caches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::engine::Image;
use super::{Wanted, kit};
use crate::files::{self, FileContext};
use crate::sandbox::{Enclosure, Exit, Process, Sandbox, SandboxError, View};
use crate::text;

const SCRIPT: &str = include_str!("survey.sh");
const TIME_LIMIT: Duration = Duration::from_mins(5);

const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
pub const CERTIFICATES: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/cert.pem",
];
/// These describe the shell that read the profile, and not the image.
const PASSING_VARIABLES: &str =
    "_ ARENA_SURVEY HOME HOSTNAME LS_COLORS OLDPWD PS1 PWD SHLVL TMPDIR";
/// These lead to folders that their tools must write to, so the usual ones in HOME take over.
const CACHE_VARIABLES: &str = "CARGO_HOME GOCACHE GOMODCACHE GRADLE_USER_HOME NPM_CONFIG_CACHE \
                               npm_config_cache PIP_CACHE_DIR UV_CACHE_DIR";
/// What a tool looks for in HOME, and where else a variable of the image's may have put it.
const BELONGINGS: &[(&str, Option<(&str, &str)>)] = &[
    (".cargo/config.toml", Some(("CARGO_HOME", "config.toml"))),
    (".cargo/git", Some(("CARGO_HOME", "git"))),
    (".cargo/registry", Some(("CARGO_HOME", "registry"))),
    (".config/pip", None),
    (".gradle", Some(("GRADLE_USER_HOME", ""))),
    (".local/bin", None),
    (".local/lib", None),
    (".m2", None),
    (".npmrc", None),
    ("go/pkg/mod", Some(("GOMODCACHE", ""))),
];
/// Installations that their tools find by HOME, unless this variable names them.
const INSTALLATIONS: &[(&str, &str)] = &[("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")];

#[derive(Clone, Default)]
pub struct Survey {
    pub env: BTreeMap<String, String>,
    /// Every file on the PATH that can be run.
    pub programs: BTreeSet<PathBuf>,
    /// The image's packages and settings for tools, by the place in HOME where each is looked for.
    pub belongings: BTreeMap<&'static str, PathBuf>,
    /// Git folders outside `workdir` that hold its history.
    pub histories: Vec<PathBuf>,
    pub has_workdir: bool,
    pub has_loader: bool,
    pub has_certificates: bool,
    pub notes: Vec<String>,
}

impl Survey {
    pub(super) fn take(
        sandbox: Sandbox,
        image: &Image,
        wanted: &Wanted<'_>,
        scratch: &Path,
    ) -> Result<Self, SandboxError> {
        let scratch = tempfile::tempdir_in(scratch).cannot("create a folder in", scratch)?;
        let mut view = View::default();
        view.show(wanted.exposed);
        let enclosure = Enclosure::new(sandbox, scratch.path(), view, BTreeMap::new());
        enclosure.host().create()?;

        let mut declared = variables(image.env.iter().map(String::as_str));
        declared.entry("PATH".to_owned()).or_insert_with(|| USUAL_PATH.to_owned());
        if let Some(go) = declared.get("GOPATH").and_then(|list| list.split(':').next()) {
            let modules = format!("{go}/pkg/mod");
            declared.entry("GOMODCACHE".to_owned()).or_insert(modules);
        }
        let log = scratch.path().join("log");
        let mut process = Process::shell(SCRIPT, TIME_LIMIT, &log);
        process.env.insert("HOME".to_owned(), String::new());
        process.env.extend(declared.clone());
        process.arguments.extend(arguments(&enclosure.inside().exchange, image, wanted));
        process.arguments.extend(sought(&declared).map(|path| path.display().to_string()));
        let exit = enclosure.run(&process)?;
        if exit != Exit::Code(0) {
            let what = if wanted.activate.is_some() { "`activate`" } else { "its profile" };
            let tail = text::quoted_tail(&files::read(&log)?);
            return Err(SandboxError::Start(format!("{what} {exit}. Its output ends:\n{tail}")));
        }
        let read = |name: &str| {
            let bytes = files::read_untrusted(&enclosure.host().exchange.join(name));
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        };
        Ok(Self::from_answers(&read, &declared, wanted.activate.is_some()))
    }

    /// `read` gives each file that the script wrote, and `declared` is the image's ENV.
    fn from_answers(
        read: &dyn Fn(&str) -> String,
        declared: &BTreeMap<String, String>,
        is_activated: bool,
    ) -> Self {
        let paths = |name| read(name).lines().map(PathBuf::from).collect::<BTreeSet<_>>();
        let (home, present) = (PathBuf::from(read("home")), paths("present"));
        let mut notes = Vec::new();
        let mut env = variables(read("env").split('\0'));
        if env.is_empty() {
            env.clone_from(declared);
            notes.push(
                "The image's shell profile did not run to its end, so only its ENV is used. \
                 `activate` can set up the rest."
                    .to_owned(),
            );
        } else if !is_activated {
            let after = env.get("PATH").map_or("", String::as_str);
            env.insert("PATH".to_owned(), merge_paths(&declared["PATH"], after));
        }
        env.retain(|name, _| {
            ![PASSING_VARIABLES, CACHE_VARIABLES]
                .iter()
                .flat_map(|list| list.split(' '))
                .any(|it| it == name)
        });
        for (name, folder) in INSTALLATIONS {
            if let Some(folder) = present.get(&home.join(folder)) {
                env.entry((*name).to_owned()).or_insert_with(|| folder.display().to_string());
            }
        }
        let belongings = BELONGINGS.iter().filter_map(|&(usual, moved)| {
            let place = moved_by(declared, moved).unwrap_or_else(|| home.join(usual));
            present.contains(&place).then_some((usual, place))
        });
        let workdir = paths("workdir").pop_first();
        let is_outside = |git: &&Path| workdir.as_ref().is_some_and(|it| !git.starts_with(it));
        let histories = paths("histories");
        // A work tree's own git folder lies inside that of its repository.
        let histories = histories.iter().filter_map(|git| match git.parent() {
            Some(parent) if parent.ends_with("worktrees") => parent.parent(),
            _ => Some(git.as_path()),
        });
        Self {
            env,
            programs: paths("programs"),
            belongings: belongings.collect(),
            histories: histories.filter(is_outside).map(Path::to_owned).collect(),
            has_workdir: workdir.is_some(),
            has_loader: kit::host_loader().is_some_and(|loader| present.contains(loader)),
            has_certificates: CERTIFICATES.iter().any(|it| present.contains(Path::new(it))),
            notes,
        }
    }
}

fn arguments(exchange: &Path, image: &Image, wanted: &Wanted<'_>) -> [String; 6] {
    let user = image.user.split(':').next().filter(|user| !user.is_empty());
    [
        "sh".to_owned(),
        exchange.display().to_string(),
        wanted.workdir.map(|path| path.display().to_string()).unwrap_or_default(),
        wanted.activate.unwrap_or_default().to_owned(),
        user.unwrap_or("0").to_owned(),
        wanted.search_path.unwrap_or_default().to_owned(),
    ]
}

/// The paths whose presence matters.
fn sought(declared: &BTreeMap<String, String>) -> impl Iterator<Item = PathBuf> {
    let home = Path::new("~");
    let belongings = BELONGINGS
        .iter()
        .map(|&(usual, moved)| moved_by(declared, moved).unwrap_or_else(|| home.join(usual)));
    belongings
        .chain(INSTALLATIONS.iter().map(|(_, folder)| home.join(folder)))
        .chain(CERTIFICATES.iter().map(PathBuf::from))
        .chain(kit::host_loader().map(Path::to_owned))
}

fn moved_by(env: &BTreeMap<String, String>, moved: Option<(&str, &str)>) -> Option<PathBuf> {
    let (variable, rest) = moved?;
    Some(Path::new(env.get(variable)?).join(rest))
}

fn variables<'a>(settings: impl Iterator<Item = &'a str>) -> BTreeMap<String, String> {
    let pairs = settings.filter_map(|setting| setting.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Debian's profile sets the PATH afresh, which would lose what the image's ENV has on it. So only
/// what the profile puts before the system's folders goes in front.
fn merge_paths(declared: &str, after_profile: &str) -> String {
    let is_usual = |folder: &&str| USUAL_PATH.split(':').any(|usual| usual == *folder);
    let front = after_profile.split(':').take_while(|folder| !is_usual(folder));
    let mut seen = BTreeSet::new();
    let all = front.chain(declared.split(':')).chain(after_profile.split(':'));
    all.filter(|folder| !folder.is_empty() && seen.insert(*folder)).collect::<Vec<_>>().join(":")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_adds_to_the_path_and_takes_nothing_from_it() {
        let declared = "/venv/bin:/usr/bin";
        assert_eq!(merge_paths(declared, declared), declared);
        assert_eq!(merge_paths(declared, "/env/bin:/usr/bin"), "/env/bin:/venv/bin:/usr/bin");
        assert_eq!(
            merge_paths(declared, "/usr/local/bin:/usr/bin:/games"),
            "/venv/bin:/usr/bin:/usr/local/bin:/games"
        );
    }

    #[test]
    fn caches_move_to_home_and_histories_outside_the_tree_are_found() {
        let declared = variables(["PATH=/bin", "CARGO_HOME=/cargo", "A=b"].into_iter());
        let read = |name: &str| {
            let answer = match name {
                "home" => "/root",
                "present" => "/cargo/registry\n/root/.m2\n/root/.rustup\n",
                "workdir" => "/app/lib\n",
                "histories" => "/app/lib/.git\n/app/.git\n/src/all.git/worktrees/lib\n",
                _ => "",
            };
            answer.to_owned()
        };
        let survey = Survey::from_answers(&read, &declared, false);
        let env = ["A=b", "PATH=/bin", "RUSTUP_HOME=/root/.rustup"];
        assert_eq!(survey.env, variables(env.into_iter()));
        assert_eq!(
            survey.belongings,
            [(".cargo/registry", "/cargo/registry".into()), (".m2", "/root/.m2".into())].into()
        );
        assert_eq!(survey.histories, ["/app/.git", "/src/all.git"].map(PathBuf::from));
        assert!(survey.notes[0].contains("profile"));
    }
}
