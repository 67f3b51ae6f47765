//! The file that says how to build and test imported instances.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::ConfigError;
use super::values::Strings;
use super::yaml::Document;

/// Keys of a task, by what they are for: an instance, a repository, or all.
#[derive(Default)]
pub struct Overrides {
    /// Absolute. The paths that the file names start here.
    pub folder: PathBuf,
    pub entries: BTreeMap<String, Map<String, Value>>,
}

/// Typed, so that an unknown key is refused with its line, and `rev: 1.10` stays as it is written.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenEntry {
    skip: Option<bool>,
    repo: Option<String>,
    rev: Option<String>,
    fetch: Option<String>,
    sha256: Option<String>,
    image: Option<String>,
    workdir: Option<String>,
    activate: Option<String>,
    hidden_tests: Option<String>,
    reference: Option<String>,
    setup: Option<String>,
    test: Option<String>,
    hidden_test_command: Option<String>,
    runner: Option<String>,
    timeout: Option<String>,
    test_timeout: Option<String>,
    setup_timeout: Option<String>,
    env: Option<BTreeMap<String, String>>,
    rules: Option<BTreeMap<String, String>>,
    network: Option<Strings>,
    expose: Option<Strings>,
    scope: Option<Strings>,
    test_paths: Option<Strings>,
    tests_to_fix: Option<Strings>,
    tests_to_keep: Option<Strings>,
}

impl Serialize for Strings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl Overrides {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let document = Document::read(path)?;
        let written: Option<BTreeMap<String, Option<WrittenEntry>>> = document.parse()?;
        let as_keys = |(name, entry): (String, Option<WrittenEntry>)| {
            let mut keys = match serde_json::to_value(entry) {
                Ok(Value::Object(keys)) => keys,
                _ => Map::new(),
            };
            keys.retain(|_, value| !value.is_null());
            (name, keys)
        };
        let entries = written.into_iter().flatten().map(as_keys).collect();
        Ok(Self { folder: document.folder, entries })
    }
}
