//! One instance's record, classic or 5.x.

use serde_json::{Map, Value};

/// A field that the record lacks is empty.
#[derive(Default, PartialEq, Eq)]
pub struct Instance {
    pub id: String,
    /// As `owner/name`.
    pub repo: String,
    pub version: String,
    pub base_commit: String,
    pub problem_statement: String,
    pub patch: String,
    pub test_patch: String,
    pub to_fix: Vec<String>,
    pub to_keep: Vec<String>,
    /// As opposed to having an empty one.
    pub lacks_list_to_keep: bool,
    pub image: String,
    pub eval_script: String,
    pub log_parser: String,
}

pub type Record = Map<String, Value>;

impl Instance {
    pub fn is_in(record: &Record) -> bool {
        let telling =
            ["FAIL_TO_PASS", "fail_to_pass", "problem_statement", "test_patch", "eval_script"];
        telling.iter().any(|key| record.contains_key(*key))
    }

    pub fn read(id: &str, record: &Record) -> Result<Self, String> {
        let text = |key: &str| match record.get(key) {
            None | Some(Value::Null) => Ok(String::new()),
            Some(Value::String(text)) => Ok(text.clone()),
            Some(Value::Number(number)) => Ok(number.to_string()),
            Some(_) => Err(format!("`{key}` of {id} must be a string.")),
        };
        let word = |key: &str| text(key).map(|text| text.trim().to_owned());
        let written = |key: &str| record.get(key).or_else(|| record.get(&key.to_lowercase()));
        let tests = |key: &str| {
            let list = match written(key) {
                None | Some(Value::Null) => Ok(Vec::new()),
                Some(Value::String(text)) if text.trim().is_empty() => Ok(Vec::new()),
                Some(Value::String(text)) => serde_json::from_str(text),
                Some(list) => serde_json::from_value(list.clone()),
            };
            list.map_err(|_| {
                format!("`{key}` of {id} must be an array of strings, or a string that holds one as JSON.")
            })
        };
        Ok(Self {
            id: id.to_owned(),
            repo: word("repo")?,
            version: word("version")?,
            base_commit: word("base_commit")?,
            problem_statement: text("problem_statement")?,
            patch: text("patch")?,
            test_patch: text("test_patch")?,
            to_fix: tests("FAIL_TO_PASS")?,
            to_keep: tests("PASS_TO_PASS")?,
            lacks_list_to_keep: written("PASS_TO_PASS").is_none_or(Value::is_null),
            image: word(if record.contains_key("image") { "image" } else { "docker_image" })?,
            eval_script: text("eval_script")?,
            log_parser: text("log_parser")?,
        })
    }

    /// How closely a pattern names it, if at all: by a wildcard, its repository, that with its
    /// version, or its id.
    pub fn closeness(&self, pattern: &str) -> Option<usize> {
        let names = [self.repo.clone(), format!("{}@{}", self.repo, self.version), self.id.clone()];
        let place = names.iter().position(|name| name.eq_ignore_ascii_case(pattern));
        place.map(|place| usize::MAX - names.len() + place).or_else(|| {
            let glob = globset::Glob::new(pattern)
                .ok()
                .filter(|_| pattern.contains(['*', '?', '[', '{']))?;
            let glob = glob.compile_matcher();
            names.iter().any(|name| glob.is_match(name)).then_some(pattern.len())
        })
    }

    pub fn listed(&self) -> impl Iterator<Item = &String> {
        self.to_fix.iter().chain(&self.to_keep)
    }
}
