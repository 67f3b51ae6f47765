//! Learns what is private about a run: its author's credentials, addresses, folders and name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::scrub::{Kind, Scrubber, URL_LOGIN};
use crate::agent::is_named_like_a_credential;
use crate::config::{Entrant, LineupFile};
use crate::record::{CREDENTIAL_MASK, Placeholder};
use crate::run::{Entry, Terms};
use crate::text;

/// A shorter value is a placeholder or a setting, and would match innocent text.
const SHORTEST_VALUE: usize = 8;
/// They name no one, and are common words in any log.
const ROLES: &[&str] = &[
    "root", "admin", "user", "ubuntu", "debian", "runner", "node", "test", "tester", "dev",
    "build", "builder", "app", "agent", "docker", "vagrant", "jenkins", "vscode", "nobody",
    "arena", "home",
];
/// What is in these is the same for everyone.
const SYSTEM: &[&str] = &["/usr", "/opt", "/etc", "/bin", "/lib", "/nix", "/dev", "/proc", "/run"];

pub struct Author<'a> {
    pub entries: &'a [Entry],
    pub terms: &'a Terms,
    pub run: &'a Path,
    pub cache: &'a Path,
    /// The variables that the user says are no secret.
    pub public: &'a [String],
}

pub fn is_credential(name: &str) -> bool {
    let last = name.rsplit(['_', '-']).next().unwrap_or(name).to_lowercase();
    is_named_like_a_credential(name) || ["pass", "passwd", "auth"].contains(&last.as_str())
}

impl Author<'_> {
    pub fn scrubber(&self) -> Scrubber {
        let mut scrubber = Scrubber::default();
        self.learn_variables(&mut scrubber);
        self.learn_places(&mut scrubber);
        scrubber
    }

    fn learn_variables(&self, scrubber: &mut Scrubber) {
        let own = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let tasks = self.entries.iter().flat_map(|entry| entry.task.env.clone());
        let everyones: BTreeSet<_> = own.chain(tasks).collect();
        for (name, value) in everyones.iter().filter(|(name, _)| !self.public.contains(name)) {
            learn_variable(scrubber, name, value);
        }

        // A run stores only the names of a contestant's variables.
        let mut wanted = BTreeSet::new();
        let mut values = BTreeSet::new();
        for Entry { task, lineup } in self.entries {
            let file = self.terms.lineup_files.get(&task.name).unwrap_or(&task.file);
            for contestant in lineup {
                wanted.extend((!contestant.env.is_empty()).then_some((file, &contestant.name)));
                let passed = contestant.pass_env.iter();
                values.extend(passed.filter_map(|it| Some((it.clone(), std::env::var(it).ok()?))));
            }
        }
        for (file, contestant) in wanted.into_iter().filter(|(file, _)| file.is_file()) {
            let written = LineupFile::read(file).and_then(|file| file.env_of(contestant));
            values.extend(written.unwrap_or_default());
        }
        for (name, value) in values.iter().filter(|(name, _)| !self.public.contains(name)) {
            learn_variable(scrubber, name, value);
            if value.len() >= SHORTEST_VALUE {
                scrubber.add(Kind::Word, value, &masked(name), &format!("the value of {name}"));
            }
        }
    }

    fn learn_places(&self, scrubber: &mut Scrubber) {
        let mut projects = BTreeSet::new();
        let mut others: BTreeSet<PathBuf> = self.terms.origin.secrets.iter().cloned().collect();
        others.extend([self.terms.origin.folder.clone(), self.run.to_owned()]);
        others.extend(self.terms.lineup_files.values().cloned());
        for Entry { task, lineup } in self.entries {
            let above = task.file.ancestors().skip(1).find(|folder| !folder.ends_with("tasks"));
            projects.extend(above.map(Path::to_owned));
            others.extend(task.source.local_path().into_iter().chain(task.expose.clone()));
            others.extend([&task.hidden_tests, &task.reference].into_iter().flatten().cloned());
            others.insert(task.file.clone());
            others.extend(lineup.iter().filter_map(|contestant| match &contestant.entrant {
                Entrant::Command { folder: path, .. } | Entrant::Patch { path, .. } => {
                    Some(path.clone())
                }
                Entrant::Agent(_) => None,
            }));
        }
        let is_deep = |path: &Path| path.is_absolute() && path.components().count() > 2;
        projects.retain(|project| is_deep(project));

        // The run may have been made under another account.
        let is_home = |folder: &&Path| {
            folder.parent().is_some_and(|above| above.ends_with("home") || above.ends_with("Users"))
                && folder.components().count() <= 4
        };
        let above = others.iter().filter_map(|path| path.ancestors().find(is_home));
        let mut homes: BTreeSet<PathBuf> = above.map(Path::to_owned).collect();
        homes.extend(std::env::home_dir().filter(|home| home.parent().is_some()));
        homes.extend(homes.iter().filter_map(|home| home.canonicalize().ok()).collect::<Vec<_>>());

        let mut known: Vec<(&Path, Placeholder, &str)> = Vec::new();
        known.extend(homes.iter().map(|home| (&**home, Placeholder::Home, "your home folder")));
        known
            .extend(projects.iter().map(|it| (&**it, Placeholder::Project, "your project's path")));
        known.push((self.cache, Placeholder::Cache, "your cache's path"));
        for path in others.iter().filter(|path| path.is_absolute()) {
            let is_public = SYSTEM.iter().any(|system| path.starts_with(system));
            let is_told = known.iter().any(|(outer, ..)| path.starts_with(outer));
            if is_deep(path) && !is_told && (!is_public || self.terms.origin.secrets.contains(path))
            {
                let folder = path.parent().filter(|above| is_deep(above)).unwrap_or(path);
                known.push((folder, Placeholder::Elsewhere, "a path on your machine"));
            }
        }
        for (path, placeholder, what) in known {
            let path = path.to_string_lossy();
            scrubber.add(Kind::Place, path.trim_end_matches('/'), placeholder.text(), what);
        }

        let accounts = homes.iter().filter(|home| is_home(&home.as_path()));
        let accounts = accounts.filter_map(|home| Some(home.file_name()?.to_str()?.to_owned()));
        let logins = ["USER", "LOGNAME"].into_iter().filter_map(|name| std::env::var(name).ok());
        for name in accounts.chain(logins).filter(|it| it.len() > 2 && !ROLES.contains(&&**it)) {
            scrubber.add(Kind::Word, &name, Placeholder::User.text(), "your user name");
        }
    }
}

fn masked(name: &str) -> String {
    let name = name.trim_start_matches('-').to_uppercase();
    format!("{CREDENTIAL_MASK}{}", name.replace(|letter: char| !letter.is_alphanumeric(), "_"))
}

fn learn_variable(scrubber: &mut Scrubber, name: &str, value: &str) {
    let value = value.trim().trim_start_matches("Bearer ");
    // A path to a key, and a reference to a variable, are not the key.
    if is_credential(name) && value.len() >= SHORTEST_VALUE && !value.starts_with(['/', '$']) {
        scrubber.add(Kind::Credential, value, &masked(name), &format!("the value of {name}"));
    }
    learn_logins(scrubber, value, SHORTEST_VALUE);
}

/// A login shorter than `shortest` is known only with the `@` after it.
fn learn_logins(scrubber: &mut Scrubber, text: &str, shortest: usize) {
    if !text.contains('@') {
        return;
    }
    for found in text::pattern(URL_LOGIN).captures_iter(text) {
        let login = found.iter().skip(1).flatten().next().map_or("", |login| login.as_str());
        let password = login.split_once(':').map_or(login, |(_, password)| password);
        let (mask, what) = (masked("LOGIN"), "the login of a URL");
        if password.starts_with('$') || password.starts_with(CREDENTIAL_MASK) {
            continue;
        }
        scrubber.add(Kind::Credential, &format!("//{login}@"), &format!("//{mask}@"), what);
        if password.len() >= shortest {
            scrubber.add(Kind::Credential, password, &mask, what);
        }
    }
}

/// From the settings in a manifest, or in any other JSON file that a feature keeps beside it.
pub fn learn_settings(scrubber: &mut Scrubber, key: &str, value: &Value) {
    match value {
        // A task's variables are learned as variables, which the user can call public.
        Value::Object(_) if key == "env" => {}
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| learn_settings(scrubber, key, field));
        }
        Value::Array(items) if key == "args" => {
            let words: Vec<_> = items.iter().filter_map(Value::as_str).collect();
            learn_command(scrubber, &words.join(" "));
        }
        Value::Array(items) => items.iter().for_each(|item| learn_settings(scrubber, key, item)),
        Value::String(text) => match key {
            "base_url" => learn_gateway(scrubber, text),
            "url" => learn_logins(scrubber, text, SHORTEST_VALUE),
            "command" | "setup" | "test" | "hidden_test_command" | "run" | "activate" => {
                learn_command(scrubber, text);
            }
            _ => {}
        },
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// As in `API_KEY=secret ./agent`, `--api-key secret` and `Authorization: Bearer secret`.
pub fn learn_command(scrubber: &mut Scrubber, command: &str) {
    static SETTING: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        text::pattern(
            r#"(?:(?:^|[\s;&?"'])([A-Za-z_][\w-]*)=|(?i)(--[\w-]*(?:key|token|secret|password))[= ]|(Authorization): Bearer )["']?([\w.+/=~-]+)"#,
        )
    });
    learn_logins(scrubber, command, SHORTEST_VALUE);
    for found in SETTING.captures_iter(command) {
        let name = found.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
        // In a script, `key=some_function` is code.
        if found[4].contains(|letter: char| letter.is_ascii_digit() || letter == '-') {
            learn_variable(scrubber, name, &found[4]);
        }
    }
}

fn learn_gateway(scrubber: &mut Scrubber, address: &str) {
    let Ok(url) = url::Url::parse(address) else { return };
    learn_logins(scrubber, address, SHORTEST_VALUE);
    for (name, value) in url.query_pairs() {
        learn_variable(scrubber, &name, &value);
    }
    let (mask, what) = (masked("BASE_URL"), "a contestant's `base_url`");
    scrubber.add(Kind::Place, address.trim_end_matches('/'), &mask, what);
    let plain = format!("{}{}", url.origin().ascii_serialization(), url.path());
    scrubber.add(Kind::Place, plain.trim_end_matches('/'), &mask, what);
    let is_own_machine = |host: &&str| ["localhost", "127.0.0.1", "[::1]"].contains(host);
    if let Some(host) = url.host_str().filter(|host| !is_own_machine(host)) {
        scrubber.add(Kind::Word, host, &mask, what);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_learned_from_commands_arguments_and_addresses() {
        let settings = serde_json::json!([
            {"command": "MODE=fast-and-loose MY_TOKEN='tok-1234' ./agent --api-key $KEY_NUMBER_1"},
            {"args": ["--max-tokens", "100000000", "--api-key", "arg-12345"]},
            {"base_url": "https://me:pass-word@llm.corp.test/v1/"},
        ]);
        let mut scrubber = Scrubber::default();
        learn_settings(&mut scrubber, "", &settings);
        let log = "fast-and-loose 100000000 tok-1234 arg-12345 pass-word \
                   https://llm.corp.test/v1/chat llm.corp.test:443";
        assert_eq!(
            scrubber.scrub_text(log, Kind::Word).replace(CREDENTIAL_MASK, "*"),
            "fast-and-loose 100000000 *MY_TOKEN *API_KEY *LOGIN *BASE_URL/chat *BASE_URL:443"
        );
    }
}
