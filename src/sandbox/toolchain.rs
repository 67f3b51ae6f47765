//! The user's own programs: what a sandbox must show and set for those on the PATH to work.

mod caches;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use super::{Folders, Sandbox};
use crate::files::{self, FileError};
use caches::Places;

/// Variables that choose a tool's version or a locale, and hold no credential.
const PLAIN_VARIABLES: &[&str] = &[
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "USER",
    "LOGNAME",
    "PYENV_VERSION",
    "RUSTUP_TOOLCHAIN",
    "GOTOOLCHAIN",
    "OPENBLAS_CORETYPE",
];
/// Variables that name an installation. Some tools look in HOME without one, and the sandbox's HOME
/// is not the user's.
const INSTALLATIONS: &[(&str, Option<&str>)] = &[
    ("PYENV_ROOT", Some(".pyenv")),
    ("RUSTUP_HOME", Some(".rustup")),
    ("NVM_DIR", Some(".nvm")),
    ("VOLTA_HOME", Some(".volta")),
    ("ASDF_DATA_DIR", Some(".asdf")),
    ("MISE_DATA_DIR", Some(".local/share/mise")),
    ("CONDA_PREFIX", None),
    ("GOROOT", None),
    ("JAVA_HOME", None),
];
const UV_PYTHONS: &str = ".local/share/uv/python";
/// A base that one of these has built is of no use to another version of it.
const BUILDERS: &[&str] = &["python3", "node", "cargo", "go", "java"];
/// What it takes to reach the network from behind a proxy.
const NETWORK_VARIABLES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
];
const INSTALLER_PREFIXES: &[&str] =
    &["PIP_", "UV_", "NPM_CONFIG_", "GOPRIVATE", "GONOSUMDB", "GONOPROXY", "GOSUMDB"];
/// Those of them that lead to a folder of the user's, which `setup` could not write to.
const OWN_FOLDER_WORDS: &[&str] = &["CACHE", "_DIR", "PREFIX", "PROJECT_ENVIRONMENT"];
/// Installers' settings in the user's home, and the variable that names each.
const INSTALLER_FILES: &[(&str, &str)] = &[
    ("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
    ("PIP_CONFIG_FILE", ".pip/pip.conf"),
    ("UV_CONFIG_FILE", ".config/uv/uv.toml"),
];

#[derive(Clone, Debug)]
pub struct Toolchain {
    /// Host paths that the programs on the PATH are made of.
    pub paths: BTreeSet<PathBuf>,
    /// For every process.
    pub env: BTreeMap<String, String>,
    /// For a process with network: proxies and certificates.
    pub network_env: BTreeMap<String, String>,
    /// For `setup` and `fetch` alone, since a package index's address may hold a password.
    pub installer_env: BTreeMap<String, String>,
    /// Where `pip install --user` has put packages, relative to the user's home.
    user_packages: Vec<PathBuf>,
    places: Places,
}

impl Toolchain {
    pub fn discover() -> Self {
        let home = env::home_dir().unwrap_or_default();
        let search_path =
            env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".to_owned());
        let mut paths: BTreeSet<PathBuf> = env::split_paths(&search_path)
            .filter(|folder| folder.is_absolute() && folder.is_dir() && !home.starts_with(folder))
            .flat_map(|folder| paths_behind(&folder))
            .collect();

        let mut env = variables(|name| PLAIN_VARIABLES.contains(&name));
        for &(name, default) in INSTALLATIONS {
            let folder = env::var_os(name).map(PathBuf::from).or(default.map(|it| home.join(it)));
            if let Some(folder) = folder.filter(|it| it.is_dir() && !home.starts_with(it)) {
                env.insert(name.to_owned(), folder.to_string_lossy().into_owned());
                paths.insert(folder);
            }
        }
        // uv wants to write where it keeps its Pythons, but takes them from the PATH too.
        let uv_pythons = env::var_os("UV_PYTHON_INSTALL_DIR")
            .map_or_else(|| home.join(UV_PYTHONS), PathBuf::from);
        let mut search_path = vec![search_path];
        for python in files::list(&uv_pythons).unwrap_or_default().into_iter().rev() {
            if python.join("bin").is_dir() {
                search_path.push(python.join("bin").to_string_lossy().into_owned());
                paths.insert(python);
            }
        }
        env.insert("PATH".to_owned(), search_path.join(":"));

        let mut installer_env = variables(|name| {
            INSTALLER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                && !OWN_FOLDER_WORDS.iter().any(|word| name.contains(word))
        });
        for (name, file) in INSTALLER_FILES {
            let file = home.join(file);
            if file.is_file() {
                installer_env
                    .entry((*name).to_owned())
                    .or_insert(file.to_string_lossy().into_owned());
            }
        }

        let libraries = files::list(&home.join(".local/lib")).unwrap_or_default().into_iter();
        let installed: Vec<_> = libraries
            .map(|python| python.join("site-packages"))
            .filter(|path| path.is_dir())
            .collect();
        let user_packages = installed
            .iter()
            .filter_map(|path| Some(path.strip_prefix(&home).ok()?.to_owned()))
            .collect();
        paths.extend(installed);

        let network_env = variables(|name| NETWORK_VARIABLES.contains(&name));
        let places = Places::discover(home);
        installer_env.extend(places.go_proxy().map(|proxy| ("GOPROXY".to_owned(), proxy)));
        Self { paths, env, network_env, installer_env, user_packages, places }
    }

    /// In an image, the programs and variables are its own. The user's ways to the network stay.
    pub fn within(&self, sandbox: &Sandbox) -> Self {
        let Some(container) = sandbox.container() else { return self.clone() };
        let env = container.survey.env.clone();
        Self { paths: BTreeSet::new(), env, user_packages: Vec::new(), ..self.clone() }
    }

    /// Credential files and package caches, which stay hidden inside whatever is shown.
    pub fn private_paths(&self) -> Vec<PathBuf> {
        self.places.private(&self.paths)
    }

    /// The user's package caches, for `setup` alone.
    pub fn caches(&self) -> [PathBuf; 2] {
        self.places.for_setup()
    }

    /// Sends the tools that do not go by HOME and TMPDIR to these folders too, and keeps build
    /// caches in HOME, where the base holds on to them.
    pub fn variables_for(inside: &Folders) -> BTreeMap<String, String> {
        let (home, tmp) = (inside.home.display(), inside.tmp.display());
        let java = format!("-Duser.home='{home}' -Djava.io.tmpdir='{tmp}' -XX:-UsePerfData");
        let variables = [
            ("JAVA_TOOL_OPTIONS", java),
            ("GRADLE_USER_HOME", format!("{home}/.gradle")),
            ("GOCACHE", format!("{home}/.cache/go-build")),
            ("UV_CACHE_DIR", format!("{home}/.cache/uv")),
        ];
        variables.map(|(name, value)| (name.to_owned(), value)).into()
    }

    /// Leaves out every setting for an installer that holds a password or a token, or may.
    pub fn drop_credentials(&mut self) {
        let may_hold_one = |text: &str| {
            ["@", "password", "token", "auth", "client_cert", "client-cert"]
                .iter()
                .any(|sign| text.to_lowercase().contains(sign))
        };
        self.installer_env.retain(|name, value| {
            let file = files::read(Path::new(value)).unwrap_or_default();
            ![name.as_str(), value.as_str(), &*String::from_utf8_lossy(&file)]
                .into_iter()
                .any(may_hold_one)
        });
    }

    /// The files and folders that these variables name, such as certificates or a wheel house.
    pub fn paths_named_by(variables: &BTreeMap<String, String>) -> Vec<PathBuf> {
        let words = variables.values().flat_map(|value| value.split_whitespace());
        let paths = words.map(|word| PathBuf::from(word.trim_start_matches("file://")));
        paths.filter(|path| path.is_absolute()).collect()
    }

    /// Gives a private HOME the user's package sources, and their own Python packages.
    pub fn furnish(&self, private_home: &Path) -> Result<(), FileError> {
        settings::carry_over(&self.places, private_home)?;
        for packages in &self.user_packages {
            let folder = serde_json::Value::from(self.places.home.join(packages).to_string_lossy());
            let line = format!("import site; site.addsitedir({folder})\n");
            files::write(&private_home.join(packages).join("user-packages.pth"), line)?;
        }
        Ok(())
    }

    /// Spares `setup` the download of the locked crates that the user has.
    pub fn copy_crates(&self, lockfile: &[u8], private_home: &Path) -> Result<(), FileError> {
        self.places.copy_crates(lockfile, private_home)
    }

    /// Changes when another interpreter or compiler would run.
    pub fn fingerprint(&self) -> String {
        let identity = |program: PathBuf| {
            let real = program.canonicalize().ok()?;
            Some((real.metadata().ok()?.modified().ok()?, real))
        };
        let in_installation =
            |name: &str, file: &str| Some(Path::new(self.env.get(name)?).join(file));
        let toolchains =
            in_installation("RUSTUP_HOME", "toolchains").and_then(|it| files::list(&it).ok());
        let compilers =
            toolchains.into_iter().flatten().map(|toolchain| toolchain.join("bin/rustc"));
        let on_path = BUILDERS.iter().filter_map(|name| which::which(name).ok());
        let programs: Vec<_> = on_path.chain(compilers).map(identity).collect();
        let chosen = [("PYENV_ROOT", "version"), ("RUSTUP_HOME", "settings.toml")]
            .map(|(name, file)| files::read(&in_installation(name, file)?).ok());
        format!("{:?}", (&self.env, &self.installer_env, &self.user_packages, programs, chosen))
    }
}

fn variables(is_wanted: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let all = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    all.filter(|(name, _)| is_wanted(&name.to_uppercase())).collect()
}

/// A folder on the PATH, and what its programs need beside it.
fn paths_behind(folder: &Path) -> Vec<PathBuf> {
    let is_system =
        ["/usr/bin", "/usr/sbin", "/bin", "/sbin"].iter().any(|system| folder == Path::new(system));
    if is_system {
        return Vec::new();
    }
    let mut paths = vec![folder.to_owned()];
    paths.extend(installation_around(folder));
    for link in files::list(folder).into_iter().flatten().filter(|path| path.is_symlink()) {
        paths.extend(installation_of(&link));
    }
    paths
}

/// The paths that one program is made of: its file, and the package or prefix that holds it.
pub fn installation_of(program: &Path) -> Vec<PathBuf> {
    let Ok(real) = program.canonicalize() else { return Vec::new() };
    let packages = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    let mut paths: Vec<PathBuf> = packages.map(Path::to_owned).into_iter().collect();
    paths.extend(real.parent().into_iter().flat_map(installation_around));
    paths.extend(folders_of_links(program).filter(|_| real.is_file()));
    // A link to a folder could lead anywhere, and is no program.
    paths.extend(real.is_file().then_some(real));
    paths
}

/// The folders of the links between a program's name and its file, as Homebrew and Nix chain them.
fn folders_of_links(program: &Path) -> impl Iterator<Item = PathBuf> {
    let next =
        |link: &PathBuf| Some(link.parent()?.canonicalize().ok()?.join(link.read_link().ok()?));
    let links =
        std::iter::successors(next(&program.to_owned()), next).filter(|path| path.is_symlink());
    links
        .filter_map(|link| link.parent()?.canonicalize().ok())
        .filter(|folder| folder.ends_with("bin"))
}

/// The prefix that a `bin` or `shims` folder belongs to, unless more than tools live there.
fn installation_around(programs: &Path) -> Vec<PathBuf> {
    let Some(prefix) = programs.parent() else { return Vec::new() };
    let home = env::home_dir().unwrap_or_default();
    let is_personal = home.starts_with(prefix) || prefix == home.join(".local");
    let is_version_manager = programs.ends_with("shims") || programs.ends_with("condabin");
    let is_prefix =
        programs.ends_with("bin") && prefix.join("lib").is_dir() && !prefix.join(".git").exists();
    if is_personal || !(is_version_manager || is_prefix) {
        return Vec::new();
    }
    let mut paths = vec![prefix.to_owned()];
    // A virtual environment borrows the standard library of the Python that made it.
    if prefix.join("pyvenv.cfg").is_file()
        && let Ok(python) = programs.join("python").canonicalize()
        && let Some(base) =
            python.parent().filter(|base| !base.with_file_name("pyvenv.cfg").exists())
    {
        paths.extend(installation_around(base));
    }
    paths
}
