//! Reads files of instances, predictions and results, and tells them apart by what they hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::SwebenchError;
use super::instance::{Instance, Record};
use super::results::{self, Results};
use crate::record::Published;
use crate::{files, text};

const NOT_KNOWN: &str = "this is none of SWE-bench's files. An instance has `instance_id` and \
    `FAIL_TO_PASS`, a prediction `instance_id` and `model_patch`, and a result `resolved` or `resolved_ids`.";

#[derive(Default)]
pub struct Input {
    pub instances: BTreeMap<String, Instance>,
    pub models: Vec<Model>,
    /// What was odd in the files, and what was made of it.
    pub notes: Vec<String>,
}

/// One set of predictions, with at most one for each instance.
pub struct Model {
    /// Unique, and safe as a contestant's.
    pub name: String,
    pub given_name: String,
    pub files: Vec<PathBuf>,
    pub predictions: BTreeMap<String, Prediction>,
}

pub struct Prediction {
    /// Empty for a null one.
    pub patch: String,
    pub published: Option<Published>,
}

/// What one file holds.
#[derive(Default)]
struct Contents {
    instances: Vec<Instance>,
    /// By the model's name.
    predictions: BTreeMap<String, BTreeMap<String, Prediction>>,
    results: Vec<Results>,
    repeated: BTreeSet<String>,
    not_text: Vec<String>,
}

impl Input {
    /// A folder stands for the files in it, at any depth, that are of these kinds.
    pub fn read(paths: &[PathBuf]) -> Result<Self, SwebenchError> {
        let (mut input, mut results, mut seen) = (Self::default(), Vec::new(), BTreeSet::new());
        for path in paths {
            let is_folder = path.is_dir();
            let mut has_any = false;
            for file in if is_folder { json_files_in(path)? } else { vec![path.clone()] } {
                let refuse =
                    |problem: String| SwebenchError::InFile { path: file.clone(), problem };
                if !seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())) {
                    has_any = true;
                    continue;
                }
                match Contents::read(&file, &files::read(&file)?) {
                    Ok(Some(contents)) => {
                        has_any = true;
                        results.extend(input.add(&file, contents));
                    }
                    Ok(None) if is_folder => {}
                    Ok(None) => return Err(refuse(NOT_KNOWN.to_owned())),
                    Err(problem) if is_folder => {
                        input.notes.push(format!("Skipping {}", refuse(problem)));
                    }
                    Err(problem) => return Err(refuse(problem)),
                }
            }
            if !has_any {
                let problem =
                    "no .json or .jsonl file in it holds instances, predictions or results.";
                return Err(SwebenchError::InFile {
                    path: path.clone(),
                    problem: problem.to_owned(),
                });
            }
        }
        let mut contradicted = Vec::new();
        for results in results {
            contradicted.extend(results.assign(&mut input.models)?);
        }
        input.note(&contradicted, |some| {
            format!("The published results of {some} disagree. The last one counts.")
        });
        Ok(input)
    }

    fn note(&mut self, items: &[impl ToString], sentence: impl Fn(String) -> String) {
        self.notes.extend((!items.is_empty()).then(|| sentence(text::some_of(items))));
    }

    /// Results wait until every model is known.
    fn add(&mut self, file: &Path, contents: Contents) -> Vec<Results> {
        let place = file.display();
        self.note(&Vec::from_iter(contents.repeated), |some| {
            format!("{place} has several predictions for {some}. The last one counts.")
        });
        self.note(&contents.not_text, |some| {
            format!("In {place}, the patch for {some} is not a string, and counts as empty.")
        });
        self.add_instances(file, contents.instances);
        for (given_name, predictions) in contents.predictions {
            // Files that share no instance are parts of one set. Otherwise they are attempts.
            let is_part = |model: &&mut Model| {
                model.given_name == given_name
                    && !predictions.keys().any(|id| model.predictions.contains_key(id))
            };
            if let Some(model) = self.models.iter_mut().find(is_part) {
                model.files.push(file.to_owned());
                model.predictions.extend(predictions);
            } else {
                let name = self.free_name(&given_name);
                self.models.push(Model {
                    name,
                    given_name,
                    files: vec![file.to_owned()],
                    predictions,
                });
            }
        }
        contents.results
    }

    fn add_instances(&mut self, file: &Path, instances: Vec<Instance>) {
        let (mut replaced, mut without_list) = (Vec::new(), Vec::new());
        for instance in instances {
            if let Some(known) = self.instances.get(&instance.id) {
                // Some agents copy a part of the instance, such as its statement, into a prediction.
                if *known == instance || instance.to_fix.is_empty() && !known.to_fix.is_empty() {
                    continue;
                }
                replaced.extend((!known.to_fix.is_empty()).then(|| instance.id.clone()));
            }
            if instance.lacks_list_to_keep && !instance.to_fix.is_empty() {
                without_list.push(instance.id.clone());
            }
            self.instances.insert(instance.id.clone(), instance);
        }
        let place = file.display();
        self.note(&replaced, |some| {
            format!("{place} has another record of {some}. The last one counts.")
        });
        self.note(&without_list, |some| {
            format!("In {place}, `PASS_TO_PASS` is missing for {some}, and counts as empty.")
        });
    }

    fn free_name(&self, given: &str) -> String {
        let safe = given
            .replace('/', "__")
            .replace(|it: char| !it.is_alphanumeric() && !"-_.+".contains(it), "-");
        // The end of a long path says most.
        let safe = safe[safe.ceil_char_boundary(safe.len().saturating_sub(90))..]
            .trim_start_matches(|it: char| !it.is_alphanumeric());
        let stem = if safe.is_empty() { "model" } else { safe };
        let mut names = (1..=self.models.len() + 1).map(|number| match number {
            1 => stem.to_owned(),
            _ => format!("{stem}-{number}"),
        });
        let is_free = |name: &String| {
            !self.models.iter().any(|it| it.name.to_lowercase() == name.to_lowercase())
        };
        names.find(is_free).unwrap_or_default()
    }
}

fn json_files_in(folder: &Path) -> Result<Vec<PathBuf>, SwebenchError> {
    let is_shown = |path: &Path| {
        !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let paths = files::walk(folder, |path, _| is_shown(path))?
        .into_iter()
        .map(|(path, _)| folder.join(path));
    let is_json = |path: &PathBuf| path.extension().is_some_and(|it| it == "json" || it == "jsonl");
    Ok(paths.filter(|path| is_json(path) && path.is_file()).collect())
}

impl Contents {
    /// Unset for JSON of another kind.
    fn read(file: &Path, bytes: &[u8]) -> Result<Option<Self>, String> {
        if bytes.starts_with(b"PAR1") {
            return Err("this is Parquet. Convert it to JSON Lines, as with pandas: \
                `read_parquet(FILE).to_json('instances.jsonl', orient='records', lines=True)`."
                .to_owned());
        }
        let bytes = text::without_byte_order_mark(bytes);
        if bytes.trim_ascii().is_empty() {
            return Err("the file is empty.".to_owned());
        }
        let mut values = serde_json::Deserializer::from_slice(&bytes).into_iter::<Value>();
        let mut contents = Self::default();
        let mut is_known = false;
        loop {
            let rest = bytes[values.byte_offset()..].trim_ascii_start();
            let Some(value) = values.next() else { break };
            let value =
                value.map_err(|error| format!("this is not JSON or JSON Lines: {error}."))?;
            let at_line = |problem: &str| {
                let line = bytes[..bytes.len() - rest.len()].split(|&byte| byte == b'\n').count();
                if values.byte_offset() >= bytes.trim_ascii_end().len() && !is_known {
                    problem.to_owned()
                } else {
                    format!("line {line}: {problem}")
                }
            };
            match contents.take(file, value, None) {
                Ok(true) => is_known = true,
                Ok(false) if !is_known => return Ok(None),
                Ok(false) => return Err(at_line(NOT_KNOWN)),
                Err(problem) => return Err(at_line(&problem)),
            }
        }
        Ok(is_known.then_some(contents))
    }

    /// Whether the value is of a known kind. `key` is its own in an object of records.
    fn take(&mut self, file: &Path, value: Value, key: Option<&str>) -> Result<bool, String> {
        let members: Vec<(Option<String>, Value)> = match value {
            Value::Array(items) if key.is_none() => {
                items.into_iter().map(|item| (None, item)).collect()
            }
            Value::Object(record) => {
                if let Some(summary) = Results::of_summary(file, &record) {
                    self.results.push(summary);
                    return Ok(true);
                }
                match record.get("instance_id").and_then(Value::as_str).or(key) {
                    Some(id) => return self.take_record(file, id.trim(), &record),
                    None if record.contains_key("model_patch") || Instance::is_in(&record) => {
                        return Err("a record has no `instance_id`.".to_owned());
                    }
                    None => record.into_iter().map(|(key, item)| (Some(key), item)).collect(),
                }
            }
            _ => return Ok(false),
        };
        let mut is_known = false;
        for ((key, member), number) in members.into_iter().zip(1_usize..) {
            match self.take(file, member, key.as_deref())? {
                true => is_known = true,
                false if is_known => return Err(format!("entry {number}: {NOT_KNOWN}")),
                false => return Ok(false),
            }
        }
        Ok(is_known)
    }

    fn take_record(&mut self, file: &Path, id: &str, record: &Record) -> Result<bool, String> {
        let is_instance = Instance::is_in(record);
        if is_instance {
            self.instances.push(Instance::read(id, record)?);
        }
        let published = results::of_record(record).map_err(|problem| format!("{id}: {problem}"))?;
        let model = record.get("model_name_or_path").and_then(Value::as_str);
        let model = model.map(str::trim).filter(|model| !model.is_empty()).map(str::to_owned);
        // Some agents leave the key out when they make no patch.
        let lacks_only_the_key =
            model.is_some() && published.is_none() && !record.contains_key("patch");
        if record.contains_key("model_patch") || lacks_only_the_key && !is_instance {
            let patch = record.get("model_patch").unwrap_or(&Value::Null);
            self.not_text.extend((!patch.is_string() && !patch.is_null()).then(|| id.to_owned()));
            let prediction =
                Prediction { patch: patch.as_str().unwrap_or_default().to_owned(), published };
            let stem = || file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let predictions = self.predictions.entry(model.unwrap_or_else(stem)).or_default();
            self.repeated
                .extend(predictions.insert(id.to_owned(), prediction).map(|_| id.to_owned()));
        } else if let Some(published) = published {
            let by_instance = BTreeMap::from([(id.to_owned(), published)]);
            self.results.push(Results {
                file: file.to_owned(),
                model,
                by_instance,
                is_exhaustive: false,
            });
        } else {
            return Ok(is_instance);
        }
        Ok(true)
    }
}
