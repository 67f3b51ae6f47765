//! The user's own variables and settings files, in which agents keep their logins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::user_variable;
use crate::{files, text};

/// The folder that this variable names, or else the one in the user's home.
pub fn folder(variable: &str, in_home: &str) -> PathBuf {
    user_variable(variable).map_or_else(|| home().join(in_home), PathBuf::from)
}

pub fn home() -> PathBuf {
    std::env::home_dir().unwrap_or_else(|| "/nonexistent".into())
}

/// Empty, if it is missing or no ordinary file.
pub fn file(path: &Path) -> String {
    let bytes = path.is_file().then(|| files::read(path).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&text::without_byte_order_mark(&bytes)).into_owned()
}

/// A JSON object, which may have comments and trailing commas. Anything else reads as null.
pub fn settings(path: &Path) -> Value {
    parse_settings(&file(path))
}

pub fn parse_settings(text: &str) -> Value {
    static LOOSE: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"//[^\n]*|/\*(?s:.*?)\*/", r",(\s*[\]}])"]
            .map(|loose| crate::text::pattern(&format!(r#"("(?:[^"\\]|\\.)*")|{loose}"#)))
    });
    let strict = LOOSE
        .iter()
        .fold(text.to_owned(), |text, loose| loose.replace_all(&text, "$1$2").into_owned());
    serde_json::from_str(&strict).ok().filter(Value::is_object).unwrap_or_default()
}

/// Variables, each from the user's environment or else from where an agent saved it.
#[derive(Default)]
pub struct Variables(Vec<(PathBuf, BTreeMap<String, String>)>);

impl Variables {
    /// Also those in a `.env` file.
    pub fn or_env_file(mut self, path: PathBuf) -> Self {
        let variable = |line: &str| {
            let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
            Some((name.trim().to_owned(), shlex::split(value)?.into_iter().next()?))
        };
        let saved = file(&path).lines().filter_map(variable).collect();
        self.0.push((path, saved));
        self
    }

    /// Also those under `env` in a settings file.
    pub fn or_settings(mut self, path: PathBuf) -> Self {
        let variable = |(name, value): (&String, &Value)| {
            (name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        };
        let saved =
            settings(&path)["env"].as_object().into_iter().flatten().map(variable).collect();
        self.0.push((path, saved));
        self
    }

    pub fn get(&self, name: &str) -> Option<String> {
        let saved = || self.0.iter().find_map(|(_, saved)| saved.get(name).cloned());
        user_variable(name).or_else(saved).filter(|value| !value.is_empty())
    }

    /// Those of these that are set.
    pub fn only(&self, names: &[&str]) -> BTreeMap<String, String> {
        names.iter().filter_map(|&name| Some((name.to_owned(), self.get(name)?))).collect()
    }

    /// Where the first of these is set: its name, with the file that holds it.
    pub fn place_of(&self, names: &[&str]) -> Option<String> {
        let &name = names.iter().find(|name| self.get(name).is_some())?;
        let holder = self.0.iter().find(|(_, saved)| saved.contains_key(name));
        Some(match holder.filter(|_| user_variable(name).is_none()) {
            Some((path, _)) => format!("{name} in {}", path.display()),
            None => name.to_owned(),
        })
    }
}

/// The login that Google Cloud's libraries use, as a file for a private HOME.
pub fn google_cloud_login() -> Option<(PathBuf, String)> {
    const DEFAULT: &str = ".config/gcloud/application_default_credentials.json";
    let login = settings(&folder("GOOGLE_APPLICATION_CREDENTIALS", DEFAULT));
    login.is_object().then(|| (DEFAULT.into(), login.to_string()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn comments_and_trailing_commas_are_read_past_but_not_inside_strings() {
        let text =
            "{ // mine\n \"url\": \"http://a/*b*/,]\", /* \" */ \"list\": [1, // one\n ],\n}";
        assert_eq!(parse_settings(text), json!({"url": "http://a/*b*/,]", "list": [1]}));
        assert_eq!(parse_settings("[1]"), Value::Null);
        assert_eq!(parse_settings("{\"cut"), Value::Null);
    }

    #[test]
    fn an_env_file_is_read_as_its_programs_read_it() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join(".env");
        files::write(
            &path,
            "\u{feff}export ARENA_A=\"x y\" # mine\r\n# ARENA_B=no\r\nARENA_C = z\r\nARENA_D=\r\n",
        )
        .unwrap();
        let found = Variables::default()
            .or_env_file(path)
            .only(&["ARENA_A", "ARENA_B", "ARENA_C", "ARENA_D"]);
        assert_eq!(
            found,
            [("ARENA_A".into(), "x y".into()), ("ARENA_C".into(), "z".into())].into()
        );
    }
}
