//! The user's own programs: what a sandbox must show and set for those on the PATH to work.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use crate::files::{self, FileError};

/// Variables that choose a tool's version or a locale, and hold no credential.
const PLAIN_VARIABLES: &[&str] = &[
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "USER",
    "LOGNAME",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "OPENBLAS_CORETYPE",
];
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
const INSTALLER_PREFIXES: &[&str] = &["PIP_", "UV_", "NPM_CONFIG_"];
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
    /// Where `pip install --user` has put packages, relative to `home`.
    user_packages: Vec<PathBuf>,
    home: PathBuf,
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
        env.insert("PATH".to_owned(), search_path);
        // These tools look in HOME, and the sandbox's HOME is not the user's.
        for (name, folder) in [("PYENV_ROOT", ".pyenv"), ("RUSTUP_HOME", ".rustup")] {
            let folder = env.get(name).map_or_else(|| home.join(folder), PathBuf::from);
            if folder.is_dir() {
                env.insert(name.to_owned(), folder.to_string_lossy().into_owned());
                paths.insert(folder);
            }
        }

        let mut installer_env = variables(|name| {
            INSTALLER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                && !name.contains("CACHE")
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
        Self { paths, env, network_env, installer_env, user_packages, home }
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

    /// Lets Python find the user's own packages from a private HOME.
    pub fn furnish(&self, private_home: &Path) -> Result<(), FileError> {
        for packages in &self.user_packages {
            let folder = serde_json::Value::from(self.home.join(packages).to_string_lossy());
            let line = format!("import site; site.addsitedir({folder})\n");
            files::write(&private_home.join(packages).join("user-packages.pth"), line)?;
        }
        Ok(())
    }

    /// Changes when another Python would run, since an environment built by one fails under another.
    pub fn fingerprint(&self) -> String {
        let python = which::which("python3").ok().and_then(|path| path.canonicalize().ok());
        let chosen = self
            .env
            .get("PYENV_ROOT")
            .and_then(|root| files::read(&Path::new(root).join("version")).ok());
        format!("{:?}", (&self.env, &self.installer_env, &self.user_packages, python, chosen))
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
    // A link to a folder could lead anywhere, and is no program.
    paths.extend(real.is_file().then_some(real));
    paths
}

/// The prefix that a `bin` or `shims` folder belongs to, unless more than tools live there.
fn installation_around(programs: &Path) -> Vec<PathBuf> {
    let Some(prefix) = programs.parent() else { return Vec::new() };
    let home = env::home_dir().unwrap_or_default();
    let is_personal = home.starts_with(prefix) || prefix == home.join(".local");
    let is_version_manager = programs.ends_with("shims");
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
